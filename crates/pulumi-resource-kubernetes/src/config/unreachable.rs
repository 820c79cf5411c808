//! What `deleteUnreachable` and `skipUpdateUnreachable` make of a cluster that does not answer.

use std::time::Duration;

use kube_engine::FailureKind;
use pulumi_provider::{
    CheckRequest, CheckResponse, Context, Error, ReadRequest, ReadResponse, Result,
};

use super::Session;
use super::session::{Target, unreachable};

/// How long a server must stay away before its resources are dropped from the state. A restart takes less.
pub(super) const PROOF_OF_ABSENCE: Duration = Duration::from_secs(20);

/// Whether a failure says that the cluster no longer exists, and not just that we could not get in.
///
/// A context that the kubeconfig lacks says nothing of it: a CI job or a colleague may know the cluster by another name.
fn is_gone(reason: &kube_engine::Error) -> bool {
    use FailureKind::{Dns, NoRoute, Refused};
    matches!(reason.failure_kind(), Some(Dns | Refused | NoRoute))
}

/// Each of these answers a call in the cluster's place, or else leaves it to run as usual.
impl Session {
    /// Keeps a resource's old inputs, so that the engine finds nothing to update.
    pub async fn check_without_cluster(
        &self,
        cx: &Context,
        request: &CheckRequest,
    ) -> Option<CheckResponse> {
        if !self.options.skip_update_unreachable
            || self.renderer.is_some()
            || request.olds.is_empty()
        {
            return None;
        }
        let Target::Unreachable(reason) = self.target().await else {
            return None;
        };
        cx.warning(format!(
            "Left as it is, because of `skipUpdateUnreachable`: {}.",
            unreachable(&reason)
        ));
        Some(CheckResponse {
            inputs: request.olds.clone(),
            failures: Vec::new(),
        })
    }

    pub async fn read_without_cluster(
        &self,
        cx: &Context,
        request: &ReadRequest,
    ) -> Result<Option<ReadResponse>> {
        let Target::Unreachable(reason) = self.target().await else {
            return Ok(None);
        };
        if request.outputs.is_empty() {
            return Err(Error::new(unreachable(&reason)));
        }
        if self.forgets(cx, &reason) {
            return Ok(Some(ReadResponse::default()));
        }
        if !self.options.skip_update_unreachable {
            return Err(self.refusal(
                "failed to read resource state due to unreachable cluster",
                &reason,
            ));
        }
        cx.warning(format!(
            "Not refreshed, because of `skipUpdateUnreachable`: {}.",
            unreachable(&reason)
        ));
        let ReadRequest {
            id,
            outputs,
            inputs,
            ..
        } = request;
        Ok(Some(ReadResponse {
            id: id.clone(),
            outputs: outputs.clone(),
            inputs: Some(inputs.clone()),
        }))
    }

    /// Whether a delete is done without a request.
    pub async fn delete_without_cluster(&self, cx: &Context) -> Result<bool> {
        match self.target().await {
            Target::Live(_) => Ok(false),
            Target::Unreachable(reason) if self.forgets(cx, &reason) => Ok(true),
            Target::Unreachable(reason) => {
                Err(self.refusal("failed to delete the resource", &reason))
            }
        }
    }

    fn forgets(&self, cx: &Context, reason: &kube_engine::Error) -> bool {
        let forgets = self.options.delete_unreachable && is_gone(reason);
        if forgets {
            cx.warning(format!(
                "Dropped from the state, because of `deleteUnreachable`: {}.",
                unreachable(reason)
            ));
        }
        forgets
    }

    fn refusal(&self, failed: &str, reason: &kube_engine::Error) -> Error {
        let advice = if is_gone(reason) {
            ". If the cluster has been deleted, set PULUMI_K8S_DELETE_UNREACHABLE=true to drop its resources from the state"
        } else if self.options.delete_unreachable {
            ". That does not show that the cluster is gone, so `deleteUnreachable` keeps the resource. If it is gone, \
             run `pulumi state delete --target-dependents` with the URN of its provider"
        } else {
            ""
        };
        Error::new(format!("{failed}: {}{advice}", unreachable(reason)))
    }
}

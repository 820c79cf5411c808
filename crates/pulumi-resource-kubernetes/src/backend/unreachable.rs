//! What `deleteUnreachable` and `skipUpdateUnreachable` make of a cluster that does not answer.

use std::fmt;
use std::time::Duration;

use kube_engine::FailureKind;
use pulumi_provider::{Context, Error, Result};

use crate::settings::{DELETE_UNREACHABLE, SKIP_UPDATE_UNREACHABLE, Settings};

/// How long a server must stay away before its resources are dropped. A restart takes less.
pub(super) const TIME_TO_COUNT_AS_GONE: Duration = Duration::from_secs(20);

/// A cluster that does not answer.
pub(crate) struct Unreachable<'a> {
    pub(super) reason: kube_engine::Error,
    pub(super) settings: &'a Settings,
}

/// What a refresh does in place of reading.
pub(super) enum Refresh {
    KeepState,
    Forget,
}

impl Unreachable<'_> {
    pub fn error(&self) -> Error {
        Error::new(self)
    }

    /// Succeeds only if the resource may be dropped from the state with no request.
    pub fn delete(&self, cx: &Context) -> Result<()> {
        if !self.may_forget() {
            return Err(self.refusal("failed to delete the resource"));
        }
        self.warn_of_forgetting(cx);
        Ok(())
    }

    pub(super) fn refresh(&self, cx: &Context) -> Result<Refresh> {
        if self.may_forget() {
            self.warn_of_forgetting(cx);
            return Ok(Refresh::Forget);
        }
        if self.settings.get(&SKIP_UPDATE_UNREACHABLE) {
            cx.warning(format!(
                "Not refreshed, because of `skipUpdateUnreachable`: {self}."
            ));
            return Ok(Refresh::KeepState);
        }
        Err(self.refusal("failed to read resource state due to unreachable cluster"))
    }

    pub(super) fn warn_of_skipped_update(&self, cx: &Context) {
        cx.warning(format!(
            "Left as it is, because of `skipUpdateUnreachable`: {self}."
        ));
    }

    fn may_forget(&self) -> bool {
        self.settings.get(&DELETE_UNREACHABLE) && self.is_gone()
    }

    /// Whether the cluster no longer exists, and it is not just that we could not get in.
    ///
    /// A context that the kubeconfig lacks says nothing of that: a CI job or a colleague may know
    /// the cluster by another name.
    fn is_gone(&self) -> bool {
        use FailureKind::{Dns, NoRoute, Refused};
        matches!(self.reason.failure_kind(), Some(Dns | Refused | NoRoute))
    }

    fn warn_of_forgetting(&self, cx: &Context) {
        cx.warning(format!(
            "Dropped from the state, because of `deleteUnreachable`: {self}."
        ));
    }

    fn refusal(&self, what_failed: &str) -> Error {
        let advice = if self.is_gone() {
            ". If the cluster has been deleted, set PULUMI_K8S_DELETE_UNREACHABLE=true to drop its \
             resources from the state"
        } else if self.settings.get(&DELETE_UNREACHABLE) {
            ". That does not show that the cluster is gone, so `deleteUnreachable` keeps the \
             resource. If it is gone, run `pulumi state delete --target-dependents` with the URN \
             of its provider"
        } else {
            ""
        };
        Error::new(format!("{what_failed}: {self}{advice}"))
    }
}

impl fmt::Display for Unreachable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "configured Kubernetes cluster is unreachable: {}",
            self.reason
        )
    }
}

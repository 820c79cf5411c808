//! What `deleteUnreachable` and `skipUpdateUnreachable` make of a cluster that does not answer.

use std::fmt;
use std::time::Duration;

use kube_engine::{Cluster, FailureKind};
use pulumi_provider::{Context, Error, Result};

use super::abandoned::is_abandoned;
use super::client;
use crate::settings::{ACCEPT_NEW_CLUSTER, DELETE_UNREACHABLE, SKIP_UPDATE_UNREACHABLE, Settings};

/// How long a server must stay away before its resources are dropped. A restart takes less.
pub(super) const TIME_TO_COUNT_AS_GONE: Duration = Duration::from_secs(20);

/// A cluster that does not answer, or in whose place another does.
pub(crate) struct Unreachable<'a> {
    pub(super) reason: kube_engine::Error,
    pub(super) is_other_cluster: bool,
    pub(super) settings: &'a Settings,
}

/// Asks a cluster whose login fails, with no credentials. Gives the error if that shows the cluster
/// to be away: a login often fails because its cluster has been deleted.
pub(super) async fn look_past_login(cluster: &Cluster) -> Option<kube_engine::Error> {
    let limits = kube_engine::Settings {
        patience: TIME_TO_COUNT_AS_GONE,
        ..client::default_limits()
    };
    let anonymous = Cluster::new(cluster.connection().anonymous(), limits);
    let error = anonymous.version().await.err()?;
    (is_gone(&error) || is_mute(&error)).then_some(error)
}

/// Whether the cluster no longer exists, and it is not just that we could not get in.
///
/// A context that the kubeconfig lacks says nothing of that: a CI job or a colleague may know the
/// cluster by another name.
fn is_gone(reason: &kube_engine::Error) -> bool {
    use FailureKind::{Dns, NoRoute, Refused};
    matches!(reason.failure_kind(), Some(Dns | Refused | NoRoute))
}

/// Whether the address takes connections and never answers, as a load balancer that has outlived
/// its cluster does. So may a server in trouble, so this drops only what is to be deleted anyway.
fn is_mute(reason: &kube_engine::Error) -> bool {
    reason.failure_kind() == Some(FailureKind::Timeout)
}

/// Whether no API server was heard: the login or the network failed, a gateway found none, or
/// something else has the address.
pub(super) fn is_silent(reason: &kube_engine::Error) -> bool {
    use kube_engine::Error::{Api, Connection, InvalidReply};
    match reason {
        Connection(failure) => !failure.kind.is_kubeconfig(),
        Api(status) if status.from_api_server => matches!(status.code, 502..=504),
        Api(status) => status.code >= 500,
        InvalidReply(_) => true,
        _ => false,
    }
}

/// What a refresh does in place of reading.
pub(super) enum Refresh {
    KeepState,
    Forget,
}

impl<'a> Unreachable<'a> {
    pub(super) fn other_cluster(cluster: &Cluster, settings: &'a Settings) -> Self {
        let reason = format!(
            "the kubeconfig leads to {}, which is not the cluster that this stack was deployed to",
            cluster.connection().server()
        );
        Self {
            reason: kube_engine::Error::InvalidReply(reason),
            is_other_cluster: true,
            settings,
        }
    }

    pub fn error(&self) -> Error {
        if !self.is_other_cluster {
            return Error::new(self);
        }
        Error::new(format!(
            "{self}. Check the kubeconfig and its current context. If the cluster was rebuilt or \
             emptied, run `{}=true pulumi refresh`, and the next update creates what is missing",
            ACCEPT_NEW_CLUSTER.variable()
        ))
    }

    /// Succeeds only if the resource may be dropped from the state with no request.
    pub fn delete(&self, cx: &Context) -> Result<()> {
        if is_silent(&self.reason) && is_abandoned(cx, self.settings) {
            cx.warning(format!(
                "Dropped from the state, since its provider has left this cluster for another. If \
                 the cluster still exists, so does the resource: {self}."
            ));
            return Ok(());
        }
        let is_away = is_gone(&self.reason) || is_mute(&self.reason);
        if !(is_away && self.settings.get(&DELETE_UNREACHABLE)) {
            return Err(self.refusal("failed to delete the resource", is_away));
        }
        self.warn_of_forgetting(cx);
        Ok(())
    }

    pub(super) fn refresh(&self, cx: &Context) -> Result<Refresh> {
        let is_away = is_gone(&self.reason);
        if is_away && self.settings.get(&DELETE_UNREACHABLE) {
            self.warn_of_forgetting(cx);
            return Ok(Refresh::Forget);
        }
        if self.settings.get(&SKIP_UPDATE_UNREACHABLE) {
            cx.warning(format!(
                "Not refreshed, because of `skipUpdateUnreachable`: {self}."
            ));
            return Ok(Refresh::KeepState);
        }
        // To fail would keep `up --refresh` and `destroy --refresh` from leaving the cluster.
        if is_mute(&self.reason) && self.settings.get(&DELETE_UNREACHABLE) {
            cx.warning(format!(
                "Not refreshed: {self}. `deleteUnreachable` drops it only when it is to be deleted."
            ));
            return Ok(Refresh::KeepState);
        }
        Err(self.refusal(
            "failed to read resource state due to unreachable cluster",
            is_away,
        ))
    }

    pub(super) fn warn_of_skipped_update(&self, cx: &Context) {
        cx.warning(format!(
            "Left as it is, because of `skipUpdateUnreachable`: {self}."
        ));
    }

    fn warn_of_forgetting(&self, cx: &Context) {
        cx.warning(format!(
            "Dropped from the state, because of `deleteUnreachable`: {self}."
        ));
    }

    fn refusal(&self, what_failed: &str, is_away: bool) -> Error {
        if self.is_other_cluster {
            return self.error();
        }
        let advice = if is_away {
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
        if self.is_other_cluster {
            return write!(f, "{}", self.reason);
        }
        write!(
            f,
            "configured Kubernetes cluster is unreachable: {}",
            self.reason
        )
    }
}

//! Whether two addresses lead to one cluster.
//!
//! The UID of the `kube-system` namespace lasts as long as its cluster does. For a user who may
//! not read it, other objects stand in.

use std::time::Duration;

use kube_engine::kubeconfig::Kubeconfig;
use kube_engine::{Cluster, Error, FailureKind, Resource};
use kube_types::Object;
use plugin_support::url::Url;
use pulumi_provider::Urn;
use tokio::time::Instant;

use super::client;
use super::landmarks::{self, Search};
use super::saved_state::SavedState;
use super::unreachable::is_silent;
use super::whereabouts::Whereabouts;
use crate::plan::provider_config::cluster_move::{Entry, Identity, compare_landmarks};
use crate::plan::witness::Presence;
use crate::settings::{KUBECONFIG, Settings};

#[derive(Clone, Copy)]
struct Effort {
    time_limit: Duration,
    /// How long an address may refuse connections before that counts as its answer.
    patience: Duration,
}

/// For when a replacement hangs on the answer.
const THOROUGH: Effort = Effort {
    time_limit: Duration::from_secs(28),
    patience: Duration::from_secs(15),
};

/// For when only a warning does.
const QUICK: Effort = Effort {
    time_limit: Duration::from_secs(5),
    patience: Duration::ZERO,
};

/// The cluster that one of a provider's two configurations, the old or the new, points to.
pub(crate) struct Candidate<'a> {
    pub entry: Entry,
    settings: &'a Settings,
    kubeconfig: Kubeconfig,
}

impl<'a> Candidate<'a> {
    /// `None` if the kubeconfig cannot be read, or has no such cluster.
    pub fn load(settings: &'a Settings) -> Option<Self> {
        let kubeconfig = client::load_kubeconfig(settings).ok()?;
        let fields = kubeconfig
            .cluster_fields(&client::overrides(settings))
            .ok()?;
        let server = fields["server"].as_str().unwrap_or_default();
        let server = server.trim().trim_end_matches('/');
        let entry = Entry {
            server: Url::parse(server).map_or_else(|| server.to_owned(), |url| url.without_login()),
            authority: [
                fields["certificate-authority"].clone(),
                fields["certificate-authority-data"].clone(),
            ],
            is_explicit: settings.get(&KUBECONFIG).is_some() && !kubeconfig.is_from_list(),
        };
        Some(Self {
            entry,
            settings,
            kubeconfig,
        })
    }

    /// Asks both servers who they are.
    pub async fn compare(old: &Self, new: &Self, may_replace: bool) -> Identity {
        let effort = if may_replace { THOROUGH } else { QUICK };
        let (at_old, at_new) = match tokio::join!(old.visit(effort), new.visit(effort)) {
            (Ok(at_old), Ok(at_new)) => (at_old, at_new),
            (Err(error), _) if is_gone(&error) => return Identity::OldIsGone(old.explain(&error)),
            (Err(error), Ok(_)) if is_silent(&error) => {
                return Identity::OldIsSilent(old.explain(&error));
            }
            (Err(error), _) => return Identity::Unsettled(old.explain(&error)),
            (_, Err(error)) => return Identity::Unsettled(new.explain(&error)),
        };
        let refusal = match (&at_old.uid, &at_new.uid) {
            (Ok(old_uid), Ok(new_uid)) if old_uid == new_uid => return Identity::Same,
            (Ok(_), Ok(_)) => return Identity::Different,
            (Err(error), _) => old.explain(error),
            (_, Err(error)) => new.explain(error),
        };

        let clusters = [&at_old.cluster, &at_new.cluster];
        let namespaces = clusters.map(Cluster::default_namespace).into();
        for search in [Search::Likely, Search::EveryKind] {
            let deadline = Instant::now() + effort.time_limit;
            let (old_marks, new_marks) = tokio::join!(
                landmarks::read(&at_old.cluster, &namespaces, search, deadline),
                landmarks::read(&at_new.cluster, &namespaces, search, deadline),
            );
            if let Some(identity) = compare_landmarks(&old_marks, &new_marks) {
                return identity;
            }
        }
        Identity::Hidden(format!("no object can be read at both, and {refusal}"))
    }

    /// Whether the resources that the saved state has for `provider` are in this cluster.
    pub async fn presence_of(&self, provider: &Urn) -> Presence {
        let Ok(saved) = SavedState::default().any(provider).await else {
            return Presence::Unknown;
        };
        let Some(residents) = saved.census.of_provider(provider) else {
            return Presence::Unknown;
        };
        let Ok(Visit { cluster, .. }) = self.visit(QUICK).await else {
            return Presence::Unknown;
        };
        let whereabouts = Whereabouts::new(&self.kubeconfig, self.settings);
        whereabouts.presence_of(residents, &cluster).await
    }

    async fn visit(&self, effort: Effort) -> Result<Visit, Error> {
        let cluster =
            client::new_client(self.settings, &self.kubeconfig, client::default_limits())?;
        cluster.log_in().await?;
        let namespaces = Resource::new("v1", "Namespace", "namespaces", false);
        let request = cluster
            .get(&namespaces, None, "kube-system")
            .deadline(Instant::now() + effort.time_limit)
            .patience(effort.patience);
        let uid = match request.send().await {
            Ok(reply) if reply.object.uid().is_empty() => {
                return Err(Error::InvalidReply("the answer has no UID".to_owned()));
            }
            Ok(reply) => Ok(reply.object.uid().to_owned()),
            Err(error) if error.is_forbidden() => Err(error),
            // A gateway may have lost the cluster, or only hide the namespaces of other tenants.
            Err(error) if error.code() == Some(404) => match cluster.version().await {
                Ok(_) => Err(error),
                Err(Error::InvalidReply(_)) => return Err(error),
                Err(other) => return Err(other),
            },
            Err(error) => return Err(error),
        };
        Ok(Visit { cluster, uid })
    }

    fn explain(&self, error: &Error) -> String {
        let server = &self.entry.server;
        format!("reading the kube-system namespace of {server} failed: {error}")
    }
}

/// A cluster that has answered.
struct Visit {
    cluster: Cluster,
    /// That of `kube-system`, or the refusal to show it.
    uid: Result<String, Error>,
}

/// Whether the address plainly leads to no cluster that knows us.
fn is_gone(error: &Error) -> bool {
    use FailureKind::{BadConfig, Dns, Refused, Tls};
    matches!(error.code(), Some(401 | 404))
        || matches!(error.failure_kind(), Some(BadConfig | Dns | Refused | Tls))
}

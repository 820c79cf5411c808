//! Whether two addresses lead to one cluster.
//!
//! The UID of the `kube-system` namespace lasts as long as its cluster does.

use std::time::Duration;

use kube_engine::kubeconfig::Kubeconfig;
use kube_engine::{Error, FailureKind, Resource};
use kube_types::Object;
use plugin_support::url::Url;
use tokio::time::Instant;

use super::client;
use crate::plan::provider_config::cluster_move::{Entry, Identity};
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
        match tokio::join!(old.uid(effort), new.uid(effort)) {
            (Ok(old_uid), Ok(new_uid)) if old_uid == new_uid => Identity::Same,
            (Ok(_), Ok(_)) => Identity::Different,
            (Err(error), _) if is_lasting(&error) => Identity::Unknowable(old.explain(&error)),
            (_, Err(error)) if error.is_forbidden() => Identity::Unknowable(new.explain(&error)),
            (Err(error), _) => Identity::Unsettled(old.explain(&error)),
            (_, Err(error)) => Identity::Unsettled(new.explain(&error)),
        }
    }

    async fn uid(&self, effort: Effort) -> Result<String, Error> {
        let cluster =
            client::new_client(self.settings, &self.kubeconfig, client::default_limits())?;
        cluster.log_in().await?;
        let namespaces = Resource::new("v1", "Namespace", "namespaces", false);
        let request = cluster
            .get(&namespaces, None, "kube-system")
            .deadline(Instant::now() + effort.time_limit)
            .patience(effort.patience);
        match request.send().await?.object.uid() {
            "" => Err(Error::InvalidReply("the answer has no UID".to_owned())),
            uid => Ok(uid.to_owned()),
        }
    }

    fn explain(&self, error: &Error) -> String {
        let server = &self.entry.server;
        format!("reading the kube-system namespace of {server} failed: {error}")
    }
}

/// Whether the old cluster is plainly gone, or will not let us look.
fn is_lasting(error: &Error) -> bool {
    use FailureKind::{BadConfig, Dns, Refused, Tls};
    matches!(error.code(), Some(401 | 403 | 404))
        || matches!(error.failure_kind(), Some(BadConfig | Dns | Refused | Tls))
}

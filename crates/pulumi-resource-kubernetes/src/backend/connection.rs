//! The cluster that a provider's settings name, and whether it answers.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube_engine::kubeconfig::Kubeconfig;
use kube_engine::ready::CustomRules;
use kube_engine::{Cluster, FailureKind};
use pulumi_provider::{Error, Result, Urn};
use tokio::sync::OnceCell;

use super::client;
use super::declared::Declared;
use super::deleting::Deleting;
use super::keepers::Keepers;
use super::lull::Lull;
use super::saved_state::SavedState;
use super::unreachable::{TIME_TO_COUNT_AS_GONE, Unreachable, look_past_login};
use super::whereabouts::Whereabouts;
use crate::plan::whereabouts::Mark;
use crate::settings::{
    ACCEPT_NEW_CLUSTER, DELETE_UNREACHABLE, NAMESPACE, READINESS_PRESETS, READINESS_RULES,
    RENDER_DIRECTORY, SKIP_UPDATE_UNREACHABLE, Settings,
};

/// The oldest release of Kubernetes that can be managed.
const OLDEST_RELEASE: (u32, u32) = (1, 13);

/// How long first contact waits for an address to be served, as a new cluster's soon is.
const TIME_TO_COME_UP: Duration = Duration::from_secs(12);

pub(crate) struct Connection {
    settings: Arc<Settings>,
    rules: CustomRules,
    pub declared: Declared,
    pub deleting: Deleting,
    pub keepers: Keepers,
    pub saved: Arc<SavedState>,
    /// Counts the calls after which the program may declare more.
    pub declaring: Lull,
    pub whereabouts: Whereabouts,
    has_answered: AtomicBool,
    default_namespace: Option<String>,
    /// The client, or why the kubeconfig gives none.
    client: kube_engine::Result<Cluster>,
    /// Why the cluster is away, as found with no credentials after a failed login.
    absence: OnceCell<Option<kube_engine::Error>>,
    /// The failure of a credential plugin that never finished.
    stalled_login: OnceLock<kube_engine::Error>,
}

/// A cluster that answers.
#[derive(Clone, Copy)]
pub(crate) struct Live<'a> {
    pub cluster: &'a Cluster,
    pub settings: &'a Settings,
    /// The stack's own readiness rules.
    pub rules: &'a CustomRules,
    pub declared: &'a Declared,
    pub deleting: &'a Deleting,
    pub declaring: &'a Lull,
}

impl Connection {
    /// Reads the kubeconfig, and dials nothing. A kubeconfig that is of no use is no error yet.
    pub fn new(settings: Arc<Settings>) -> Result<Self> {
        let mut limits = client::limits(&settings);
        if settings.get(&DELETE_UNREACHABLE) {
            limits.patience = TIME_TO_COUNT_AS_GONE;
        } else if settings.get(&RENDER_DIRECTORY).is_none() {
            limits.patience = TIME_TO_COME_UP;
        }
        let kubeconfig = client::load_kubeconfig(&settings);
        let default_namespace = kubeconfig
            .as_ref()
            .ok()
            .and_then(|kubeconfig| namespace_in(kubeconfig, &settings))
            .or_else(|| settings.get(&NAMESPACE));
        let whereabouts = kubeconfig
            .as_ref()
            .map(|kubeconfig| Whereabouts::new(kubeconfig, &settings))
            .unwrap_or_default();
        let client =
            kubeconfig.and_then(|kubeconfig| client::new_client(&settings, &kubeconfig, limits));
        let saved = Arc::new(SavedState::default());
        Ok(Self {
            rules: readiness_rules(&settings).map_err(Error::new)?,
            declared: Declared::default(),
            deleting: Deleting::new(saved.clone()),
            keepers: Keepers::new(saved.clone()),
            saved,
            declaring: Lull::default(),
            whereabouts,
            has_answered: AtomicBool::new(false),
            default_namespace,
            client: client.map_err(Into::into),
            absence: OnceCell::new(),
            stalled_login: OnceLock::new(),
            settings,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The namespace of objects that name none. Without a usable kubeconfig there may be none.
    pub fn default_namespace(&self) -> Option<&str> {
        self.default_namespace.as_deref()
    }

    /// The namespace for a component's objects: the one given, the provider's, or `default`.
    pub fn namespace_or_default<'a>(&'a self, given: Option<&'a str>) -> &'a str {
        given.or(self.default_namespace()).unwrap_or("default")
    }

    /// The cluster, or why there is none. The first call asks, and later ones get the same answer.
    pub async fn reach(&self) -> Result<Live<'_>, Unreachable<'_>> {
        let settings = self.settings();
        match self.supported_cluster().await {
            Ok(cluster) if !self.is_the_stack_s(cluster).await => {
                Err(Unreachable::other_cluster(cluster, settings))
            }
            Ok(cluster) => Ok(Live {
                cluster,
                settings,
                rules: &self.rules,
                declared: &self.declared,
                deleting: &self.deleting,
                declaring: &self.declaring,
            }),
            Err(error) => Err(Unreachable {
                reason: Box::pin(self.deeper_cause(error)).await,
                is_other_cluster: false,
                settings,
            }),
        }
    }

    async fn is_the_stack_s(&self, cluster: &Cluster) -> bool {
        self.settings.get(&ACCEPT_NEW_CLUSTER) || Box::pin(self.whereabouts.are_at(cluster)).await
    }

    /// Comes before a refresh or a write. If no mark says where the stack is, its objects do.
    pub async fn look_for_stack(&self, caller: &Urn) {
        if self.whereabouts.needs_search()
            && !self.settings.get(&ACCEPT_NEW_CLUSTER)
            && let Some(cluster) = self.if_reachable().await
        {
            self.whereabouts.search(cluster, &self.saved, caller).await;
        }
    }

    fn if_answered(&self) -> Option<&Cluster> {
        let cluster = self.client.as_ref().ok()?;
        self.has_answered.load(Ordering::SeqCst).then_some(cluster)
    }

    /// Fails if this run has been answered by another cluster than the stack's. It dials nothing.
    pub async fn fail_if_other_cluster(&self) -> Result<()> {
        match self.if_answered() {
            Some(cluster) if !self.is_the_stack_s(cluster).await => {
                Err(Unreachable::other_cluster(cluster, &self.settings).error())
            }
            _ => Ok(()),
        }
    }

    /// The mark for a resource that has been read or written, and that had the mark `stored`.
    pub async fn next_mark(&self, stored: Option<Mark>) -> Option<Mark> {
        let Some(cluster) = self.if_answered() else {
            return stored;
        };
        let mark = self.whereabouts.mark_of(cluster).await;
        match stored {
            _ if self.settings.get(&ACCEPT_NEW_CLUSTER) => {}
            _ if !self.is_the_stack_s(cluster).await => return stored,
            // A user with fewer rights keeps what another has learnt.
            Some(stored) if mark.uid.is_empty() && mark.entry == stored.entry => {
                return Some(stored);
            }
            _ => {}
        }
        Some(mark)
    }

    /// Under `deleteUnreachable`, a failed login must not hide that the cluster is gone.
    async fn deeper_cause(&self, error: kube_engine::Error) -> kube_engine::Error {
        let is_login = error.failure_kind().is_some_and(FailureKind::is_login);
        match &self.client {
            Ok(cluster) if is_login && self.settings.get(&DELETE_UNREACHABLE) => {
                let absence = self.absence.get_or_init(|| look_past_login(cluster)).await;
                absence.clone().unwrap_or(error)
            }
            _ => error,
        }
    }

    /// A preview does without a cluster that is away. A login that nobody finished is no such case.
    pub fn fail_if_login_stalled(&self) -> Result<()> {
        match self.stalled_login.get() {
            Some(error) if !self.settings.get(&SKIP_UPDATE_UNREACHABLE) => Err(Error::new(error)),
            _ => Ok(()),
        }
    }

    /// The cluster, for a question that may stay unanswered.
    pub async fn if_reachable(&self) -> Option<&Cluster> {
        self.supported_cluster().await.ok()
    }

    /// The cluster, for work that cannot do without it.
    pub async fn require(&self) -> Result<Live<'_>> {
        self.reach()
            .await
            .map_err(|unreachable| unreachable.error())
    }

    async fn supported_cluster(&self) -> kube_engine::Result<&Cluster> {
        let cluster = self.client.as_ref().map_err(Clone::clone)?;
        let version = cluster.first_contact().await.inspect_err(|error| {
            if error.failure_kind() == Some(FailureKind::StalledLogin) {
                self.stalled_login.get_or_init(|| error.clone());
            }
        })?;
        if (version.major, version.minor) < OLDEST_RELEASE {
            let (major, minor) = OLDEST_RELEASE;
            return Err(kube_engine::Error::InvalidReply(format!(
                "the minimum supported cluster version is v{major}.{minor}, and it runs {}",
                version.git_version
            )));
        }
        self.has_answered.store(true, Ordering::SeqCst);
        Ok(cluster)
    }
}

/// A kubeconfig that lacks the chosen cluster says nothing about its namespaces either.
fn namespace_in(kubeconfig: &Kubeconfig, settings: &Settings) -> Option<String> {
    let overrides = client::overrides(settings);
    kubeconfig.cluster_fields(&overrides).ok()?;
    kubeconfig.namespace(&overrides).ok()
}

/// The user's own rules come last, so that they override the presets.
fn readiness_rules(settings: &Settings) -> Result<CustomRules, String> {
    let mut rules = CustomRules::default();
    for preset in settings.get(&READINESS_PRESETS).0 {
        rules.add_preset(&preset)?;
    }
    if let Some(own) = settings.get(&READINESS_RULES) {
        rules.add(&own.0)?;
    }
    Ok(rules)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Debug)]
    struct Options {
        rules: CustomRules,
    }

    fn read(key: &str, text: &str) -> Result<Options, String> {
        let settings = Settings::for_test(json!({key: text}), &[]);
        settings.validate().map_err(|error| error.to_string())?;
        readiness_rules(&settings).map(|rules| Options { rules })
    }

    #[test]
    fn presets_are_off_until_named_in_a_list_or_with_commas() {
        let certificate = json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate"});
        assert!(read("", "").unwrap().rules.find(&certificate).is_none());
        for text in [
            "cert-manager",
            "argo-cd, cert-manager",
            r#"["gateway-api","cert-manager"]"#,
        ] {
            assert!(
                read("readinessPresets", text)
                    .unwrap()
                    .rules
                    .find(&certificate)
                    .is_some(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_wrong_setting_is_named_with_its_remedy() {
        for (key, text, remedy) in [
            (
                "readinessPresets",
                "certmanager",
                "Choose from argo-cd, cert-manager, gateway-api, prometheus-operator",
            ),
            (
                "readinessRules",
                r#"{"a.io/v1/B": {"ready": "condition=A"}}"#,
                "with no version",
            ),
            (
                "readinessRules",
                r#"{"a.io/B": {"redy": "condition=A"}}"#,
                "`redy` is not one of",
            ),
            (
                "readinessRules",
                r#"{"a.io/B": {"ready": []}}"#,
                "at least one condition",
            ),
            ("errorGraceSeconds", "1m", "whole number of seconds"),
            ("crashLogLines", "-1", "from 0 to 200"),
        ] {
            let error = read(key, text).unwrap_err();
            assert!(error.contains(key) && error.contains(remedy), "{error}");
        }
    }
}

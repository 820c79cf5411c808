//! A make-believe cluster for a trial install, which has the capabilities that a chart is to see.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube_engine::gateway::{Answer, Asked, discovery, relay};
use kube_engine::{Cluster, Resource, Served, Version};
use parking_lot::Mutex;
use serde_json::json;

/// What starts the URL name of every kind here. Helm 4 looks for each object that it would install,
/// and under this name it finds none, at no cost. `lookup` learns the true names from the cluster.
const STAND_IN: &str = "stand-in-for-";

pub(super) struct Stage {
    /// What `lookup` sees.
    cluster: Option<Cluster>,
    pub version: Version,
    /// What Helm takes the capabilities from, in its first survey.
    claimed: Served,
    /// What it then checks the rendered objects against.
    checked: Served,
    /// The paths of the surveys so far.
    surveyed: Mutex<BTreeSet<String>>,
}

impl Stage {
    pub fn new(
        cluster: Option<Cluster>,
        kube_version: &str,
        api_versions: &[&str],
        late_kinds: &[String],
    ) -> Result<Self, String> {
        let name = format!("v{}", kube_version.trim_start_matches('v'));
        let Some(version) = Version::named(&name) else {
            return Err(format!(
                "{kube_version:?} is no version of Kubernetes; write one such as v1.34.0"
            ));
        };
        let mut all = api_versions.to_vec();
        for kind in late_kinds {
            all.push(kind);
            all.extend(kind.rsplit_once('/').map(|(api_version, _)| api_version));
        }
        Ok(Self {
            cluster,
            version,
            claimed: serving(api_versions),
            checked: serving(&all),
            surveyed: Mutex::default(),
        })
    }

    pub async fn answer(self: Arc<Self>, asked: Asked) -> Answer {
        if asked.path() == "/version" {
            return discovery::version(self.version().await);
        }
        if discovery::is_survey(&asked) {
            let is_first = self.surveyed.lock().insert(asked.path().to_owned());
            let served = if is_first {
                &self.claimed
            } else {
                &self.checked
            };
            return discovery::survey(&asked, served);
        }
        let is_lookup = !asked.is_write() && !asked.path().contains(&format!("/{STAND_IN}"));
        match &self.cluster {
            Some(cluster) if is_lookup => relay(cluster, asked).await,
            // `lookup` first asks for the kinds of an API version, and only that has a time limit.
            None if asked.parameter("timeout").is_some() => {
                Answer::json(&json!({"apiVersion": "v1", "kind": "APIResourceList"}))
            }
            _ => Answer::refusal(404, "NotFound", "there is no such object"),
        }
    }

    /// The cluster's own answer also has the vendor's spelling of the minor version.
    async fn version(&self) -> &Version {
        if let Some(cluster) = &self.cluster
            && let Ok(version) = cluster.version().await
            && version.git_version == self.version.git_version
        {
            return version;
        }
        &self.version
    }
}

/// A cluster from which Helm derives exactly these names, which include `v1`.
fn serving(names: &[&str]) -> Served {
    let names = BTreeSet::from_iter(names.iter().copied());
    let mut served = Served::default();
    for name in &names {
        let is_kind = |word: &str| word.starts_with(char::is_uppercase);
        match name.rsplit_once('/') {
            Some((api_version, kind))
                if is_kind(kind) && is_api_version(api_version) && names.contains(api_version) =>
            {
                let plural = format!("{STAND_IN}{}", kind.to_lowercase());
                served
                    .resources
                    .push(Resource::new(api_version, kind, &plural, false));
            }
            _ if is_api_version(name) => served.api_versions.push((*name).to_owned()),
            // Helm joins a version and a kind as a path, so this kind of `v1` gives any name.
            _ => {
                let other = Resource::new("v1", &format!("../{name}"), "others/name", false);
                served.subresources.push(other);
            }
        }
    }
    served
}

fn is_api_version(name: &str) -> bool {
    match name.split('/').collect::<Vec<_>>()[..] {
        ["v1"] => true,
        [group, version] => !group.is_empty() && version.starts_with(char::is_lowercase),
        _ => false,
    }
}

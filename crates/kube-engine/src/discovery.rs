//! Which kinds a cluster serves. Each group-version is asked about when one of its kinds is first needed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::Instant;

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::request::api_root;

/// How long a group-version that a caller needs may keep failing.
const NEEDED_LIMIT: Duration = Duration::from_secs(30);
/// How long a group-version may keep failing when all of them are listed.
const SURVEY_LIMIT: Duration = Duration::from_secs(8);

/// A kind, and where the API serves it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    /// Such as `v1` or `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// The name in URLs, such as `deployments`.
    pub plural: String,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
}

impl Resource {
    /// A resource that is known without asking.
    pub fn new(api_version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        Self {
            api_version: api_version.to_owned(),
            kind: kind.to_owned(),
            plural: plural.to_owned(),
            namespaced,
        }
    }

    /// The API group, which is empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }
}

/// Everything that a cluster serves.
#[derive(Clone, Debug, Default)]
pub struct Served {
    /// Every group-version, broken ones included. Within a group the preferred version comes first.
    pub api_versions: Vec<String>,
    /// Every kind, once for each of its versions, in the order of `api_versions`.
    pub resources: Vec<Resource>,
    /// The kinds that can be listed, each once, in its most preferred version.
    pub listable: Vec<Resource>,
    /// The group-versions that did not answer, and why.
    pub broken: Vec<(String, Error)>,
}

#[derive(Clone)]
struct Entry {
    resource: Resource,
    listable: bool,
}

struct Answer {
    asked: Instant,
    received: Instant,
    entries: Result<Vec<Entry>>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Answer>>>;

/// The last answer about each group-version.
#[derive(Default)]
pub(crate) struct Discovery(Mutex<HashMap<String, Slot>>);

impl Discovery {
    fn slots(&self) -> std::sync::MutexGuard<'_, HashMap<String, Slot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cluster {
    /// Finds a kind. `None` means that the server, asked after this call began, does not serve it.
    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        let began = Instant::now();
        let find = |entries: &[Entry]| {
            entries
                .iter()
                .find(|e| e.resource.kind == kind)
                .map(|e| e.resource.clone())
        };
        let slot = self
            .0
            .discovery
            .slots()
            .entry(api_version.to_owned())
            .or_default()
            .clone();
        let mut slot = slot.lock().await;
        match slot.as_ref() {
            Some(Answer {
                entries: Ok(entries),
                asked,
                ..
            }) if *asked > began || find(entries).is_some() => {
                return Ok(find(entries));
            }
            Some(Answer {
                entries: Err(error),
                received,
                ..
            }) if *received > began => return Err(error.clone()),
            _ => {}
        }
        let asked = Instant::now();
        let entries = Box::pin(self.discover(api_version, NEEDED_LIMIT)).await;
        let found = entries.as_deref().map(find).map_err(Clone::clone);
        *slot = Some(Answer {
            asked,
            received: Instant::now(),
            entries,
        });
        found
    }

    /// Forgets what is known about an API group, as is due when one of its CRDs changes or goes.
    pub fn forget_group(&self, group: &str) {
        self.0
            .discovery
            .slots()
            .retain(|known, _| known.split_once('/').is_none_or(|(name, _)| name != group));
    }

    /// Asks for everything that the cluster serves now. A group that fails is reported and hides no other.
    pub async fn served(&self) -> Result<Served> {
        let groups = self.get_path("/apis").send().await?.object;
        let mut served = Served {
            api_versions: api_versions(&groups),
            ..Served::default()
        };
        let answers = join_all(
            served
                .api_versions
                .iter()
                .map(|version| self.discover(version, SURVEY_LIMIT)),
        )
        .await;
        for (api_version, answer) in served.api_versions.iter().zip(answers) {
            let entries = answer.unwrap_or_else(|error| {
                served.broken.push((api_version.clone(), error));
                Vec::new()
            });
            for Entry { resource, listable } in entries {
                let same = |other: &Resource| {
                    other.kind == resource.kind && other.group() == resource.group()
                };
                if listable && !served.listable.iter().any(same) {
                    served.listable.push(resource.clone());
                }
                served.resources.push(resource);
            }
        }
        Ok(served)
    }

    async fn discover(&self, api_version: &str, limit: Duration) -> Result<Vec<Entry>> {
        match self
            .get_path(&api_root(api_version)?)
            .deadline(Instant::now() + limit)
            .send()
            .await
        {
            Ok(reply) => entries(api_version, &reply.object),
            // Any web server can say 404. It means "not served" only from one that proves to be an API server.
            Err(error) if error.is_not_found() => self.version().await.map(|_| Vec::new()),
            Err(error) => Err(error),
        }
    }
}

fn api_versions(groups: &Value) -> Vec<String> {
    let mut all = vec!["v1".to_owned()];
    for group in groups["groups"].as_array().into_iter().flatten() {
        let versions = group["versions"].as_array().into_iter().flatten();
        for version in std::iter::once(&group["preferredVersion"]).chain(versions) {
            if let Some(name) = version["groupVersion"]
                .as_str()
                .filter(|name| !all.iter().any(|seen| seen == name))
            {
                all.push(name.to_owned());
            }
        }
    }
    all
}

fn entries(api_version: &str, list: &Value) -> Result<Vec<Entry>> {
    if list.get("resources").is_none() {
        return Err(Error::InvalidReply(format!(
            "the server's description of {api_version} lists no resources"
        )));
    }
    let entry = |item: &Value| {
        let plural = item["name"].as_str().filter(|name| !name.contains('/'))?;
        Some(Entry {
            resource: Resource::new(
                api_version,
                item["kind"].as_str()?,
                plural,
                item["namespaced"] == true,
            ),
            listable: item["verbs"]
                .as_array()
                .is_some_and(|verbs| verbs.iter().any(|verb| verb == "list")),
        })
    };
    Ok(list["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(entry)
        .collect())
}

//! Which kinds a cluster serves. Each group-version is asked about when one of its kinds is first
//! needed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::version::{self, Version};
use crate::client::Client;
use crate::error::{Error, Result};
use crate::json::items;
use crate::request::Request;
use crate::request::path::api_root;
use crate::resource::Resource;

/// How long a group-version that a caller needs may keep failing.
const NEEDED_LIMIT: Duration = Duration::from_secs(30);
/// How long a group-version may keep failing when all of them are listed.
const SURVEY_LIMIT: Duration = Duration::from_secs(8);

/// Everything that a cluster serves.
#[derive(Clone, Debug, Default)]
pub struct Served {
    /// Every group-version, broken ones included. Within a group the preferred version comes
    /// first.
    pub api_versions: Vec<String>,
    /// Every kind, once for each of its versions, in the order of `api_versions`.
    pub resources: Vec<Resource>,
    /// The kinds that can be listed, each once, in its most preferred version.
    pub listable: Vec<Resource>,
    /// The group-versions that did not answer, and why.
    pub broken: Vec<(String, Error)>,
}

impl Served {
    fn add(&mut self, Entry { resource, listable }: Entry) {
        let is_same_kind =
            |other: &Resource| other.kind == resource.kind && other.group() == resource.group();
        if listable && !self.listable.iter().any(is_same_kind) {
            self.listable.push(resource.clone());
        }
        self.resources.push(resource);
    }
}

/// One kind in the server's description of a group-version.
struct Entry {
    resource: Resource,
    listable: bool,
}

/// What the server last said about a group-version.
struct Answer {
    asked: Instant,
    received: Instant,
    entries: Result<Vec<Entry>>,
}

impl Answer {
    fn find(&self, kind: &str) -> Result<Option<Resource>> {
        let entries = self.entries.as_ref().map_err(Clone::clone)?;
        let entry = entries.iter().find(|entry| entry.resource.kind == kind);
        Ok(entry.map(|entry| entry.resource.clone()))
    }
}

/// Locked while the server is asked, so that callers share one request.
type Slot = Arc<tokio::sync::Mutex<Option<Answer>>>;

/// What one server has said about itself.
pub(crate) struct Discovery {
    client: Arc<Client>,
    version: OnceCell<Result<Version>>,
    /// By group-version.
    answers: Mutex<HashMap<String, Slot>>,
}

impl Discovery {
    pub fn new(client: Arc<Client>) -> Self {
        Self {
            client,
            version: OnceCell::new(),
            answers: Mutex::default(),
        }
    }

    pub async fn version(&self) -> Result<&Version> {
        let fetch = || Box::pin(version::fetch(&self.client));
        let outcome = self.version.get_or_init(fetch).await;
        outcome.as_ref().map_err(Clone::clone)
    }

    pub async fn resource(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        let began = Instant::now();
        let slot = self.slot(api_version);
        let mut last_answer = slot.lock().await;
        if let Some(answer) = &*last_answer {
            let found = answer.find(kind);
            let is_good_enough = match &found {
                Ok(Some(_)) => true,
                // A CRD may have been installed since an earlier question.
                Ok(None) => answer.asked > began,
                Err(_) => answer.received > began,
            };
            if is_good_enough {
                return found;
            }
        }
        let asked = Instant::now();
        let entries = Box::pin(self.fetch_entries(api_version, NEEDED_LIMIT)).await;
        let answer = last_answer.insert(Answer {
            asked,
            received: Instant::now(),
            entries,
        });
        answer.find(kind)
    }

    pub fn forget_group(&self, group: &str) {
        let is_in_group = |api_version: &str| {
            api_version
                .split_once('/')
                .is_some_and(|(name, _)| name == group)
        };
        self.answers
            .lock()
            .retain(|api_version, _| !is_in_group(api_version));
    }

    pub async fn served(&self) -> Result<Served> {
        let groups = Request::get_path(&self.client, "/apis")
            .send()
            .await?
            .object;
        let api_versions = read_api_versions(&groups);
        let requests = api_versions
            .iter()
            .map(|api_version| self.fetch_entries(api_version, SURVEY_LIMIT));
        let answers = join_all(requests).await;

        let mut served = Served::default();
        for (api_version, answer) in api_versions.into_iter().zip(answers) {
            match answer {
                Ok(entries) => {
                    for entry in entries {
                        served.add(entry);
                    }
                }
                Err(error) => served.broken.push((api_version.clone(), error)),
            }
            served.api_versions.push(api_version);
        }
        Ok(served)
    }

    fn slot(&self, api_version: &str) -> Slot {
        let mut answers = self.answers.lock();
        answers.entry(api_version.to_owned()).or_default().clone()
    }

    async fn fetch_entries(&self, api_version: &str, limit: Duration) -> Result<Vec<Entry>> {
        let request = Request::get_path(&self.client, &api_root(api_version)?);
        match request.deadline(Instant::now() + limit).send().await {
            Ok(reply) => read_entries(api_version, &reply.object),
            Err(error) if error.is_not_found() => {
                // Any web server can say 404. It means "not served" only from one that proves to
                // be an API server.
                self.version().await?;
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }
}

/// Reads an `APIGroupList`.
fn read_api_versions(list: &Value) -> Vec<String> {
    let mut all = vec!["v1".to_owned()];
    for group in items(&list["groups"]) {
        let preferred = std::iter::once(&group["preferredVersion"]);
        for version in preferred.chain(items(&group["versions"])) {
            if let Some(name) = version["groupVersion"].as_str()
                && !all.iter().any(|seen| seen == name)
            {
                all.push(name.to_owned());
            }
        }
    }
    all
}

/// Reads an `APIResourceList`.
fn read_entries(api_version: &str, list: &Value) -> Result<Vec<Entry>> {
    let Some(resources) = list.get("resources") else {
        return Err(Error::InvalidReply(format!(
            "the server's description of {api_version} lists no resources"
        )));
    };
    let entries = items(resources)
        .iter()
        .filter_map(|item| read_entry(api_version, item));
    Ok(entries.collect())
}

fn read_entry(api_version: &str, item: &Value) -> Option<Entry> {
    let kind = item["kind"].as_str()?;
    let plural = item["name"].as_str()?;
    let is_subresource = plural.contains('/');
    if is_subresource {
        return None;
    }
    Some(Entry {
        resource: Resource::new(api_version, kind, plural, item["namespaced"] == true),
        listable: items(&item["verbs"]).iter().any(|verb| verb == "list"),
    })
}

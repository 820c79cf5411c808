//! The layer that knows whether a webhook that is down is one that this run is starting.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use http::Method;
use kube_types::Object;
use parking_lot::Mutex;
use plugin_support::url::Url;
use serde_json::Value;
use tokio::time::Instant;

use super::call::Call;
use super::place::Place;
use super::probe::Probes;
use crate::error::Status;
use crate::json::{items, text};
use crate::percent::escape;

/// How long a webhook counts as starting after its configuration or its Service was written.
const TIME_TO_START: Duration = Duration::from_secs(120);

/// What this run has written of the things that webhooks are made of.
#[derive(Default)]
pub(super) struct WebhookParts(Mutex<Parts>);

#[derive(Default)]
struct Parts {
    /// When each webhook was configured, by its name.
    configured: HashMap<String, Instant>,
    /// When each Service was written, by its namespace and name.
    services: HashMap<(String, String), Instant>,
    /// By namespace.
    workloads: HashMap<String, Workloads>,
}

/// The names of workloads, by the path of their collection.
type Workloads = BTreeMap<String, HashSet<String>>;

impl WebhookParts {
    /// Notes a request that has succeeded.
    pub fn note(&self, call: &Call) {
        if call.dry_run || call.method == Method::GET || call.method == Method::DELETE {
            return;
        }
        let place = Place::of(&call.target);
        let body = || serde_json::from_slice::<Value>(&call.body).unwrap_or_default();
        let name = || match place.name.as_str() {
            "" => body().name().to_owned(),
            name => name.to_owned(),
        };
        let namespace = place.namespace.to_owned();
        let mut parts = self.0.lock();
        match (place.group, place.plural) {
            ("admissionregistration.k8s.io", _) => {
                for webhook in items(&body()["webhooks"]) {
                    let name = text(&webhook["name"]).to_owned();
                    parts.configured.insert(name, Instant::now());
                }
            }
            ("", "services") => {
                parts.services.insert((namespace, name()), Instant::now());
            }
            ("apps", "deployments" | "statefulsets" | "daemonsets") => {
                let workloads = parts.workloads.entry(namespace).or_default();
                let names = workloads.entry(place.collection_path()).or_default();
                names.insert(name());
            }
            _ => {}
        }
    }

    /// Whether this run is starting the webhook that `status` could not call.
    pub async fn are_starting(&self, status: &Status, probes: Probes<'_>) -> bool {
        let is_recent = |at: Option<&Instant>| at.is_some_and(|at| at.elapsed() < TIME_TO_START);
        let name = quoted_after(&status.message, "calling webhook ").unwrap_or_default();
        if is_recent(self.0.lock().configured.get(name)) {
            return true;
        }
        let Some(service) = service_in(&status.message) else {
            return false;
        };
        if is_recent(self.0.lock().services.get(&service)) {
            return true;
        }
        let (namespace, name) = service;
        let Some(workloads) = self.0.lock().workloads.get(&namespace).cloned() else {
            return false;
        };
        let (namespace, name) = (escape(&namespace), escape(&name));
        let service = probes.get(format!("/api/v1/namespaces/{namespace}/services/{name}"));
        // A Service that cannot be read, or is yet to come, may select any pod.
        let service = service.await.unwrap_or_default();
        for (collection, names) in workloads {
            let list = probes.get(collection).await.unwrap_or_default();
            let mut ours = items(&list["items"]).iter();
            if ours.any(|it| names.contains(it.name()) && selects(&service, it) && lacks_pods(it)) {
                return true;
            }
        }
        false
    }
}

fn quoted_after<'a>(message: &'a str, words: &str) -> Option<&'a str> {
    let (_, rest) = message.split_once(words)?;
    Some(rest.strip_prefix('"')?.split_once('"')?.0)
}

/// The namespace and the name of the Service in `Post "https://name.namespace.svc:443/path"`.
fn service_in(message: &str) -> Option<(String, String)> {
    let url = Url::parse(quoted_after(message, "Post ")?)?;
    match url.host.split(['.', ':']).collect::<Vec<_>>()[..] {
        [name, namespace, "svc", ..] => Some((namespace.to_owned(), name.to_owned())),
        _ => None,
    }
}

fn selects(service: &Value, workload: &Value) -> bool {
    let labels = &workload["spec"]["template"]["metadata"]["labels"];
    let mut selector = service["spec"]["selector"]
        .as_object()
        .into_iter()
        .flatten();
    selector.all(|(key, value)| labels[key] == *value)
}

/// Whether it wants pods, and none is ready.
fn lacks_pods(workload: &Value) -> bool {
    let has_some = |key: &str| workload["status"][key].as_u64().unwrap_or(0) > 0;
    workload["spec"]["replicas"] != 0 && !has_some("readyReplicas") && !has_some("numberReady")
}

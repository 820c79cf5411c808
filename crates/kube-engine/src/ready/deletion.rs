//! Waiting for an object to go, and saying what keeps it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kube_types::Object;
use serde_json::Value;
use tokio::time::timeout;

use super::conditions::{condition, has_true_condition, reason_and_message};
use super::supervise::{Progress, TICK};
use super::verdict::{Problem, State, Verdict};
use crate::cluster::Cluster;
use crate::json::{items, text};
use crate::resource::Resource;
use crate::watch::{Departure, Presence, Tracked};

/// How many kinds, and objects of each, are named when a Namespace will not go.
const MOST_NAMED: usize = 5;
const EXPLANATION_LIMIT: Duration = Duration::from_secs(10);

/// The wait for one object, known by its UID, to be gone. Its verdict is ready once it is.
pub struct Deletion {
    cluster: Cluster,
    resource: Resource,
    /// The object as its DELETE left it.
    marked: Arc<Value>,
    source: Source,
}

/// How the object's end becomes known.
enum Source {
    /// From a watch that deletions share, for the first moment.
    Shared(Departure),
    /// That watch has seen it.
    Seen,
    /// From a watch of its own, which also shows what holds it.
    Own(Tracked),
}

impl Deletion {
    /// Starts to follow an object whose deletion has begun, from the copy that the server
    /// returned.
    pub fn new(cluster: &Cluster, resource: &Resource, object: Value) -> Self {
        let watches = cluster.watches();
        let marked = Arc::new(object);
        let source = match watches.expect_departure(resource, &marked) {
            Some(departure) => Source::Shared(departure),
            None => Source::Own(Tracked::alone(watches, resource, marked.clone())),
        };
        Self {
            cluster: cluster.clone(),
            resource: resource.clone(),
            marked,
            source,
        }
    }

    /// The newest copy seen.
    pub fn object(&self) -> &Value {
        match &self.source {
            Source::Shared(_) | Source::Seen => &self.marked,
            Source::Own(tracked) => tracked.latest(),
        }
    }

    /// The verdict, with the names of the objects that are left in a Namespace.
    pub async fn explain(&mut self) -> Verdict {
        let verdict = self.verdict();
        if verdict.state == State::Ready || !self.object().is("", "Namespace") {
            return verdict;
        }
        let listing = leftovers(&self.cluster, self.object());
        let problems = timeout(EXPLANATION_LIMIT, listing).await;
        verdict.with(problems.unwrap_or_default())
    }
}

impl Progress for Deletion {
    fn verdict(&mut self) -> Verdict {
        let tracked = match &mut self.source {
            Source::Shared(_) => return held(&self.marked),
            Source::Seen => return Verdict::ready(),
            Source::Own(tracked) => tracked,
        };
        match tracked.refresh() {
            Presence::Gone => Verdict::ready(),
            Presence::Denied(error) => Verdict::unreadable(&error),
            Presence::Present => {
                let outage = tracked.subscription().outage();
                held(tracked.latest()).with(outage.map(Problem::outage))
            }
        }
    }

    fn is_provisional(&self) -> bool {
        // Most objects go at once, and what holds them for that moment is not worth a line.
        true
    }

    async fn changed(&mut self) {
        match &mut self.source {
            Source::Shared(departure) => {
                self.source = if departure.is_seen().await {
                    Source::Seen
                } else {
                    let watches = self.cluster.watches();
                    Source::Own(Tracked::alone(watches, &self.resource, self.marked.clone()))
                };
            }
            Source::Seen => {}
            Source::Own(tracked) => {
                let _ = timeout(TICK, tracked.subscription().changed()).await;
            }
        }
    }
}

/// What keeps an object that is being deleted.
pub(super) fn held(object: &Value) -> Verdict {
    let finalizers = finalizers(object);
    let summary = match finalizers.as_slice() {
        [] if object.is("", "Namespace") => "its contents are being deleted".to_owned(),
        [] if object.is("", "Pod") => "its containers are shutting down".to_owned(),
        [] => "it is being deleted".to_owned(),
        [one] => format!("held by the finalizer {one}"),
        several => format!("held by the finalizers {}", several.join(", ")),
    };
    let mut problems = Vec::new();
    for condition in items(&object["status"]["conditions"]) {
        let kind = text(&condition["type"]);
        let is_about_deletion =
            kind.starts_with("Namespace") || (object.is_crd() && kind == "Terminating");
        if is_about_deletion && condition["status"] == "True" {
            problems.push(Problem::obstacle(reason_and_message(condition)));
        }
    }
    for finalizer in finalizers {
        problems.push(Problem::obstacle(explain_finalizer(finalizer)));
    }
    Verdict::waiting(summary).with(problems)
}

fn finalizers(object: &Value) -> Vec<&str> {
    items(&object["metadata"]["finalizers"])
        .iter()
        .map(text)
        .collect()
}

fn explain_finalizer(finalizer: &str) -> String {
    let meaning = match finalizer {
        "foregroundDeletion" => "stays until the objects that it owns are gone",
        "kubernetes.io/pvc-protection" => "stays while a pod uses the claim",
        "kubernetes.io/pv-protection" => "stays while a claim is bound to the volume",
        "customresourcecleanup.apiextensions.k8s.io" => {
            "stays until every object of this kind is gone"
        }
        "service.kubernetes.io/load-balancer-cleanup" => {
            "stays until the cloud's load balancer is gone"
        }
        _ => {
            "is removed by the controller that added it: check that it runs, or remove the \
             finalizer to skip its work"
        }
    };
    format!("{finalizer} {meaning}")
}

/// Some of the objects that are still in a Namespace.
async fn leftovers(cluster: &Cluster, namespace: &Value) -> Vec<Problem> {
    if !has_true_condition(namespace, "NamespaceContentRemaining") {
        return Vec::new();
    }
    // The message reads "Some resources are remaining: configmaps. has 1 resource instances,
    // jobs.batch has 2 resource instances".
    let message = text(&condition(namespace, "NamespaceContentRemaining")["message"]);
    let is_remaining = |kind: &Resource| {
        let name = format!("{}.{}", kind.plural, kind.group());
        message.split(' ').any(|word| word == name)
    };
    let mut kinds = cluster.served().await.unwrap_or_default().listable;
    kinds.retain(is_remaining);
    kinds.truncate(MOST_NAMED);
    let list = |kind| {
        cluster
            .list(kind, Some(namespace.name()))
            .metadata_only()
            .query("limit", MOST_NAMED.to_string())
            .send()
    };
    let pages = join_all(kinds.iter().map(list)).await;

    let mut problems = Vec::new();
    for (kind, page) in kinds.iter().zip(pages) {
        let Ok(page) = page else { continue };
        for object in items(&page.object["items"]) {
            problems.push(leftover(&kind.kind, object));
        }
    }
    problems
}

fn leftover(kind: &str, object: &Value) -> Problem {
    let name = object.name();
    let finalizers = finalizers(object).join(", ");
    if finalizers.is_empty() {
        return Problem::obstacle(format!("{kind} {name} is still there"));
    }
    Problem::obstacle(format!(
        "{kind} {name} is held by {finalizers}: check that the controller behind it runs, or \
         remove the finalizer"
    ))
}

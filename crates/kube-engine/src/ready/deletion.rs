//! Waiting for an object to go, and saying what keeps it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use kube_types::Object;
use serde_json::Value;
use tokio::time::timeout;

use super::verdict::{condition, holds, reason_and_message};
use super::wait::out_of_touch;
use super::{Problem, Progress, State, Verdict, items, text};
use crate::watch::{Presence, Tracked};
use crate::{Cluster, Resource};

/// How many kinds, and objects of each, are named when a Namespace will not go.
const NAMED: usize = 5;
const EXPLANATION_LIMIT: Duration = Duration::from_secs(10);

/// The wait for one object, known by its UID, to be gone. Its verdict is ready once it is.
pub struct Deletion {
    cluster: Cluster,
    tracked: Tracked,
}

impl Deletion {
    /// Starts to follow an object whose deletion has begun, from the copy that the server returned.
    pub fn new(cluster: &Cluster, resource: &Resource, object: Value) -> Self {
        Self {
            cluster: cluster.clone(),
            tracked: Tracked::alone(cluster, resource, Arc::new(object)),
        }
    }

    /// Whether the reply to a DELETE shows that the object went at once. A watch from that version would never say so.
    pub fn is_over(reply: &Value) -> bool {
        let is_held = !finalizers(reply).is_empty() || reply.is("", "Namespace");
        // It is a Status, the object as it was, or a Pod with nothing to shut down.
        reply.meta("deletionTimestamp").is_empty()
            || (!is_held && reply["metadata"]["deletionGracePeriodSeconds"] == 0)
    }

    /// The newest copy seen.
    pub fn object(&self) -> &Value {
        self.tracked.latest()
    }

    /// The verdict, with the names of the objects that are left in a Namespace.
    pub async fn explain(&mut self) -> Verdict {
        let verdict = self.verdict();
        if verdict.state == State::Ready || !self.object().is("", "Namespace") {
            return verdict;
        }
        verdict.with(
            timeout(EXPLANATION_LIMIT, leftovers(&self.cluster, self.object()))
                .await
                .unwrap_or_default(),
        )
    }
}

impl Progress for Deletion {
    fn verdict(&mut self) -> Verdict {
        match self.tracked.refresh() {
            Presence::Gone => Verdict::ready(),
            Presence::Denied(error) => Verdict::failed(format!(
                "it cannot be read, which waiting for it needs: {error}"
            )),
            Presence::Present => {
                held(self.object()).with(self.tracked.subscription().trouble().map(out_of_touch))
            }
        }
    }

    fn is_provisional(&self) -> bool {
        // Most objects go at once, and what holds them for that moment is not worth a line.
        true
    }

    async fn changed(&mut self) {
        let _ = timeout(
            Duration::from_secs(1),
            self.tracked.subscription().changed(),
        )
        .await;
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
    let conditions = items(&object["status"]["conditions"]).iter().filter(|it| {
        let kind = text(&it["type"]);
        it["status"] == "True"
            && (kind.starts_with("Namespace") || (object.is_crd() && kind == "Terminating"))
    });
    Verdict::waiting(summary)
        .with(conditions.map(|it| Problem::obstacle(reason_and_message(it))))
        .with(
            finalizers
                .into_iter()
                .map(|name| Problem::obstacle(meaning(name))),
        )
}

fn finalizers(object: &Value) -> Vec<&str> {
    items(&object["metadata"]["finalizers"])
        .iter()
        .map(text)
        .collect()
}

fn meaning(finalizer: &str) -> String {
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
            "is removed by the controller that added it: check that it runs, or remove the finalizer to skip its work"
        }
    };
    format!("{finalizer} {meaning}")
}

async fn leftovers(cluster: &Cluster, namespace: &Value) -> Vec<Problem> {
    if !holds(namespace, "NamespaceContentRemaining") {
        return Vec::new();
    }
    // The message reads "Some resources are remaining: configmaps. has 1 resource instances, jobs.batch has 2 …".
    let named: Vec<&str> = text(&condition(namespace, "NamespaceContentRemaining")["message"])
        .split(' ')
        .collect();
    let mut kinds = cluster.served().await.unwrap_or_default().listable;
    kinds.retain(|kind| named.contains(&format!("{}.{}", kind.plural, kind.group()).as_str()));
    kinds.truncate(NAMED);
    let list = |kind| {
        cluster
            .list(kind, Some(namespace.name()))
            .metadata_only()
            .query("limit", NAMED.to_string())
            .send()
    };
    let pages = join_all(kinds.iter().map(list)).await;

    let mut problems = Vec::new();
    for (kind, page) in kinds.iter().zip(pages) {
        for object in page.iter().flat_map(|page| items(&page.object["items"])) {
            let cause = match finalizers(object).join(", ") {
                none if none.is_empty() => "is still there".to_owned(),
                some => format!(
                    "is held by {some}: check that the controller behind it runs, or remove the finalizer"
                ),
            };
            problems.push(Problem::obstacle(format!(
                "{} {} {cause}",
                kind.kind,
                object.name()
            )));
        }
    }
    problems
}

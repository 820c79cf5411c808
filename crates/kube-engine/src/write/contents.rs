//! What a deletion takes with it: a Namespace's contents, a CRD's objects, an owner's children.

use std::time::Duration;

use futures_util::future::join_all;
use kube_types::Object;
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::json::{is_terminating, items};
use crate::resource::Resource;

const PAGE_SIZE: &str = "500";

/// The kinds that are looked at even if the cluster does not say in time what it serves.
const USUAL_KINDS: &[(&str, &str, &str)] = &[
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ("v1", "Pod", "pods"),
    ("v1", "Secret", "secrets"),
    ("v1", "Service", "services"),
    ("apps/v1", "DaemonSet", "daemonsets"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "StatefulSet", "statefulsets"),
    ("batch/v1", "CronJob", "cronjobs"),
    ("batch/v1", "Job", "jobs"),
];

/// The objects that would go.
#[derive(Debug, Default)]
pub struct Contents {
    /// The `apiVersion`, `kind` and `metadata` of each, with those of one kind together.
    pub objects: Vec<Value>,
    /// The kinds and API groups that could not be listed in full.
    pub unlisted: Vec<Unlisted>,
}

/// A kind or an API group whose objects are not known.
#[derive(Debug)]
pub struct Unlisted {
    pub name: String,
    /// `None` if time ran out.
    pub error: Option<Error>,
}

impl Contents {
    /// What a Namespace holds or a CRD defines, leaving out what Kubernetes itself put there. Empty
    /// for other objects.
    ///
    /// Discovery may take as long as `limit`, and so may the lists.
    pub async fn of(cluster: &Cluster, container: &Value, limit: Duration) -> Self {
        let mut contents = Self::default();
        if container.is("", "Namespace") {
            contents = Self::of_every_kind(cluster, container.name(), limit).await;
            contents.objects.retain(stands_alone);
        } else if let Some(resource) = defined_by(container) {
            contents.add(cluster, &[resource], "", limit).await;
        }
        contents.objects.retain(|object| !is_terminating(object));
        contents
    }

    /// The children that `owner` has been given since its deletion began, as far as they are found
    /// within `limit`.
    pub async fn born_late(cluster: &Cluster, owner: &Value, limit: Duration) -> Vec<Value> {
        let mut objects = Self::of_every_kind(cluster, owner.namespace(), limit)
            .await
            .objects;
        objects.retain(|object| {
            let references = items(&object["metadata"]["ownerReferences"]);
            let is_child = references.iter().any(|it| it["uid"] == owner.uid());
            // Both times are the server's, and in one format.
            is_child && object.meta("creationTimestamp") > owner.meta("deletionTimestamp")
        });
        objects
    }

    /// The objects in one namespace, or with none in the whole cluster.
    async fn of_every_kind(cluster: &Cluster, namespace: &str, limit: Duration) -> Self {
        let mut contents = Self::default();
        let mut resources = match timeout(limit, cluster.served()).await {
            Ok(Ok(served)) => {
                for (api_version, error) in served.broken {
                    contents.miss(&api_version, Some(error));
                }
                served.listable
            }
            failure => {
                contents.miss("the less usual kinds", failure.ok().and_then(Result::err));
                let usual = USUAL_KINDS.iter();
                usual
                    .map(|(api_version, kind, plural)| {
                        Resource::new(api_version, kind, plural, true)
                    })
                    .collect()
            }
        };
        resources.retain(|it| (it.namespaced || namespace.is_empty()) && !is_derived(it));
        contents.add(cluster, &resources, namespace, limit).await;
        contents
    }

    /// Adds the objects of these kinds in one namespace, or with none in all.
    async fn add(
        &mut self,
        cluster: &Cluster,
        resources: &[Resource],
        namespace: &str,
        limit: Duration,
    ) {
        let deadline = Instant::now() + limit;
        let list_within_limit = |resource| async move {
            let mut objects = Vec::new();
            let listing = list(cluster, resource, namespace, deadline, &mut objects);
            let outcome = timeout(limit, listing).await;
            (objects, outcome)
        };
        let listings = join_all(resources.iter().map(list_within_limit)).await;
        for (resource, (objects, outcome)) in resources.iter().zip(listings) {
            self.objects.extend(objects);
            match outcome {
                Ok(Ok(())) => {}
                Ok(Err(error)) => self.miss(&resource.kind, Some(error)),
                Err(_) => self.miss(&resource.kind, None),
            }
        }
    }

    fn miss(&mut self, name: &str, error: Option<Error>) {
        let name = name.to_owned();
        self.unlisted.push(Unlisted { name, error });
    }
}

/// Adds each page to `objects` as it comes.
async fn list(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    deadline: Instant,
    objects: &mut Vec<Value>,
) -> Result<()> {
    let first_page = cluster
        .list(resource, Some(namespace))
        .metadata_only()
        .query("limit", PAGE_SIZE)
        .deadline(deadline);
    let mut request = first_page.clone();
    while let Some(page) = request.optional().await? {
        for item in items(&page["items"]) {
            objects.push(serde_json::json!({
                "apiVersion": resource.api_version,
                "kind": resource.kind,
                "metadata": item["metadata"],
            }));
        }
        match page.meta("continue") {
            "" => break,
            token => request = first_page.clone().query("continue", token),
        }
    }
    Ok(())
}

/// Metrics are a view of pods, and events and endpoints are records of other objects.
fn is_derived(resource: &Resource) -> bool {
    match (resource.group(), resource.kind.as_str()) {
        ("" | "events.k8s.io", "Event") | ("", "Endpoints") => true,
        (group, _) => group.ends_with("metrics.k8s.io"),
    }
}

/// The stored version is preferred, since listing it needs no conversion webhook.
fn defined_by(crd: &Value) -> Option<Resource> {
    if !crd.is_crd() {
        return None;
    }
    let spec = &crd["spec"];
    let served = items(&spec["versions"])
        .iter()
        .filter(|version| version["served"] == true)
        .min_by_key(|version| version["storage"] != true)?;
    let api_version = format!("{}/{}", spec["group"].as_str()?, served["name"].as_str()?);
    let names = &spec["names"];
    Some(Resource::new(
        &api_version,
        names["kind"].as_str()?,
        names["plural"].as_str()?,
        spec["scope"] == "Namespaced",
    ))
}

/// Whether an object is in its namespace for its own sake. A claim counts even when something owns
/// it: it holds data.
fn stands_alone(object: &Value) -> bool {
    match (object.api_version(), object.kind(), object.name()) {
        ("v1", "PersistentVolumeClaim", _) => true,
        ("v1", "ServiceAccount", "default") | ("v1", "ConfigMap", "kube-root-ca.crt") => false,
        // Before Kubernetes 1.24 that account is given a token.
        ("v1", "Secret", name) if name.starts_with("default-token-") => {
            object.annotation("kubernetes.io/service-account.name") != Some("default")
        }
        _ => object["metadata"]["ownerReferences"].is_null(),
    }
}

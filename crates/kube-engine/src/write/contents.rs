//! What a deletion takes with it: a Namespace's contents, a CRD's objects, an owner's children.

use std::time::Duration;

use futures_util::future::join_all;
use kube_types::object::group_of;
use kube_types::{Object, kinds};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::json::{is_terminating, items};
use crate::resource::Resource;

/// One broken API can hold up an old server's discovery for a long time.
const SECOND_DISCOVERY_LIMIT: Duration = Duration::from_secs(60);

/// The kinds that are looked at even if the cluster does not say in time what it serves.
const USUAL_KINDS: &[(&str, &str, &str)] = &[
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "LimitRange", "limitranges"),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ("v1", "Pod", "pods"),
    ("v1", "ReplicationController", "replicationcontrollers"),
    ("v1", "ResourceQuota", "resourcequotas"),
    ("v1", "Secret", "secrets"),
    ("v1", "Service", "services"),
    ("v1", "ServiceAccount", "serviceaccounts"),
    ("apps/v1", "DaemonSet", "daemonsets"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "ReplicaSet", "replicasets"),
    ("apps/v1", "StatefulSet", "statefulsets"),
    (
        "autoscaling/v1",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
    ),
    ("batch/v1", "CronJob", "cronjobs"),
    ("batch/v1", "Job", "jobs"),
    ("networking.k8s.io/v1", "Ingress", "ingresses"),
    ("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
    ("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
    ("rbac.authorization.k8s.io/v1", "Role", "roles"),
    (
        "rbac.authorization.k8s.io/v1",
        "RoleBinding",
        "rolebindings",
    ),
];

/// The objects that would go.
#[derive(Debug, Default)]
pub struct Contents {
    /// The `apiVersion`, `kind`, `plural` and `metadata` of each, with those of one kind together.
    pub objects: Vec<Value>,
    /// The kinds and API groups that could not be listed in full.
    pub unlisted: Vec<Unlisted>,
    /// Whether discovery failed, so that only [`USUAL_KINDS`] were listed.
    lacks_discovery: bool,
}

/// A kind or an API group whose objects are not known.
#[derive(Debug)]
pub struct Unlisted {
    pub name: String,
    /// `None` if time ran out.
    pub error: Option<Error>,
    /// `None` for an API group.
    resource: Option<Resource>,
}

impl Unlisted {
    /// Whether the user may not make the list.
    pub fn is_forbidden(&self) -> bool {
        self.error.as_ref().is_some_and(Error::is_forbidden)
    }

    /// Whether it is a kind that the API server stores itself, and so ought to have listed.
    async fn ought_to_answer(&self, cluster: &Cluster, limit: Duration) -> bool {
        let is_api_down = self.error.as_ref().is_some_and(Error::is_api_down);
        match &self.resource {
            Some(resource) if !self.is_forbidden() && !is_api_down => {
                !is_aggregated(cluster, resource, limit).await
            }
            _ => false,
        }
    }
}

impl Contents {
    /// What a Namespace holds or a CRD defines, leaving out what Kubernetes itself put there. Empty
    /// for other objects.
    ///
    /// Discovery may take as long as `limit`, and so may the lists.
    pub async fn of(cluster: &Cluster, container: &Value, limit: Duration) -> Self {
        let mut contents = Self::default();
        if container.is("", "Namespace") {
            contents = Self::of_every_kind(cluster, container.name(), limit, limit).await;
        } else if container.is_crd()
            && let Some(resource) = defined_by(container)
        {
            contents.add(cluster, &[resource], "", limit).await;
        }
        contents.drop_what_does_not_count(container);
        contents
    }

    /// Gives the kinds of a Namespace that ought to have answered another `limit`, and more for as
    /// long as some do. Takes out and returns those that still have not.
    pub async fn insist(
        &mut self,
        cluster: &Cluster,
        namespace: &Value,
        limit: Duration,
    ) -> Vec<Unlisted> {
        if self.lacks_discovery {
            let name = namespace.name();
            *self = Self::of_every_kind(cluster, name, SECOND_DISCOVERY_LIMIT, limit).await;
        }
        let mut silent = self.take_silent(cluster, limit).await;
        while !silent.is_empty() {
            let kinds = Vec::from_iter(silent.into_iter().filter_map(|it| it.resource));
            let is_of = |object: &Value, kind: &Resource| object.is(kind.group(), &kind.kind);
            self.objects
                .retain(|object| !kinds.iter().any(|kind| is_of(object, kind)));
            let mut again = Self::default();
            again.add(cluster, &kinds, namespace.name(), limit).await;
            self.objects.append(&mut again.objects);
            silent = again.take_silent(cluster, limit).await;
            self.unlisted.append(&mut again.unlisted);
            if silent.len() == kinds.len() {
                break;
            }
        }
        self.drop_what_does_not_count(namespace);
        silent
    }

    async fn take_silent(&mut self, cluster: &Cluster, limit: Duration) -> Vec<Unlisted> {
        let all = std::mem::take(&mut self.unlisted);
        let verdicts = join_all(all.iter().map(|it| it.ought_to_answer(cluster, limit))).await;
        let mut silent = Vec::new();
        for (unlisted, ought_to_answer) in all.into_iter().zip(verdicts) {
            if ought_to_answer {
                silent.push(unlisted);
            } else {
                self.unlisted.push(unlisted);
            }
        }
        silent
    }

    fn drop_what_does_not_count(&mut self, container: &Value) {
        self.objects.retain(|object| !is_terminating(object));
        if !container.is_crd() {
            self.objects.retain(stands_alone);
        }
    }

    /// The children that `owner` has been given since its deletion began, as far as they are found
    /// within `limit`.
    pub async fn born_late(cluster: &Cluster, owner: &Value, limit: Duration) -> Vec<Value> {
        let mut objects = Self::of_every_kind(cluster, owner.namespace(), limit, limit)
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
    async fn of_every_kind(
        cluster: &Cluster,
        namespace: &str,
        discovery_limit: Duration,
        limit: Duration,
    ) -> Self {
        let mut contents = Self::default();
        let mut resources = match timeout(discovery_limit, cluster.served()).await {
            Ok(Ok(served)) => {
                for (api_version, error) in served.broken {
                    if !is_metrics(group_of(&api_version)) {
                        contents.miss_group(&api_version, Some(error));
                    }
                }
                served.listable
            }
            failure => {
                contents.miss_group("the less usual kinds", failure.ok().and_then(Result::err));
                contents.lacks_discovery = true;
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
            let error = match outcome {
                Ok(Ok(())) => continue,
                Ok(Err(error)) => Some(error),
                Err(_) => None,
            };
            self.unlisted.push(Unlisted {
                name: resource.kind.clone(),
                error,
                resource: Some(resource.clone()),
            });
        }
    }

    fn miss_group(&mut self, name: &str, error: Option<Error>) {
        self.unlisted.push(Unlisted {
            name: name.to_owned(),
            error,
            resource: None,
        });
    }
}

/// Whether another server is known to serve the kind, behind the API server.
async fn is_aggregated(cluster: &Cluster, resource: &Resource, limit: Duration) -> bool {
    if kinds::is_namespaced(&resource.api_version, &resource.kind).is_some() {
        return false;
    }
    let services = Resource::new(
        "apiregistration.k8s.io/v1",
        "APIService",
        "apiservices",
        false,
    );
    let (group, version) = resource.api_version.split_once('/').unwrap_or_default();
    let request = cluster.get(&services, None, &format!("{version}.{group}"));
    let reply = timeout(limit, request.send()).await;
    matches!(reply, Ok(Ok(reply)) if reply.object["spec"]["service"].is_object())
}

/// Adds each page to `objects` as it comes.
async fn list(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    deadline: Instant,
    objects: &mut Vec<Value>,
) -> Result<()> {
    let request = cluster.list(resource, Some(namespace)).metadata_only();
    let add = |item: Value| {
        objects.push(serde_json::json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "plural": resource.plural,
            "metadata": item["metadata"],
        }));
    };
    request.deadline(deadline).each_item(add).await
}

/// Metrics are a view of pods, and events and endpoints are records of other objects.
pub fn is_derived(resource: &Resource) -> bool {
    match (resource.group(), resource.kind.as_str()) {
        ("" | "events.k8s.io", "Event") | ("", "Endpoints") => true,
        (group, _) => is_metrics(group),
    }
}

fn is_metrics(group: &str) -> bool {
    group.ends_with("metrics.k8s.io")
}

/// The stored version is preferred, since listing it needs no conversion webhook.
fn defined_by(crd: &Value) -> Option<Resource> {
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

//! Reading the live copies of a release's objects, with few requests.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use kube_engine::{Cluster, Resource};
use kube_types::Object;
use kube_types::kinds;
use pulumi_provider::{Error, Result};
use serde_json::Value as Json;

/// From this many objects of one kind in one namespace, one list is tried before a read of each.
const WORTH_A_LIST: usize = 5;
/// How many times as many objects as are wanted a list may bring. Other releases' are among them.
const MOST_EXCESS: usize = 4;
/// How many objects of one kind are read at once.
const READS_AT_ONCE: usize = 8;

/// An object of a manifest, and the namespace that it is in if its kind has any.
pub(super) struct Declared<'a> {
    pub object: &'a Json,
    pub namespace: &'a str,
}

pub(super) struct Found {
    pub resource: Resource,
    pub object: Json,
}

/// The live copy of each object, in their order. `None` only if it is known to be gone.
pub(super) async fn read(cluster: &Cluster, all: &[Declared<'_>]) -> Vec<Result<Option<Found>>> {
    let mut batches: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, Declared { object, namespace }) in all.iter().enumerate() {
        let key = (object.api_version(), object.kind(), *namespace);
        batches.entry(key).or_default().push(index);
    }
    let mut reads = Vec::new();
    for ((api_version, kind, namespace), indexes) in &batches {
        let names = indexes.iter().map(|index| all[*index].object.name());
        let names = names.collect();
        reads.push(read_batch(cluster, api_version, kind, namespace, names));
    }
    let copies = join_all(reads).await.into_iter().flatten();
    let by_index: BTreeMap<_, _> = batches.values().flatten().zip(copies).collect();
    by_index.into_values().collect()
}

async fn read_batch(
    cluster: &Cluster,
    api_version: &str,
    kind: &str,
    namespace: &str,
    names: Vec<&str>,
) -> Vec<Result<Option<Found>>> {
    let resource = match find_kind(cluster, api_version, kind).await {
        Ok(Some(resource)) => resource,
        Ok(None) => return names.iter().map(|_| Ok(None)).collect(),
        Err(error) => return names.iter().map(|_| Err(error.clone())).collect(),
    };
    let mut listed = HashMap::new();
    if names.len() >= WORTH_A_LIST {
        listed = list(cluster, &resource, namespace, names.len() * MOST_EXCESS).await;
    }
    let mut reads = Vec::new();
    for name in names {
        reads.push(get(
            cluster,
            &resource,
            namespace,
            name,
            listed.remove(name),
        ));
    }
    stream::iter(reads).buffered(READS_AT_ONCE).collect().await
}

/// `None` if the kind's CRD is gone, which takes its objects with it.
async fn find_kind(cluster: &Cluster, api_version: &str, kind: &str) -> Result<Option<Resource>> {
    let is_built_in = kinds::is_namespaced(api_version, kind).is_some();
    match cluster.resource_in_any_version(api_version, kind).await? {
        Some(resource) if resource.api_version == api_version => Ok(Some(resource)),
        None if !is_built_in => Ok(None),
        _ => Err(Error::new(format!("{api_version} is no longer served"))),
    }
}

/// Some of Helm's objects by their names. Whatever it lacks is read by itself.
async fn list(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    limit: usize,
) -> HashMap<String, Json> {
    let request = cluster
        .list(resource, Some(namespace))
        .query("labelSelector", "app.kubernetes.io/managed-by=Helm")
        .query("limit", limit.to_string());
    let mut list = request.optional().await.ok().flatten().unwrap_or_default();
    let mut listed = HashMap::new();
    if let Some(Json::Array(items)) = list.take_at(&["items"]) {
        for mut item in items {
            item.put(&["apiVersion"], resource.api_version.as_str());
            item.put(&["kind"], resource.kind.as_str());
            listed.insert(item.name().to_owned(), item);
        }
    }
    listed
}

async fn get(
    cluster: &Cluster,
    resource: &Resource,
    namespace: &str,
    name: &str,
    mut listed: Option<Json>,
) -> Result<Option<Found>> {
    if listed.is_none() {
        let request = cluster.get(resource, Some(namespace), name);
        listed = request.optional().await?;
    }
    Ok(listed.map(|object| Found {
        resource: resource.clone(),
        object,
    }))
}

//! Reading whole collections from the cluster.

use futures_util::future::join_all;
use kube_engine::{Cluster, Resource};
use kube_types::Object;
use pulumi_provider::{Error, Result};
use serde_json::Value as Json;

use super::report::Report;

/// Which objects of a kind to list.
#[derive(Clone, Copy, Default)]
pub(super) struct Query<'a> {
    /// `None` for all.
    pub namespace: Option<&'a str>,
    pub selector: Option<&'a str>,
    pub is_metadata_only: bool,
}

/// The objects of these kinds. A kind that is forbidden, or whose API is down, gets a warning.
pub(super) async fn list_kinds(
    cluster: &Cluster,
    kinds: &[Resource],
    query: Query<'_>,
    report: &mut Report,
) -> Result<Vec<Json>> {
    let listings = join_all(kinds.iter().map(|kind| list(cluster, kind, query))).await;
    let mut objects = Vec::new();
    for (kind, listing) in kinds.iter().zip(listings) {
        let place = format!("in {}", query.namespace.unwrap_or("the cluster"));
        match listing {
            Ok(listed) => objects.extend(listed),
            Err(error) if error.is_forbidden() => {
                report.warn(
                    "you may not list these, so none is taken",
                    &kind.kind,
                    &place,
                );
            }
            // A CRD whose conversion webhook is away is no reason to take nothing.
            Err(error) if error.is_api_down() || error.code() == Some(500) => {
                report.warn("their API is down, so none is taken", &kind.kind, &place);
            }
            Err(error) => {
                return Err(Error::from(error).context(format!("cannot list {}", kind.plural)));
            }
        }
    }
    Ok(objects)
}

async fn list(
    cluster: &Cluster,
    kind: &Resource,
    query: Query<'_>,
) -> kube_engine::Result<Vec<Json>> {
    let mut request = cluster.list(kind, query.namespace);
    if let Some(selector) = query.selector {
        request = request.query("labelSelector", selector);
    }
    if query.is_metadata_only {
        request = request.metadata_only();
    }
    let mut objects = Vec::new();
    request.each_item(|object| objects.push(object)).await?;
    for object in &mut objects {
        object.put(&["apiVersion"], &*kind.api_version);
        object.put(&["kind"], &*kind.kind);
    }
    Ok(objects)
}

/// One object, or `None` if there is none.
pub(super) async fn get(
    cluster: &Cluster,
    kind: &Resource,
    namespace: &str,
    name: &str,
) -> Result<Option<Json>> {
    let object = cluster.get(kind, Some(namespace), name).optional().await;
    object.map_err(|error| Error::from(error).context(format!("cannot read {} {name}", kind.kind)))
}

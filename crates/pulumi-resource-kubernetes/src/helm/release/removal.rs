//! Uninstalling a release that has no delete hooks, with no Helm process.
//!
//! The steps are Helm's, so either can finish what the other began.

use std::collections::BTreeMap;

use futures_util::future::{join_all, try_join_all};
use kube_manifests::helm::{Deployment, Record, amend, uninstall_place};
use kube_types::Object as _;
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;

use super::inventory::Item;
use super::objects::by_id;
use super::records::Records;
use crate::backend::{Live, Waiter};

/// Whether an uninstall takes more than deleting objects and records.
pub(super) async fn needs_helm(
    live: Live<'_>,
    records: &Records<'_>,
    latest: &Record,
) -> Result<bool> {
    if !records.can_be_amended() || latest.has_delete_hooks() {
        return Ok(true);
    }
    // Helm refuses to go on without an object that it cannot look for.
    for object in by_id(latest.manifest()?, &records.namespace).values() {
        let served = live.cluster.resource(object.api_version(), object.kind());
        if served.await?.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Deletes the `items`, and then the release's records.
pub(super) async fn remove(
    cx: &Context,
    live: Live<'_>,
    records: &Records<'_>,
    latest: &Record,
    items: &[Item],
    deployment: &Deployment,
) -> Result<()> {
    if latest.revision.is_uninstalled() {
        return records.delete_all().await;
    }
    let number = latest.revision.number;
    records.amend(number, amend::mark_uninstalling).await?;
    let going = delete_by_kind(cx, items).await?;
    if deployment.wait || deployment.atomic {
        let waiter = Waiter::new(cx, live);
        let waits = going.into_iter().map(|(item, reply)| {
            let resource = &item.listed.writer.resource;
            waiter.until_gone(resource, &Json::Null, reply, Some(deployment.timeout))
        });
        let reasons = Vec::from_iter(join_all(waits).await.into_iter().flatten());
        if !reasons.is_empty() {
            return Err(Error::new(reasons.join("\n")));
        }
    }
    records.delete_all().await
}

/// Gives each object whose delete was accepted, with the server's reply.
async fn delete_by_kind<'a>(cx: &Context, items: &'a [Item]) -> Result<Vec<(&'a Item, Json)>> {
    let mut kinds: BTreeMap<_, Vec<&Item>> = BTreeMap::new();
    for item in items {
        let place = uninstall_place(item.listed.object.kind());
        kinds.entry(place).or_default().push(item);
    }
    let mut going = Vec::new();
    for of_one_kind in kinds.into_values() {
        if cx.is_cancelled() {
            return Err(Error::new("the uninstall was cancelled"));
        }
        let deletes = of_one_kind.iter().map(|it| it.listed.delete(&it.metadata));
        let replies = try_join_all(deletes).await?;
        for (item, reply) in of_one_kind.into_iter().zip(replies) {
            going.extend(reply.map(|reply| (item, reply)));
        }
    }
    Ok(going)
}

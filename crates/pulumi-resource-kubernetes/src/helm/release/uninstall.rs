//! `helm uninstall`, of the release's own objects and of all of them.
//!
//! Helm deletes what the latest record lists. So that record is first made to list the right ones.

use kube_manifests::helm::{Record, amend};
use pulumi_provider::{Context, Map, Result};
use serde_json::Value as Json;

use super::inventory::{self, Inventory};
use super::records::Records;
use super::{flags, leftovers, pending};
use crate::backend::Live;
use crate::helm::setup::Setup;
use crate::model::release;
use crate::plan::claim::Holder;

/// Uninstalls the release that a Release's `outputs` are of, if it is still there.
pub(crate) async fn uninstall(
    cx: &Context,
    live: Live<'_>,
    setup: &Setup,
    id: &str,
    outputs: &Map,
) -> Result<()> {
    let (namespace, name) = release::split_id(id)?;
    live.declared.forget_release(cx.urn(), id);
    let records = Records::new(live, setup, namespace, name);
    let Some(latest) = records.latest().await? else {
        return Ok(());
    };
    if records.is_another(outputs, &latest).await? {
        let another = records.describe_another(&latest);
        cx.warning(format!("{another}. It stays in the cluster."));
        return Ok(());
    }
    if live.declared.has_release(id) {
        cx.warning(format!(
            "The Helm release {id} has been taken over by another resource, so it stays in the \
             cluster."
        ));
        return Ok(());
    }
    let helm = setup
        .for_release(Some(live.cluster), cx.cancellation_token())
        .await?;
    let mut deployment = flags::deployment(outputs)?;
    deployment.namespace = namespace.to_owned();
    deployment.name = name.to_owned();
    if latest.revision.is_uninstalling() {
        let number = latest.revision.number;
        pending::remove_running_hooks(cx, live, &latest, deployment.timeout).await?;
        let retire = amend::retire_pre_delete_hooks;
        records.amend(number, retire).await?;
    }
    if !latest.revision.is_uninstalled() {
        settle_objects(cx, live, &records, &latest).await?;
    }
    if let Some(note) = helm.uninstall(&deployment).await? {
        cx.warning(note);
    }
    Ok(())
}

/// Takes what others have out of the latest record, and puts in what earlier revisions left.
async fn settle_objects(
    cx: &Context,
    live: Live<'_>,
    records: &Records<'_>,
    latest: &Record,
) -> Result<()> {
    let number = latest.revision.number;
    let inventory = Inventory::take(live, records, latest).await?;
    let mut staying = Vec::new();
    let mut strays = Vec::new();
    for item in inventory.items.values() {
        let is_listed = item.in_revision(number, &inventory).is_some();
        if let Some(reason) = inventory.reason_to_leave(live, item) {
            staying.push((item, reason));
        } else if item.is_kept() && inventory.deployed != Some(number) {
            // Helm would heed only the policy in the latest revision, which failed.
            staying.push((item, "is kept due to the resource policy".to_owned()));
        } else if !is_listed {
            strays.push(item);
        }
    }
    if staying.is_empty() && strays.is_empty() {
        return Ok(());
    }

    if !records.can_be_amended() {
        leftovers::require_amendable(records, &staying)?;
        for item in strays {
            item.listed.delete(&item.metadata).await?;
        }
        return Ok(());
    }

    // A hook that cleans up after the application would do so while the application lives on.
    let mut holders = staying.iter().filter_map(|(item, _)| item.holder.as_ref());
    let lives_on = holders.any(|holder| *holder != Holder::Stranger);
    let is_left = |object: &_| inventory::is_among(object, &records.namespace, &staying);
    let added: Vec<_> = strays.iter().map(|item| &item.listed.object).collect();
    let settle = |holder: &mut Json| {
        if lives_on {
            amend::drop_hooks(holder)?;
        }
        amend::relist(holder, is_left, &added)
    };
    records.amend(number, settle).await?;
    if lives_on && (latest.has_hook("pre-delete") || latest.has_hook("post-delete")) {
        cx.warning("The release's delete hooks are not run, since its objects live on.");
    }
    inventory.leave(cx, &staying).await
}

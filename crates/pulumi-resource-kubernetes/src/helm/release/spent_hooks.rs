//! The hooks that failed revisions have left in the cluster.
//!
//! Helm refuses to run a hook that exists, unless its policy is `before-hook-creation`. And it
//! never deletes one that the chart no longer has.

use std::collections::BTreeMap;

use kube_manifests::helm::{Hook, Record};
use kube_manifests::{Id, Manifest, Object, Origin};
use kube_types::{Object as _, fields};
use pulumi_provider::Result;
use serde_json::Value as Json;

use super::attempt::Attempt;
use super::inventory::{self, Listed, Listing};
use crate::backend::Waiter;
use crate::model::managers;
use crate::plan::claim;

/// The hooks that failed revisions created, and that still exist.
#[derive(Default)]
pub(super) struct SpentHooks(BTreeMap<Id, Spent>);

struct Spent {
    listed: Listed,
    metadata: Json,
    has_succeeded: bool,
}

impl SpentHooks {
    /// Finds those of the revisions that have failed last, even if a rollback followed.
    pub async fn find(attempt: &Attempt<'_>, latest: &Record) -> Result<Self> {
        let mut found = Self::default();
        if latest.revision.status != "failed" && !latest.is_rollback() {
            return Ok(found);
        }
        let mut history = attempt.records.history().await?;
        history.pop_if(|entry| entry.status == "deployed");
        let failures = history.iter().rev().take_while(|it| it.status == "failed");
        for entry in failures {
            if let Some(mut holder) = attempt.records.holder(entry.number).await? {
                let began = holder["metadata"]["creationTimestamp"].take();
                let began = began.as_str().unwrap_or_default();
                found.add(attempt, &Record::decode(&holder)?, began).await?;
            }
        }
        Ok(found)
    }

    async fn add(&mut self, attempt: &Attempt<'_>, record: &Record, began: &str) -> Result<()> {
        let Attempt { live, records, .. } = attempt;
        let namespace = &records.namespace;
        let succeeded = inventory::list(*live, record.succeeded_hooks()?, namespace).await?;
        for (id, listed) in inventory::list(*live, record.started_hooks()?, namespace).await? {
            if self.0.contains_key(&id) || must_stay(&listed.object.value) {
                continue;
            }
            let Some(metadata) = listed.metadata().await? else {
                continue;
            };
            // A hook also fails if somebody else's object has its name.
            let is_of_revision = metadata.meta("creationTimestamp") >= began
                && fields::entries(&metadata).any(managers::is_helm);
            let is_taken = live.declared.has_object(&id)
                || claim::is_claimed_by_resource(&metadata)
                || claim::release_of(&metadata).is_some();
            if is_of_revision && !is_taken {
                let spent = Spent {
                    has_succeeded: succeeded.contains_key(&id),
                    listed,
                    metadata,
                };
                self.0.insert(id, spent);
            }
        }
        Ok(())
    }

    /// Deletes those that Helm would refuse to run again.
    pub async fn clear_the_way(&mut self, attempt: &Attempt<'_>) -> Result<()> {
        let blocking = self.0.extract_if(.., |_, spent| spent.is_in_the_way());
        for (_, spent) in Vec::from_iter(blocking) {
            let waiter = Waiter::new(attempt.cx, attempt.live);
            let limit = attempt.deployment.timeout;
            spent.listed.remove(waiter, &spent.metadata, limit).await?;
            spent.report(attempt);
        }
        Ok(())
    }

    /// After a success, deletes those that neither the new revision nor the last good one has.
    pub async fn remove_strays(self, attempt: &Attempt<'_>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let Attempt { live, records, .. } = attempt;
        let mut history = records.history().await?;
        history.retain(|entry| entry.status != "failed");
        let mut wanted = Listing::new();
        for entry in history.iter().rev().take(2) {
            if let Some(record) = records.get(entry.number).await? {
                let mut objects = record.hooks()?;
                objects.append(record.manifest()?);
                wanted.extend(inventory::list(*live, objects, &records.namespace).await?);
            }
        }
        for (id, spent) in self.0 {
            if !wanted.contains_key(&id) && spent.listed.delete(&spent.metadata).await?.is_some() {
                spent.report(attempt);
            }
        }
        Ok(())
    }
}

impl Spent {
    fn is_in_the_way(&self) -> bool {
        let hook = Hook(self.listed.object.clone());
        let is_meant_to_go = !self.has_succeeded || hook.is_deleted_by("hook-succeeded");
        is_meant_to_go && !hook.is_deleted_by("before-hook-creation")
    }

    fn report(&self, attempt: &Attempt<'_>) {
        let id = self.listed.object.id();
        let message = format!("Deleted the hook {id}, which a failed revision had left.");
        attempt.cx.info(message);
    }
}

/// Deletes the Jobs and Pods that Helm has `awaited`, if they would block another install.
///
/// An `atomic` install that fails leaves them, and no record in which to find them later.
pub(super) async fn clear_unrecorded(attempt: &Attempt<'_>, awaited: Vec<Json>) -> Result<()> {
    let source = attempt.chart.name();
    let origin = Origin { source, line: None };
    let mut hooks = Manifest::default();
    for value in awaited {
        let origin = origin.clone();
        hooks.objects.push(Object { value, origin });
    }
    let mut found = SpentHooks::default();
    for (id, mut listed) in inventory::list(attempt.live, hooks, &attempt.records.namespace).await?
    {
        let Some(metadata) = listed.metadata().await? else {
            continue;
        };
        listed.object.value["metadata"] = metadata["metadata"].clone();
        let object = &listed.object.value;
        if object.annotation(Hook::ANNOTATION).is_some() && !must_stay(object) {
            let spent = Spent {
                listed,
                metadata,
                has_succeeded: false,
            };
            found.0.insert(id, spent);
        }
    }
    found.clear_the_way(attempt).await
}

/// Whether a hook holds data or other objects, or asks to be kept.
fn must_stay(hook: &Json) -> bool {
    let holders = ["Namespace", "PersistentVolume", "PersistentVolumeClaim"];
    hook.is_crd()
        || holders.iter().any(|kind| hook.is("", kind))
        || hook.annotation("helm.sh/resource-policy").is_some()
}

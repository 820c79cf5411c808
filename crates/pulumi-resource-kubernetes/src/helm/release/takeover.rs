//! `takeOwnership`: what Helm leaves undone when it adopts objects, and what it must not do.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use kube_manifests::helm::{Action, Record};
use kube_manifests::{Id, Manifest};
use kube_types::merge::{patch_between, three_way};
use kube_types::normalise::normalise;
use pulumi_provider::Result;
use serde_json::Value as Json;

use super::attempt::Attempt;
use super::inventory::{self, Listed, Listing};
use crate::backend::cluster::patch_current;
use crate::model::managers;
use crate::plan::claim;

/// An attempt that may adopt objects.
pub(super) struct Takeover {
    /// The objects of the last revision that succeeded, which are not adopted again.
    own: BTreeSet<Id>,
}

impl Takeover {
    pub async fn begin(attempt: &mut Attempt<'_>, latest: Option<&Record>) -> Result<Self> {
        let mut own = BTreeSet::new();
        if let Some(latest) = latest {
            let base = attempt.records.base_of_upgrade(latest.clone()).await?;
            if base.revision.status == "deployed" {
                own.extend(list(attempt, base.manifest()?).await?.into_keys());
            }
        }
        let takeover = Self { own };
        if attempt.deployment.atomic {
            takeover.keep_atomic_from_deleting(attempt).await?;
        }
        // Helm does not mark a CRD of `crds/` that exists, so the resource that has it would go on
        // to delete it, with every object of its kind.
        if !attempt.deployment.skip_crds && takeover.own.is_empty() {
            let crds = list(attempt, attempt.chart.crds().unwrap_or_default()).await?;
            try_join_all(crds.iter().map(|(id, crd)| mark(attempt, id, crd))).await?;
        }
        Ok(takeover)
    }

    /// Claims what the new revision has adopted.
    pub async fn finish(&self, attempt: &Attempt<'_>) -> Result<()> {
        let Some(latest) = attempt.records.latest().await? else {
            return Ok(());
        };
        let mut added = list(attempt, latest.manifest()?).await?;
        added.retain(|id, _| !self.own.contains(id));
        let adoptions = added.iter().map(async |(id, listed)| {
            adopt_if_missed(attempt, listed).await?;
            mark(attempt, id, listed).await
        });
        try_join_all(adoptions).await?;
        Ok(())
    }

    /// When an `atomic` attempt fails, Helm deletes what it adopted along with what it created.
    async fn keep_atomic_from_deleting(&self, attempt: &mut Attempt<'_>) -> Result<()> {
        let planned = match attempt.planned().await? {
            Some(planned) => planned,
            None => attempt.render(true).await?,
        };
        let mut added = list(attempt, planned).await?;
        added.retain(|id, _| !self.own.contains(id));
        let found = try_join_all(added.values().map(Listed::metadata)).await?;
        let Some((id, _)) = added.keys().zip(found).find(|(_, found)| found.is_some()) else {
            return Ok(());
        };
        let action = match attempt.action {
            Action::Install => "install",
            Action::Upgrade => "upgrade",
        };
        attempt.cx.warning(format!(
            "This {action} adopts objects that exist, such as {id}. Undoing it would delete them, \
             so if it fails it stays failed, despite `atomic`."
        ));
        attempt.deployment.atomic = false;
        attempt.deployment.wait = true;
        Ok(())
    }
}

async fn list(attempt: &Attempt<'_>, manifest: Manifest) -> Result<Listing> {
    inventory::list(attempt.live, manifest, &attempt.records.namespace).await
}

/// Tells the resource that had an object, unless the program still declares it.
async fn mark(attempt: &Attempt<'_>, id: &Id, listed: &Listed) -> Result<()> {
    if !attempt.live.declared.has_object(id) {
        patch_current(&listed.writer, claim::MANAGER, claim::by_release).await?;
    }
    Ok(())
}

/// An upgrade writes nothing to an object of a custom kind that it adopts.
async fn adopt_if_missed(attempt: &Attempt<'_>, listed: &Listed) -> Result<()> {
    let release = attempt.id();
    let adopt = |live: &Json| {
        if claim::release_of(live).as_ref() == Some(&release) {
            return None;
        }
        let mut declared = listed.object.value.clone();
        claim::mark_as_release_s(&mut declared, &release);
        normalise(&mut declared);
        let adopted = three_way(&Json::Null, &declared, live);
        Some(patch_between(live, &adopted))
    };
    patch_current(&listed.writer, managers::HELM, adopt).await?;
    Ok(())
}

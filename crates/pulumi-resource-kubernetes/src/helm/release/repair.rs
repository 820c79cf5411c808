//! What is left to repair after an upgrade.
//!
//! Helm sends a custom resource only what differs between two manifests. So it neither undoes an
//! edit by hand, nor sends a field again that an older CRD had dropped.

use kube_manifests::Object;
use kube_types::Object as _;
use pulumi_provider::{Error, Map, Partial, Result, Value};

use super::attempt::Attempt;
use super::drift::Watched;
use crate::model::release::DRIFT;
use crate::plan::release::drift::Extent;

/// Gives the `outputs` of an upgrade that succeeded. `upgraded_crds` were written ahead of it.
pub(super) async fn finish(
    attempt: &Attempt<'_>,
    upgraded_crds: &[Object],
    mut outputs: Map,
) -> Result<Map> {
    let has_drifted = attempt.old_outputs.contains_key(DRIFT);
    if !has_drifted && upgraded_crds.is_empty() {
        return Ok(outputs);
    }
    let reasons = match repair(attempt, has_drifted, upgraded_crds).await {
        Ok(failures) => failures,
        Err(error) => vec![("the release".into(), error.to_string())],
    };
    if reasons.is_empty() {
        return Ok(outputs);
    }
    let left = reasons
        .iter()
        .map(|(id, _)| (id.clone(), Value::from("is not repaired")));
    outputs.insert(DRIFT.into(), Value::from_iter(left));
    let describe = |(id, reason)| format!("cannot repair {id}: {reason}");
    Err(Error::partial(Partial {
        id: attempt.id(),
        outputs,
        reasons: reasons.into_iter().map(describe).collect(),
        ..Partial::default()
    }))
}

/// Gives each object that is not repaired, and why.
async fn repair(
    attempt: &Attempt<'_>,
    has_drifted: bool,
    upgraded_crds: &[Object],
) -> Result<Vec<(String, String)>> {
    let latest = attempt.records.latest().await?;
    let record = latest.ok_or_else(|| attempt.release_is_gone())?;
    let mut watched = Watched::new(attempt.live.cluster, &record.revision, record.manifest()?);
    let mut extent = Extent::All;
    if !has_drifted {
        extent = Extent::AbsentFields;
        watched.retain(|object| {
            let kind = Some((object.group(), object.kind()));
            upgraded_crds.iter().any(|crd| crd.defines() == kind)
        });
    }
    Ok(Vec::from_iter(watched.repair(extent).await))
}

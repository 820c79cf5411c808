//! How a chart differs from the one that a release has, where no checksum tells.

use std::collections::BTreeSet;

use kube_manifests::helm::{Action, Chart, Record, RecordedChart};
use pulumi_provider::{Map, Result, Value};

use super::attempt::Attempt;
use super::objects::by_id;
use super::records::Records;
use crate::model::release::is_on;
use crate::plan::release::values::{Defaults, defaults_differ};

/// The files of `chart` that differ from those of the `latest` revision. Subcharts do not count.
pub(crate) async fn undeployed_edits(
    records: &Records<'_>,
    latest: &Record,
    chart: &Chart,
    inputs: &Map,
) -> Result<Vec<String>> {
    let mut edited = Vec::new();
    let revision = &latest.revision;
    if chart.name() != revision.chart || chart.app_version() != revision.app_version {
        edited.push("Chart.yaml".to_owned());
    }
    if let Some(holder) = records.holder(revision.number).await? {
        edited.extend(RecordedChart::decode(&holder)?.edited_in(chart));
    }
    let defaults = Defaults {
        in_chart: &chart.default_values()?.into(),
        recorded: &latest.default_values()?.into(),
        has_subcharts: has_subcharts(chart),
    };
    let given: Value = latest.values()?.into();
    // Under `reuseValues`, Helm records the defaults of the first chart.
    if !is_on(inputs, "reuseValues") && defaults_differ(&defaults, Some(&given)) {
        edited.push("values.yaml".to_owned());
    }
    Ok(edited)
}

pub(crate) fn has_subcharts(chart: &Chart) -> bool {
    chart.files().keys().any(|name| name.starts_with("charts/"))
}

/// The templates whose objects an upgrade would change, other than those that change at every run.
///
/// It takes a dry run, and a second if there are any.
pub(crate) async fn changed_templates(
    upgrade: &Attempt<'_>,
    latest: &Record,
) -> Result<BTreeSet<String>> {
    let Attempt {
        helm,
        chart,
        deployment,
        ..
    } = upgrade;
    let dry_run = || helm.dry_run(Action::Upgrade, chart, deployment);
    let before = by_id(latest.manifest()?, &deployment.namespace);
    let after = by_id(dry_run().await?, &deployment.namespace);
    let mut changed = Vec::from_iter(before.iter().chain(&after));
    changed
        .retain(|(id, _)| before.get(id).map(|it| &it.value) != after.get(id).map(|it| &it.value));
    if !changed.is_empty() {
        let again = by_id(dry_run().await?, &deployment.namespace);
        changed.retain(|(id, _)| after.get(id) == again.get(id));
    }
    let templates = changed
        .iter()
        .map(|(_, object)| object.origin.source.clone());
    Ok(templates.collect())
}

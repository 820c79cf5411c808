//! How a chart differs from the one that a release has, where no checksum tells.

use kube_manifests::helm::{Chart, Record, RecordedChart};
use pulumi_provider::{Map, Result, Value};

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
        has_subcharts: chart.files().keys().any(|name| name.starts_with("charts/")),
    };
    let given: Value = latest.values()?.into();
    // Under `reuseValues`, Helm records the defaults of the first chart.
    if !is_on(inputs, "reuseValues") && defaults_differ(&defaults, Some(&given)) {
        edited.push("values.yaml".to_owned());
    }
    Ok(edited)
}

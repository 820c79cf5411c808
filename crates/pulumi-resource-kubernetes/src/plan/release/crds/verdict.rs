//! Whether a CRD in the cluster is written, and with what.

use kube_types::Object;
use kube_types::fields::entries;
use semver::Version;
use serde_json::{Value as Json, json};

use super::changes::Changes;
use super::schema::{find_version, name_of, versions};
use crate::model::writers::Writer;

/// The annotation that names the chart and the version from which a CRD was last written.
const WRITTEN_FROM: &str = "pulumi.com/chart";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
/// It holds the version of a tool, and not of the CRD.
const GENERATOR_VERSION: &str = "controller-gen.kubebuilder.io/version";

#[derive(Clone, Copy)]
pub(crate) struct ChartVersion<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

pub(crate) struct Facts<'a> {
    pub live: &'a Json,
    /// The CRD in the chart.
    pub wanted: &'a Json,
    pub changes: &'a Changes,
    pub chart: ChartVersion<'a>,
    /// The chart that the release has now. `None` for an install.
    pub deployed: Option<ChartVersion<'a>>,
    /// The setting `upgradeCrds`.
    pub is_forced: bool,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Current,
    Write,
    /// The cluster's is newer, so nothing overwrites it.
    Newer,
    /// The release goes back to an older chart. The CRD stays, and is marked with the newer one.
    NewerUnmarked,
    /// Only `upgradeCrds` writes it, for this reason.
    NeedsForce(String),
}

pub(crate) fn judge(facts: &Facts<'_>) -> Verdict {
    let changes = facts.changes;
    if changes.is_empty() {
        return Verdict::Current;
    }
    if says_it_is_newer(facts) {
        return Verdict::Newer;
    }
    let is_newer = match facts.deployed {
        Some(deployed) if deployed.is_after(facts.chart) => return Verdict::NewerUnmarked,
        Some(_) => changes.lacks_a_version && !changes.adds && changes.others.is_empty(),
        None => only_takes_away(facts),
    };
    if is_newer {
        return Verdict::Newer;
    }
    if facts.is_forced {
        return Verdict::Write;
    }
    if let Some(manager) = other_manager(facts.live, facts.wanted) {
        return Verdict::NeedsForce(format!("{manager} manages it"));
    }
    match changes.others.as_slice() {
        [] => Verdict::Write,
        [only] => Verdict::NeedsForce(format!("the chart {only}")),
        [first, rest @ ..] => {
            let more = rest.len();
            Verdict::NeedsForce(format!("the chart {first}, and {more} more of the kind"))
        }
    }
}

impl ChartVersion<'_> {
    fn is_after(self, other: Self) -> bool {
        self.name == other.name && is_later(self.version, other.version)
    }
}

fn is_later(version: &str, than: &str) -> bool {
    let parse = |text: &str| Version::parse(text.trim_start_matches('v')).ok();
    match (parse(version), parse(than)) {
        (Some(version), Some(than)) => version.cmp_precedence(&than).is_gt(),
        _ => false,
    }
}

/// Whether our mark, or a version among its labels and annotations, is later than the chart's.
fn says_it_is_newer(facts: &Facts<'_>) -> bool {
    let mark = facts.live.annotation(WRITTEN_FROM).unwrap_or_default();
    let (name, version) = mark.rsplit_once(' ').unwrap_or_default();
    if (ChartVersion { name, version }).is_after(facts.chart) {
        return true;
    }
    ["labels", "annotations"].iter().any(|map| {
        let wanted = facts.wanted["metadata"][map].as_object();
        wanted.into_iter().flatten().any(|(key, wanted)| {
            let live = facts.live["metadata"][map][key].as_str();
            key.ends_with("version")
                && key != GENERATOR_VERSION
                && is_later(live.unwrap_or(""), wanted.as_str().unwrap_or(""))
        })
    })
}

/// Whether the cluster's CRD is the chart's with additions.
fn only_takes_away(facts: &Facts<'_>) -> bool {
    !facts.changes.adds && Changes::between(facts.wanted, facts.live).adds
}

/// What manages a CRD, if that is neither a chart's `crds/` nor a person.
fn other_manager(live: &Json, wanted: &Json) -> Option<String> {
    if let Some(release) = live.annotation("meta.helm.sh/release-name") {
        return Some(format!("the Helm release {release}"));
    }
    if let Some(kind) = live["metadata"]["ownerReferences"][0]["kind"].as_str() {
        return Some(format!("a {kind}"));
    }
    let managed_by = |crd: &Json| {
        let label = crd["metadata"]["labels"][MANAGED_BY].as_str();
        label.map(str::to_owned)
    };
    if managed_by(live).is_some() && managed_by(live) != managed_by(wanted) {
        return managed_by(live);
    }
    let mut writers = entries(live).filter(|entry| {
        let writes_versions = entry.0["fieldsV1"]["f:spec"]["f:versions"].is_object();
        writes_versions && Writer::of(*entry) == Writer::Controller
    });
    writers.next().map(|entry| entry.manager().to_owned())
}

/// The merge patch that notes the chart from which a CRD was written.
pub(crate) fn mark(chart: ChartVersion<'_>) -> Json {
    let text = format!("{} {}", chart.name, chart.version);
    json!({"metadata": {"annotations": {WRITTEN_FROM: text}}})
}

/// The merge patch that makes `live` the chart's CRD, and holds only for this copy of `live`.
///
/// It keeps the versions that the chart has dropped, so that no stored object becomes unreadable.
pub(crate) fn patch(live: &Json, wanted: &Json, chart: ChartVersion<'_>) -> Json {
    const CA_BUNDLE: [&str; 4] = ["conversion", "webhook", "clientConfig", "caBundle"];
    let mut all_versions = versions(wanted).to_vec();
    for version in versions(live) {
        if find_version(wanted, name_of(version)).is_none() {
            let mut dropped = version.clone();
            dropped["storage"] = false.into();
            all_versions.push(dropped);
        }
    }
    let mut spec = wanted["spec"].clone();
    spec.put(&["versions"], all_versions);
    if live["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"].is_string() {
        spec.take_at(&CA_BUNDLE);
    }
    if spec["conversion"].is_null() {
        spec.take_at(&["conversion"]);
    }

    let mut patch = mark(chart);
    patch["spec"] = spec;
    patch["metadata"]["resourceVersion"] = live.meta("resourceVersion").into();
    for map in ["labels", "annotations"] {
        for (key, value) in wanted["metadata"][map].as_object().into_iter().flatten() {
            patch.put(&["metadata", map, key], value.clone());
        }
    }
    patch
}

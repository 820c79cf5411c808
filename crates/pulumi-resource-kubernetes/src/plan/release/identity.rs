//! Whether the release of a Release's name is still the one in its state.

use kube_manifests::helm::Revision;
use pulumi_provider::{Map, Value};
use serde_json::Value as Json;

use crate::model::release;

/// The output that holds when the release was installed. Helm copies that to every later revision,
/// so it serves as a UID. The official provider ignores the output.
pub(crate) const FIRST_DEPLOYED: &str = "__firstDeployed";

/// What the state and the latest revision tell by themselves.
#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Ours,
    Another,
    /// It is another's if the record of this revision is not [`is_as_stored`].
    AskRevision(u64),
}

pub(crate) fn judge(outputs: &Map, latest: &Revision) -> Verdict {
    match release::text(outputs, FIRST_DEPLOYED) {
        "" => {}
        stored if stored == latest.first_deployed => return Verdict::Ours,
        _ => return Verdict::Another,
    }
    let status = plain(outputs.get("status"));
    let Some(number) = status["revision"].as_u64() else {
        return Verdict::Ours;
    };
    // An upgrade that did not succeed may have no record, or somebody has deleted it to clear it.
    let is_unfinished_upgrade = number > 1 && status["status"] != "deployed";
    let may_lack_its_record = is_unfinished_upgrade || latest.status == "superseded";
    if may_lack_its_record && status["chart"] == latest.chart {
        Verdict::Ours
    } else if number <= latest.number {
        Verdict::AskRevision(number)
    } else {
        Verdict::Another
    }
}

/// The record of the revision that the state names.
pub(crate) struct Recorded<'a> {
    pub revision: &'a Revision,
    pub values: &'a Json,
    /// Whether it lacks the label that this provider gives its revisions.
    pub is_unlabelled: bool,
}

/// Whether a record is the one that the outputs were made from.
pub(crate) fn is_as_stored(outputs: &Map, recorded: &Recorded<'_>) -> bool {
    let revision = recorded.revision;
    let status = plain(outputs.get("status"));
    let values = plain(outputs.get("values"));
    let is_same_chart = status["chart"] == revision.chart && status["version"] == revision.version;
    if !is_same_chart || !is_within(recorded.values, &values) {
        return false;
    }
    // Anybody may make a later revision, and a refresh then lays its values over the program's.
    if revision.number > 1 {
        return true;
    }
    let deployed = release::deployed_inputs(outputs);
    let was_installed_by_us = deployed.and_then(release::checksum).is_some();
    is_within(&values, recorded.values) && !(was_installed_by_us && recorded.is_unlabelled)
}

/// Whether `whole` has each scalar of `part`. Nulls and lists are stored in several forms.
fn is_within(part: &Json, whole: &Json) -> bool {
    match part {
        Json::Object(members) => members
            .iter()
            .all(|(key, value)| is_within(value, &whole[key])),
        Json::Null | Json::Array(_) => true,
        Json::Number(number) => number.as_f64() == whole.as_f64(),
        scalar => scalar == whole,
    }
}

fn plain(value: Option<&Value>) -> Json {
    value.map_or(Json::Null, |value| value.clone().into_plain().to_json())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn outputs(number: u64, status: &str) -> Map {
        let status = json!({"revision": number, "status": status, "chart": "a", "version": "1"});
        let outputs = Value::from(json!({"status": status, "values": {"size": 1, "none": null}}));
        outputs.as_object().unwrap().clone()
    }

    fn revision(number: u64, chart: &str) -> Revision {
        Revision {
            number,
            status: "deployed".into(),
            chart: chart.into(),
            version: "1".into(),
            first_deployed: "monday".into(),
            ..Revision::default()
        }
    }

    #[test]
    fn the_time_of_the_install_decides_and_without_it_the_history() {
        for (stamp, number, status, expected) in [
            ("monday", 9, "deployed", Verdict::Ours),
            ("sunday", 2, "deployed", Verdict::Another),
            ("", 1, "deployed", Verdict::AskRevision(1)),
            ("", 3, "deployed", Verdict::Another),
            ("", 3, "pending-upgrade", Verdict::Ours),
            ("", 2, "failed", Verdict::Ours),
        ] {
            let mut outputs = outputs(number, status);
            outputs.insert(FIRST_DEPLOYED.into(), stamp.into());
            assert_eq!(judge(&outputs, &revision(2, "a")), expected);
        }
    }

    #[test]
    fn a_record_is_the_stored_one_if_its_chart_and_values_are() {
        for (number, chart, values, expected) in [
            (1, "a", json!({"size": 1}), true),
            (1, "b", json!({"size": 1}), false),
            (1, "a", json!({"size": 2}), false),
            (1, "a", json!({}), false),
            (2, "a", json!({}), true),
            (2, "a", json!({"more": true}), false),
        ] {
            let recorded = Recorded {
                revision: &revision(number, chart),
                values: &values,
                is_unlabelled: true,
            };
            let outputs = outputs(number, "deployed");
            assert_eq!(is_as_stored(&outputs, &recorded), expected, "{values}");
        }
    }
}

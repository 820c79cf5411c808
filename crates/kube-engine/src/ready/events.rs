//! Warning events, as further explanation.

use std::collections::BTreeMap;

use kube_types::Object;
use serde_json::Value;

use super::case::{Case, Kind};
use super::verdict::reason_and_message;
use super::{Problem, items, text};
use crate::watch::Filter;

/// Events that only repeat what a pod's status says.
const REDUNDANT: &[&str] = &["BackOff", "FailedScheduling", "InspectFailed"];

/// The newest warning of each reason about `subject`, since its spec was last written.
pub(super) fn warnings(case: &mut Case, subject: &Value) -> Vec<Problem> {
    if !case.thorough {
        return Vec::new();
    }
    let mut events = case
        .find(Kind::Event, Filter::WarningsAbout(subject.uid().to_owned()))
        .or_none();
    events.sort_by(|a, b| last_seen(a).cmp(last_seen(b)));
    let since = last_written(subject);
    let newest: BTreeMap<&str, &Value> = events
        .iter()
        .filter(|event| last_seen(event) >= since && !REDUNDANT.contains(&text(&event["reason"])))
        .filter(|event| {
            !(subject.kind() == "Pod" && text(&event["message"]).starts_with("Error: "))
        })
        .map(|event| (text(&event["reason"]), &**event))
        .collect();
    let about = format!("event on {} {}", subject.kind(), subject.name());
    newest
        .into_values()
        .map(|event| Problem::obstacle(format!("{about}: {}", reason_and_message(event))))
        .collect()
}

/// Times are compared as text, to the second, and all come from the cluster's clocks.
fn last_seen(event: &Value) -> &str {
    let times = [
        &event["series"]["lastObservedTime"],
        &event["lastTimestamp"],
        &event["eventTime"],
        &event["metadata"]["creationTimestamp"],
    ];
    to_the_second(
        times
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default(),
    )
}

fn last_written(object: &Value) -> &str {
    let writes = items(&object["metadata"]["managedFields"]).iter();
    let times = writes
        .filter(|entry| entry["fieldsV1"]["f:spec"].is_object())
        .map(|entry| text(&entry["time"]));
    to_the_second(times.max().unwrap_or_default())
}

fn to_the_second(time: &str) -> &str {
    time.get(.."2000-01-01T00:00:00".len()).unwrap_or(time)
}

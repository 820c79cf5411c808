//! A workload's update strategy, whose defaults depend on its type.

use serde_json::Value;

use crate::object::{Object, group_of};

/// The path of a default that an update has to clear, though nobody declared it.
///
/// The server fills in `rollingUpdate` for one type of strategy, and refuses it under the other.
pub fn displaced_default(new: &Value, live: &Value) -> Option<[&'static str; 3]> {
    let (strategy, other_type) = match (group_of(new.api_version()), new.kind()) {
        ("apps" | "extensions", "Deployment") => ("strategy", "Recreate"),
        ("apps" | "extensions", "StatefulSet" | "DaemonSet") => ("updateStrategy", "OnDelete"),
        _ => return None,
    };
    let new = &new["spec"][strategy];
    let live = &live["spec"][strategy];
    let changes_type = new["type"] == other_type && live["type"] != other_type;
    let is_left_over = live["rollingUpdate"].is_object() && !new["rollingUpdate"].is_object();
    (changes_type && is_left_over).then_some(["spec", strategy, "rollingUpdate"])
}

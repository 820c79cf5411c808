//! Reading the conditions in an object's status.

use serde_json::Value;

use crate::json::{generation, items, text};

/// The condition of a type in `status.conditions`, or null.
pub(super) fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == kind)
        .unwrap_or(&Value::Null)
}

/// Whether the object has a condition of this type that is true.
pub(super) fn has_true_condition(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}

/// `Reason: message` for a condition, an event or a container's state.
pub(super) fn reason_and_message(source: &Value) -> String {
    let reason = text(&source["reason"]);
    let message = text(&source["message"]).trim();
    if reason.is_empty() || message.is_empty() {
        format!("{reason}{message}")
    } else {
        format!("{reason}: {message}")
    }
}

/// `Type=Status (Reason: message)`.
pub(super) fn describe_condition(condition: &Value) -> String {
    let kind = text(&condition["type"]);
    let status = text(&condition["status"]);
    let detail = reason_and_message(condition);
    if detail.is_empty() {
        format!("{kind}={status}")
    } else {
        format!("{kind}={status} ({detail})")
    }
}

/// `observedGeneration` of `report`, a status or a condition, or else of the object's status.
pub(super) fn observed_generation(object: &Value, report: &Value) -> Option<i64> {
    let of_status = object["status"]["observedGeneration"].as_i64();
    report["observedGeneration"].as_i64().or(of_status)
}

/// Whether `report`, a status or a condition, says that it was written for an earlier generation
/// of the object.
pub(super) fn is_stale(object: &Value, report: &Value) -> bool {
    match (observed_generation(object, report), generation(object)) {
        (Some(observed), Some(current)) => observed < current,
        _ => false,
    }
}

/// Whether `status` is about an earlier generation than `object`'s, or names none.
pub(super) fn lags_behind(status: &Value, object: &Value) -> bool {
    status["observedGeneration"].as_i64() < generation(object)
}

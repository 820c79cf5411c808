//! The conventions of kstatus: `observedGeneration` and the conditions `Ready`, `Reconciling` and `Stalled`.

use std::time::Duration;

use kube_types::Object;
use serde_json::Value;

use crate::ready::case::{Case, Kind, Occasion, is_terminating};
use crate::ready::verdict::{condition, describe_condition, holds, is_stale};
use crate::ready::{Verdict, items};
use crate::watch::Found;

/// How long a controller has to write a first status. Some kinds declare one that nothing ever writes.
const FIRST_STATUS: Duration = Duration::from_secs(30);

pub(super) fn judge(case: &mut Case, definition: &str) -> Verdict {
    let object = case.object;
    let (ready, stalled) = (condition(object, "Ready"), condition(object, "Stalled"));
    if is_terminating(object) {
        return Verdict::failed("it is being deleted");
    }
    if is_stale(object, &object["status"]) || is_stale(object, ready) {
        return Verdict::waiting("waiting for its controller to see the change");
    }
    if stalled["status"] == "True" {
        let summary = describe_condition(stalled);
        return if case.is_current(stalled) {
            Verdict::failed(summary)
        } else {
            Verdict::waiting(summary)
        };
    }
    if holds(object, "Reconciling") {
        return Verdict::waiting(describe_condition(condition(object, "Reconciling")));
    }
    if ready.is_object() && ready["status"] != "True" {
        return Verdict::waiting(describe_condition(ready));
    }
    if object["status"]
        .as_object()
        .is_some_and(|status| !status.is_empty())
        || !expects_status(case, definition)
    {
        return Verdict::ready();
    }
    match case.occasion {
        Occasion::Wait { elapsed, .. } if elapsed < FIRST_STATUS.min(case.goal.limit / 2) => {
            Verdict::waiting("waiting for its controller to write a status")
        }
        _ => Verdict::ready_but("no controller has written its status, so it may not be working"),
    }
}

/// Whether the object is of a custom kind that declares a status.
fn expects_status(case: &mut Case, definition: &str) -> bool {
    let object = case.object;
    if kube_types::kinds::find(object.api_version(), object.kind()).is_some() {
        return false;
    }
    let version = object.api_version().rsplit('/').next().unwrap_or_default();
    let declares = |it: &Value| it["name"] == version && it["subresources"]["status"].is_object();
    match case.named(Kind::Crd, definition) {
        Found::Pending => true,
        found => found
            .or_none()
            .iter()
            .any(|definition| items(&definition["spec"]["versions"]).iter().any(declares)),
    }
}

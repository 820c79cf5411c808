//! The conventions of kstatus: `observedGeneration` and the conditions `Ready`, `Reconciling` and
//! `Stalled`.

use std::time::Duration;

use kube_types::Object;
use serde_json::Value;

use crate::json::{is_terminating, items};
use crate::ready::conditions::{condition, describe_condition, is_stale};
use crate::ready::context::{Context, Mode};
use crate::ready::kinds::Kind;
use crate::ready::verdict::Verdict;

/// How long a controller has to write a first status. Some kinds declare one that nothing ever
/// writes.
const FIRST_STATUS_LIMIT: Duration = Duration::from_secs(30);

/// `crd_name` is the name that the kind's CRD would have.
pub(super) fn judge(cx: &mut Context, crd_name: &str) -> Verdict {
    let object = cx.object;
    let status = &object["status"];
    let ready = condition(object, "Ready");
    let stalled = condition(object, "Stalled");
    let reconciling = condition(object, "Reconciling");
    if is_terminating(object) {
        return Verdict::failed("it is being deleted");
    }
    if is_stale(object, status) || is_stale(object, ready) {
        return Verdict::unobserved();
    }
    if stalled["status"] == "True" {
        let summary = describe_condition(stalled);
        return if cx.is_current(stalled) {
            Verdict::failed(summary)
        } else {
            Verdict::waiting(summary)
        };
    }
    if reconciling["status"] == "True" {
        return Verdict::waiting(describe_condition(reconciling));
    }
    if ready.is_object() && ready["status"] != "True" {
        return Verdict::waiting(describe_condition(ready));
    }
    let has_status = status.as_object().is_some_and(|fields| !fields.is_empty());
    if has_status || !expects_status(cx, crd_name) {
        return Verdict::ready();
    }
    match cx.mode {
        Mode::Wait { elapsed, .. } if elapsed < FIRST_STATUS_LIMIT.min(cx.limit / 2) => {
            Verdict::waiting("waiting for its controller to write a status")
        }
        _ => Verdict::ready_but("no controller has written its status, so it may not be working"),
    }
}

/// Whether the object is of a custom kind that declares a status, or may turn out to be.
fn expects_status(cx: &mut Context, crd_name: &str) -> bool {
    let object = cx.object;
    if kube_types::kinds::find(object.api_version(), object.kind()).is_some() {
        return false;
    }
    let found = cx.find_named(Kind::Crd, crd_name);
    if found.is_pending() {
        return true;
    }
    let version = object.api_version().rsplit('/').next().unwrap_or_default();
    found
        .or_empty()
        .iter()
        .any(|crd| declares_status(crd, version))
}

fn declares_status(crd: &Value, version: &str) -> bool {
    items(&crd["spec"]["versions"])
        .iter()
        .any(|it| it["name"] == version && it["subresources"]["status"].is_object())
}

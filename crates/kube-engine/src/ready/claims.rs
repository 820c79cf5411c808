//! Why a PersistentVolumeClaim is not bound.

use serde_json::Value;

use super::context::Context;
use super::events;
use super::kinds::Kind;
use super::verdict::Problem;
use crate::json::{items, text};
use crate::watch::Found;

/// The claims of a pod that are not bound, with their events.
pub(super) fn problems(cx: &mut Context, pod: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    for volume in items(&pod["spec"]["volumes"]) {
        let Some(name) = volume["persistentVolumeClaim"]["claimName"].as_str() else {
            continue;
        };
        for claim in cx.find_named(Kind::PersistentVolumeClaim, name).or_empty() {
            if claim["status"]["phase"] == "Bound" {
                continue;
            }
            let cause = why_unbound(cx, &claim);
            problems.push(Problem::obstacle(format!(
                "PersistentVolumeClaim {name} is not bound: {cause}"
            )));
            problems.extend(events::problems(cx, &claim));
        }
    }
    problems
}

/// What a pending claim is waiting for.
pub(super) fn why_unbound(cx: &mut Context, claim: &Value) -> String {
    let volume = text(&claim["spec"]["volumeName"]);
    if !volume.is_empty() {
        return format!(
            "it asks for the PersistentVolume \"{volume}\", which is missing, taken or does not fit"
        );
    }
    let class = text(&claim["spec"]["storageClassName"]);
    if class.is_empty() {
        return "it has no StorageClass, and no PersistentVolume fits it".to_owned();
    }
    match cx.find_named(Kind::StorageClass, class) {
        Found::Objects(classes) if classes.is_empty() => {
            format!("its StorageClass \"{class}\" does not exist")
        }
        _ => format!("its StorageClass \"{class}\" has not provided a volume"),
    }
}

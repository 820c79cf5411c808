//! Jobs and bare Pods.

use std::sync::Arc;

use super::workloads::own_pods;
use crate::ready::case::Case;
use crate::ready::verdict::{condition, holds, reason_and_message};
use crate::ready::{Gravity, Problem, Verdict, pods};

pub(super) fn job(case: &mut Case) -> Verdict {
    let (object, spec) = (case.object, &case.object["spec"]);
    if holds(object, "Complete") {
        return Verdict::ready();
    }
    let [active, succeeded, failed] = ["active", "succeeded", "failed"].map(|it| case.count(it));
    let counts = format!("{active} active, {succeeded} succeeded, {failed} failed");
    // FailureTarget is the same decision, made while the last pods are still shutting down.
    let verdict = if let Some(kind) = ["Failed", "FailureTarget"]
        .into_iter()
        .find(|kind| holds(object, kind))
    {
        Verdict::failed(counts).with([Problem::obstacle(reason_and_message(condition(
            object, kind,
        )))])
    } else if spec["parallelism"] == 0 || (spec["suspend"] == true && case.goal.declared_idle) {
        return Verdict::ready();
    } else if spec["suspend"] == true {
        Verdict::waiting("suspended by someone else, such as a queue that has yet to admit it")
    } else {
        Verdict::waiting(counts)
    };
    let (ended, trying): (Vec<_>, Vec<_>) = own_pods(case)
        .into_iter()
        .partition(|pod| pod["status"]["phase"] == "Failed");
    // A Job keeps the pods of its failed attempts. They are history while a later one runs.
    let is_running = trying.iter().any(|pod| pod["status"]["phase"] == "Running");
    let gravest = if is_running {
        Gravity::Obstacle
    } else {
        Gravity::Final
    };
    let history = pods::problems(case, &ended)
        .into_iter()
        .map(|problem| problem.at_most(gravest));
    verdict.with(pods::problems(case, &trying)).with(history)
}

pub(super) fn pod(case: &mut Case) -> Verdict {
    let object = case.object;
    if pods::is_ready(object) {
        return Verdict::ready();
    }
    let verdict = if object["status"]["phase"] == "Failed" {
        Verdict::failed("its phase is Failed")
    } else if !holds(object, "PodScheduled") {
        Verdict::waiting("not scheduled")
    } else if !holds(object, "Initialized") {
        Verdict::waiting("not initialized")
    } else {
        Verdict::waiting("its containers are not ready")
    };
    verdict.with(pods::problems(case, &[Arc::new(object.clone())]))
}

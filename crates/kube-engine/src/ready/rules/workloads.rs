//! Deployments, StatefulSets, DaemonSets, ReplicaSets and ReplicationControllers.
//!
//! Each is ready or not by its own status. Its pods only explain, and end the wait when one can never start.

use std::sync::Arc;

use kube_types::Object;
use serde_json::Value;

use crate::ready::case::{Case, Kind, Occasion, is_terminating, owned_by};
use crate::ready::verdict::{condition, holds, reason_and_message};
use crate::ready::{Gravity, Problem, Verdict, items, pods, text};
use crate::watch::{Filter, Selector};

const UNOBSERVED: &str = "waiting for its controller to see the change";
const DEFAULT_PROGRESS_DEADLINE: u64 = 600;
const REVISION: &str = "deployment.kubernetes.io/revision";

pub(super) fn deployment(case: &mut Case) -> Verdict {
    let object = case.object;
    let paused = object["spec"]["paused"] == true;
    if paused && case.goal.declared_idle {
        return Verdict::ready();
    }
    if case.is_unobserved() {
        return Verdict::waiting(UNOBSERVED);
    }
    let wanted = case.replicas();
    let [total, updated, available] =
        ["replicas", "updatedReplicas", "availableReplicas"].map(|it| case.count(it));
    let old = total - updated;
    if updated >= wanted
        && old <= 0
        && available >= wanted
        && condition(object, "Available")["status"] != "False"
    {
        return Verdict::ready();
    }
    let mut summary = format!("{updated} of {wanted} replicas updated, {available} available");
    if old > 0 {
        summary.push_str(&format!(", {old} old still running"));
    }
    let paused = paused.then(|| {
        Problem::obstacle("someone paused the rollout: resume it, or declare `paused: true`")
    });
    let current = current_pods(case);
    Verdict::waiting(summary)
        .with(pods::problems(case, &current))
        .with(replica_failure(object))
        .with(paused)
        .with(missed_deadline(case))
}

/// The pods of the Deployment's newest ReplicaSet. Those of an earlier, broken revision must not count against it.
fn current_pods(case: &mut Case) -> Vec<Arc<Value>> {
    let object = case.object;
    let selector = Filter::Labels(Selector::of(&object["spec"]["selector"]));
    let pods = case.find(Kind::Pod, selector.clone()).or_none();
    let needs_telling = |pod: &Arc<Value>| {
        if case.thorough {
            !pods::is_ready(pod)
        } else {
            pods::is_troubled(pod)
        }
    };
    if !pods.iter().any(needs_telling) {
        return Vec::new();
    }
    let sets = owned_by(object, case.find(Kind::ReplicaSet, selector).or_none());
    // The revision can lag behind the spec, so the images are compared as well.
    let is_current = |set: &&Arc<Value>| {
        set.annotation(REVISION) == object.annotation(REVISION) && images(set).eq(images(object))
    };
    sets.iter()
        .find(is_current)
        .map(|set| owned_by(set, pods))
        .unwrap_or_default()
}

/// The images of a pod, or of a workload's template.
fn images(object: &Value) -> impl Iterator<Item = &Value> {
    let spec = object
        .pointer("/spec/template/spec")
        .unwrap_or(&object["spec"]);
    ["initContainers", "containers"]
        .into_iter()
        .flat_map(|list| items(&spec[list]))
        .map(|it| &it["image"])
}

fn missed_deadline(case: &Case) -> Option<Problem> {
    let progressing = condition(case.object, "Progressing");
    if progressing["reason"] != "ProgressDeadlineExceeded" {
        return None;
    }
    // The controller leaves an earlier generation's verdict in place until the new one makes progress.
    if let Occasion::Wait { written, .. } = case.occasion {
        let observed = written["status"]["observedGeneration"].as_i64();
        if observed < case.object["metadata"]["generation"].as_i64()
            && condition(written, "Progressing") == progressing
        {
            return None;
        }
    }
    let deadline = case.object["spec"]["progressDeadlineSeconds"]
        .as_u64()
        .unwrap_or(DEFAULT_PROGRESS_DEADLINE);
    let outwaited = deadline == DEFAULT_PROGRESS_DEADLINE && case.goal.limit.as_secs() > deadline;
    Some(Problem::new(
        if outwaited {
            Gravity::Obstacle
        } else {
            Gravity::Final
        },
        format!(
            "ProgressDeadlineExceeded: the rollout made no progress for {deadline}s (progressDeadlineSeconds)"
        ),
    ))
}

fn replica_failure(object: &Value) -> Option<Problem> {
    holds(object, "ReplicaFailure")
        .then(|| Problem::obstacle(reason_and_message(condition(object, "ReplicaFailure"))))
}

pub(super) fn stateful_set(case: &mut Case) -> Verdict {
    if case.is_unobserved() {
        return Verdict::waiting(UNOBSERVED);
    }
    let object = case.object;
    let (status, strategy) = (&object["status"], &object["spec"]["updateStrategy"]);
    let wanted = case.replicas();
    let [total, updated, ready] =
        ["replicas", "updatedReplicas", "readyReplicas"].map(|it| case.count(it));
    let held_back = match strategy["type"].as_str() {
        Some("OnDelete") => wanted,
        _ => strategy["rollingUpdate"]["partition"]
            .as_i64()
            .unwrap_or(0)
            .min(wanted),
    };
    let due = wanted - held_back;
    let settled =
        held_back > 0 || wanted == 0 || status["currentRevision"] == status["updateRevision"];
    if total == wanted && ready == wanted && updated >= due && settled {
        return Verdict::ready();
    }
    let mut summary = format!("{ready} of {wanted} replicas ready");
    if total > wanted {
        summary = format!("scaling down from {total} to {wanted} replicas");
    } else if updated < due {
        summary.push_str(&format!(", {updated} of {due} updated"));
    }
    let (current, old) = split_pods(
        case,
        "controller-revision-hash",
        text(&status["updateRevision"]),
    );
    let blocking = old.iter().find(|pod| pods::is_troubled(pod)).map(|pod| {
        Problem::obstacle(format!(
            "pod {} is of an earlier revision, and a StatefulSet may not replace it until it is ready: delete the pod",
            pod.name()
        ))
    });
    Verdict::waiting(summary)
        .with(pods::problems(case, &current))
        .with(old_problems(case, &old))
        .with(blocking)
}

pub(super) fn daemon_set(case: &mut Case) -> Verdict {
    let object = case.object;
    if is_terminating(object) {
        return Verdict::failed("it is being deleted");
    }
    if case.is_unobserved() {
        return Verdict::waiting(UNOBSERVED);
    }
    let [wanted, scheduled, updated, available, ready] = [
        "desiredNumberScheduled",
        "currentNumberScheduled",
        "updatedNumberScheduled",
        "numberAvailable",
        "numberReady",
    ]
    .map(|it| case.count(it));
    let is_updated = updated >= wanted || object["spec"]["updateStrategy"]["type"] == "OnDelete";
    if is_updated && scheduled.min(available).min(ready) >= wanted {
        return Verdict::ready();
    }
    let generation = object
        .annotation("deprecated.daemonset.template.generation")
        .unwrap_or_default();
    let (current, old) = split_pods(case, "pod-template-generation", generation);
    Verdict::waiting(format!(
        "{updated} of {wanted} pods updated, {available} available"
    ))
    .with(pods::problems(case, &current))
    .with(old_problems(case, &old))
}

pub(super) fn replica_set(case: &mut Case) -> Verdict {
    if case.is_unobserved() {
        return Verdict::waiting(UNOBSERVED);
    }
    let (object, wanted, available) = (
        case.object,
        case.replicas(),
        case.count("availableReplicas"),
    );
    if available >= wanted && case.count("replicas") <= wanted {
        return Verdict::ready();
    }
    // Neither kind replaces its pods when the template changes.
    let (current, old): (Vec<_>, Vec<_>) = own_pods(case)
        .into_iter()
        .partition(|pod| images(pod).eq(images(object)));
    Verdict::waiting(format!("{available} of {wanted} replicas available"))
        .with(pods::problems(case, &current))
        .with(old_problems(case, &old))
        .with(replica_failure(object))
}

/// The pods that the judged object controls directly.
pub(super) fn own_pods(case: &mut Case) -> Vec<Arc<Value>> {
    let (object, selector) = (case.object, &case.object["spec"]["selector"]);
    let selector = if object.kind() == "ReplicationController" {
        Selector::of_labels(selector)
    } else {
        Selector::of(selector)
    };
    owned_by(
        object,
        case.find(Kind::Pod, Filter::Labels(selector)).or_none(),
    )
}

/// The object's pods of the revision that `label` names, and the others.
fn split_pods(case: &mut Case, label: &str, revision: &str) -> (Vec<Arc<Value>>, Vec<Arc<Value>>) {
    own_pods(case)
        .into_iter()
        .partition(|pod| pod["metadata"]["labels"][label] == revision)
}

/// A pod of an earlier revision can hold a rollout up, but may be about to be replaced.
fn old_problems(case: &mut Case, old: &[Arc<Value>]) -> Vec<Problem> {
    let outdated = |problem: Problem| Problem {
        crash: None,
        ..problem.at_most(Gravity::Obstacle)
    };
    pods::problems(case, old)
        .into_iter()
        .map(outdated)
        .collect()
}

//! Why pods are not ready. Pods with the same trouble make one problem.

use std::sync::Arc;

use kube_types::Object;
use serde_json::Value;

use super::case::{Case, Kind};
use super::verdict::{condition, holds, reason_and_message};
use super::{Crash, Gravity, Problem, events, items, text};
use crate::watch::Found;

/// How many distinct troubles are followed up with a look at claims and events.
const FOLLOWED_UP: usize = 5;

/// One thing that is wrong with one pod.
struct Trouble {
    gravity: Gravity,
    /// Equal for troubles with the same cause.
    cause: String,
    text: String,
    crash: Option<Crash>,
}

impl Trouble {
    fn new(gravity: Gravity, text: String) -> Self {
        Self {
            gravity,
            cause: text.clone(),
            text,
            crash: None,
        }
    }
}

/// What holds these pods up, with the claims and events that bear on it.
pub(super) fn problems(case: &mut Case, pods: &[Arc<Value>]) -> Vec<Problem> {
    let mut groups: Vec<(Trouble, &Value, usize)> = Vec::new();
    for pod in pods {
        for trouble in troubles(pod) {
            match groups
                .iter_mut()
                .find(|(first, ..)| first.cause == trouble.cause)
            {
                Some((.., count)) => *count += 1,
                None => groups.push((trouble, pod, 1)),
            }
        }
    }
    groups.sort_by_key(|(trouble, ..)| std::cmp::Reverse(trouble.gravity));

    let mut problems = Vec::new();
    for (
        index,
        (
            Trouble {
                gravity,
                text,
                crash,
                ..
            },
            pod,
            count,
        ),
    ) in groups.into_iter().enumerate()
    {
        let who = match count {
            1 => format!("pod {}", pod.name()),
            _ => format!("{count} pods, such as {}", pod.name()),
        };
        problems.push(Problem {
            gravity,
            text: format!("{who}: {text}"),
            crash,
        });
        if index < FOLLOWED_UP {
            problems.extend(unbound_claims(case, pod));
            problems.extend(events::warnings(case, pod));
        }
    }
    problems
}

/// Whether the pod can never run or has failed for good.
pub(super) fn is_doomed(pod: &Value) -> bool {
    pod["status"]["phase"] == "Failed"
        || troubles(pod)
            .iter()
            .any(|trouble| trouble.gravity == Gravity::Final)
}

/// Whether anything is wrong beyond a routine start.
pub(super) fn is_troubled(pod: &Value) -> bool {
    troubles(pod)
        .iter()
        .any(|trouble| trouble.gravity > Gravity::Routine)
}

pub(super) fn is_ready(pod: &Value) -> bool {
    holds(pod, "Ready") || pod["status"]["phase"] == "Succeeded"
}

fn troubles(pod: &Value) -> Vec<Trouble> {
    let status = &pod["status"];
    if is_ready(pod) {
        return Vec::new();
    }
    if status["phase"] == "Failed" && !text(&status["reason"]).is_empty() {
        let cause = text(&status["reason"]).to_owned();
        return vec![Trouble {
            cause,
            ..Trouble::new(Gravity::Obstacle, reason_and_message(status))
        }];
    }
    let scheduled = condition(pod, "PodScheduled");
    if scheduled["status"] == "False" {
        // What follows is the scheduler's account of why it evicts nobody, which helps no one.
        let reason = reason_and_message(scheduled);
        let reason = reason.split(" preemption: ").next().unwrap_or_default();
        return vec![Trouble::new(Gravity::Obstacle, reason.to_owned())];
    }
    let of = |list: &'static str, noun: &'static str| {
        items(&status[list])
            .iter()
            .filter_map(move |container| container_trouble(pod, container, noun))
    };
    let found: Vec<Trouble> = of("initContainerStatuses", "init container")
        .chain(of("containerStatuses", "container"))
        .collect();
    if found.is_empty() {
        vec![Trouble::new(Gravity::Routine, stage(pod))]
    } else {
        found
    }
}

/// Where a pod stands when none of its containers is to blame.
fn stage(pod: &Value) -> String {
    let gates = items(&pod["spec"]["readinessGates"])
        .iter()
        .map(|gate| text(&gate["conditionType"]));
    let closed: Vec<&str> = gates.filter(|gate| !holds(pod, gate)).collect();
    if text(&pod["spec"]["nodeName"]).is_empty() {
        "not scheduled yet".to_owned()
    } else if holds(pod, "ContainersReady") && !closed.is_empty() {
        format!("waiting for the readiness gate {}", closed.join(", "))
    } else {
        "starting".to_owned()
    }
}

fn container_trouble(pod: &Value, container: &Value, noun: &str) -> Option<Trouble> {
    if container["ready"] == true {
        return None;
    }
    let who = format!("{noun} \"{}\"", text(&container["name"]));
    let state = &container["state"];
    let reason = text(&state["waiting"]["reason"]);
    let waiting = |gravity, class: &str| {
        let text = format!("{who}: {}", reason_and_message(&state["waiting"]));
        Some(Trouble {
            cause: format!("{who} {class} {}", container["image"]),
            ..Trouble::new(gravity, text)
        })
    };
    match reason {
        "InvalidImageName" => waiting(Gravity::Final, reason),
        "ErrImagePull" | "ImagePullBackOff" => waiting(Gravity::Failing, "pull"),
        "PodInitializing" => None,
        "ContainerCreating" => Some(Trouble::new(
            Gravity::Routine,
            "its containers are being created".to_owned(),
        )),
        "" | "CrashLoopBackOff" => crash(pod, container, &who).or_else(|| {
            let running = Trouble::new(Gravity::Routine, format!("{who} is running but not ready"));
            state["running"].is_object().then_some(running)
        }),
        _ => waiting(Gravity::Failing, reason),
    }
}

/// The last exit of a container, if it was not meant to exit or exited badly.
fn crash(pod: &Value, container: &Value, who: &str) -> Option<Trouble> {
    let state = &container["state"];
    let previous = !state["terminated"].is_object();
    let exit = if previous {
        &container["lastState"]["terminated"]
    } else {
        &state["terminated"]
    };
    let code = exit["exitCode"]
        .as_i64()
        .filter(|&code| code != 0 || state["waiting"].is_object())?;

    let how = match text(&exit["reason"]) {
        "OOMKilled" => format!("ran out of memory (OOMKilled, exit code {code})"),
        // Here the message is the runtime's. Otherwise it is the container's own output, which may hold secrets.
        "StartError" | "ContainerCannotRun" => {
            format!("could not start ({})", reason_and_message(exit))
        }
        _ => format!("exited with code {code}"),
    };
    let restarts = match container["restartCount"].as_i64().unwrap_or(0) {
        0 => String::new(),
        1 => ", restarted once".to_owned(),
        count => format!(", restarted {count} times"),
    };
    let looping = if state["waiting"].is_object() {
        ": CrashLoopBackOff:"
    } else {
        ""
    };
    Some(Trouble {
        gravity: Gravity::Failing,
        cause: format!("{who} {code} {}", exit["reason"]),
        text: format!("{who}{looping} {how}{restarts}"),
        crash: Some(Crash::new(pod, text(&container["name"]), previous)),
    })
}

fn unbound_claims(case: &mut Case, pod: &Value) -> Vec<Problem> {
    let mut problems = Vec::new();
    if condition(pod, "PodScheduled")["status"] != "False" {
        return problems;
    }
    for name in items(&pod["spec"]["volumes"])
        .iter()
        .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str())
    {
        for claim in case
            .named(Kind::Claim, name)
            .or_none()
            .iter()
            .filter(|it| it["status"]["phase"] != "Bound")
        {
            let cause = why_unbound(case, claim);
            problems.push(Problem::obstacle(format!(
                "PersistentVolumeClaim {name} is not bound: {cause}"
            )));
            problems.extend(events::warnings(case, claim));
        }
    }
    problems
}

/// What a pending claim is waiting for.
pub(super) fn why_unbound(case: &mut Case, claim: &Value) -> String {
    match (
        text(&claim["spec"]["volumeName"]),
        text(&claim["spec"]["storageClassName"]),
    ) {
        ("", "") => "it has no StorageClass, and no PersistentVolume fits it".to_owned(),
        ("", name) => match case.named(Kind::StorageClass, name) {
            Found::Objects(classes) if classes.is_empty() => {
                format!("its StorageClass \"{name}\" does not exist")
            }
            _ => format!("its StorageClass \"{name}\" has not provided a volume"),
        },
        (volume, _) => {
            format!(
                "it asks for the PersistentVolume \"{volume}\", which is missing, taken or does not fit"
            )
        }
    }
}

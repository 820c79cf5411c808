//! The status that a kubelet would report for a scheduled pod, with the reasons and messages of a
//! real one.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::fate::Fate;
use super::objects::{items, text};

const POD_NETWORK: Ipv4Addr = Ipv4Addr::new(10, 128, 0, 0);

/// What a container is for.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It should keep running.
    Server,
    /// It should exit, and is restarted if it fails.
    RetriedTask,
    /// It should exit, and has one try.
    Task,
}

/// The status of a pod that is `age` seconds old. The same pod and age give the same status.
pub(super) fn status(pod: &Value, age: i64) -> Value {
    let spec = &pod["spec"];
    let role = match text(&spec["restartPolicy"]) {
        "Never" => Role::Task,
        "OnFailure" => Role::RetriedTask,
        _ => Role::Server,
    };
    let mut initialized = true;
    let mut init = Vec::new();
    for container in items(&spec["initContainers"]) {
        let role = match role {
            _ if container["restartPolicy"] == "Always" => Role::Server,
            Role::Task => Role::Task,
            _ => Role::RetriedTask,
        };
        let mut status = container_status(pod, container, initialized.then_some(role), age);
        initialized &=
            exit_code(&status) == Some(0) || (role == Role::Server && status["started"] == true);
        status["ready"] = initialized.into();
        init.push(status);
    }
    let main: Vec<Value> = items(&spec["containers"])
        .iter()
        .map(|container| container_status(pod, container, initialized.then_some(role), age))
        .collect();

    let phase = phase(&init, &main);
    let address = address(pod);
    json!({
        "phase": phase,
        "conditions": conditions(pod, phase, &init, &main),
        "hostIP": "127.0.0.1",
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": pod["metadata"]["creationTimestamp"],
        "initContainerStatuses": init,
        "containerStatuses": main,
    })
}

fn phase(init: &[Value], main: &[Value]) -> &'static str {
    let failed = |status: &Value| exit_code(status).is_some_and(|code| code != 0);
    let never_ran =
        |status: &Value| status["state"]["waiting"].is_object() && status["restartCount"] == 0;
    if init.iter().any(failed) {
        "Failed"
    } else if main.iter().any(never_ran) {
        "Pending"
    } else if main.iter().any(|status| exit_code(status).is_none()) {
        "Running"
    } else if main.iter().any(failed) {
        "Failed"
    } else {
        "Succeeded"
    }
}

fn conditions(pod: &Value, phase: &str, init: &[Value], main: &[Value]) -> Value {
    let condition = |kind: &str, statuses: &[Value], reason: &str, state: &str| {
        let lagging: Vec<&str> = statuses
            .iter()
            .filter(|it| it["ready"] != true)
            .map(|it| text(&it["name"]))
            .collect();
        let mut condition = json!({
            "type": kind,
            "status": "True",
            "lastTransitionTime": pod["metadata"]["creationTimestamp"],
        });
        if !lagging.is_empty() {
            condition["status"] = "False".into();
            condition["reason"] = reason.into();
            condition["message"] =
                format!("containers with {state} status: [{}]", lagging.join(" ")).into();
        }
        condition
    };
    let unready = match phase {
        "Succeeded" => "PodCompleted",
        "Failed" => "PodFailed",
        _ => "ContainersNotReady",
    };
    json!([
        condition(
            "Initialized",
            init,
            "ContainersNotInitialized",
            "incomplete"
        ),
        condition("Ready", main, unready, "unready"),
        condition("ContainersReady", main, unready, "unready"),
        condition("PodScheduled", &[], "", ""),
    ])
}

/// A container with no `role` yet is waiting for the init containers before it.
fn container_status(pod: &Value, container: &Value, role: Option<Role>, age: i64) -> Value {
    let name = text(&container["name"]);
    let image = text(&container["image"]);
    let time = &pod["metadata"]["creationTimestamp"];
    let exited = |code: i32, reason: &str| {
        json!({"terminated": {
            "exitCode": code,
            "reason": reason,
            "startedAt": time,
            "finishedAt": time,
        }})
    };
    let running = json!({"running": {"startedAt": time}});

    let mut status = json!({"name": name, "image": image, "imageID": "", "restartCount": 0});
    let fate = Fate::of(pod, container);
    let state = match (fate, role) {
        (_, None) => waiting("PodInitializing", None),
        (Fate::Slow { seconds }, _) if age < seconds => waiting("ContainerCreating", None),
        (Fate::InvalidName, _) => waiting("InvalidImageName", Some(invalid_name(image))),
        (Fate::PullError, _) => waiting("ImagePullBackOff", Some(pull_error(image))),
        (Fate::ConfigError, _) => waiting(
            "CreateContainerConfigError",
            Some("secret \"missing\" not found".into()),
        ),
        (Fate::Exits { code, reason }, Some(Role::Task)) => exited(code, reason),
        (Fate::Exits { code, reason }, _) => {
            status["restartCount"] = 3.into();
            status["lastState"] = exited(code, reason);
            waiting("CrashLoopBackOff", Some(back_off(pod, name)))
        }
        (Fate::NeverReady | Fate::Endless, _) | (_, Some(Role::Server)) => running,
        _ => exited(0, "Completed"),
    };
    let started = state["running"].is_object();
    status["started"] = started.into();
    status["ready"] = (started && fate != Fate::NeverReady).into();
    status["state"] = state;
    status
}

fn waiting(reason: &str, message: Option<String>) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

fn invalid_name(image: &str) -> String {
    format!(
        "Failed to apply default image tag \"{image}\": couldn't parse image name \"{image}\": \
         invalid reference format"
    )
}

fn pull_error(image: &str) -> String {
    format!(
        "Back-off pulling image \"{image}\": ErrImagePull: rpc error: code = NotFound desc = \
         failed to pull and unpack image \"{image}\": not found"
    )
}

fn back_off(pod: &Value, container: &str) -> String {
    let [name, namespace, uid] =
        ["name", "namespace", "uid"].map(|field| text(&pod["metadata"][field]));
    format!("back-off 40s restarting failed container={container} pod={name}_{namespace}({uid})")
}

fn exit_code(status: &Value) -> Option<i64> {
    status["state"]["terminated"]["exitCode"].as_i64()
}

/// An address made from the pod's UID. EndpointSlices refuse loopback ones, and nothing dials it.
fn address(pod: &Value) -> String {
    let uid = text(&pod["metadata"]["uid"]);
    let bits = uid
        .get(..6)
        .and_then(|digits| u32::from_str_radix(digits, 16).ok())
        .unwrap_or(1);
    Ipv4Addr::from(POD_NETWORK.to_bits() | bits).to_string()
}

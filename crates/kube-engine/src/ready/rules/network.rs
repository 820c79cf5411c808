//! Services and Ingresses, decided by the pods that a selector matches and by EndpointSlices.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube_types::Object;
use serde_json::{Value, json};

use crate::ready::case::{Case, Kind, is_terminating};
use crate::ready::verdict::{condition, holds, is_stale};
use crate::ready::{Gravity, Problem, State, Verdict, events, items, pods, text};
use crate::watch::{Filter, Found, Selector};

const LOOKING: &str = "looking for its pods";

pub(super) fn service(case: &mut Case) -> Verdict {
    let object = case.object;
    let verdict = endpoints(case, object);
    if object["spec"]["type"] != "LoadBalancer"
        || has_address(object)
        || verdict.state != State::Ready
    {
        return verdict;
    }
    Verdict::waiting("it has no address yet: that takes a load balancer controller in the cluster")
}

pub(super) fn ingress(case: &mut Case) -> Verdict {
    if !has_address(case.object) {
        return Verdict::waiting(
            "it has no address yet: that takes an ingress controller that serves its class",
        );
    }
    let mut verdict = Verdict::ready();
    if case.is_checkup() {
        return verdict;
    }
    for name in backends(case.object) {
        let backend = match case.named(Kind::Service, name) {
            Found::Pending => Verdict::waiting(LOOKING),
            Found::Hidden => continue,
            Found::Objects(found) => found.first().map_or_else(
                || Verdict::ready_but("it does not exist"),
                |service| endpoints(case, service),
            ),
        };
        // A backend that is starting is worth waiting for. A broken one is not this Ingress's failure.
        if backend.state == State::Waiting
            && !backend.has(Gravity::Obstacle)
            && !backend.has(Gravity::Failing)
        {
            return Verdict {
                summary: format!("its Service \"{name}\": {}", backend.summary),
                ..backend
            };
        }
        let first = backend.problems.first();
        verdict = verdict.with(
            first.map(|it| Problem::obstacle(format!("its Service \"{name}\": {}", it.text))),
        );
    }
    verdict
}

fn has_address(object: &Value) -> bool {
    !items(&object["status"]["loadBalancer"]["ingress"]).is_empty()
}

fn backends(ingress: &Value) -> BTreeSet<&str> {
    let paths = items(&ingress["spec"]["rules"])
        .iter()
        .flat_map(|rule| items(&rule["http"]["paths"]));
    let backends = paths.map(|path| &path["backend"]);
    // The port name `use-annotation` marks an action of the AWS load balancer controller, not a Service.
    let services = backends.filter(|it| it["service"]["port"]["name"] != "use-annotation");
    services
        .filter_map(|it| {
            it["service"]["name"]
                .as_str()
                .or(it["serviceName"].as_str())
        })
        .collect()
}

/// Whether traffic to `service` reaches its pods.
fn endpoints(case: &mut Case, service: &Value) -> Verdict {
    let spec = &service["spec"];
    let selector = Selector::of_labels(&spec["selector"]);
    if spec["type"] == "ExternalName" || spec["clusterIP"] == "None" || selector.is_empty() {
        return Verdict::ready();
    }
    let of_service = Selector::of_labels(&json!({
        "kubernetes.io/service-name": service.name(),
        "endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io",
    }));
    let matched = case.find(Kind::Pod, Filter::Labels(selector.clone()));
    match (
        matched,
        case.find(Kind::EndpointSlice, Filter::Labels(of_service)),
    ) {
        (Found::Pending, _) | (_, Found::Pending) => Verdict::waiting(LOOKING),
        (Found::Hidden, Found::Hidden) => Verdict::ready_but(
            "its endpoints were not checked, as that needs permission to list pods or endpointslices",
        ),
        (Found::Hidden, Found::Objects(slices)) => by_slices_alone(&slices, &selector),
        (Found::Objects(mut matched), slices) => {
            matched.retain(|pod| {
                !is_terminating(pod)
                    && !matches!(text(&pod["status"]["phase"]), "Succeeded" | "Failed")
            });
            if matched.is_empty() {
                return without_pods(case, &selector);
            }
            matched.retain(|pod| !pods::is_doomed(pod));
            if matched.is_empty() {
                // Their workload fails for it. To fail or wait here as well would block the corrected program.
                return Verdict::ready_but(format!(
                    "none of the pods that match {selector} can start"
                ));
            }
            if matched
                .iter()
                .all(|pod| condition(pod, "PodScheduled")["status"] == "False")
            {
                // Their nodes may come later in the same deployment. Whether to wait for that is up to their workload.
                return Verdict::ready_but(format!(
                    "none of the pods that match {selector} can be scheduled yet"
                ));
            }
            by_pods(case, service, &matched, slices)
        }
    }
}

fn by_pods(case: &mut Case, service: &Value, matched: &[Arc<Value>], slices: Found) -> Verdict {
    let publishes_all = service["spec"]["publishNotReadyAddresses"] == true;
    let has_ip = |pod: &&Arc<Value>| !text(&pod["status"]["podIP"]).is_empty();
    let (serving, lagging): (Vec<_>, Vec<_>) = matched
        .iter()
        .filter(has_ip)
        .partition(|pod| publishes_all || holds(pod, "Ready"));
    if !lagging.is_empty() || (serving.is_empty() && !case.is_checkup()) {
        if let Some(reason) = reason_not_to_wait(case, service, matched) {
            return Verdict::ready_but(reason);
        }
        let summary = format!("{} of {} pods ready", serving.len(), matched.len());
        return Verdict::waiting(summary).with(pods::problems(case, matched));
    }
    let Found::Objects(slices) = slices else {
        return Verdict::ready();
    };

    let is_serving = |endpoint: &Value| {
        serving
            .iter()
            .any(|pod| endpoint["targetRef"]["uid"] == pod.uid())
    };
    let agrees = live_endpoints(&slices).any(is_ready)
        && live_endpoints(&slices).all(|endpoint| is_ready(endpoint) == is_serving(endpoint));
    // With `publishNotReadyAddresses`, even a pod that cannot start is listed as ready.
    let agrees = agrees || (publishes_all && live_endpoints(&slices).any(is_serving));
    if case.is_checkup() || (agrees && has_ports(service, &slices)) {
        return Verdict::ready();
    }
    Verdict::waiting("its pods are ready, and its EndpointSlices have yet to list them")
}

/// Why a wait for unready pods would only hold the deployment up. Their workload answers for them.
fn reason_not_to_wait(case: &mut Case, service: &Value, matched: &[Arc<Value>]) -> Option<String> {
    if case.is_checkup() || !case.thorough {
        return None;
    }
    let selector = Selector::of_labels(&service["spec"]["selector"]);
    let has_failed = |it: &Arc<Value>| {
        selector.matches(&it["spec"]["template"]["metadata"]["labels"])
            && condition(it, "Progressing")["reason"] == "ProgressDeadlineExceeded"
            && !is_stale(it, &it["status"])
    };
    if let Some(failed) = case
        .find(Kind::Deployment, Filter::All)
        .or_none()
        .into_iter()
        .find(has_failed)
    {
        return Some(format!(
            "not all its pods are ready, and Deployment {} has missed its progress deadline",
            failed.name()
        ));
    }
    // The Secret or ConfigMap may be made from this Service's address, as a certificate is.
    let pod = matched.first().filter(|_| {
        matched
            .iter()
            .all(|pod| text(&pod["status"]["podIP"]).is_empty())
    })?;
    let lacks_volume = |event: &Problem| {
        event.text.contains(": FailedMount: ") && event.text.ends_with("not found")
    };
    events::warnings(case, pod)
        .into_iter()
        .find(lacks_volume)
        .map(|event| format!("its pods cannot start yet: {}", event.text))
}

/// Whether the slices reflect the Service's ports. A named port is left out, since a pod may lack it.
fn has_ports(service: &Value, slices: &[Arc<Value>]) -> bool {
    let published = || slices.iter().flat_map(|slice| items(&slice["ports"]));
    let mut numbered = items(&service["spec"]["ports"])
        .iter()
        .filter(|port| port["targetPort"].is_number());
    numbered.all(|port| {
        published()
            .any(|it| it["port"] == port["targetPort"] && text(&it["name"]) == text(&port["name"]))
    })
}

fn by_slices_alone(slices: &[Arc<Value>], selector: &Selector) -> Verdict {
    let (ready, all) = (
        live_endpoints(slices).filter(|it| is_ready(it)).count(),
        live_endpoints(slices).count(),
    );
    match all {
        // The controller writes a slice even for a Service with no pods.
        0 if slices.is_empty() => Verdict::waiting(LOOKING),
        0 => matches_nothing(selector),
        _ if ready == all => Verdict::ready(),
        _ => Verdict::waiting(format!("{ready} of {all} endpoints ready")),
    }
}

/// No pod matches. That is only worth a wait if a workload is about to make some.
fn without_pods(case: &mut Case, selector: &Selector) -> Verdict {
    if case.is_checkup() {
        return matches_nothing(selector);
    }
    let found = [Kind::Deployment, Kind::StatefulSet, Kind::DaemonSet]
        .map(|kind| case.find(kind, Filter::All));
    if found.iter().any(|found| matches!(found, Found::Pending)) {
        return Verdict::waiting(LOOKING);
    }
    let mut workloads = found.into_iter().flat_map(Found::or_none);
    match workloads.find(|it| {
        selector.matches(&it["spec"]["template"]["metadata"]["labels"]) && is_making_pods(it)
    }) {
        Some(workload) => Verdict::waiting(format!(
            "waiting for the pods of {} {}",
            workload.kind(),
            workload.name()
        )),
        None => matches_nothing(selector),
    }
}

fn is_making_pods(workload: &Value) -> bool {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    if is_terminating(workload)
        || spec["replicas"] == 0
        || spec["paused"] == true
        || holds(workload, "ReplicaFailure")
    {
        return false;
    }
    // Only a Deployment says when it cannot make pods. The others count until their controller has had its turn.
    let unobserved =
        status["observedGeneration"].as_i64() < workload["metadata"]["generation"].as_i64();
    let strategy = &spec["updateStrategy"];
    let holds_back =
        strategy["type"] == "OnDelete" || strategy["rollingUpdate"]["partition"].as_i64() > Some(0);
    let counts = if holds_back {
        ["updatedReplicas", "updatedNumberScheduled"]
    } else {
        ["replicas", "currentNumberScheduled"]
    };
    let has_pods = counts.iter().any(|count| status[count].as_i64() > Some(0));
    unobserved || has_pods || workload.kind() == "Deployment"
}

fn matches_nothing(selector: &Selector) -> Verdict {
    Verdict::ready_but(format!("its selector {selector} matches no pods yet"))
}

fn live_endpoints(slices: &[Arc<Value>]) -> impl Iterator<Item = &Value> {
    slices
        .iter()
        .flat_map(|slice| items(&slice["endpoints"]))
        .filter(|it| it["conditions"]["terminating"] != true)
}

/// An absent condition means ready.
fn is_ready(endpoint: &Value) -> bool {
    endpoint["conditions"]["ready"] != false
}

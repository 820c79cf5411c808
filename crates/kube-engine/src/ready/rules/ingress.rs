//! Ingresses, decided by their address and by the Services behind them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::service::{endpoints, has_address, looking_for_pods};
use crate::json::items;
use crate::ready::context::Context;
use crate::ready::kinds::Kind;
use crate::ready::verdict::{Problem, Severity, State, Verdict};
use crate::watch::Found;

pub(super) fn ingress(cx: &mut Context) -> Verdict {
    if !has_address(cx.object) {
        return Verdict::waiting(
            "it has no address yet: that takes an ingress controller that serves its class",
        );
    }
    if cx.is_health_check() {
        return Verdict::ready();
    }
    let mut warnings = Vec::new();
    for name in backend_names(cx.object) {
        let backend = match cx.find_named(Kind::Service, name) {
            Found::Pending => looking_for_pods(),
            Found::Unreadable => continue,
            Found::Objects(found) => match found.first() {
                Some(service) => endpoints(cx, service),
                None => Verdict::ready_but("it does not exist"),
            },
        };
        // A backend that is starting is worth waiting for. A broken one is not this Ingress's
        // failure.
        let is_broken = backend.has(Severity::Obstacle) || backend.has(Severity::Failing);
        if backend.state == State::Waiting && !is_broken {
            return Verdict {
                summary: format!("its Service \"{name}\": {}", backend.summary),
                ..backend
            };
        }
        if let Some(gravest) = backend.problems.first() {
            warnings.push(Problem::obstacle(format!(
                "its Service \"{name}\": {}",
                gravest.text
            )));
        }
    }
    Verdict::ready().with(warnings)
}

/// The Services that an Ingress's rules name.
fn backend_names(ingress: &Value) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for rule in items(&ingress["spec"]["rules"]) {
        for path in items(&rule["http"]["paths"]) {
            let backend = &path["backend"];
            // This port name marks an action of the AWS load balancer controller, not a Service.
            if backend["service"]["port"]["name"] == "use-annotation" {
                continue;
            }
            let in_v1 = backend["service"]["name"].as_str();
            let in_v1beta1 = backend["serviceName"].as_str();
            names.extend(in_v1.or(in_v1beta1));
        }
    }
    names
}

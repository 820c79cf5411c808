//! Who wrote a field of an object, as far as the name of its field manager tells.

use kube_types::fields::{Entry, entries};
use serde_json::Value as Json;

use super::managers;

/// Fields that are there to be filled in by something else, wherever they are.
pub(crate) const INJECTED: &str = "caBundle";

/// How the names of the programs of Kubernetes itself and of managed platforms start.
const PLATFORM_PREFIXES: [&str; 10] = [
    "aks",
    "azure",
    "cattle",
    "eks",
    "gke",
    "k3s",
    "kube-",
    "openshift",
    "rancher",
    "rke2",
];

/// What the names of programs that keep fields up to date have in them, in lower case.
const CONTROLLER_WORDS: [&str; 24] = [
    "addon",
    "admission",
    "agent",
    "argo",
    "certgen",
    "control",
    "crossplane",
    "discovery",
    "enforcer",
    "flagger",
    "gatekeeper",
    "hpa",
    "inject",
    "istio",
    "keda",
    "kyverno",
    "manager",
    "operator",
    "reconcil",
    "reloader",
    "scaler",
    "terraform",
    "vpa",
    "webhook",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Writer {
    Helm,
    /// A person, or a script that ran once.
    Person,
    /// A controller, or a tool that declares the field, such as another Pulumi resource.
    Controller,
}

impl Writer {
    pub fn of(entry: Entry<'_>) -> Self {
        let manager = entry.manager().to_lowercase();
        // Flux's `helm-controller` is a Helm too, but one that keeps its own fields up to date.
        let is_named_so = CONTROLLER_WORDS.iter().any(|word| manager.contains(word));
        if managers::is_helm(entry) && !is_named_so {
            return Self::Helm;
        }
        if managers::is_by_hand(entry) || manager == "k9s" || manager == "oc" {
            return Self::Person;
        }
        let acts_so = entry.is_apply() || entry.is_subresource();
        let is_platform_s = PLATFORM_PREFIXES.iter().any(|it| manager.starts_with(it));
        if is_named_so || is_platform_s || acts_so || managers::is_resource(entry) {
            return Self::Controller;
        }
        Self::Person
    }

    /// As [`Self::of`], but whatever its name, a manager that writes the status or a `caBundle` is
    /// a controller.
    pub fn in_object(entry: Entry<'_>, live: &Json) -> Self {
        let writes_status = |other: Entry<'_>| {
            other.manager() == entry.manager() && other.0["subresource"] == "status"
        };
        let injects = || entry.0["fieldsV1"].to_string().contains(INJECTED);
        match Self::of(entry) {
            Self::Person if managers::is_by_hand(entry) => Self::Person,
            Self::Person if entries(live).any(writes_status) || injects() => Self::Controller,
            writer => writer,
        }
    }
}

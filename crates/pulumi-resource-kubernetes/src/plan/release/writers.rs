//! Who wrote a field of a release's object, as far as the name of its field manager tells.

use kube_types::fields::Entry;

use crate::model::managers;

/// What the names of programs that keep fields up to date have in them, in lower case.
const CONTROLLER_WORDS: [&str; 22] = [
    "admission",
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
        if is_named_so || acts_so || managers::is_resource(entry) {
            return Self::Controller;
        }
        Self::Person
    }
}

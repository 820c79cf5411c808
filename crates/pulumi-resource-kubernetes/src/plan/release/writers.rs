//! Who wrote a field of a release's object, as far as the name of its field manager tells.

use kube_types::fields::Entry;

use crate::model::managers;

/// Helm's own manager. What we write on a chart's behalf carries it too.
pub(crate) const HELM: &str = "helm";

/// The manager of the Helm inside the official provider is the name of its program.
const OFFICIAL_PROVIDER: &str = "pulumi-resource-kubernetes";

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
        if manager.starts_with(OFFICIAL_PROVIDER) || manager == HELM {
            return Self::Helm;
        }
        if managers::is_by_hand(entry) || manager == "k9s" || manager == "oc" {
            return Self::Person;
        }
        let is_named_so = CONTROLLER_WORDS.iter().any(|word| manager.contains(word));
        let acts_so = entry.is_apply() || entry.is_subresource();
        if is_named_so || acts_so || managers::is_pulumi(&manager) {
            return Self::Controller;
        }
        Self::Person
    }
}

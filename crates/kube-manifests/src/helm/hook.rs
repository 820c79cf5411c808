//! What a hook's annotations say.

use kube_types::Object as _;

use crate::Object;

/// The annotation that makes an object a hook, and lists its events.
pub(super) const HOOK: &str = "helm.sh/hook";
const WEIGHT: &str = "helm.sh/hook-weight";
const DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
const DEFAULT_DELETE_POLICY: &str = "before-hook-creation";

/// An object that Helm would create at some event in a release's life.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook(pub Object);

impl Hook {
    /// The annotation that makes an object a hook.
    pub const ANNOTATION: &str = HOOK;

    /// The entries of an annotation that is a list with commas.
    fn list(&self, annotation: &str) -> Vec<String> {
        let entries = self.0.annotation(annotation).unwrap_or_default().split(',');
        entries
            .map(|entry| entry.trim().to_lowercase())
            .filter(|entry| !entry.is_empty())
            .collect()
    }

    /// Its events, such as `pre-install`.
    pub fn events(&self) -> Vec<String> {
        self.list(HOOK)
    }

    /// Whether `event` is one of its events.
    pub fn runs_at(&self, event: &str) -> bool {
        self.events().iter().any(|listed| listed == event)
    }

    /// Whether `helm test` runs it.
    pub fn is_test(&self) -> bool {
        self.events().iter().any(|event| event.starts_with("test"))
    }

    /// Lighter hooks run first.
    pub fn weight(&self) -> i64 {
        let weight = self.0.annotation(WEIGHT).unwrap_or_default();
        weight.parse().unwrap_or(0)
    }

    /// Whether `policy`, such as `hook-succeeded`, deletes it. Nothing deletes a CRD.
    pub fn is_deleted_by(&self, policy: &str) -> bool {
        if self.0.is_crd() {
            return false;
        }
        let policies = self.list(DELETE_POLICY);
        if policies.is_empty() {
            return policy == DEFAULT_DELETE_POLICY;
        }
        policies.iter().any(|listed| listed == policy)
    }
}

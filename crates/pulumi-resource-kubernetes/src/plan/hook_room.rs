//! What becomes of an object that has the name of a hook which is about to be created.
//!
//! Helm's default policy deletes it, whoever made it and whatever it holds.

use kube_manifests::helm::Hook;
use kube_types::Object;
use serde_json::Value as Json;

const BEFORE_CREATION: &str = "before-hook-creation";
pub(crate) const SUCCEEDED: &str = "hook-succeeded";
pub(crate) const FAILED: &str = "hook-failed";

/// The kinds of the core group whose deletion takes data with it.
const HOLDERS_OF_DATA: [&str; 3] = ["Namespace", "PersistentVolume", "PersistentVolumeClaim"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Replace,
    /// It stands for the hook, and this is why it stays.
    Keep(&'static str),
    /// The hook fails, since its name is taken.
    Conflict,
}

/// Whether it is a Job or a Pod.
pub(crate) fn runs(object: &Json) -> bool {
    object.is("batch", "Job") || object.is("", "Pod")
}

pub(crate) fn judge(hook: &Hook, existing: &Json) -> Verdict {
    let object = &hook.0.value;
    let is_replaceable = hook.is_deleted_by(BEFORE_CREATION);
    if !existing["metadata"]["deletionTimestamp"].is_null() {
        return Verdict::Replace;
    }
    if object.is_crd() {
        return Verdict::Keep("deleting it would delete its objects");
    }
    if existing.annotation(Hook::ANNOTATION).is_none() {
        return match (is_replaceable, runs(object)) {
            (true, true) => Verdict::Replace,
            (true, false) => Verdict::Keep("no hook made it"),
            (false, _) => Verdict::Conflict,
        };
    }
    // An attempt that failed or was interrupted has left it.
    if runs(object) || hook.is_deleted_by(SUCCEEDED) {
        return Verdict::Replace;
    }
    if HOLDERS_OF_DATA.iter().any(|kind| object.is("", kind)) {
        return Verdict::Keep("it may hold data");
    }
    if !is_replaceable {
        return Verdict::Keep("its delete policy does not replace it");
    }
    Verdict::Replace
}

#[cfg(test)]
mod tests {
    use kube_manifests::Manifest;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_a_hook_made_is_replaced_and_never_data() {
        let crd = ("apiextensions.k8s.io/v1", "CustomResourceDefinition");
        let (secret, job) = (("v1", "Secret"), ("batch/v1", "Job"));
        let claim = ("v1", "PersistentVolumeClaim");
        for ((api_version, kind), policy, is_from_hook, expected) in [
            (secret, "", true, "Replace"),
            (secret, "", false, "Keep"),
            (secret, "before-hook-creation,hook-succeeded", false, "Keep"),
            (secret, SUCCEEDED, false, "Conflict"),
            (secret, SUCCEEDED, true, "Replace"),
            (secret, FAILED, true, "Keep"),
            (job, "", false, "Replace"),
            (job, FAILED, true, "Replace"),
            (job, FAILED, false, "Conflict"),
            (claim, "", true, "Keep"),
            (claim, SUCCEEDED, true, "Replace"),
            (("v1", "Namespace"), "", true, "Keep"),
            (crd, SUCCEEDED, true, "Keep"),
        ] {
            let annotations = json!({
                "helm.sh/hook": "pre-install",
                "helm.sh/hook-delete-policy": policy,
            });
            let mut object = json!({
                "apiVersion": api_version,
                "kind": kind,
                "metadata": {"name": "a", "annotations": annotations},
            });
            let mut manifest = Manifest::parse(&object.to_string(), "hook").unwrap();
            if !is_from_hook {
                object["metadata"]["annotations"].take();
            }
            let verdict = format!("{:?}", judge(&Hook(manifest.objects.remove(0)), &object));
            assert!(verdict.starts_with(expected), "{verdict}: {object}");
        }
    }
}

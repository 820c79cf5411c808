//! The names under which Pulumi owns fields, and whom it may overrule.

use kube_types::fields::{Entry, FieldSet};
use kube_types::pairing::Ownership;
use kube_types::{Object, is_unknown};
use serde_json::Value as Json;

use crate::config::Options;

/// The manager of every create by POST, and of client-side apply.
pub(crate) const SHARED: &str = "pulumi-kubernetes";

/// The manager for a resource's writes: the one it asks for, the one in its state, or a new one.
pub(crate) fn choose(options: &Options, inputs: &Json, stored: Option<&str>) -> String {
    if !options.server_side_apply {
        return SHARED.to_owned();
    }
    let asked = &inputs["metadata"]["annotations"]["pulumi.com/patchFieldManager"];
    let asked = asked
        .as_str()
        .filter(|name| !name.is_empty() && !is_unknown(asked));
    asked.or(stored).map_or_else(
        || format!("{SHARED}-{:08x}", fastrand::u32(..)),
        str::to_owned,
    )
}

/// Whether the user has asked to take declared fields from any owner.
pub(super) fn is_forced(options: &Options, inputs: &Json) -> bool {
    options.patch_force || inputs.annotation("pulumi.com/patchForce") == Some("true")
}

/// Whether this is a name that Pulumi gives its managers.
pub(crate) fn is_pulumi(manager: &str) -> bool {
    manager.starts_with(SHARED) || manager.starts_with("pulumi-resource-kubernetes")
}

/// An entry that Pulumi wrote other than by server-side apply: by a create, or by client-side apply.
pub(crate) fn is_legacy(entry: Entry<'_>) -> bool {
    is_pulumi(entry.manager()) && !entry.is_apply()
}

/// An edit by hand, or a field from before the server tracked owners. The program's value wins over these.
pub(crate) fn is_by_hand(entry: Entry<'_>) -> bool {
    entry.manager().starts_with("kubectl") || entry.manager() == "before-first-apply"
}

/// Splits a live object's fields into a resource's own and the rest. A Patch did not create its object.
pub(crate) fn ownership(live: &Json, manager: &str, is_patch: bool) -> Ownership {
    let is_ours = |entry: Entry<'_>| entry.manager() == manager || (!is_patch && is_legacy(entry));
    Ownership {
        ours: FieldSet::owned(live, is_ours),
        others: FieldSet::owned(live, |entry| !is_ours(entry)),
    }
}

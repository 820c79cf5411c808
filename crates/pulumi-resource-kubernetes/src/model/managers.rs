//! Field managers: the names under which Pulumi and others own the fields of an object.

use kube_types::fields::{Entry, FieldSet};
use kube_types::pairing::Ownership;
use serde_json::Value as Json;

/// The manager of every create by POST, and of client-side apply.
pub(crate) const SHARED: &str = "pulumi-kubernetes";

/// The API server's name for whoever set a field before it tracked owners.
pub(crate) const UNKNOWN_OWNER: &str = "before-first-apply";

/// How much of its object a resource manages.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// All of it. The resource creates and deletes the object.
    Owner,
    /// Only the fields that it declares.
    Patch,
}

impl Role {
    /// Whether an entry of `managedFields` is that of a resource that writes as `manager`.
    pub fn wrote(self, entry: Entry<'_>, manager: &str) -> bool {
        match self {
            Role::Owner => entry.manager() == manager || is_create_or_client_side_apply(entry),
            Role::Patch => entry.manager() == manager,
        }
    }

    /// Splits a live object's fields into those of a resource that writes as `manager`, and the
    /// rest.
    pub fn ownership(self, live: &Json, manager: &str) -> Ownership {
        let is_ours = |entry: Entry<'_>| self.wrote(entry, manager);
        Ownership {
            ours: FieldSet::owned(live, is_ours),
            others: FieldSet::owned(live, |entry| !is_ours(entry)),
        }
    }
}

/// A name for the manager of one resource's server-side applies.
pub(crate) fn generate() -> String {
    format!("{SHARED}-{:08x}", fastrand::u32(..))
}

/// Whether this is a name that Pulumi gives its managers.
pub(crate) fn is_pulumi(manager: &str) -> bool {
    manager.starts_with(SHARED) || manager.starts_with("pulumi-resource-kubernetes")
}

/// The manager of Helm's writes, which is the name of its program.
pub(crate) const HELM: &str = "helm";

/// Whether this is the manager of a resource that is an object or a Patch.
pub(crate) fn is_resource(entry: Entry<'_>) -> bool {
    entry.manager().starts_with(SHARED)
}

/// Whether Helm wrote this entry, as a program or inside the official provider.
pub(crate) fn is_helm(entry: Entry<'_>) -> bool {
    entry.manager().starts_with(HELM) || (is_pulumi(entry.manager()) && !is_resource(entry))
}

/// Whether Pulumi wrote this entry of `managedFields` other than by server-side apply.
pub(crate) fn is_create_or_client_side_apply(entry: Entry<'_>) -> bool {
    is_pulumi(entry.manager()) && !entry.is_apply()
}

/// Whether this entry is an edit by hand, or has no known owner. The program wins over these.
pub(crate) fn is_by_hand(entry: Entry<'_>) -> bool {
    entry.manager().starts_with("kubectl") || entry.manager() == UNKNOWN_OWNER
}

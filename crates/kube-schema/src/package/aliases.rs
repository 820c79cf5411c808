//! The other tokens that a resource may have in existing state.

use std::collections::BTreeSet;

use super::{BASE, Entry, Package, Role};
use crate::openapi::Node;

impl Package<'_> {
    pub(super) fn aliases(&self, entry: &Entry, patch: bool) -> BTreeSet<String> {
        // Built-in kinds have moved between groups. Custom kinds of one name in two groups have nothing in common.
        let across_groups =
            |other: &Entry| self.base_version.is_none() && entry.built_in && other.built_in;
        let same_kind = |other: &&Entry| {
            other.role == entry.role
                && other.member == entry.member
                && (other.group == entry.group || across_groups(other))
        };
        let versions = self
            .entries()
            .filter(same_kind)
            .filter(|other| !patch || other.has_patch);
        let suffix = if patch { "Patch" } else { "" };
        let mut aliases = BTreeSet::new();
        for other in versions
            .filter(|other| entry.role != Role::List || other.definition == entry.definition)
        {
            aliases.insert(other.token(self.name, patch));
            if let Some(gvk) = other.node.gvk().filter(|_| self.base_version.is_some()) {
                // What crd2pulumi's SDKs and CustomResource register.
                aliases.insert(format!("{BASE}:{}:{}{suffix}", gvk.api_version(), gvk.kind));
                // What an extension that the official provider made registers. Nearly always it is our own token.
                aliases.insert(format!(
                    "{}:{}:{}{suffix}",
                    self.name,
                    gvk.api_version(),
                    gvk.kind
                ));
            } else if other.group == "apiregistration.k8s.io" {
                aliases.insert(format!(
                    "{BASE}:apiregistration/{}:{}{suffix}",
                    other.version, other.member
                ));
            } else if other.member == "CSIStorageCapacity" {
                aliases.insert(format!(
                    "{BASE}:storage.k8s.io/v1alpha1:CSIStorageCapacity{suffix}"
                ));
            }
        }
        aliases.remove(&entry.token(self.name, patch));
        aliases
    }
}

//! The other tokens that a resource may have in existing state.

use std::collections::BTreeSet;

use super::index::{Entry, Role, Variant};
use super::scope::{BASE, Package};
use crate::openapi::Node;

pub(super) fn aliases(package: &Package, entry: &Entry, variant: Variant) -> BTreeSet<String> {
    let suffix = variant.suffix();
    let mut aliases = BTreeSet::new();
    for other in package.entries() {
        if !other.has(variant) || !is_same_kind(package, entry, other) {
            continue;
        }
        aliases.insert(other.token(package.name, variant));
        if package.is_extension()
            && let Some(gvk) = other.node.gvk()
        {
            let kind = format!("{}:{}{suffix}", gvk.api_version(), gvk.kind);
            // What crd2pulumi's SDKs and CustomResource register.
            aliases.insert(format!("{BASE}:{kind}"));
            // What an extension that the official provider made registers. Nearly always it is our
            // own token.
            aliases.insert(format!("{}:{kind}", package.name));
        } else if other.group == "apiregistration.k8s.io" {
            let Entry {
                version, member, ..
            } = other;
            aliases.insert(format!("{BASE}:apiregistration/{version}:{member}{suffix}"));
        } else if other.member == "CSIStorageCapacity" {
            aliases.insert(format!(
                "{BASE}:storage.k8s.io/v1alpha1:CSIStorageCapacity{suffix}"
            ));
        }
    }
    aliases.remove(&entry.token(package.name, variant));
    aliases
}

/// Whether two definitions are versions of one kind. A list has no other versions.
fn is_same_kind(package: &Package, entry: &Entry, other: &Entry) -> bool {
    if other.role != entry.role || other.member != entry.member {
        return false;
    }
    if entry.role == Role::List {
        return other.definition == entry.definition;
    }
    // Built-in kinds have moved between groups. Custom kinds of one name in two groups have nothing
    // in common.
    let may_have_moved = !package.is_extension() && entry.built_in && other.built_in;
    other.group == entry.group || may_have_moved
}

//! Everything that a cluster serves.

use std::collections::HashSet;

use super::documents::Described;
use crate::error::Error;
use crate::resource::Resource;

/// Everything that a cluster serves.
#[derive(Clone, Debug, Default)]
pub struct Served {
    /// Every group-version, broken ones included. Within a group the preferred version comes
    /// first.
    pub api_versions: Vec<String>,
    /// Every kind, once for each of its versions, in the order of `api_versions`.
    pub resources: Vec<Resource>,
    /// Resources such as `deployments/scale`, each with the kind that it answers with.
    pub subresources: Vec<Resource>,
    /// The kinds that can be listed, each once, in its most preferred version.
    pub listable: Vec<Resource>,
    /// The group-versions that did not answer, and why.
    pub broken: Vec<(String, Error)>,
}

impl Served {
    /// A broken group-version that may well be in order, since only time ran out.
    pub fn first_too_slow(&self) -> Option<&(String, Error)> {
        self.broken.iter().find(|(_, error)| is_slowness(error))
    }

    pub(super) fn of(described: Vec<Described>) -> Self {
        let mut served = Self::default();
        let mut listed = HashSet::new();
        for (api_version, entries) in described {
            if let Err(error) = &entries {
                served.broken.push((api_version.clone(), error.clone()));
            }
            served.api_versions.push(api_version);
            for entry in entries.into_iter().flatten() {
                if entry.is_subresource() {
                    served.subresources.push(entry.resource);
                    continue;
                }
                let resource = entry.resource;
                let kind = (resource.group().to_owned(), resource.kind.clone());
                if entry.listable && listed.insert(kind) {
                    served.listable.push(resource.clone());
                }
                served.resources.push(resource);
            }
        }
        served
    }
}

/// Whether the server gave no answer, or only asked us to wait.
pub(super) fn is_slowness(error: &Error) -> bool {
    error.code() == Some(429) || error.failure_kind().is_some()
}

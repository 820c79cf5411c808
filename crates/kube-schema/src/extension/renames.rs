//! Where a kind's properties have one name in its SDKs and another in the cluster.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::openapi::Node;
use crate::package::Index;

/// The renamed properties at and under one place in an object. It is empty for nearly every kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Renames {
    /// The name in the SDKs and the name in the cluster of each property that is renamed here.
    pairs: Vec<(String, String)>,
    /// What is renamed under a property, by its name in the cluster.
    properties: BTreeMap<String, Renames>,
    /// What is renamed under every item of a list or value of a map.
    elements: Option<Box<Renames>>,
}

impl Renames {
    pub(super) fn of(index: &Index, definition: &str) -> Self {
        Self::of_definition(index, definition, &mut HashSet::new())
    }

    /// Whether nothing is renamed here or below.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty() && self.properties.is_empty() && self.elements.is_none()
    }

    /// The cluster's name for a key at this place.
    pub fn in_cluster<'a>(&'a self, key: &'a str) -> &'a str {
        self.pairs
            .iter()
            .find(|(sdk, _)| sdk == key)
            .map_or(key, |(_, cluster)| cluster)
    }

    /// The SDKs' name for a key at this place.
    pub fn in_sdk<'a>(&'a self, key: &'a str) -> &'a str {
        self.pairs
            .iter()
            .find(|(_, cluster)| cluster == key)
            .map_or(key, |(sdk, _)| sdk)
    }

    /// What is renamed under a key, as the cluster spells it.
    pub fn under(&self, key: &str) -> Option<&Renames> {
        self.properties.get(key).or(self.elements())
    }

    /// What is renamed under every item of a list.
    pub fn elements(&self) -> Option<&Renames> {
        self.elements.as_deref()
    }

    /// A CRD's definitions form a tree. `seen` keeps a document of another shape from being walked
    /// for ever.
    fn of_definition<'a>(index: &Index<'a>, definition: &str, seen: &mut HashSet<&'a str>) -> Self {
        let mut renames = Self::default();
        let Some(entry) = index.get(definition) else {
            return renames;
        };
        if !seen.insert(entry.definition) {
            return renames;
        }
        for property in &entry.properties {
            if property.renamed {
                renames
                    .pairs
                    .push((property.name.clone(), property.wire.to_owned()));
            }
            let below = Self::of_node(index, &entry.node["properties"][property.wire], seen);
            if below.is_empty() {
                continue;
            }
            // The provider respells the `x-kubernetes-` keys itself, so they are met in both forms.
            if !property.renamed && property.name != property.wire {
                let respelt = renames.properties.entry(property.name.clone());
                respelt.or_insert_with(|| below.clone());
            }
            renames
                .properties
                .entry(property.wire.to_owned())
                .or_insert(below);
        }
        renames
    }

    fn of_node<'a>(index: &Index<'a>, node: &Value, seen: &mut HashSet<&'a str>) -> Self {
        if let Some(definition) = node.target() {
            return Self::of_definition(index, definition, seen);
        }
        let below = node
            .element()
            .map(|element| Self::of_node(index, element, seen));
        Self {
            elements: below.filter(|below| !below.is_empty()).map(Box::new),
            ..Self::default()
        }
    }
}

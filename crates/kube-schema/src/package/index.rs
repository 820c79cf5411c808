//! Which definitions become types and resources, and under what tokens.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

use crate::names::{self, Property};
use crate::openapi::{LIST_META, META, Node, OBJECT_META, Object, split};

/// Built-in kinds that are requests or views, and cannot be stored. So is `Eviction`, but only that of `policy`.
const NEVER_RESOURCES: [&str; 10] = [
    "ComponentStatus",
    "ComponentStatusList",
    "LocalSubjectAccessReview",
    "Scale",
    "SelfSubjectAccessReview",
    "SelfSubjectReview",
    "SelfSubjectRulesReview",
    "SubjectAccessReview",
    "TokenRequest",
    "TokenReview",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Type,
    Resource,
    /// A resource that holds others in its `items`.
    List,
}

/// A definition that has a token.
pub(crate) struct Entry<'a> {
    pub definition: &'a str,
    pub node: &'a Value,
    /// As in a token: `core` for the empty group, and `meta` for what all kinds share.
    pub group: String,
    pub version: &'a str,
    /// The token's last part.
    pub member: String,
    pub role: Role,
    /// False for a list, and where another definition has the name of the Patch.
    pub has_patch: bool,
    /// Whether its group is one of Kubernetes itself.
    pub built_in: bool,
    pub properties: Vec<Property<'a>>,
}

impl Entry<'_> {
    pub fn module(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    pub fn token(&self, package: &str, patch: bool) -> String {
        format!(
            "{package}:{}/{}:{}{}",
            self.group,
            self.version,
            self.member,
            if patch { "Patch" } else { "" }
        )
    }

    /// The token of its object type, which is nearly always that of its resource.
    pub fn type_token(&self, package: &str, patch: bool) -> String {
        let name = if patch {
            format!("{}Patch", self.member)
        } else {
            names::type_name(&self.member)
        };
        format!("{package}:{}/{}:{name}", self.group, self.version)
    }

    pub fn is_meta(&self) -> bool {
        self.group == "meta"
    }

    /// The schema's names for the required properties.
    pub fn required(&self) -> impl Iterator<Item = &str> {
        let required = self
            .properties
            .iter()
            .filter(|property| self.node.required().any(|wire| wire == property.wire));
        required.map(|property| property.name.as_str())
    }
}

pub(crate) struct Index<'a> {
    pub definitions: &'a Object,
    entries: BTreeMap<&'a str, Entry<'a>>,
}

impl<'a> Index<'a> {
    /// `may_rename` says whether the provider will be able to undo the renaming of a property or a kind.
    pub fn new(definitions: &'a Object, may_rename: bool) -> Self {
        let mut groups: HashMap<&str, &str> = definitions
            .iter()
            .filter_map(|(name, node)| Some((split(name)?.0, node.gvk()?.group)))
            .collect();
        groups.retain(|_, group| *group != "internal.apiserver.k8s.io");
        groups.insert(META, "meta");
        let built_in_groups = kube_types::kinds::all()
            .iter()
            .map(|kind| kube_types::object::group_of(kind.api_version));
        let built_in_groups: HashSet<&str> = built_in_groups.chain(["meta"]).collect();
        let lower_case: HashSet<String> =
            definitions.keys().map(|name| name.to_lowercase()).collect();
        let entry = |(definition, node): (&'a String, &'a Value)| {
            let (prefix, version, member) =
                split(definition).filter(|_| node.type_name() == "object")?;
            let group = *groups.get(prefix)?;
            let built_in = built_in_groups.contains(group);
            let is_request = built_in && NEVER_RESOURCES.contains(&member)
                || (group, member) == ("policy", "Eviction");
            let role = if is_request { Role::Type } else { role(node) };
            let wires: Vec<&str> = node.properties().map(|(wire, _)| wire.as_str()).collect();
            let properties = names::properties(&wires, role != Role::Type, may_rename)?;
            let has_patch = role != Role::List
                && !lower_case.contains(&format!("{}patch", definition.to_lowercase()));
            let member = if may_rename && role != Role::Type {
                names::resource_name(member)
            } else {
                member.into()
            };
            let group = token_group(group);
            Some((
                definition.as_str(),
                Entry {
                    definition,
                    node,
                    group,
                    version,
                    member,
                    role,
                    has_patch,
                    built_in,
                    properties,
                },
            ))
        };
        let typed = definitions
            .iter()
            .filter(|(name, _)| super::types::special(name).is_none());
        Self {
            definitions,
            entries: typed.filter_map(entry).collect(),
        }
    }

    pub fn get(&self, definition: &str) -> Option<&Entry<'a>> {
        self.entries.get(definition)
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.values()
    }
}

fn role(node: &Value) -> Role {
    match node.gvk().and(node["properties"]["metadata"].target()) {
        Some(LIST_META) if node["properties"]["items"].type_name() == "array" => Role::List,
        Some(LIST_META | OBJECT_META) => Role::Resource,
        _ => Role::Type,
    }
}

fn token_group(group: &str) -> String {
    match group.chars().next() {
        None => "core".to_owned(),
        // A token's module cannot start with a digit.
        Some('0'..='9') => format!("x{group}"),
        Some(_) => group.to_owned(),
    }
}

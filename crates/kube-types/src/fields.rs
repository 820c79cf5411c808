//! Field ownership, as `metadata.managedFields` records it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use serde_json::{Map, Value};

use crate::items::{ItemIndex, item_keys, selector};
use crate::path::{Path, Step};

/// One entry of `managedFields`.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a>(pub &'a Value);

pub fn entries(object: &Value) -> impl Iterator<Item = Entry<'_>> {
    object["metadata"]["managedFields"]
        .as_array()
        .into_iter()
        .flatten()
        .map(Entry)
}

impl<'a> Entry<'a> {
    pub fn manager(self) -> &'a str {
        self.0["manager"].as_str().unwrap_or_default()
    }

    /// Whether server-side apply wrote it, and not a create, update or patch.
    pub fn is_apply(self) -> bool {
        self.0["operation"] == "Apply"
    }

    pub fn is_subresource(self) -> bool {
        self.0["subresource"]
            .as_str()
            .is_some_and(|name| !name.is_empty())
    }

    pub fn fields(self) -> FieldSet {
        FieldSet::parse(&self.0["fieldsV1"])
    }
}

/// A set of fields, as a tree. A child's key is `f:<name>`, `k:<the keys of a list item>`, `v:<a set's member>`
/// or `i:<index>`.
#[derive(Clone, Debug, Default)]
pub struct FieldSet {
    /// Whether the field at this node is in the set, apart from those below it.
    member: bool,
    children: BTreeMap<String, FieldSet>,
    /// Made when an item is first looked up, and forgotten when the children change.
    items: OnceLock<Box<ItemIndex>>,
}

impl PartialEq for FieldSet {
    fn eq(&self, other: &Self) -> bool {
        self.member == other.member && self.children == other.children
    }
}

/// A member of a [`FieldSet`]. Prints as the API server names it in a conflict.
#[derive(Clone, Debug, PartialEq)]
pub struct Field(Vec<String>);

impl FieldSet {
    fn new(member: bool, children: impl IntoIterator<Item = (String, FieldSet)>) -> Self {
        Self {
            member,
            children: children.into_iter().collect(),
            items: OnceLock::new(),
        }
    }

    fn parse(fields_v1: &Value) -> Self {
        let nodes = fields_v1
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != ".");
        let child = |node: &Value| {
            let mut child = Self::parse(node);
            child.member = child.children.is_empty() || node.get(".").is_some();
            child
        };
        Self::new(false, nodes.map(|(key, node)| (key.clone(), child(node))))
    }

    /// Everything that the chosen entries of an object own.
    pub fn owned(object: &Value, chosen: impl Fn(Entry<'_>) -> bool) -> Self {
        let mut all = Self::default();
        entries(object)
            .filter(|entry| chosen(*entry))
            .for_each(|entry| all.add(entry.fields()));
        all
    }

    /// The set that holds the struct at a path of keys, and all the fields in it.
    pub fn subtree(path: &[&str], value: &Value) -> Self {
        match path.split_first() {
            Some((key, rest)) => {
                Self::new(false, [(format!("f:{key}"), Self::subtree(rest, value))])
            }
            None => {
                let fields = value.as_object().into_iter().flatten();
                Self::new(
                    true,
                    fields.map(|(key, value)| (format!("f:{key}"), Self::subtree(&[], value))),
                )
            }
        }
    }

    /// The `fieldsV1` form.
    pub fn to_json(&self) -> Value {
        let own =
            (self.member && !self.children.is_empty()).then(|| (".", Value::Object(Map::new())));
        self.children
            .iter()
            .map(|(key, child)| (key.as_str(), child.to_json()))
            .chain(own)
            .collect()
    }

    pub fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    pub fn add(&mut self, other: FieldSet) {
        self.items.take();
        self.member |= other.member;
        for (key, child) in other.children {
            self.children.entry(key).or_default().add(child);
        }
    }

    pub fn remove(&mut self, other: &FieldSet) {
        self.items.take();
        self.member &= !other.member;
        self.children.retain(|key, child| {
            if let Some(other) = other.children.get(key) {
                child.remove(other);
            }
            !child.is_empty()
        });
    }

    /// The members that `object` has a value for.
    pub fn present_in(&self, object: &Value) -> FieldSet {
        let present = self.children.iter().filter_map(|(key, child)| {
            let child = child.present_in(locate(key, object)?.find(object)?);
            (!child.is_empty()).then(|| (key.clone(), child))
        });
        Self::new(self.member, present)
    }

    /// The members that have no others below them.
    pub fn leaves(&self) -> Vec<Field> {
        let mut leaves = Vec::new();
        for (key, child) in &self.children {
            let below = if child.children.is_empty() {
                vec![Field(Vec::new())]
            } else {
                child.leaves()
            };
            leaves.extend(
                below
                    .into_iter()
                    .map(|Field(rest)| Field([vec![key.clone()], rest].concat())),
            );
        }
        leaves
    }

    /// The part of the set under a key. A value that is owned as a whole covers all that is in it.
    pub fn field(&self, key: &str) -> Option<&FieldSet> {
        if self.is_whole() {
            Some(self)
        } else {
            self.children.get(&format!("f:{key}"))
        }
    }

    /// The part of the set under an item of this list, as the API server stores it.
    pub fn item(&self, item: &Value) -> Option<&FieldSet> {
        if self.is_whole() {
            return Some(self);
        }
        let key = self
            .items
            .get_or_init(|| Box::new(ItemIndex::of(self.children.keys())))
            .find(item)?;
        self.children.get(key)
    }

    /// Whether the value here is owned as a whole.
    pub fn is_whole(&self) -> bool {
        self.member && self.children.is_empty()
    }

    /// The names of the fields that identify this list's items: none for a set, and `None` if the list is atomic.
    pub(crate) fn list_keys(&self) -> Option<Vec<String>> {
        let first = self.children.keys().next()?;
        match first.strip_prefix("k:") {
            Some(keys) => Some(item_keys(keys).into_iter().map(|(name, _)| name).collect()),
            None => first.starts_with("v:").then(Vec::new),
        }
    }
}

impl Field {
    /// Where this field is in an object, if it is there.
    pub fn locate(&self, object: &Value) -> Option<Path> {
        let mut value = object;
        let steps = self.0.iter().map(|key| {
            let step = locate(key, value)?;
            value = step.find(value)?;
            Some(step)
        });
        steps.collect::<Option<_>>().map(Path)
    }

    pub fn find<'a>(&self, object: &'a Value) -> Option<&'a Value> {
        self.locate(object)?.find(object)
    }

    /// Copies this field from one object into another, along with the keys of the list items on the way.
    pub fn copy(&self, mut from: &Value, mut into: &mut Value) {
        for key in &self.0 {
            let Some(next) = locate(key, from).and_then(|step| step.find(from)) else {
                return;
            };
            into = match key.strip_prefix("f:") {
                Some(name) if into.is_object() || into.is_null() => &mut into[name],
                Some(_) => return,
                None => {
                    if into.is_null() {
                        *into = Value::Array(Vec::new());
                    }
                    let Value::Array(items) = into else { return };
                    let position = items.iter().position(selector(key)).unwrap_or_else(|| {
                        items.push(
                            key.strip_prefix("k:")
                                .map(item_keys)
                                .unwrap_or_default()
                                .into(),
                        );
                        items.len() - 1
                    });
                    &mut items[position]
                }
            };
            from = next;
        }
        *into = from.clone();
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|key| match key.split_once(':') {
            Some(("f", name)) => write!(f, ".{name}"),
            Some(("k", keys)) => {
                let keys: Vec<_> = item_keys(keys)
                    .iter()
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect();
                write!(f, "[{}]", keys.join(","))
            }
            Some(("v", value)) => write!(f, "[={value}]"),
            _ => write!(f, "[{}]", key.trim_start_matches("i:")),
        })
    }
}

fn locate(key: &str, parent: &Value) -> Option<Step> {
    match key.split_once(':')? {
        ("f", name) => Some(Step::Key(name.to_owned())),
        ("i", index) => index.parse().ok().map(Step::Index),
        _ => parent
            .as_array()?
            .iter()
            .position(selector(key))
            .map(Step::Index),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ports() -> Value {
        json!({"f:spec": {"f:ports": {".": {}, r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:name": {}}}, "f:type": {}}})
    }

    #[test]
    fn a_set_survives_its_json_form() {
        assert_eq!(FieldSet::parse(&ports()).to_json(), ports());
    }

    #[test]
    fn a_field_prints_as_in_a_conflict_and_is_found_despite_a_defaulted_key() {
        let field = &FieldSet::parse(&ports()).leaves()[0];
        assert_eq!(
            field.to_string(),
            r#".spec.ports[port=80,protocol="TCP"].name"#
        );
        let service = json!({"spec": {"ports": [{"port": 81}, {"port": 80, "name": "http", "targetPort": 1}]}});
        assert_eq!(
            field.locate(&service).unwrap().to_string(),
            "spec.ports[1].name"
        );

        let mut copy = Value::Null;
        field.copy(&service, &mut copy);
        assert_eq!(
            copy,
            json!({"spec": {"ports": [{"port": 80, "protocol": "TCP", "name": "http"}]}})
        );
    }

    #[test]
    fn an_item_is_found_however_its_key_is_spelt() {
        for (key, item, stranger) in [
            (
                r#"k:{"name":"a"}"#,
                json!({"name": "a", "value": "1"}),
                json!({"name": "b"}),
            ),
            (
                r#"k:{"name":"\u003cé\u003e"}"#,
                json!({"name": "<é>"}),
                json!({"name": "<e>"}),
            ),
            (
                r#"k:{"port":80}"#,
                json!({"port": 80}),
                json!({"port": "80"}),
            ),
            (
                r#"k:{"group":"g","name":"a"}"#,
                json!({"name": "a"}),
                json!({"group": "h", "name": "a"}),
            ),
            (r#"v:"a/b""#, json!("a/b"), json!("a")),
            (r#"v:"a\u0026b""#, json!("a&b"), json!("a")),
        ] {
            let set = FieldSet::parse(&json!({key: {}}));
            assert_eq!(
                (set.item(&item).is_some(), set.item(&stranger).is_some()),
                (true, false),
                "{key}"
            );
            let mut grown = FieldSet::parse(&json!({r#"k:{"id":1}"#: {}}));
            assert!(grown.item(&item).is_none());
            grown.add(set);
            assert!(grown.item(&item).is_some(), "{key}");
        }
    }

    #[test]
    fn a_part_can_be_split_off_and_put_back() {
        let whole = FieldSet::parse(&ports());
        let part = whole.present_in(&json!({"spec": {"type": "NodePort"}}));
        assert_eq!(part.to_json(), json!({"f:spec": {"f:type": {}}}));
        let mut rest = whole.clone();
        rest.remove(&part);
        assert_eq!(rest.leaves().len(), 1);
        rest.add(part);
        assert_eq!(rest, whole);
    }
}

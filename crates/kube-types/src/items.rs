//! The keys by which `managedFields` names the parts of a value, and list items above all.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// One key of a `fieldsV1` tree, less its prefix.
#[derive(Clone, Copy)]
pub(crate) enum Key<'a> {
    /// `f:image`: a field of a struct, or an entry of a map.
    Field(&'a str),
    /// `k:{"name":"web"}`: the list item that has these key fields.
    Item(&'a str),
    /// `v:"example.com/finalizer"`: this member of a set.
    Member(&'a str),
    /// `i:3`: the list item at this position.
    Index(&'a str),
    Unrecognised,
}

impl<'a> Key<'a> {
    pub fn parse(key: &'a str) -> Self {
        match key.split_once(':') {
            Some(("f", name)) => Key::Field(name),
            Some(("k", json)) => Key::Item(json),
            Some(("v", json)) => Key::Member(json),
            Some(("i", index)) => Key::Index(index),
            _ => Key::Unrecognised,
        }
    }

    /// The key fields of an item. Any other key has none.
    pub fn key_fields(self) -> Map<String, Value> {
        match self {
            Key::Item(json) => serde_json::from_str(json).unwrap_or_default(),
            _ => Map::new(),
        }
    }

    fn member(self) -> Option<Value> {
        match self {
            Key::Member(json) => serde_json::from_str(json).ok(),
            _ => None,
        }
    }
}

/// A test of whether `key` names a list item.
pub(crate) fn selector(key: &str) -> impl Fn(&Value) -> bool {
    let key = Key::parse(key);
    let key_fields = key.key_fields();
    let member = key.member();
    move |item| match &member {
        Some(member) => member == item,
        None => has_key_fields(item, &key_fields),
    }
}

/// A key field that the item leaves to its default counts as equal, but it must give at least one.
fn has_key_fields(item: &Value, key_fields: &Map<String, Value>) -> bool {
    let mut gives_one = false;
    for (name, wanted) in key_fields {
        match item.get(name) {
            Some(given) if given != wanted => return false,
            Some(_) => gives_one = true,
            None => {}
        }
    }
    gives_one
}

/// The names of a list's key fields. A set has none.
type Names = Vec<String>;

/// The JSON of an item's key fields, or of a set's member.
type Values = Vec<String>;

/// Finds the key that names an item, without trying each in turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct ItemIndex {
    keys: BTreeMap<Names, BTreeMap<Values, String>>,
}

impl ItemIndex {
    pub fn of<'a>(keys: impl Iterator<Item = &'a String>) -> Self {
        let mut index = Self::default();
        for key in keys {
            if let Some((names, values)) = names_and_values(Key::parse(key)) {
                let by_values = index.keys.entry(names).or_default();
                by_values.entry(values).or_insert_with(|| key.clone());
            }
        }
        index
    }

    /// The first key that [`selector`] accepts for this item.
    pub fn find(&self, item: &Value) -> Option<&String> {
        let found = self.keys.iter().filter_map(|(names, by_values)| {
            if names.is_empty() {
                return by_values.get(&vec![item.to_string()]);
            }
            let given: Values = names
                .iter()
                .filter_map(|name| Some(item.get(name)?.to_string()))
                .collect();
            if given.len() == names.len() {
                return by_values.get(&given);
            }
            // The item leaves a key field to its default, so only a search can find it.
            by_values.values().filter(|key| selector(key)(item)).min()
        });
        found.min()
    }
}

/// `None` for a key that no item can match.
fn names_and_values(key: Key<'_>) -> Option<(Names, Values)> {
    if let Some(member) = key.member() {
        return Some((Vec::new(), vec![member.to_string()]));
    }
    let key_fields = key.key_fields();
    if key_fields.is_empty() {
        return None;
    }
    let fields = key_fields.into_iter();
    Some(
        fields
            .map(|(name, value)| (name, value.to_string()))
            .unzip(),
    )
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_index_agrees_with_a_search() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut item = || -> Value {
            let fields = ["a", "b", "c"]
                .map(|name| Some((name, rng.u8(..4))).filter(|(_, value)| *value > 0));
            fields.into_iter().flatten().collect()
        };
        for round in 0..500 {
            let keys: BTreeSet<_> = (0..5)
                .map(|_| format!("{}:{}", ["k", "k", "v"][round % 3], item()))
                .collect();
            let wanted = item();
            let searched = keys.iter().find(|key| selector(key)(&wanted));
            assert_eq!(
                ItemIndex::of(keys.iter()).find(&wanted),
                searched,
                "{wanted} in {keys:?}"
            );
        }
    }
}

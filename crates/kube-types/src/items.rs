//! The keys by which `managedFields` names a list's items: `k:<the item's key fields>` and `v:<a set's member>`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub(crate) fn item_keys(text: &str) -> Map<String, Value> {
    serde_json::from_str(text).unwrap_or_default()
}

/// Whether a key names a list item. A key field that the item leaves to its default counts as equal.
pub(crate) fn selector(key: &str) -> impl Fn(&Value) -> bool {
    let keys = key.strip_prefix("k:").map(item_keys).unwrap_or_default();
    let member = key
        .strip_prefix("v:")
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    move |item| {
        let mut given = keys
            .iter()
            .filter_map(|(name, value)| Some(item.get(name)? == value))
            .peekable();
        member.as_ref() == Some(item) || given.peek().is_some() && given.all(|equal| equal)
    }
}

/// Finds the key that names an item, without trying each in turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct ItemIndex {
    /// By the names of the key fields, of which a set has none, and then by their values.
    keys: BTreeMap<Vec<String>, BTreeMap<Vec<String>, String>>,
}

impl ItemIndex {
    pub fn of<'a>(keys: impl Iterator<Item = &'a String>) -> Self {
        let mut index = Self::default();
        for key in keys {
            let (names, values) = match key
                .split_once(':')
                .map(|(form, text)| (form, serde_json::from_str(text)))
            {
                Some(("k", Ok(Value::Object(fields)))) if !fields.is_empty() => fields
                    .into_iter()
                    .map(|(name, value)| (name, value.to_string()))
                    .unzip(),
                Some(("v", Ok(member))) => (Vec::new(), vec![Value::to_string(&member)]),
                _ => continue,
            };
            index
                .keys
                .entry(names)
                .or_default()
                .entry(values)
                .or_insert_with(|| key.clone());
        }
        index
    }

    /// The first key that [`selector`] accepts for this item.
    pub fn find(&self, item: &Value) -> Option<&String> {
        let found = self.keys.iter().filter_map(|(names, keys)| {
            let given: Vec<_> = names
                .iter()
                .filter_map(|name| Some(item.get(name)?.to_string()))
                .collect();
            match given.len() {
                _ if names.is_empty() => keys.get(&vec![item.to_string()]),
                count if count == names.len() => keys.get(&given),
                _ => keys.values().filter(|key| selector(key)(item)).min(),
            }
        });
        found.min()
    }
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

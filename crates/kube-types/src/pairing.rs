//! Which part of a live object corresponds to which part of a declared one.
//!
//! In a map, the key says so. In a list, others may have added or moved items, so a declared item
//! is *paired* with the live one that has the same key fields, such as a container's `name`. In a
//! set the whole item is its key. Only in a list without keys do items pair by position.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use serde_json::Value;

use crate::fields::FieldSet;
use crate::path::{Path, Step};
use crate::table::{Shape, Slot};

/// The fields of a live object, split into those that the declaring side owns and those that others
/// own.
#[derive(Debug, Default)]
pub struct Ownership {
    pub ours: FieldSet,
    pub others: FieldSet,
}

/// What is known about one position in a live object: its type and its owners.
#[derive(Clone, Copy, Debug)]
pub struct Place<'a> {
    pub slot: Slot,
    pub ours: Option<&'a FieldSet>,
    pub others: Option<&'a FieldSet>,
}

impl<'a> Place<'a> {
    /// The place of a whole object.
    pub fn root(object: &Value, owners: &'a Ownership) -> Self {
        Self {
            slot: Slot::of(object),
            ours: Some(&owners.ours),
            others: Some(&owners.others),
        }
    }

    /// The place under a key of this map.
    pub fn field(self, key: &str) -> Self {
        Self {
            slot: self.slot.child(key),
            ours: self.ours.and_then(|set| set.field(key)),
            others: self.others.and_then(|set| set.field(key)),
        }
    }

    /// The place of an item of this list.
    pub fn item(self, live: &Value) -> Self {
        Self {
            slot: self.slot.item(),
            ours: self.ours.and_then(|set| set.item(live)),
            others: self.others.and_then(|set| set.item(live)),
        }
    }

    /// Whether somebody else owns something here and the declaring side owns nothing.
    pub fn is_theirs(self) -> bool {
        self.others.is_some() && self.ours.is_none()
    }

    /// Whether the value here is written and owned only as a whole.
    pub fn is_atomic(self) -> bool {
        let mut sets = self.ours.into_iter().chain(self.others).peekable();
        sets.peek().is_some() && sets.all(FieldSet::is_whole) && !self.slot.merges()
    }

    /// The fields that identify this list's items: none for a set, and `None` if items have only
    /// their position.
    ///
    /// `managedFields` is asked before the table, since it also knows the lists of custom kinds.
    pub fn list_keys(self) -> Option<Vec<String>> {
        self.ours
            .and_then(FieldSet::list_keys)
            .or_else(|| self.others.and_then(FieldSet::list_keys))
            .or_else(|| merge_keys(self.slot))
    }

    /// For each declared item, the position of its live counterpart.
    pub fn pair(self, declared: &[Value], live: &[Value]) -> Vec<Option<usize>> {
        match self.list_keys() {
            Some(keys) => pair_by(&keys, declared, live),
            None => (0..declared.len())
                .map(|index| (index < live.len()).then_some(index))
                .collect(),
        }
    }

    /// For each declared item, its counterpart in another copy of the list, or null.
    pub fn counterparts<'v>(self, declared: &[Value], list: &'v Value) -> Vec<&'v Value> {
        let items = list.as_array().map_or(&[][..], Vec::as_slice);
        let positions = self.pair(declared, items).into_iter();
        positions
            .map(|position| position.map_or(&Value::Null, |position| &items[position]))
            .collect()
    }
}

/// Whether a merged list anywhere in the object has two items with one key, such as a variable
/// that is listed twice. Server-side apply refuses such an object.
pub fn repeats_a_key(object: &Value) -> bool {
    repeats_a_key_in(object, Slot::of(object))
}

fn repeats_a_key_in(value: &Value, slot: Slot) -> bool {
    match value {
        _ if slot.shape() == Shape::Any => false,
        Value::Object(members) => members
            .iter()
            .any(|(key, member)| repeats_a_key_in(member, slot.child(key))),
        Value::Array(items) => merge_keys(slot).is_some_and(|keys| {
            let identities: HashSet<_> = items.iter().map(|item| identity(item, &keys)).collect();
            identities.len() < items.len()
                || items.iter().any(|item| repeats_a_key_in(item, slot.item()))
        }),
        _ => false,
    }
}

/// The keys by which the table says that a list merges: none for a set, and `None` if it does not
/// merge.
pub(crate) fn merge_keys(slot: Slot) -> Option<Vec<String>> {
    if !slot.merges() {
        return None;
    }
    Some(match slot.merge_key() {
        // The table names only the number, but 53/TCP and 53/UDP are two ports.
        Some(key @ ("port" | "containerPort")) => vec![key.to_owned(), "protocol".to_owned()],
        Some(key @ "topologyKey") => vec![key.to_owned(), "whenUnsatisfiable".to_owned()],
        Some(key) => vec![key.to_owned()],
        None => Vec::new(),
    })
}

/// For each declared item, the position of the live item that agrees with it on `keys`, or wholly
/// if there are none. Items that repeat a key pair in order.
pub(crate) fn pair_by(keys: &[String], declared: &[Value], live: &[Value]) -> Vec<Option<usize>> {
    // The positions are stacked backwards, so that `pop` gives the first.
    let mut unpaired: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, item) in live.iter().enumerate().rev() {
        unpaired
            .entry(identity(item, keys))
            .or_default()
            .push(position);
    }
    let mut pairs: Vec<Option<usize>> = declared
        .iter()
        .map(|item| unpaired.get_mut(&identity(item, keys))?.pop())
        .collect();

    // An item may leave a key to the server's default. Then the keys that it does give decide.
    let mut unpaired: Vec<usize> = unpaired.into_values().flatten().collect();
    unpaired.sort_unstable();
    for (item, pair) in declared.iter().zip(&mut pairs) {
        if pair.is_some() || gives_every_key(item, keys) {
            continue;
        }
        let agrees = |position: &usize| agrees_on_given_keys(item, &live[*position], keys);
        if let Some(found) = unpaired.iter().position(agrees) {
            *pair = Some(unpaired.remove(found));
        }
    }
    pairs
}

/// A text that is the same for items that agree on `keys`.
fn identity(item: &Value, keys: &[String]) -> String {
    if keys.is_empty() {
        return item.to_string();
    }
    let values: Vec<String> = keys
        .iter()
        .map(|key| key_value(item, key).to_string())
        .collect();
    values.join(",")
}

fn gives_every_key(item: &Value, keys: &[String]) -> bool {
    keys.iter().all(|key| !key_value(item, key).is_null())
}

fn agrees_on_given_keys(declared: &Value, live: &Value, keys: &[String]) -> bool {
    keys.iter().all(|key| {
        let given = key_value(declared, key);
        given.is_null() || given == key_value(live, key)
    })
}

/// The value of an item's key field. A port without a protocol is TCP.
fn key_value<'a>(item: &'a Value, key: &str) -> &'a Value {
    static TCP: LazyLock<Value> = LazyLock::new(|| "TCP".into());
    if key == "protocol" && item[key].is_null() {
        &TCP
    } else {
        &item[key]
    }
}

/// Finds the live value for a path in a declared object, even if others have added items to lists
/// on the way.
pub struct Counterparts<'a> {
    declared: &'a Value,
    live: &'a Value,
    owners: &'a Ownership,
    /// By the path of a list, so that each is paired once however many of its items are asked for.
    pairs: BTreeMap<Vec<Step>, Vec<Option<usize>>>,
}

impl<'a> Counterparts<'a> {
    pub fn new(declared: &'a Value, live: &'a Value, owners: &'a Ownership) -> Self {
        Self {
            declared,
            live,
            owners,
            pairs: BTreeMap::new(),
        }
    }

    /// `None` if either object lacks the value.
    pub fn find(&mut self, path: &Path) -> Option<&'a Value> {
        let mut place = Place::root(self.declared, self.owners);
        let mut declared = self.declared;
        let mut live = self.live;
        for (depth, step) in path.0.iter().enumerate() {
            match step {
                Step::Key(key) => {
                    live = live.get(key)?;
                    place = place.field(key);
                }
                Step::Index(index) => {
                    let declared_items = declared.as_array()?;
                    let live_items = live.as_array()?;
                    let pairs = self
                        .pairs
                        .entry(path.0[..depth].to_vec())
                        .or_insert_with(|| place.pair(declared_items, live_items));
                    let live_position = pairs.get(*index).copied().flatten()?;
                    live = &live_items[live_position];
                    place = place.item(live);
                }
            }
            declared = step.find(declared)?;
        }
        Some(live)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_list_has_pairs_of_its_own() {
        let container = |name, variables: [&str; 2]| {
            let env = variables.map(|name| json!({"name": name}));
            json!({"name": name, "env": env})
        };
        let pod = |containers| {
            let spec = json!({"containers": containers});
            json!({"apiVersion": "v1", "kind": "Pod", "spec": spec})
        };
        let declared = pod([container("a", ["X", "Y"]), container("b", ["X", "Y"])]);
        let live = pod([container("b", ["Z", "X"]), container("a", ["X", "Y"])]);
        let owners = Ownership::default();
        let mut counterparts = Counterparts::new(&declared, &live, &owners);
        let found = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(container, variable)| {
            let mut path = Path::of(&["spec", "containers"]);
            path.0.extend([
                Step::Index(container),
                Step::Key("env".into()),
                Step::Index(variable),
            ]);
            counterparts.find(&path).and_then(|it| it["name"].as_str())
        });
        assert_eq!(found, [Some("X"), Some("Y"), Some("X"), None]);
    }

    #[test]
    fn items_pair_by_their_keys() {
        for (keys, declared, live, expected) in [
            (
                vec!["name"],
                json!([{"name": "a"}, {"name": "b"}]),
                json!([{"name": "x"}, {"name": "a"}]),
                vec![Some(1), None],
            ),
            (
                vec!["name"],
                json!([{"name": "a"}, {"name": "a"}]),
                json!([{"name": "a"}, {"name": "a"}]),
                vec![Some(0), Some(1)],
            ),
            (
                vec!["port", "protocol"],
                json!([{"port": 53}, {"port": 53, "protocol": "UDP"}]),
                json!([{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]),
                vec![Some(1), Some(0)],
            ),
            (
                vec!["group", "name"],
                json!([{"name": "a"}]),
                json!([{"group": "g", "name": "b"}, {"group": "g", "name": "a"}]),
                vec![Some(1)],
            ),
            (vec![], json!(["a", "b"]), json!(["b"]), vec![None, Some(0)]),
        ] {
            let keys: Vec<_> = keys.into_iter().map(String::from).collect();
            assert_eq!(
                pair_by(
                    &keys,
                    declared.as_array().unwrap(),
                    live.as_array().unwrap()
                ),
                expected,
                "{declared}"
            );
        }
    }
}

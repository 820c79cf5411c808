//! Which part of a live object answers to which part of a declared one.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::fields::FieldSet;
use crate::path::{Path, Step};
use crate::table::Slot;

/// The fields of a live object, split into those that the declaring side owns and those that others own.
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
    pub fn root(object: &Value, owners: &'a Ownership) -> Self {
        Self {
            slot: Slot::of(object),
            ours: Some(&owners.ours),
            others: Some(&owners.others),
        }
    }

    pub fn field(self, key: &str) -> Self {
        let below = |set: Option<&'a FieldSet>| set?.field(key);
        Self {
            slot: self.slot.child(key),
            ours: below(self.ours),
            others: below(self.others),
        }
    }

    pub fn item(self, live: &Value) -> Self {
        let below = |set: Option<&'a FieldSet>| set?.item(live);
        Self {
            slot: self.slot.item(),
            ours: below(self.ours),
            others: below(self.others),
        }
    }

    /// Whether somebody else owns something here and the declaring side owns nothing.
    pub fn is_theirs(self) -> bool {
        self.others.is_some() && self.ours.is_none()
    }

    /// The fields that identify this list's items: none for a set, and `None` if items have only their position.
    pub fn list_keys(self) -> Option<Vec<String>> {
        let recorded = [self.ours, self.others]
            .into_iter()
            .flatten()
            .find_map(FieldSet::list_keys);
        recorded.or_else(|| merge_keys(self.slot))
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
}

/// The keys by which the table says that a list merges. Ports are told apart by protocol too.
pub(crate) fn merge_keys(slot: Slot) -> Option<Vec<String>> {
    let protocol = slot
        .merge_key()
        .filter(|key| matches!(*key, "port" | "containerPort"))
        .map(|_| "protocol");
    slot.merges().then(|| {
        slot.merge_key()
            .into_iter()
            .chain(protocol)
            .map(str::to_owned)
            .collect()
    })
}

/// Pairs items that agree on `keys`, or wholly if there are none. Items that repeat a key pair in order.
pub(crate) fn pair_by(keys: &[String], declared: &[Value], live: &[Value]) -> Vec<Option<usize>> {
    let identity = |item: &Value| match keys {
        [] => item.to_string(),
        _ => keys
            .iter()
            .map(|key| key_of(item, key).to_string())
            .collect::<Vec<_>>()
            .join(","),
    };
    let mut free: HashMap<String, Vec<usize>> = HashMap::new();
    for (position, item) in live.iter().enumerate().rev() {
        free.entry(identity(item)).or_default().push(position);
    }
    let mut pairs: Vec<_> = declared
        .iter()
        .map(|item| free.get_mut(&identity(item))?.pop())
        .collect();

    // An item may leave a key to the server's default: the keys that it does give decide.
    let mut left: Vec<usize> = free.into_values().flatten().collect();
    left.sort_unstable();
    for (item, pair) in declared.iter().zip(&mut pairs) {
        if pair.is_none() && keys.iter().any(|key| key_of(item, key).is_null()) {
            let fits = |at: &usize| {
                keys.iter().all(|key| {
                    key_of(item, key).is_null() || key_of(item, key) == key_of(&live[*at], key)
                })
            };
            *pair = left.iter().position(fits).map(|found| left.remove(found));
        }
    }
    pairs
}

fn key_of<'a>(item: &'a Value, key: &str) -> &'a Value {
    static TCP: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| "TCP".into());
    if key == "protocol" && item[key].is_null() {
        &TCP
    } else {
        &item[key]
    }
}

/// The live values that answer to paths in a declared object, even if others have added items to lists on the way.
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

    pub fn find(&mut self, path: &Path) -> Option<&'a Value> {
        let (mut place, mut declared, mut live) = (
            Place::root(self.declared, self.owners),
            self.declared,
            self.live,
        );
        for (depth, step) in path.0.iter().enumerate() {
            (place, live) = match step {
                Step::Key(key) => (place.field(key), live.get(key)?),
                Step::Index(index) => {
                    let (declared, live) = (declared.as_array()?, live.as_array()?);
                    let pairs = self
                        .pairs
                        .entry(path.0[..depth].to_vec())
                        .or_insert_with(|| place.pair(declared, live));
                    let item = &live[(*pairs.get(*index)?)?];
                    (place.item(item), item)
                }
            };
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
        let container = |name, env: [&str; 2]| json!({"name": name, "env": env.map(|name| json!({"name": name}))});
        let pod = |containers| json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}});
        let declared = pod([container("a", ["X", "Y"]), container("b", ["X", "Y"])]);
        let (live, owners) = (
            pod([container("b", ["Z", "X"]), container("a", ["X", "Y"])]),
            Ownership::default(),
        );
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

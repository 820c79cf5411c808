//! What the server made of our own write: the values that admission changed, moved or dropped.
//!
//! Such a value stays under our field manager, whereas anybody else's edit takes the field from
//! us. So does a value from a write of ours that never reached the state. The state tells the two
//! apart, since it holds both what was sent and what the server answered.

use serde_json::Value;

use crate::drift::project;
use crate::pairing::{Ownership, Place};
use crate::path::{Path, Step};

/// What the state holds of the last write.
#[derive(Clone, Copy)]
pub struct LastWrite<'a> {
    /// What was declared then.
    pub sent: &'a Value,
    /// The object as it was last seen.
    pub stored: &'a Value,
}

/// The declared object, with what admission made of each value that was sent just so before.
///
/// Where a field `is_immutable`, nobody else can have changed it, so its owner does not matter.
pub fn as_admitted(
    declared: &Value,
    live: &Value,
    last: LastWrite,
    owners: &Ownership,
    is_immutable: &dyn Fn(&Path) -> bool,
) -> Value {
    let then = project(last.sent, last.stored, owners);
    if then == *last.sent {
        return declared.clone();
    }
    let now = project(last.sent, live, owners);
    let copies = Copies {
        sent: Some(last.sent),
        then: Some(&then),
        now: Some(&now),
    };
    let mut walk = Walk {
        is_immutable,
        path: Path::default(),
    };
    let admitted = walk.admit(declared, copies, Place::root(declared, owners));
    admitted.unwrap_or_default()
}

/// Takes admission's changes out of `seen`, which is a projection of `declared`.
pub fn forgive(seen: &mut Value, declared: &Value, admitted: &Value) {
    if declared == admitted {
        return;
    }
    if seen == admitted {
        *seen = declared.clone();
        return;
    }
    match (seen, declared) {
        (Value::Object(seen), Value::Object(declared)) => {
            for (key, declared) in declared {
                match (seen.get_mut(key), admitted.get(key)) {
                    (Some(seen), Some(admitted)) => forgive(seen, declared, admitted),
                    (None, None) => drop(seen.insert(key.clone(), declared.clone())),
                    _ => {}
                }
            }
        }
        (Value::Array(seen), Value::Array(declared)) if seen.len() == declared.len() => {
            for (index, (seen, declared)) in seen.iter_mut().zip(declared).enumerate() {
                // Items that admission has moved are not each other's counterparts.
                if admitted[index]["name"] == declared["name"] && seen["name"] == declared["name"] {
                    forgive(seen, declared, &admitted[index]);
                }
            }
        }
        _ => {}
    }
}

/// What was sent to one place, and its projections on the stored object and on the live one.
#[derive(Clone, Copy)]
struct Copies<'a> {
    sent: Option<&'a Value>,
    then: Option<&'a Value>,
    now: Option<&'a Value>,
}

impl Copies<'_> {
    fn field(self, key: &str) -> Self {
        Self {
            sent: self.sent.and_then(|value| value.get(key)),
            then: self.then.and_then(|value| value.get(key)),
            now: self.now.and_then(|value| value.get(key)),
        }
    }
}

struct Walk<'a> {
    is_immutable: &'a dyn Fn(&Path) -> bool,
    path: Path,
}

impl Walk<'_> {
    /// Whether nobody else has written here.
    fn is_untouched(&self, place: Place<'_>) -> bool {
        let is_ours_alone = place.ours.is_some() && place.others.is_none();
        is_ours_alone || (self.is_immutable)(&self.path)
    }

    fn admit_part(
        &mut self,
        step: Step,
        declared: &Value,
        copies: Copies<'_>,
        place: Place<'_>,
    ) -> Option<Value> {
        self.path.0.push(step);
        let admitted = self.admit(declared, copies, place);
        self.path.0.pop();
        admitted
    }

    /// `None` if admission dropped the value.
    fn admit(&mut self, declared: &Value, copies: Copies<'_>, place: Place<'_>) -> Option<Value> {
        if copies.sent == copies.now {
            return Some(declared.clone());
        }
        match (declared, copies.now) {
            (Value::Object(members), Some(Value::Object(_))) => {
                let admitted = members.iter().filter_map(|(key, member)| {
                    let member = self.admit_part(
                        Step::Key(key.clone()),
                        member,
                        copies.field(key),
                        place.field(key),
                    )?;
                    Some((key.clone(), member))
                });
                Some(Value::Object(admitted.collect()))
            }
            (Value::Array(items), Some(Value::Array(_))) if place.list_keys().is_some() => {
                Some(Value::Array(self.admit_items(items, copies, place)))
            }
            _ if copies.sent == Some(declared)
                && copies.then == copies.now
                && self.is_untouched(place) =>
            {
                copies.now.cloned()
            }
            _ => Some(declared.clone()),
        }
    }

    fn admit_items<'a>(
        &mut self,
        declared: &[Value],
        copies: Copies<'a>,
        place: Place<'_>,
    ) -> Vec<Value> {
        let items = |copy: Option<&'a Value>| -> &'a [Value] {
            copy.and_then(Value::as_array).map_or(&[], Vec::as_slice)
        };
        let [sent, then, now] = [copies.sent, copies.then, copies.now].map(items);
        let [in_sent, in_then, in_now] = [sent, then, now].map(|list| place.pair(declared, list));

        let mut admitted = Vec::new();
        for (index, item) in declared.iter().enumerate() {
            let copies = Copies {
                sent: in_sent[index].map(|position| &sent[position]),
                then: in_then[index].map(|position| &then[position]),
                now: in_now[index].map(|position| &now[position]),
            };
            if let Some(item) = self.admit_part(Step::Index(index), item, copies, place.item(item))
            {
                admitted.push((in_now[index], item));
            }
        }
        let was_sent_in_this_order = in_sent.iter().copied().eq((0..sent.len()).map(Some));
        if was_sent_in_this_order && in_then == in_now && place.ours.is_some() {
            admitted.sort_by_key(|(position, _)| *position);
        }
        admitted.into_iter().map(|(_, item)| item).collect()
    }
}

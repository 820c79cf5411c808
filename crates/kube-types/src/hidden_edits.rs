//! Edits that look like additions by a controller or by admission, which a projection leaves out.
//!
//! An update keeps such additions. So an edit that passed for one would never be undone.

use serde_json::{Map, Value};

use crate::admission::LastWrite;
use crate::drift::{align, holds};
use crate::pairing::{Ownership, Place};
use crate::path::{Path, Step};
use crate::table::Slot;

/// Each method writes one sort of edit into `seen`, a projection of `declared` on `live`. It looks
/// at the atomic values that `owners` counts as ours.
pub struct HiddenEdits<'a> {
    pub declared: &'a Value,
    pub last: LastWrite<'a>,
    pub live: &'a Value,
    /// Drift in such a field would replace the object, so none is revealed there.
    pub is_immutable: &'a dyn Fn(&Path) -> bool,
}

/// The values at one position. A copy that has none there has null.
#[derive(Clone, Copy)]
struct Copies<'a> {
    declared: &'a Value,
    sent: &'a Value,
    stored: &'a Value,
    live: &'a Value,
}

type Reveal = fn(&mut Value, Copies<'_>, Slot);

impl HiddenEdits<'_> {
    /// Somebody rewrote a value, and a controller then added to it and became its owner. Only the
    /// additions that the state had seen before are taken for the controller's.
    pub fn reveal_rewrites(&self, seen: &mut Value, owners: &Ownership) {
        self.reveal(seen, owners, |seen, copies, slot| {
            if seen != copies.declared && !holds(copies.declared, copies.live, slot) {
                *seen = without_known_additions(copies, slot);
            }
        });
    }

    /// Somebody added an item and dropped a controller's, which the controller then appended again.
    pub fn reveal_insertions(&self, seen: &mut Value, owners: &Ownership) {
        self.reveal(seen, owners, |seen, copies, slot| {
            if has_insertion(copies, slot) {
                *seen = without_known_additions(copies, slot);
            }
        });
    }

    /// An update of ours reached the cluster, and nothing of it reached the state.
    pub fn reveal_unrecorded_write(&self, seen: &mut Value, owners: &Ownership) {
        self.reveal(seen, owners, |seen, copies, slot| {
            if !holds(copies.live, copies.stored, slot) {
                *seen = without_known_additions(copies, slot);
            }
        });
    }

    /// An update of ours failed in its wait, so the engine has kept the inputs from before it.
    pub fn reveal_unfinished_write(&self, seen: &mut Value, owners: &Ownership) {
        self.reveal(seen, owners, |seen, copies, slot| {
            let is_as_sent = !copies.sent.is_null() && holds(copies.sent, copies.live, slot);
            if is_as_sent && !holds(copies.sent, copies.declared, slot) {
                *seen = copies.sent.clone();
            }
        });
    }

    fn reveal(&self, seen: &mut Value, owners: &Ownership, reveal: Reveal) {
        let copies = Copies {
            declared: self.declared,
            sent: self.last.sent,
            stored: self.last.stored,
            live: self.live,
        };
        let root = Place::root(self.declared, owners);
        self.walk(seen, copies, root, &mut Path::default(), reveal);
    }

    fn walk(
        &self,
        seen: &mut Value,
        copies: Copies<'_>,
        place: Place<'_>,
        path: &mut Path,
        reveal: Reveal,
    ) {
        if place.ours.is_none() || (self.is_immutable)(path) {
            return;
        }
        match seen {
            Value::Object(_) | Value::Array(_) if place.is_atomic() => {
                reveal(seen, copies, place.slot);
            }
            Value::Object(members) => {
                for (key, seen) in members {
                    path.within(Step::Key(key.clone()), |path| {
                        self.walk(seen, copies.field(key), place.field(key), path, reveal);
                    });
                }
            }
            Value::Array(items) => {
                let [declared, sent, stored, live] =
                    [copies.declared, copies.sent, copies.stored, copies.live]
                        .map(|list| place.counterparts(items, list));
                for (index, seen) in items.iter_mut().enumerate() {
                    let copies = Copies {
                        declared: declared[index],
                        sent: sent[index],
                        stored: stored[index],
                        live: live[index],
                    };
                    path.within(Step::Index(index), |path| {
                        self.walk(seen, copies, place.item(copies.live), path, reveal);
                    });
                }
            }
            _ => {}
        }
    }
}

impl Copies<'_> {
    fn field(self, key: &str) -> Self {
        Self {
            declared: &self.declared[key],
            sent: &self.sent[key],
            stored: &self.stored[key],
            live: &self.live[key],
        }
    }
}

/// Whether a new item stands between the declared ones and an addition that the state had seen.
fn has_insertion(copies: Copies<'_>, slot: Slot) -> bool {
    match (copies.declared, copies.stored, copies.live) {
        (Value::Object(declared), _, _) => declared
            .keys()
            .any(|key| has_insertion(copies.field(key), slot.child(key))),
        (Value::Array(declared), Value::Array(stored), Value::Array(live)) => {
            let Some(positions) = align(declared, live, slot.item()) else {
                return false;
            };
            let added = live
                .iter()
                .skip(positions.last().map_or(0, |last| last + 1));
            let mut from_first_new = added.skip_while(|item| stored.contains(item));
            // A controller that replaces one of its own items drops the old one.
            from_first_new.any(|item| stored.contains(item))
                && stored.iter().all(|item| live.contains(item))
        }
        _ => false,
    }
}

/// The live value, less what the stored one had beyond what was sent.
fn without_known_additions(copies: Copies<'_>, slot: Slot) -> Value {
    match copies.live {
        Value::Object(live) => {
            let mut rest = Map::new();
            for key in live.keys() {
                let field = copies.field(key);
                let is_declared = !field.sent.is_null() || !field.declared.is_null();
                if is_declared || field.live != field.stored {
                    rest.insert(key.clone(), without_known_additions(field, slot.child(key)));
                }
            }
            Value::Object(rest)
        }
        Value::Array(live) => {
            let [sent, stored] = [copies.sent, copies.stored]
                .map(|list| list.as_array().map_or(&[][..], Vec::as_slice));
            let mut rest = Vec::new();
            for item in live {
                let was_sent = sent.iter().find(|sent| holds(sent, item, slot.item()));
                match was_sent {
                    Some(sent) if stored.contains(item) => rest.push(sent.clone()),
                    None if stored.contains(item) => {}
                    _ => rest.push(item.clone()),
                }
            }
            Value::Array(rest)
        }
        scalar => scalar.clone(),
    }
}

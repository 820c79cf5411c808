//! What controllers, admission and defaults have added to atomic values.
//!
//! An atomic value, such as a list without keys or a label selector, is written whole. To keep an
//! addition, an update has to send it too. Whoever adds to such a value becomes its only owner.

use serde_json::{Map, Value};

use crate::drift::{align, holds, project_value};
use crate::fields::FieldSet;
use crate::pairing::{Ownership, Place};
use crate::path::{Path, Step};

/// What is known of an object that is about to be updated.
pub struct Facts<'a> {
    /// What was declared last time.
    pub previous: &'a Value,
    /// The object as the state last saw it.
    pub stored: &'a Value,
    pub live: &'a Value,
    pub owners: &'a Ownership,
    /// The fields of those others who are controllers.
    pub controllers: &'a FieldSet,
    /// The fields of those others whose edits an update undoes.
    pub by_hand: &'a FieldSet,
    /// Whether a value that is declared for the first time joins what a controller has put there.
    pub joins_controllers: bool,
    /// Whether the value at a path is to be sent just as it is.
    pub is_settled: &'a dyn Fn(&Path) -> bool,
}

/// Writes the additions into the `body` of an update. Gives the paths of the values that the body
/// changes, and that a controller owns only because it added to them.
pub fn keep(body: &mut Value, facts: &Facts<'_>) -> Vec<Path> {
    let spot = Spot {
        previous: facts.previous,
        stored: facts.stored,
        live: facts.live,
        place: Place::root(body, facts.owners),
        controllers: Some(facts.controllers),
        by_hand: Some(facts.by_hand),
    };
    let mut walk = Walk {
        facts,
        shared: Vec::new(),
    };
    walk.value(body, spot, &mut Path::default());
    walk.shared
}

/// One position in the object. A copy that has no value there has null.
#[derive(Clone, Copy)]
struct Spot<'a> {
    previous: &'a Value,
    stored: &'a Value,
    live: &'a Value,
    place: Place<'a>,
    controllers: Option<&'a FieldSet>,
    by_hand: Option<&'a FieldSet>,
}

impl Spot<'_> {
    fn field(self, key: &str) -> Self {
        Self {
            previous: &self.previous[key],
            stored: &self.stored[key],
            live: &self.live[key],
            place: self.place.field(key),
            controllers: self.controllers.and_then(|set| set.field(key)),
            by_hand: self.by_hand.and_then(|set| set.field(key)),
        }
    }

    /// Whether the live value is the previous one with additions that are to stay.
    fn has_lasting_additions(self) -> bool {
        if self.previous == self.live || !holds(self.previous, self.live, self.place.slot) {
            return false;
        }
        if self.controllers.is_some() {
            return true;
        }
        // Whoever writes an empty struct seems to own it whole, though it may not be atomic.
        if self.previous.as_object().is_some_and(Map::is_empty) {
            return false;
        }
        // What the state has not seen may be from a write of ours that was cut short.
        self.place.ours.is_some() && holds(self.live, self.stored, self.place.slot)
    }

    /// Whether the value is as another tool wrote it, and differs only by defaults.
    fn is_as_imported(self) -> bool {
        self.by_hand.is_none()
            && self.place.is_theirs()
            && project_value(self.previous, self.live, self.place) == *self.previous
    }
}

struct Walk<'a> {
    facts: &'a Facts<'a>,
    shared: Vec<Path>,
}

impl Walk<'_> {
    fn value(&mut self, body: &mut Value, spot: Spot<'_>, path: &mut Path) {
        let is_container = body.is_object() || body.is_array();
        if !is_container || body == spot.live || (self.facts.is_settled)(path) {
            return;
        }
        if spot.place.is_atomic() {
            return self.atomic(body, spot, path);
        }
        match body {
            Value::Object(members) => {
                for (key, member) in members.iter_mut() {
                    path.within(Step::Key(key.clone()), |path| {
                        self.value(member, spot.field(key), path);
                    });
                }
                for (key, _) in spot.previous.as_object().into_iter().flatten() {
                    if !members.contains_key(key) {
                        let step = Step::Key(key.clone());
                        let rest = path.within(step, |path| self.removed(spot.field(key), path));
                        members.extend(rest.map(|rest| (key.clone(), rest)));
                    }
                }
            }
            Value::Array(items) if spot.place.list_keys().is_some() => {
                self.items(items, spot, path);
            }
            _ => {}
        }
    }

    fn items(&mut self, body: &mut [Value], list: Spot<'_>, path: &mut Path) {
        let [previous, stored, live] =
            [list.previous, list.stored, list.live].map(|copy| list.place.counterparts(body, copy));
        for (index, item) in body.iter_mut().enumerate() {
            let spot = Spot {
                previous: previous[index],
                stored: stored[index],
                live: live[index],
                place: list.place.item(live[index]),
                controllers: list.controllers.and_then(|set| set.item(live[index])),
                by_hand: list.by_hand.and_then(|set| set.item(live[index])),
            };
            path.within(Step::Index(index), |path| self.value(item, spot, path));
        }
    }

    fn atomic(&mut self, body: &mut Value, spot: Spot<'_>, path: &Path) {
        let is_controller_s = spot.controllers.is_some();
        if spot.previous.is_null() {
            if is_controller_s && self.facts.joins_controllers {
                let joined = with_additions(body, spot, true);
                if holds(spot.live, &joined, spot.place.slot) {
                    *body = joined;
                    self.shared.push(path.clone());
                }
            }
        } else if spot.has_lasting_additions() {
            *body = with_additions(body, spot, is_controller_s);
            if is_controller_s && body != spot.live {
                self.shared.push(path.clone());
            }
        } else if body == spot.previous && spot.is_as_imported() {
            *body = spot.live.clone();
        }
    }

    /// What stays of a field that is no longer declared.
    fn removed(&mut self, spot: Spot<'_>, path: &Path) -> Option<Value> {
        if !spot.place.is_atomic() || (self.facts.is_settled)(path) {
            return None;
        }
        if !spot.has_lasting_additions() {
            return None;
        }
        let rest = added_items(spot)?;
        if spot.controllers.is_some() {
            self.shared.push(path.clone());
        }
        Some(rest)
    }
}

/// `new`, with what the live value has beyond the previous one.
///
/// Only if it `is_controller_s` does that reach into changed items and newly declared lists.
/// Otherwise what is there may be a default, which the new declaration is meant to replace.
fn with_additions(new: &Value, spot: Spot<'_>, is_controller_s: bool) -> Value {
    if new == spot.previous {
        return spot.live.clone();
    }
    if spot.previous.is_null() && !is_controller_s {
        return new.clone();
    }
    match (new, spot.live) {
        (Value::Object(members), Value::Object(live)) => {
            let mut merged = members.clone();
            for key in live.keys() {
                let field = spot.field(key);
                let value = match members.get(key) {
                    Some(member) => Some(with_additions(member, field, is_controller_s)),
                    None if field.previous.is_null() => Some(field.live.clone()),
                    None => added_items(field),
                };
                merged.extend(value.map(|value| (key.clone(), value)));
            }
            Value::Object(merged)
        }
        // A list of words, such as a command, means something else when it is joined to another.
        (Value::Array(items), _)
            if spot.previous.is_null() && !items.iter().all(Value::is_object) =>
        {
            new.clone()
        }
        (Value::Array(items), Value::Array(live)) => {
            Value::Array(with_added_items(items, live, spot, is_controller_s))
        }
        _ => new.clone(),
    }
}

/// Added items that come before all declared ones stay in front. The rest follow.
fn with_added_items(
    new: &[Value],
    live: &[Value],
    list: Spot<'_>,
    is_controller_s: bool,
) -> Vec<Value> {
    let slot = list.place.slot.item();
    let previous = list.previous.as_array().map_or(&[][..], Vec::as_slice);
    let Some(in_live) = align(previous, live, slot) else {
        return new.to_vec();
    };
    let declared = new.iter().map(|item| {
        let has_same_name = |old: &Value| item["name"].is_string() && old["name"] == item["name"];
        let mut found = previous.iter().position(|old| old == item);
        if found.is_none() && is_controller_s {
            found = previous.iter().position(has_same_name);
        }
        let Some(index) = found else {
            return item.clone();
        };
        let live = &live[in_live[index]];
        let spot = Spot {
            previous: &previous[index],
            live,
            place: list.place.item(live),
            ..list
        };
        with_additions(item, spot, is_controller_s)
    });

    let newly_declared: Vec<&Value> = new.iter().filter(|it| !previous.contains(it)).collect();
    let is_addition = |position: &usize| {
        let is_declared_now = |item: &&Value| holds(item, &live[*position], slot);
        in_live.binary_search(position).is_err() && !newly_declared.iter().any(is_declared_now)
    };
    let copy = |position: usize| live[position].clone();
    let first_declared = in_live.first().copied().unwrap_or(0);
    let in_front = (0..first_declared).filter(is_addition).map(copy);
    let behind = (first_declared..live.len()).filter(is_addition).map(copy);
    in_front.chain(declared).chain(behind).collect()
}

/// The list items that were added to a value, in the maps that lead to them.
fn added_items(spot: Spot<'_>) -> Option<Value> {
    match spot.live {
        Value::Array(live) => {
            let items = with_added_items(&[], live, spot, false);
            (!items.is_empty()).then_some(Value::Array(items))
        }
        Value::Object(live) => {
            let mut members = Map::new();
            for key in live.keys() {
                members.extend(added_items(spot.field(key)).map(|items| (key.clone(), items)));
            }
            (!members.is_empty()).then_some(Value::Object(members))
        }
        _ => None,
    }
}

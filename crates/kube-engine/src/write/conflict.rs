//! Reading the server's refusal of an apply: which field, whose it is, and both values.

use std::collections::HashMap;

use kube_types::fields::{self, Entry, Field};
use kube_types::path::Path;
use serde_json::Value;

use super::terms::Chooser;
use crate::error::Error;

/// A declared field that another manager owns with a different value.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub manager: String,
    /// The field, in the server's notation.
    pub field: String,
    /// Where it is in the declared object.
    pub path: Option<Path>,
    pub declared: Option<Value>,
    pub live: Option<Value>,
}

/// The manager that a conflict's message names.
struct Owner<'a> {
    manager: &'a str,
    /// Whether it owns the field through an apply, as opposed to an update.
    is_apply: bool,
}

impl<'a> Owner<'a> {
    /// The message is `conflict with "<manager>"`, then any subresource, then ` using <version>`
    /// for an update.
    fn named_in(message: &'a str) -> Self {
        let (_, quoted) = message.split_once('"').unwrap_or_default();
        let (manager, rest) = quoted.split_once('"').unwrap_or((quoted, ""));
        Self {
            manager,
            is_apply: !rest.contains(" using "),
        }
    }

    /// Its entries in `managedFields`.
    fn entries<'v>(&self, live: &'v Value) -> Vec<Entry<'v>> {
        fields::entries(live)
            .filter(|entry| entry.manager() == self.manager && entry.is_apply() == self.is_apply)
            .collect()
    }
}

/// The conflicts in a refusal, less those whose owners yield.
pub(super) fn unresolved(
    refusal: &Error,
    declared: &Value,
    live: &Value,
    yields: Chooser<'_>,
) -> Vec<Conflict> {
    // Many conflicts can have one owner, and so one message. Its fields are indexed once.
    let mut fields_by_message = HashMap::new();
    let mut conflicts = Vec::new();
    for cause in refusal.causes() {
        if !cause.is_field_conflict() {
            continue;
        }
        let owner = Owner::named_in(&cause.message);
        let entries = owner.entries(live);
        if !entries.is_empty() && entries.iter().all(|entry| yields(*entry)) {
            continue;
        }
        let field = fields_by_message
            .entry(&cause.message)
            .or_insert_with(|| fields_by_name(&entries))
            .get(&cause.field);
        conflicts.push(Conflict {
            manager: owner.manager.to_owned(),
            field: cause.field.clone(),
            path: field.and_then(|field| field.locate(declared)),
            declared: field.and_then(|field| field.find(declared)).cloned(),
            live: field.and_then(|field| field.find(live)).cloned(),
        });
    }
    conflicts
}

/// The fields that these entries own, by the server's name for each.
fn fields_by_name(entries: &[Entry<'_>]) -> HashMap<String, Field> {
    entries
        .iter()
        .flat_map(|entry| entry.fields().leaves())
        .map(|field| (field.to_string(), field))
        .collect()
}

//! Reading the server's refusal of an apply: which field, whose it is, and both values.

use std::collections::HashMap;

use kube_types::fields::{self, Entry};
use kube_types::path::Path;
use serde_json::Value;

use super::Chooser;
use crate::{Cause, Error};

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

fn causes(error: &Error) -> impl Iterator<Item = &Cause> {
    error
        .status()
        .into_iter()
        .flat_map(|status| &status.causes)
        .filter(|cause| cause.reason == "FieldManagerConflict")
}

pub(super) fn is_field_conflict(error: &Error) -> bool {
    causes(error).next().is_some()
}

/// The conflicts in a refusal, less those whose owners yield.
pub(super) fn standing<'a>(
    refusal: &'a Error,
    declared: &Value,
    live: &Value,
    yields: Chooser<'_>,
) -> Vec<Conflict> {
    // By the server's message, which names the owner, and then by the server's name for the field.
    let mut owned: HashMap<&str, HashMap<_, _>> = HashMap::new();
    let read = |cause: &'a Cause| {
        // The message is `conflict with "<manager>"`, then any subresource, then ` using <version>` for an update.
        let mut parts = cause.message.splitn(3, '"').skip(1);
        let (manager, rest) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
        );
        let is_named = |entry: &Entry<'_>| {
            entry.manager() == manager && entry.is_apply() != rest.contains(" using ")
        };
        let owners: Vec<_> = fields::entries(live).filter(is_named).collect();
        if !owners.is_empty() && owners.iter().all(|entry| yields(*entry)) {
            return None;
        }
        let leaves = || {
            owners
                .iter()
                .flat_map(|entry| entry.fields().leaves())
                .map(|it| (it.to_string(), it))
                .collect()
        };
        let field = owned
            .entry(&cause.message)
            .or_insert_with(leaves)
            .get(&cause.field);
        Some(Conflict {
            manager: manager.to_owned(),
            field: cause.field.clone(),
            path: field.and_then(|field| field.locate(declared)),
            declared: field.and_then(|field| field.find(declared)).cloned(),
            live: field.and_then(|field| field.find(live)).cloned(),
        })
    };
    causes(refusal).filter_map(read).collect()
}

//! The two sides of a Diff in one form, so that only a difference in meaning is left.

use kube_types::Object;
use kube_types::normalise::{WrongType, normalise};
use kube_types::object::LAST_APPLIED;
use serde_json::Value as Json;

use crate::model::scope::Scope;

pub(super) struct Sides {
    /// The inputs last sent, or what a refresh made of them.
    pub old: Json,
    /// The program's inputs.
    pub new: Json,
    /// The object as the state last saw it. It is not read afresh for a Diff.
    pub live: Json,
    /// A value in `new` that has the wrong type. If there is one, `new` could not be normalised.
    pub wrong_type: Option<WrongType>,
}

impl Sides {
    pub fn new(mut old: Json, mut new: Json, live: Json, scope: Scope) -> Self {
        if old.api_version().is_empty() && old.kind().is_empty() {
            old.put(&["apiVersion"], new.api_version());
            old.put(&["kind"], new.kind());
        }
        // Spelling out the name that the server generated is no rename.
        if !new.name().is_empty() && !live.name().is_empty() {
            old.put(&["metadata", "name"], live.name());
        }
        if !live.namespace().is_empty() {
            old.put(&["metadata", "namespace"], live.namespace());
        }
        normalise(&mut old);
        let wrong_type = normalise(&mut new).wrong_type;
        for side in [&mut old, &mut new] {
            side.take_at(&["metadata", "annotations", LAST_APPLIED]);
            if scope == Scope::Cluster {
                side.take_at(&["metadata", "namespace"]);
            } else if side.namespace().is_empty() {
                side.put(&["metadata", "namespace"], "default");
            }
        }
        Self {
            old,
            new,
            live,
            wrong_type,
        }
    }
}

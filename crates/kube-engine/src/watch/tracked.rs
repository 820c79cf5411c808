//! Following one object, never backwards in time and never mistaking a namesake for it.

use std::sync::Arc;

use kube_types::Object;
use serde_json::Value;

use super::query::{Filter, Query};
use super::state::{Access, State};
use super::subscription::{Subscription, Watches};
use crate::error::Error;
use crate::json::generation;
use crate::resource::Resource;

/// Whether an object is still there.
#[derive(Clone, Debug)]
pub(crate) enum Presence {
    Present,
    /// It was deleted. Another object may have its name by now.
    Gone,
    /// The user may not read it.
    Denied(Error),
}

/// The newest copy of one object.
pub(crate) struct Tracked {
    latest: Arc<Value>,
    subscription: Subscription,
}

impl Tracked {
    /// Follows `object` on a shared watch if its kind has them.
    pub fn shared(watches: &Watches, resource: &Resource, object: Arc<Value>) -> Self {
        let query = by_name(resource, &object);
        match query.widened() {
            Some(_) => Self {
                subscription: watches.subscribe(query),
                latest: object,
            },
            None => Self::alone(watches, resource, object),
        }
    }

    /// Follows `object` on a watch of its own, which takes one request and misses no change.
    pub fn alone(watches: &Watches, resource: &Resource, object: Arc<Value>) -> Self {
        let query = by_name(resource, &object);
        Self {
            subscription: watches.subscribe_from(query, object.clone()),
            latest: object,
        }
    }

    pub fn latest(&self) -> &Arc<Value> {
        &self.latest
    }

    pub fn subscription(&mut self) -> &mut Subscription {
        &mut self.subscription
    }

    /// Takes in what the watch has seen.
    pub fn refresh(&mut self) -> Presence {
        advance(&mut self.latest, &self.subscription.current())
    }
}

fn by_name(resource: &Resource, object: &Value) -> Query {
    Query::new(
        resource.clone(),
        object.namespace(),
        Filter::Name(object.name().to_owned()),
    )
}

/// Moves `latest` on to the watch's copy, if that is of the same object and no older.
fn advance(latest: &mut Arc<Value>, state: &State) -> Presence {
    match &state.access {
        Access::Open => {}
        Access::Denied(error) => return Presence::Denied(error.clone()),
        Access::Pending | Access::TooMany => return Presence::Present,
    }
    if is_older(&state.version, latest.meta("resourceVersion")) {
        // The watch has not caught up with our copy, so it proves nothing.
        return Presence::Present;
    }
    let is_same = |object: &&Arc<Value>| object.uid() == latest.uid();
    let present = state.objects.get(latest.name()).filter(is_same);
    let deleted = state.last_deleted.as_ref().filter(is_same);
    if let Some(copy) = present.or(deleted)
        && generation(copy) >= generation(latest)
    {
        *latest = copy.clone();
    }
    match present {
        Some(_) => Presence::Present,
        None => Presence::Gone,
    }
}

/// The versions of one resource are increasing integers. Where an aggregated API has others,
/// neither is older.
fn is_older(version: &str, other: &str) -> bool {
    match (version.parse::<u128>(), other.parse::<u128>()) {
        (Ok(version), Ok(other)) => version < other,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn copy(uid: &str, version: u32) -> Arc<Value> {
        let metadata = json!({"name": "web", "uid": uid, "resourceVersion": version.to_string()});
        Arc::new(json!({"metadata": metadata}))
    }

    fn emptied(version: u32, last_deleted: Option<Arc<Value>>) -> State {
        State {
            access: Access::Open,
            version: version.to_string(),
            last_deleted,
            ..State::default()
        }
    }

    #[test]
    fn only_a_watch_that_has_caught_up_is_believed() {
        for (case, state, gone, version) in [
            ("not listed yet", State::default(), false, "10"),
            ("from before the create", emptied(9, None), false, "10"),
            (
                "from before the update",
                State::starting_at(copy("a", 9)),
                false,
                "10",
            ),
            (
                "an earlier namesake",
                State::starting_at(copy("b", 9)),
                false,
                "10",
            ),
            ("newer", State::starting_at(copy("a", 11)), false, "11"),
            (
                "a later namesake",
                State::starting_at(copy("b", 12)),
                true,
                "10",
            ),
            ("deleted unseen", emptied(12, None), true, "10"),
            ("deleted", emptied(12, Some(copy("a", 12))), true, "12"),
        ] {
            let mut latest = copy("a", 10);
            let presence = advance(&mut latest, &state);
            assert_eq!(
                (
                    matches!(presence, Presence::Gone),
                    latest.meta("resourceVersion")
                ),
                (gone, version),
                "{case}"
            );
        }
    }
}

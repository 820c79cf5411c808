//! Creating an object without ever taking over or duplicating one.
//!
//! When a reply is lost, a look at the name settles whether the request arrived. A name that the
//! server chose could not be looked at, so for `generateName` we choose it, by the server's rule.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kube_types::pairing::Ownership;
use kube_types::{Object, fields, names};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::error::ATTEMPTS;
use super::target::Target;
use crate::client::Reply;
use crate::error::{Error, Result};

/// How far the server's clock may be behind ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

/// How much longer each pause is than the last, between creates that did not arrive.
const PAUSE_STEP: Duration = Duration::from_millis(100);

/// Gives the declared object with the drift of a live one written into it, as
/// [`kube_types::drift::project`] does. The caller knows which drift to forgive.
pub type Projection = fn(declared: &Value, live: &Value, owners: &Ownership) -> Value;

/// What to create, and how to know it again.
#[derive(Clone, Copy)]
pub(super) struct Creation<'a> {
    pub object: &'a Value,
    pub manager: &'a str,
    pub project: Projection,
}

pub(super) async fn create(target: Target<'_>, creation: Creation<'_>) -> Result<Reply> {
    let prefix = creation.object.meta("generateName");
    if !target.name.is_empty() || prefix.is_empty() {
        return create_named(target, creation).await;
    }
    let mut object = creation.object.clone();
    let mut collisions = 0;
    loop {
        let name = generate_name(prefix);
        object.put(&["metadata", "name"], name.as_str());
        let named = Target {
            name: &name,
            ..target
        };
        match create_named(
            named,
            Creation {
                object: &object,
                ..creation
            },
        )
        .await
        {
            Err(error) if error.is_already_exists() && collisions < ATTEMPTS => collisions += 1,
            outcome => return outcome,
        }
    }
}

async fn create_named(target: Target<'_>, creation: Creation<'_>) -> Result<Reply> {
    let began = Timestamp::now();
    let mut lost_replies = 0;
    loop {
        let error = match target.send_create(creation.object, creation.manager).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        let is_lost = matches!(error, Error::ReplyLost(_));
        // A lost request can also land late, between the look and the next attempt.
        let may_have_arrived = is_lost || (lost_replies > 0 && error.is_already_exists());
        if !may_have_arrived || target.name.is_empty() {
            return Err(error);
        }
        match target.get().await {
            Ok(Some(live)) if was_made_by(&live, creation, began) => {
                return Ok(Reply {
                    code: 201,
                    object: live,
                    warnings: Vec::new(),
                });
            }
            Ok(_) if is_lost && lost_replies < ATTEMPTS => lost_replies += 1,
            _ => return Err(error),
        }
        let pause = error.retry_after() + PAUSE_STEP * lost_replies as u32;
        let next_attempt = Instant::now() + pause;
        if next_attempt > target.deadline {
            return Err(error);
        }
        sleep_until(next_attempt).await;
    }
}

fn generate_name(prefix: &str) -> String {
    names::complete(prefix, std::iter::repeat_with(|| fastrand::usize(..)))
}

/// Whether `live` is what our own request made.
fn was_made_by(live: &Value, creation: Creation<'_>, began: Timestamp) -> bool {
    let Creation {
        object,
        manager,
        project,
    } = creation;
    let is_new = live
        .meta("creationTimestamp")
        .parse()
        .is_ok_and(|created: Timestamp| created >= began - CLOCK_SKEW);
    // An object with nothing but a name has no managers.
    let is_ours = fields::entries(live).any(|entry| entry.manager() == manager)
        || fields::entries(live).next().is_none();
    let has_our_content = || project(object, live, &Ownership::default()) == *object;
    is_new && is_ours && has_our_content()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn was_made_from(live: &Value, object: &Value, manager: &str, began: Timestamp) -> bool {
        let project = kube_types::drift::project;
        was_made_by(
            live,
            Creation {
                object,
                manager,
                project,
            },
            began,
        )
    }

    #[test]
    fn a_generated_name_fits_a_dns_label() {
        assert_eq!(
            (
                generate_name("job-").len(),
                generate_name(&"a".repeat(100)).len()
            ),
            (9, 63)
        );
    }

    #[test]
    fn only_a_new_object_with_our_manager_and_our_content_is_ours() {
        let sent = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "1"}});
        for (created, manager, value, ours) in [
            ("2026-01-01T12:00:00Z", "us", "1", true),
            ("2026-01-01T11:00:00Z", "us", "1", false),
            ("2026-01-01T12:00:00Z", "them", "1", false),
            ("2026-01-01T12:00:00Z", "us", "2", false),
        ] {
            let mut live = sent.clone();
            live["data"]["a"] = value.into();
            live["metadata"] =
                json!({"creationTimestamp": created, "managedFields": [{"manager": manager}]});
            assert_eq!(
                was_made_from(&live, &sent, "us", "2026-01-01T12:00:01Z".parse().unwrap()),
                ours,
                "{live}"
            );
        }
    }
}

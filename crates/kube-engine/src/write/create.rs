//! Creating an object without ever taking over or duplicating one.

use jiff::{SignedDuration, Timestamp};
use kube_types::pairing::Ownership;
use kube_types::{Object, drift, fields};
use serde_json::Value;

use super::{ATTEMPTS, Writer};
use crate::{Error, Reply, Result};

/// How far the server's clock may be behind ours.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(30);

impl Writer {
    /// Creates the object, and fails if its name is taken.
    ///
    /// When a reply is lost, a look at the name settles whether the request arrived. A name that the server chose could
    /// not be looked at, so for `generateName` we choose it, by the server's rule.
    pub async fn create(&self, object: &Value, manager: &str) -> Result<Reply> {
        let prefix = object.meta("generateName");
        if !self.name.is_empty() || prefix.is_empty() {
            return self.create_named(object, manager).await;
        }
        let (mut object, mut collisions) = (object.clone(), 0);
        loop {
            let named = Writer {
                name: generate_name(prefix),
                ..self.clone()
            };
            object.put(&["metadata", "name"], &*named.name);
            match named.create_named(&object, manager).await {
                Err(error) if error.is_already_exists() && collisions < ATTEMPTS => collisions += 1,
                outcome => return outcome,
            }
        }
    }

    async fn create_named(&self, object: &Value, manager: &str) -> Result<Reply> {
        let began = Timestamp::now();
        let post = self.as_manager(
            self.cluster
                .post(&self.resource, Some(&self.namespace), object),
            manager,
        );
        let mut lost = 0;
        loop {
            let error = match post.clone().send().await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let is_lost = matches!(error, Error::ReplyLost(_));
            // A lost request can also land late, between the look and the next attempt.
            let may_have_arrived = is_lost || (lost > 0 && error.is_already_exists());
            if !may_have_arrived || self.name.is_empty() {
                return Err(error);
            }
            match self.get().await {
                Ok(Some(live)) if was_made_from(&live, object, manager, began) => {
                    return Ok(Reply {
                        code: 201,
                        object: live,
                        warnings: Vec::new(),
                    });
                }
                Ok(_) if is_lost && lost < ATTEMPTS => lost += 1,
                _ => return Err(error),
            }
        }
    }
}

/// At most 63 characters, of which the last five are random and spell no word.
fn generate_name(prefix: &str) -> String {
    let random =
        std::iter::repeat_with(|| fastrand::choice(b"bcdfghjklmnpqrstvwxz2456789")).flatten();
    prefix
        .chars()
        .take(58)
        .chain(random.take(5).map(|&byte| char::from(byte)))
        .collect()
}

fn was_made_from(live: &Value, object: &Value, manager: &str, began: Timestamp) -> bool {
    let is_new = live
        .meta("creationTimestamp")
        .parse()
        .is_ok_and(|created: Timestamp| created >= began - CLOCK_SKEW);
    // An object with nothing but a name has no managers.
    let is_ours = fields::entries(live).any(|entry| entry.manager() == manager)
        || fields::entries(live).next().is_none();
    is_new && is_ours && drift::project(object, live, &Ownership::default()) == *object
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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

//! Giving up the fields that one manager applied.

use kube_types::Object;
use kube_types::fields::{self, Field, FieldSet};
use kube_types::path::Path;
use serde_json::{Value, json};

use super::ownership::is_applied_by;
use super::{ATTEMPTS, WriteError, Writer, is_stale};
use crate::Error;

impl Writer {
    /// Removes the fields that only `manager` owns. Returns those that stay, because the object is invalid without them.
    pub async fn relinquish(&self, manager: &str) -> Result<Vec<Path>, WriteError> {
        for _ in 0..ATTEMPTS {
            let Some(live) = self.get().await? else {
                return Ok(Vec::new());
            };
            match self.relinquish_once(live, manager).await {
                Err(error) if is_stale(&error) || error.is_not_found() => {}
                outcome => return Ok(outcome?),
            }
        }
        Err(WriteError::Contended)
    }

    async fn relinquish_once(&self, mut live: Value, manager: &str) -> crate::Result<Vec<Path>> {
        let mut leaving = FieldSet::owned(&live, |entry| is_applied_by(entry, manager)).leaves();
        let mut staying: Vec<Field> = Vec::new();
        while !leaving.is_empty() {
            match self
                .send_apply(&body_with(&staying, &live), manager, false)
                .await
            {
                Ok(reply) => {
                    live = reply.object;
                    break;
                }
                Err(error) if error.code() == Some(422) => {
                    let (needed, rest) = split_needed(leaving, &error, &live);
                    staying.extend(needed);
                    leaving = rest;
                }
                Err(error) => return Err(error),
            }
        }
        if !staying.is_empty() {
            // The values stay without an owner, so that whoever sets them next meets no conflict.
            let others = fields::entries(&live).filter(|entry| !is_applied_by(*entry, manager));
            self.set_managed_fields(
                &live,
                others.map(|entry| entry.0.clone()).collect(),
                manager,
            )
            .await?;
        }
        Ok(staying
            .iter()
            .filter_map(|field| field.locate(&live))
            .collect())
    }
}

/// An apply that declares these fields alone. The UID keeps it from creating an object that has just gone.
fn body_with(fields: &[Field], live: &Value) -> Value {
    let metadata = json!({"name": live.name(), "uid": live.uid()});
    let mut body =
        json!({"apiVersion": live.api_version(), "kind": live.kind(), "metadata": metadata});
    fields.iter().for_each(|field| field.copy(live, &mut body));
    body
}

/// The fields that a refusal names, and the others. If it names none of them, all are needed.
fn split_needed(fields: Vec<Field>, refusal: &Error, live: &Value) -> (Vec<Field>, Vec<Field>) {
    let causes = refusal.status().map_or(&[][..], |status| &status.causes);
    let is_named = |path: Path| {
        causes
            .iter()
            .any(|cause| path.is_within_reported(&cause.field))
    };
    let (needed, rest): (Vec<_>, Vec<_>) = fields
        .into_iter()
        .partition(|field| field.locate(live).is_some_and(is_named));
    if needed.is_empty() {
        (rest, needed)
    } else {
        (needed, rest)
    }
}

//! Server-side apply, which forces a field only against the managers that the caller lets it overrule.

use kube_types::Object;
use kube_types::fields::{self, Entry};
use serde_json::Value;

use super::{ATTEMPTS, WriteError, Writer, conflict, is_stale, ownership};
use crate::{PatchKind, Reply};

/// Picks entries of `managedFields`.
pub type Chooser<'a> = &'a (dyn Fn(Entry<'_>) -> bool + Sync);

/// The terms of an apply.
pub struct Apply<'a> {
    pub manager: &'a str,
    /// What was declared last time, or null.
    pub previous: &'a Value,
    /// Take conflicting fields from anybody.
    pub force: bool,
    /// Earlier names of this same owner. Their fields become `manager`'s, so that undeclaring one removes it.
    pub predecessors: Chooser<'a>,
    /// The managers that lose a declared field to us. Their other fields stay.
    pub overruled: Chooser<'a>,
}

impl Writer {
    /// Applies `object` to `live`, which the caller has just read. With no `live`, it creates the object.
    pub async fn apply(
        &self,
        object: &Value,
        live: Option<Value>,
        terms: &Apply<'_>,
    ) -> Result<Reply, WriteError> {
        let Some(mut live) = live else {
            return Ok(self.send_apply(object, terms.manager, terms.force).await?);
        };
        for _ in 0..ATTEMPTS {
            match self.apply_once(object, live, terms).await {
                Err(WriteError::Request(error)) if is_stale(&error) => {
                    live = self.get_existing().await?
                }
                outcome => return outcome,
            }
        }
        Err(WriteError::Contended)
    }

    async fn apply_once(
        &self,
        object: &Value,
        mut live: Value,
        terms: &Apply<'_>,
    ) -> Result<Reply, WriteError> {
        let Some(entries) = ownership::inherit(&live, object, terms) else {
            return self.apply_overruling(object, &live, terms).await;
        };
        if !self.dry_run {
            live = self
                .set_managed_fields(&live, entries, terms.manager)
                .await?;
            return self.apply_overruling(object, &live, terms).await;
        }
        // A dry run cannot inherit, so its apply finds the conflicts but keeps fields that the real one removes.
        // A three-way merge removes them, which makes it the better judge of the result.
        let applied = self.apply_overruling(object, &live, terms).await;
        match &applied {
            Err(WriteError::Request(error)) if error.code() == Some(422) => {}
            Err(_) => return applied,
            Ok(_) => {}
        }
        self.merge(terms.previous, object, live, terms.manager)
            .await
            .or(applied)
    }

    async fn apply_overruling(
        &self,
        object: &Value,
        live: &Value,
        terms: &Apply<'_>,
    ) -> Result<Reply, WriteError> {
        // With a UID, an apply cannot bring back an object that was deleted meanwhile.
        let mut body = object.clone();
        body.put(&["metadata", "uid"], live.uid());
        let is_untracked = fields::entries(live).next().is_none();
        let refusal = match self
            .send_apply(&body, terms.manager, terms.force || is_untracked)
            .await
        {
            Err(error) if conflict::is_field_conflict(&error) => error,
            outcome => return Ok(outcome?),
        };
        let yields = |entry: Entry<'_>| (terms.overruled)(entry) || (terms.predecessors)(entry);
        let standing = conflict::standing(&refusal, object, live, &yields);
        if !standing.is_empty() {
            return Err(WriteError::Conflicts(standing));
        }
        // Force is not selective, so it is tied to the version whose owners were just examined.
        if !self.dry_run {
            body.put(
                &["metadata", "resourceVersion"],
                live.meta("resourceVersion"),
            );
        }
        Ok(self.send_apply(&body, terms.manager, true).await?)
    }

    pub(super) async fn send_apply(
        &self,
        body: &Value,
        manager: &str,
        force: bool,
    ) -> crate::Result<Reply> {
        let request = self
            .patch_request(PatchKind::Apply, body, manager)
            .query("fieldValidation", "Warn");
        request.query("force", force.to_string()).send().await
    }
}

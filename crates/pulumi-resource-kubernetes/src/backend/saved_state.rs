//! The one reader of the stack's saved state, which only `pulumi stack export` shows a provider.
//!
//! A read takes seconds, and the state may be hundreds of megabytes. So each read leaves a small
//! [`Summary`], which serves every caller for whom it is recent enough.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use pulumi_provider::{Error, Result, SavedResource, Urn};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::model::token::ResourceType;
use crate::plan::older::Saved;
use crate::plan::saved_marks::SavedMarks;
use crate::plan::witness::Census;

const CLI_LIMIT: Duration = Duration::from_secs(60);

/// What is kept of the state.
pub(crate) struct Summary {
    /// The resources that own objects, by the objects' UIDs.
    pub owners: HashMap<String, Urn>,
    pub resources: Vec<Saved>,
    pub marks: SavedMarks,
    pub census: Census,
    /// The resources that the program only reads.
    pub external: HashSet<Urn>,
    /// A digest of the [`made_secrets`], encrypted as they are. `None` if there are none.
    pub made_secrets: Option<String>,
}

impl Summary {
    fn of(resources: &[SavedResource]) -> Self {
        let mut owners = HashMap::new();
        let mut census = Census::default();
        for resource in resources.iter().filter(|it| !it.is_external()) {
            let (urn, outputs) = (resource.urn(), resource.outputs());
            census.note(resource, &outputs);
            let is_object = ResourceType::of(&urn, outputs.kind()) == ResourceType::Object;
            if is_object && !outputs.uid().is_empty() {
                owners.insert(outputs.uid().to_owned(), urn);
            }
        }
        let external = resources.iter().filter(|it| it.is_external());
        let made = made_secrets(resources);
        let digest = |made: Vec<Json>| hex::encode(Sha256::digest(Json::from(made).to_string()));
        Self {
            external: external.map(SavedResource::urn).collect(),
            made_secrets: (!made.is_empty()).then(|| digest(made)),
            owners,
            census,
            resources: Saved::all_of(resources),
            marks: SavedMarks::of(resources),
        }
    }
}

/// The secrets that resources have generated or read. Those of components and of the stack's own
/// objects are left out: they come from elsewhere, and are mixed with plain values.
pub(super) fn made_secrets(resources: &[SavedResource]) -> Vec<Json> {
    let is_source = |resource: &&SavedResource| {
        let is_ours = resource.urn().type_token().starts_with("kubernetes:");
        resource.is_external() || !(is_ours || resource.id.is_empty())
    };
    let sources = resources.iter().filter(is_source);
    sources.flat_map(SavedResource::made_secrets).collect()
}

#[derive(Default)]
pub(crate) struct SavedState {
    /// Locked during a read, so that those who ask meanwhile can share it.
    latest: Mutex<Option<Reading>>,
}

struct Reading {
    began: Instant,
    outcome: Result<Arc<Summary>, String>,
}

impl SavedState {
    /// The state of the stack that `urn` is in, as it was at any time in this run.
    pub async fn any(&self, urn: &Urn) -> Result<Arc<Summary>> {
        self.shared(None, SavedResource::beside(urn)).await
    }

    /// The state as it was at `time` or later, if a time is given.
    pub async fn since(&self, urn: &Urn, time: impl Into<Option<Instant>>) -> Result<Arc<Summary>> {
        let time = time.into();
        self.shared(time, SavedResource::beside(urn)).await
    }

    /// The whole state as it is now, which must have the resource `urn`. Do not keep it.
    pub async fn whole(&self, urn: &Urn) -> Result<Vec<SavedResource>> {
        let mut latest = self.latest.lock().await;
        let began = Instant::now();
        let resources = within_limit(SavedResource::in_stack_of(urn)).await?;
        let outcome = Ok(Arc::new(Summary::of(&resources)));
        *latest = Some(Reading { began, outcome });
        Ok(resources)
    }

    async fn shared(
        &self,
        since: Option<Instant>,
        export: impl Future<Output = Result<Vec<SavedResource>>>,
    ) -> Result<Arc<Summary>> {
        let mut latest = self.latest.lock().await;
        let is_recent = |it: &&Reading| since.is_none_or(|time| it.began >= time);
        if let Some(reading) = latest.as_ref().filter(is_recent) {
            return reading.outcome.clone().map_err(Error::new);
        }
        let began = Instant::now();
        let outcome = match within_limit(export).await {
            Ok(resources) => Ok(Arc::new(Summary::of(&resources))),
            Err(error) => Err(error.to_string()),
        };
        // What an earlier read found is better than nothing.
        let earlier = latest.take().and_then(|it| it.outcome.ok());
        let outcome = outcome.or_else(|reason| earlier.ok_or(reason));
        let reading = latest.insert(Reading { began, outcome });
        reading.outcome.clone().map_err(Error::new)
    }
}

pub(super) async fn within_limit<T>(question: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = timeout(CLI_LIMIT, Box::pin(question)).await;
    outcome.map_err(|_| Error::new("the Pulumi CLI timed out"))?
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::advance;

    use super::*;

    /// The UID in the summary. A new read would find `uid`, or fail if that is empty.
    async fn uid_found(state: &SavedState, since: Option<Instant>, uid: &str) -> Option<String> {
        let export = async {
            if uid.is_empty() {
                return Err(Error::new("no backend"));
            }
            let saved = json!([{
                "urn": "urn:pulumi:dev::shop::kubernetes:core/v1:ConfigMap::it",
                "outputs": {"kind": "ConfigMap", "metadata": {"uid": uid}},
            }]);
            Ok(serde_json::from_str(&saved.to_string()).unwrap())
        };
        let summary = state.shared(since, export).await.ok()?;
        summary.owners.keys().next().cloned()
    }

    #[tokio::test(start_paused = true)]
    async fn a_read_serves_all_for_whom_it_is_recent_enough() {
        let state = SavedState::default();
        assert_eq!(uid_found(&state, None, "").await, None);
        assert_eq!(uid_found(&state, None, "a").await, None);
        for (exported, expected) in [("b", "b"), ("c", "c"), ("", "c")] {
            advance(Duration::from_secs(1)).await;
            let now = Some(Instant::now());
            for (since, exported) in [(now, exported), (now, "again"), (None, "again")] {
                assert_eq!(uid_found(&state, since, exported).await.unwrap(), expected);
            }
        }
    }
}

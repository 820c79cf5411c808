//! Asks the Pulumi CLI for the secrets in the stack's configuration and state.
//!
//! They come through a pipe, and stay in memory. Nothing is decrypted unless a first look shows
//! that there is something to find.

use std::sync::Arc;

use pulumi_provider::{Result, SavedResource, Urn, config_secrets};
use serde_json::Value as Json;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;

use super::saved_state::{SavedState, made_secrets, within_limit};
use crate::model::known_secrets::KnownSecrets;

pub(crate) struct StackSecrets {
    saved: Arc<SavedState>,
    config: OnceCell<Result<Vec<String>, String>>,
    latest: Mutex<Option<(Version, Arc<KnownSecrets>)>>,
}

/// The digest of the state's secrets, if it has any, or why it cannot be read.
type Version = Result<Option<String>, String>;

impl StackSecrets {
    pub fn new(saved: Arc<SavedState>) -> Self {
        Self {
            saved,
            config: OnceCell::new(),
            latest: Mutex::default(),
        }
    }

    /// Those of the stack that `urn` is in, with all that it had `since` a time, if one is given.
    pub async fn known(&self, urn: &Urn, since: Option<Instant>) -> Arc<KnownSecrets> {
        let (config, summary) = tokio::join!(
            self.config.get_or_init(|| read_config(urn)),
            self.saved.since(urn, since),
        );
        let version: Version = match summary {
            Ok(summary) => Ok(summary.made_secrets.clone()),
            Err(error) => Err(error.to_string()),
        };
        let mut latest = self.latest.lock().await;
        if let Some((earlier, known)) = &*latest
            && *earlier == version
        {
            return known.clone();
        }
        let outputs = match &version {
            Ok(Some(_)) => read_outputs(urn).await,
            Ok(None) => Ok(Vec::new()),
            Err(reason) => Err(reason.clone()),
        };
        let mut known = KnownSecrets::default();
        for text in config.iter().flatten() {
            known.learn_setting(text);
        }
        for output in outputs.iter().flatten() {
            known.learn_output(output);
        }
        known.gap = config.as_ref().err().cloned().or(outputs.err());
        let known = Arc::new(known);
        *latest = Some((version, known.clone()));
        known
    }
}

/// The provider's own settings, such as a kubeconfig, are full of names that are no secret.
async fn read_config(urn: &Urn) -> Result<Vec<String>, String> {
    let secrets = config_secrets(urn, |key| !key.starts_with("kubernetes:"));
    within_limit(secrets).await.map_err(|it| it.to_string())
}

async fn read_outputs(urn: &Urn) -> Result<Vec<Json>, String> {
    match within_limit(SavedResource::decrypted_beside(urn)).await {
        Ok(resources) => Ok(made_secrets(&resources)),
        Err(error) => Err(error.to_string()),
    }
}

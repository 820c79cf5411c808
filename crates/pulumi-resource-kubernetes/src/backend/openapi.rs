//! The cluster's OpenAPI v3 documents. Only an object with an unusual field makes us ask for one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use pulumi_provider::{Error, Result};
use serde_json::Value as Json;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::connection::Connection;
use crate::plan::served_schema::ServedSchema;

const LIMIT: Duration = Duration::from_secs(30);

pub(crate) struct OpenApi {
    connection: Arc<Connection>,
    /// The definitions of each API version that was asked for.
    definitions: Mutex<HashMap<String, Json>>,
}

impl OpenApi {
    pub fn new(connection: Arc<Connection>) -> Self {
        Self {
            connection,
            definitions: Mutex::default(),
        }
    }

    /// Puts a question to the schema of an object's kind. `None` if the cluster publishes none.
    pub async fn ask<T>(
        &self,
        object: &Json,
        question: impl FnOnce(&ServedSchema<'_>) -> T,
    ) -> Result<Option<T>> {
        let api_version = object.api_version();
        let mut all = self.definitions.lock().await;
        let definitions = all.entry(api_version.to_owned()).or_default();
        // The kind's CRD may have come since.
        if ServedSchema::find(definitions, object).is_none() {
            *definitions = self.fetch(api_version).await?;
        }
        Ok(ServedSchema::find(definitions, object).map(|schema| question(&schema)))
    }

    async fn fetch(&self, api_version: &str) -> Result<Json> {
        let fits_in_url = |c: char| c.is_ascii_alphanumeric() || "./-".contains(c);
        let cluster = match self.connection.if_reachable().await {
            Some(cluster) if api_version.chars().all(fits_in_url) => cluster,
            _ => return Ok(Json::Null),
        };
        let root = if api_version.contains('/') {
            "apis"
        } else {
            "api"
        };
        let request = cluster.get_path(&format!("/openapi/v3/{root}/{api_version}"));
        match request.deadline(Instant::now() + LIMIT).send().await {
            Ok(mut reply) => {
                let definitions = reply.object.pointer_mut("/components/schemas");
                Ok(definitions.map(Json::take).unwrap_or_default())
            }
            Err(error) if error.code() == Some(404) || error.is_forbidden() => Ok(Json::Null),
            Err(error) => {
                Err(Error::from(error).context(format!("reading the schema of {api_version}")))
            }
        }
    }
}

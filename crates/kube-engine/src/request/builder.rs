//! A request, and the options that can be added to it before it is sent.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use kube_types::Object;
use serde_json::Value;
use tokio::time::Instant;

use super::path::{collection_path, object_path, segment};
use crate::client::{Call, Client, Lines, Reply};
use crate::error::{Error, Result};
use crate::percent::escape;
use crate::resource::Resource;

const PAGE_SIZE: &str = "500";
const OBJECT_METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const LIST_METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// How the server is to read the body of a PATCH.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    /// Server-side apply.
    Apply,
    /// A JSON merge patch (RFC 7386).
    Merge,
    /// A JSON patch (RFC 6902).
    Json,
}

impl PatchKind {
    pub(crate) fn content_type(self) -> &'static str {
        match self {
            Self::Apply => "application/apply-patch+yaml",
            Self::Merge => "application/merge-patch+json",
            Self::Json => "application/json-patch+json",
        }
    }
}

/// A request that has not been sent. Dropping the future that sends it cancels it.
#[derive(Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    client: Arc<Client>,
    /// A name that cannot stand in a path is reported when the request is sent.
    path: Result<String>,
    query: String,
    is_list: bool,
    /// Its target is made from `path` and `query` when it is sent.
    call: Call,
}

impl Request {
    pub(crate) fn new(client: &Arc<Client>, method: Method, path: Result<String>) -> Self {
        Self {
            client: client.clone(),
            path,
            query: String::new(),
            is_list: false,
            call: Call::new(method, String::new()),
        }
    }

    pub(crate) fn get_path(client: &Arc<Client>, path: &str) -> Self {
        Self::new(client, Method::GET, Ok(path.to_owned()))
    }

    pub(crate) fn get(
        client: &Arc<Client>,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
    ) -> Self {
        Self::new(client, Method::GET, object_path(resource, namespace, name))
    }

    pub(crate) fn list(client: &Arc<Client>, resource: &Resource, namespace: Option<&str>) -> Self {
        Self {
            is_list: true,
            ..Self::new(client, Method::GET, collection_path(resource, namespace))
        }
    }

    pub(crate) fn watch(
        client: &Arc<Client>,
        resource: &Resource,
        namespace: Option<&str>,
    ) -> Self {
        Self::new(client, Method::GET, collection_path(resource, namespace)).query("watch", "true")
    }

    pub(crate) fn body(mut self, content_type: &'static str, body: &Value) -> Self {
        self.call.content_type = Some(content_type.into());
        self.call.body = if content_type == PatchKind::Json.content_type() {
            kube_types::json_patch::to_text(body).into()
        } else {
            // The server reads the body of an apply as YAML, so this JSON must be good YAML too.
            kube_yaml::to_json_string(body).into()
        };
        self
    }

    /// Adds a query parameter, such as `fieldManager`, `dryRun` or `labelSelector`.
    pub fn query(mut self, key: &str, value: impl AsRef<str>) -> Self {
        if key == "dryRun" {
            self.call.dry_run = true;
        }
        let separator = if self.query.is_empty() { '?' } else { '&' };
        self.query += &format!("{separator}{}={}", escape(key), escape(value.as_ref()));
        self
    }

    /// Addresses a subresource of the object, such as `status` or `log`.
    pub fn subresource(mut self, name: &str) -> Self {
        self.path = self
            .path
            .and_then(|path| Ok(format!("{path}/{}", segment("subresource", name)?)));
        self
    }

    /// Asks for `metadata` alone. Objects then come back with the kind `PartialObjectMetadata`.
    pub fn metadata_only(self) -> Self {
        let accept = if self.is_list {
            LIST_METADATA
        } else {
            OBJECT_METADATA
        };
        self.accept(accept)
    }

    pub(crate) fn accept(mut self, media_types: &'static str) -> Self {
        self.call.accept = media_types.into();
        self
    }

    /// When to stop waiting and retrying. The default is two minutes after sending.
    pub fn deadline(mut self, deadline: impl Into<Instant>) -> Self {
        self.call.deadline = Some(deadline.into());
        self
    }

    /// How long to keep trying an address that is plainly not there.
    pub fn patience(mut self, patience: Duration) -> Self {
        self.call.patience = patience;
        self
    }

    /// Fails at once if its API group [is down](Error::is_api_down), as a dry run does.
    pub fn in_a_hurry(mut self) -> Self {
        self.call.waits_for_api = false;
        self
    }

    /// Reports each failure that is about to be retried. The error can quote the object that was
    /// sent.
    pub fn on_retry(mut self, observer: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.call.on_retry = Some(Arc::new(observer));
        self
    }

    /// Sends the request and reads the whole reply.
    pub async fn send(mut self) -> Result<Reply> {
        self.call.target = self.path? + &self.query;
        self.client.send(&self.call).await
    }

    /// Reads one object, or `None` if the API server says that there is none.
    pub async fn optional(self) -> Result<Option<Value>> {
        match self.send().await {
            Ok(reply) => Ok(Some(reply.object)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Reads a list in pages, and hands over each item. A kind that is not served has none.
    pub async fn each_item(self, mut take: impl FnMut(Value)) -> Result<()> {
        let first_page = self.query("limit", PAGE_SIZE);
        let mut request = first_page.clone();
        while let Some(mut page) = request.optional().await? {
            if let Some(Value::Array(items)) = page.take_at(&["items"]) {
                items.into_iter().for_each(&mut take);
            }
            match page.meta("continue") {
                "" => break,
                token => request = first_page.clone().query("continue", token),
            }
        }
        Ok(())
    }

    /// Opens a watch or a log. The deadline and the retries cover only the opening.
    pub async fn stream(mut self) -> Result<Lines> {
        self.call.target = self.path? + &self.query;
        self.client.stream(&self.call).await
    }
}

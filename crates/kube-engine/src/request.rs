//! Building a request to the API server, and sending it.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http_body_util::Full;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::cluster::Cluster;
use crate::credentials::Credential;
use crate::discovery::Resource;
use crate::error::{Error, Failure, FailureKind, Result};
use crate::response::{self, Lines, Reply};
use crate::retry::{Retry, Setback};
use crate::transport::{Lane, Response};

/// How long a request with no deadline of its own may take, retries included.
const DEFAULT_LIMIT: Duration = Duration::from_secs(120);
/// The limit on one attempt. The API server itself gives up after a minute.
const ATTEMPT_LIMIT: Duration = Duration::from_secs(75);
/// How long a cluster that was there may be away, as when its control plane restarts.
const OUTAGE_LIMIT: Duration = Duration::from_secs(60);

/// A path that every API server has.
const PROBE: &str = "/api";
const JSON: &str = "application/json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// How the server is to read the body of a PATCH.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    /// Server-side apply.
    Apply,
    /// A JSON merge patch (RFC 7386).
    Merge,
}

/// Requests. A cluster-scoped kind ignores `namespace`. For a namespaced kind, `None` or `""` means every namespace
/// in a list or watch, and `default` otherwise. A name that cannot stand in a URL fails when the request is sent.
impl Cluster {
    /// Reads one object.
    pub fn get(&self, resource: &Resource, namespace: Option<&str>, name: &str) -> Request {
        Request::new(self, Method::GET, object_path(resource, namespace, name))
    }

    /// Reads one page of a collection. Its items may lack `apiVersion` and `kind`.
    pub fn list(&self, resource: &Resource, namespace: Option<&str>) -> Request {
        Request {
            is_list: true,
            ..Request::new(self, Method::GET, collection_path(resource, namespace))
        }
    }

    /// Watches a collection. Finish with [`Request::stream`].
    pub fn watch(&self, resource: &Resource, namespace: Option<&str>) -> Request {
        Request::new(self, Method::GET, collection_path(resource, namespace)).query("watch", "true")
    }

    /// Creates an object. This is never repeated once it may have arrived: see [`Error::ReplyLost`].
    pub fn post(&self, resource: &Resource, namespace: Option<&str>, object: &Value) -> Request {
        Request::new(
            self,
            Method::POST,
            collection_path(resource, or_default(namespace)),
        )
        .body(JSON, object)
    }

    /// Replaces an object.
    pub fn put(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
        object: &Value,
    ) -> Request {
        Request::new(self, Method::PUT, object_path(resource, namespace, name)).body(JSON, object)
    }

    /// Patches or applies an object.
    pub fn patch(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
        kind: PatchKind,
        patch: &Value,
    ) -> Request {
        let content_type = match kind {
            PatchKind::Apply => "application/apply-patch+yaml",
            PatchKind::Merge => "application/merge-patch+json",
        };
        Request::new(self, Method::PATCH, object_path(resource, namespace, name))
            .body(content_type, patch)
    }

    /// Deletes an object. `options` is a `DeleteOptions`; the server reads `dryRun` from it, not from the query.
    pub fn delete(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
        options: &Value,
    ) -> Request {
        Request::new(self, Method::DELETE, object_path(resource, namespace, name))
            .body(JSON, options)
    }

    /// Reads a path that belongs to no object, such as `/apis`. The path is sent as given.
    pub fn get_path(&self, path: &str) -> Request {
        Request::new(self, Method::GET, Ok(path.to_owned()))
    }
}

type RetryObserver = Arc<dyn Fn(&Error) + Send + Sync>;

/// A request that has not been sent. Dropping the future that sends it cancels it.
#[derive(Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    cluster: Cluster,
    method: Method,
    path: Result<String>,
    query: String,
    body: Option<(&'static str, Bytes)>,
    is_list: bool,
    metadata_only: bool,
    dry_run: bool,
    deadline: Option<Instant>,
    patience: Duration,
    on_retry: Option<RetryObserver>,
}

impl Request {
    fn new(cluster: &Cluster, method: Method, path: Result<String>) -> Self {
        Self {
            cluster: cluster.clone(),
            method,
            path,
            query: String::new(),
            body: None,
            is_list: false,
            metadata_only: false,
            dry_run: false,
            deadline: None,
            patience: OUTAGE_LIMIT,
            on_retry: None,
        }
    }

    /// The server reads the body of an apply as YAML.
    fn body(self, content_type: &'static str, body: &Value) -> Self {
        Self {
            body: Some((content_type, kube_yaml::to_json_string(body).into())),
            ..self
        }
    }

    /// Adds a query parameter, such as `fieldManager`, `dryRun` or `labelSelector`.
    pub fn query(mut self, key: &str, value: impl AsRef<str>) -> Self {
        self.dry_run |= key == "dryRun";
        self.query
            .push(if self.query.is_empty() { '?' } else { '&' });
        self.query
            .push_str(&format!("{}={}", escape(key), escape(value.as_ref())));
        self
    }

    /// Addresses a subresource of the object, such as `status` or `log`.
    pub fn subresource(self, name: &str) -> Self {
        Self {
            path: self
                .path
                .and_then(|path| Ok(format!("{path}/{}", segment("subresource", name)?))),
            ..self
        }
    }

    /// Asks for `metadata` alone. Objects then come back with the kind `PartialObjectMetadata`.
    pub fn metadata_only(self) -> Self {
        Self {
            metadata_only: true,
            ..self
        }
    }

    /// When to stop waiting and retrying. The default is two minutes after sending.
    pub fn deadline(self, deadline: impl Into<Instant>) -> Self {
        Self {
            deadline: Some(deadline.into()),
            ..self
        }
    }

    /// How long to keep trying an address that is plainly not there.
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Reports each failure that is about to be retried. The error can quote the object that was sent.
    pub fn on_retry(self, observer: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        Self {
            on_retry: Some(Arc::new(observer)),
            ..self
        }
    }

    /// Sends the request and reads the whole reply.
    pub async fn send(self) -> Result<Reply> {
        Box::pin(self.run(Lane::Requests, response::read_reply)).await
    }

    /// Reads one object, or `None` if the API server says that there is none.
    pub async fn optional(self) -> Result<Option<Value>> {
        match self.send().await {
            Ok(reply) => Ok(Some(reply.object)),
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Opens a watch or a log. The deadline and the retries cover only the opening.
    pub async fn stream(self) -> Result<Lines> {
        Box::pin(self.run(Lane::Streams, |response| {
            std::future::ready(Ok(Lines::new(response)))
        }))
        .await
    }

    async fn run<T, F: Future<Output = Result<T>>>(
        self,
        lane: Lane,
        read: fn(Response) -> F,
    ) -> Result<T> {
        let shared = &self.cluster.0;
        let target = format!("{}{}", self.path.clone()?, self.query);
        let deadline = self
            .deadline
            .unwrap_or_else(|| Instant::now() + DEFAULT_LIMIT);
        let repeatable = self.method != Method::POST || self.dry_run;
        let mut retry = Retry::new(deadline, self.patience, repeatable, self.dry_run);
        let (mut renewed, mut is_routed) = (false, false);
        loop {
            let was_routed = std::mem::take(&mut is_routed);
            let credential = shared.credentials.current().await?;
            let mut setback = match self
                .attempt(&target, &credential, deadline, lane, read)
                .await
            {
                Ok(done) => return Ok(done),
                Err(setback) => setback,
            };
            if setback.error.code() == Some(401)
                && !renewed
                && shared.credentials.reject(&credential).await
            {
                renewed = true;
                continue;
            }
            if let Error::Api(status) = &mut setback.error
                && status.is_unrouted
                && target != PROBE
                && let Some(is_at_once) = self.reaches_api_server(deadline).await
            {
                // A route can come and go, so a 404 is believed only if it was there just before and just after.
                is_routed = true;
                if !(was_routed && is_at_once) {
                    continue;
                }
                (status.from_api_server, status.reason) = (true, "NotFound".to_owned());
                status.message = "the server could not find the requested resource".to_owned();
            }
            let pause = retry.pause_after(&setback)?;
            if let Some(observer) = &self.on_retry {
                observer(&setback.error);
            }
            sleep(pause).await;
        }
    }

    /// `Some` if requests get through, with whether the first try did. A gateway that has lost its route must not make
    /// objects seem gone.
    fn reaches_api_server(
        &self,
        deadline: Instant,
    ) -> Pin<Box<dyn Future<Output = Option<bool>> + Send>> {
        let probe = self
            .cluster
            .get_path(PROBE)
            .deadline(deadline)
            .patience(self.patience);
        Box::pin(async {
            let is_at_once = Arc::new(AtomicBool::new(true));
            let observed = is_at_once.clone();
            let is_reached = match probe
                .on_retry(move |_| observed.store(false, Relaxed))
                .send()
                .await
            {
                Ok(reply) => reply.object["versions"].is_array(),
                Err(error) => error.status().is_some_and(|status| status.from_api_server),
            };
            is_reached.then(|| is_at_once.load(Relaxed))
        })
    }

    async fn attempt<T, F: Future<Output = Result<T>>>(
        &self,
        target: &str,
        credential: &Credential,
        deadline: Instant,
        lane: Lane,
        read: fn(Response) -> F,
    ) -> Result<T, Setback> {
        let shared = &self.cluster.0;
        let late = |_| {
            let message = format!(
                "timed out waiting for {} to answer",
                shared.connection.server()
            );
            Error::from(Failure::new(FailureKind::Timeout, message))
        };
        let request = self
            .to_http(target, credential, lane)
            .map_err(Setback::unsent)?;
        let _turn = timeout_at(deadline, shared.limits.turn())
            .await
            .map_err(late)
            .map_err(Setback::unsent)?;
        let limit = deadline.min(Instant::now() + shared.settings.timeout.unwrap_or(ATTEMPT_LIMIT));
        let link = timeout_at(
            limit,
            shared.transport.link(lane, credential.identity.as_ref()),
        )
        .await;
        let link = link
            .map_err(late)
            .and_then(|link| Ok(link?))
            .map_err(Setback::unsent)?;
        let exchange = async {
            let response = link.send(request).await?;
            if !response.head.status.is_success() {
                return Err(Setback::sent(response::read_refusal(response).await));
            }
            read(response).await.map_err(Setback::sent)
        };
        timeout_at(limit, exchange)
            .await
            .map_err(late)
            .map_err(Setback::sent)?
    }

    fn to_http(
        &self,
        target: &str,
        credential: &Credential,
        lane: Lane,
    ) -> Result<http::Request<Full<Bytes>>> {
        let shared = &self.cluster.0;
        let accept = match (self.metadata_only, self.is_list) {
            (true, true) => {
                "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
            }
            (true, false) => {
                "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
            }
            (false, _) => "application/json, */*",
        };
        let mut request = http::Request::builder()
            .method(&self.method)
            .uri(format!("{}{target}", shared.connection.server()))
            .header("accept", accept)
            .header("user-agent", &shared.settings.user_agent);
        if lane == Lane::Requests && shared.connection.compression {
            request = request.header("accept-encoding", "gzip");
        }
        if let Some(authorization) = &credential.authorization {
            request = request.header("authorization", authorization);
        }
        for (name, value) in &shared.connection.user.impersonation {
            request = request.header(name, value);
        }
        if let Some((content_type, _)) = &self.body {
            request = request.header("content-type", *content_type);
        }
        let body = self
            .body
            .as_ref()
            .map(|(_, body)| body.clone())
            .unwrap_or_default();
        request
            .body(Full::new(body))
            .map_err(|error| Error::InvalidRequest(format!("cannot form a request: {error}")))
    }
}

pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// One step of a path. The server decodes before it splits, so escaping cannot make a `/` safe.
fn segment(what: &str, text: &str) -> Result<String> {
    if matches!(text, "" | "." | "..") || text.contains(['/', '%']) {
        let rule = "it may not be empty, `.` or `..`, or contain `/` or `%`";
        return Err(Error::InvalidRequest(format!(
            "{text:?} is not a valid {what}: {rule}"
        )));
    }
    Ok(escape(text))
}

pub(crate) fn api_root(api_version: &str) -> Result<String> {
    Ok(match api_version.split_once('/') {
        None => format!("/api/{}", segment("API version", api_version)?),
        Some((group, version)) => {
            format!(
                "/apis/{}/{}",
                segment("API group", group)?,
                segment("API version", version)?
            )
        }
    })
}

fn or_default(namespace: Option<&str>) -> Option<&str> {
    namespace
        .filter(|namespace| !namespace.is_empty())
        .or(Some("default"))
}

fn collection_path(resource: &Resource, namespace: Option<&str>) -> Result<String> {
    let (root, plural) = (
        api_root(&resource.api_version)?,
        segment("resource", &resource.plural)?,
    );
    Ok(
        match namespace.filter(|namespace| resource.namespaced && !namespace.is_empty()) {
            Some(namespace) => format!(
                "{root}/namespaces/{}/{plural}",
                segment("namespace", namespace)?
            ),
            None => format!("{root}/{plural}"),
        },
    )
}

fn object_path(resource: &Resource, namespace: Option<&str>, name: &str) -> Result<String> {
    Ok(format!(
        "{}/{}",
        collection_path(resource, or_default(namespace))?,
        segment("name", name)?
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_step_of_the_path() {
        let roles = Resource::new("rbac.authorization.k8s.io/v1", "Role", "roles", true);
        assert_eq!(
            object_path(&roles, None, "a:b?c#d é").unwrap(),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles/a%3Ab%3Fc%23d%20%C3%A9"
        );
        for name in ["", ".", "..", "a/status", "a%2Fb"] {
            assert!(object_path(&roles, Some("web"), name).is_err(), "{name}");
        }
        assert!(object_path(&roles, Some(".."), "a").is_err());
        assert!(api_root("apps/v1/deployments").is_err());
    }

    #[test]
    fn namespaces_apply_only_to_namespaced_kinds() {
        let path = |namespaced, namespace| {
            collection_path(&Resource::new("v1", "K", "ks", namespaced), namespace)
        };
        assert_eq!(path(false, Some("web")).unwrap(), "/api/v1/ks");
        assert_eq!(path(true, Some("")).unwrap(), "/api/v1/ks");
        assert_eq!(
            path(true, Some("web")).unwrap(),
            "/api/v1/namespaces/web/ks"
        );
    }
}

//! A small blocking JSON client for the API server, far cheaper than starting kubectl.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use ureq::http;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use crate::pki::ring;
use crate::wait::eventually;

/// How long the head of an answer may take. The API server itself gives up after a minute.
const ANSWER_LIMIT: Duration = Duration::from_secs(90);

const JSON: &str = "application/json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const APPLY_PATCH: &str = "application/apply-patch+yaml";

/// An administrator's view of the API server, with a namespace for the objects that name none.
///
/// Its writes belong to the field manager `testbed`, unless one is named.
#[derive(Clone)]
pub struct Api {
    connection: Arc<Connection>,
    namespace: String,
}

struct Connection {
    agent: ureq::Agent,
    address: String,
    token: String,
    /// The discovery entry of each kind seen so far, by the path of its apiVersion and its name.
    resources: Mutex<HashMap<(String, String), Value>>,
}

/// The server's answer.
#[derive(Debug)]
pub struct Response {
    /// The HTTP status.
    pub code: u16,
    /// The JSON, or a string when the answer is plain text.
    pub body: Value,
}

impl Response {
    /// The body. Panics unless the request succeeded.
    #[track_caller]
    pub fn success(self) -> Value {
        assert!(
            (200..300).contains(&self.code),
            "the API server answered {}: {}",
            self.code,
            self.body
        );
        self.body
    }
}

impl Api {
    pub(crate) fn new(address: String, ca_pem: &str, token: String) -> Result<Self> {
        let roots = RootCerts::new_with_certs(&[Certificate::from_pem(ca_pem.as_bytes())?]);
        let tls = TlsConfig::builder()
            .root_certs(roots)
            .unversioned_rustls_crypto_provider(ring())
            .build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .user_agent("testbed")
            .timeout_send_request(Some(ANSWER_LIMIT))
            .timeout_recv_response(Some(ANSWER_LIMIT))
            .max_idle_connections_per_host(10);
        let connection = Connection {
            agent: config.build().into(),
            address,
            token,
            resources: Mutex::default(),
        };
        Ok(Self {
            connection: Arc::new(connection),
            namespace: "default".into(),
        })
    }

    pub(crate) fn address(&self) -> &str {
        &self.connection.address
    }

    /// The same client, working in another namespace.
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self {
            connection: self.connection.clone(),
            namespace: namespace.to_owned(),
        }
    }

    /// An object, or `None` if there is none of that name.
    #[track_caller]
    pub fn get(&self, api_version: &str, kind: &str, name: &str) -> Option<Value> {
        let reply = self.request("GET", &self.object_path(api_version, kind, name), None);
        if reply.code == 404 {
            None
        } else {
            Some(reply.success())
        }
    }

    /// Every object of a kind in the namespace, or in the cluster if the kind has no namespace.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str) -> Vec<Value> {
        let mut list = self
            .request("GET", &self.collection_path(api_version, kind), None)
            .success();
        serde_json::from_value(list["items"].take()).unwrap_or_default()
    }

    /// Creates an object and returns it as stored.
    #[track_caller]
    pub fn create(&self, object: Value) -> Value {
        self.request("POST", &self.collection_of(&object), Some(&object))
            .success()
    }

    /// Applies an object on the server as the field manager `manager`, taking over any field in
    /// conflict.
    #[track_caller]
    pub fn apply(&self, manager: &str, object: Value) -> Value {
        let name = object["metadata"]["name"].as_str().expect("metadata.name");
        let path = format!(
            "{}/{name}?force=true&fieldManager={manager}",
            self.collection_of(&object)
        );
        self.request_as("PATCH", &path, APPLY_PATCH, &object)
            .success()
    }

    /// Changes an object with a JSON merge patch. A `name` such as `web/status` reaches a
    /// subresource.
    #[track_caller]
    pub fn patch(&self, api_version: &str, kind: &str, name: &str, patch: Value) -> Value {
        self.request(
            "PATCH",
            &self.object_path(api_version, kind, name),
            Some(&patch),
        )
        .success()
    }

    /// Asks for an object's deletion, without waiting for it. An object that is already gone is
    /// fine.
    #[track_caller]
    pub fn delete(&self, api_version: &str, kind: &str, name: &str) {
        let path = format!(
            "{}?propagationPolicy=Background",
            self.object_path(api_version, kind, name)
        );
        let reply = self.request("DELETE", &path, None);
        if reply.code != 404 {
            reply.success();
        }
    }

    /// Waits until an object exists and `holds` is true of it, and returns it.
    #[track_caller]
    pub fn wait_for(
        &self,
        api_version: &str,
        kind: &str,
        name: &str,
        holds: impl Fn(&Value) -> bool,
    ) -> Value {
        eventually(&format!("{kind} {name}"), || {
            self.get(api_version, kind, name).filter(&holds)
        })
    }

    /// Waits until an object does not exist.
    #[track_caller]
    pub fn wait_gone(&self, api_version: &str, kind: &str, name: &str) {
        eventually(&format!("{kind} {name} to go"), || {
            self.get(api_version, kind, name).is_none().then_some(())
        });
    }

    /// Sends any request. The body of a `PATCH` is a JSON merge patch.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Response {
        self.send(method, path, body).expect("reach the API server")
    }

    /// Sends a body with a content type of the caller's choice, such as that of a strategic merge
    /// patch.
    #[track_caller]
    pub fn request_as(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Response {
        self.open(method, path, content_type, Some(body))
            .and_then(read)
            .expect("reach the API server")
    }

    /// The path of one object.
    pub fn object_path(&self, api_version: &str, kind: &str, name: &str) -> String {
        format!("{}/{name}", self.collection_path(api_version, kind))
    }

    /// The path of a kind's objects. It waits for the kind to be served, as a new custom one needs.
    pub fn collection_path(&self, api_version: &str, kind: &str) -> String {
        let root = if api_version.contains('/') {
            "apis"
        } else {
            "api"
        };
        let base = format!("/{root}/{api_version}");
        let resource = self.resource(&base, kind);
        let plural = resource["name"].as_str().unwrap_or_default();
        if resource["namespaced"] == true {
            format!("{base}/namespaces/{}/{plural}", self.namespace)
        } else {
            format!("{base}/{plural}")
        }
    }

    /// The discovery entry of a kind.
    fn resource(&self, base: &str, kind: &str) -> Value {
        let key = (base.to_owned(), kind.to_owned());
        if let Some(known) = self.connection.resources.lock().get(&key) {
            return known.clone();
        }
        let found = eventually(&format!("{kind} to be served at {base}"), || {
            self.discover(base, kind)
        });
        self.connection.resources.lock().insert(key, found.clone());
        found
    }

    fn discover(&self, base: &str, kind: &str) -> Option<Value> {
        let list = self.request("GET", base, None).body;
        let is_main = |resource: &Value| {
            resource["name"]
                .as_str()
                .is_some_and(|name| !name.contains('/'))
        };
        list["resources"]
            .as_array()?
            .iter()
            .find(|resource| resource["kind"] == kind && is_main(resource))
            .cloned()
    }

    fn collection_of(&self, object: &Value) -> String {
        let api_version = object["apiVersion"].as_str().expect("apiVersion");
        let kind = object["kind"].as_str().expect("kind");
        let namespace = object["metadata"]["namespace"].as_str();
        self.in_namespace(namespace.unwrap_or(&self.namespace))
            .collection_path(api_version, kind)
    }

    /// Like [`request`](Self::request), for callers that expect the server to be away at times.
    pub(crate) fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response> {
        let media = if method == "PATCH" { MERGE_PATCH } else { JSON };
        read(self.open(method, path, media, body)?)
    }

    /// Watch events for a collection, starting with one for each object that exists, until the
    /// connection ends.
    pub(crate) fn watch(&self, path: &str) -> Result<impl Iterator<Item = Value> + use<>> {
        // With no version the server waits for its cache to catch up, which under this etcd needs a
        // change to the kind.
        let response = self.open(
            "GET",
            &format!("{path}?watch=true&resourceVersion=0"),
            JSON,
            None,
        )?;
        ensure!(
            response.status().is_success(),
            "watch {path}: {}",
            response.status()
        );
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        Ok(lines.map_while(|line| serde_json::from_str(&line.ok()?).ok()))
    }

    fn open(
        &self,
        method: &str,
        path: &str,
        media: &str,
        body: Option<&Value>,
    ) -> Result<http::Response<ureq::Body>> {
        let Connection {
            agent,
            address,
            token,
            ..
        } = &*self.connection;
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{address}{path}"))
            .header("authorization", format!("Bearer {token}"));
        Ok(match body {
            Some(body) => agent.run(
                request
                    .header("content-type", media)
                    .body(body.to_string())?,
            )?,
            None => agent.run(request.body(())?)?,
        })
    }
}

fn read(response: http::Response<ureq::Body>) -> Result<Response> {
    let code = response.status().as_u16();
    let is_json = response.body().mime_type() == Some(JSON);
    let text = response.into_body().into_with_config().read_to_string()?;
    if !is_json {
        return Ok(Response {
            code,
            body: Value::String(text),
        });
    }
    // A CustomResourceDefinition can nest deeper than the parser's default limit.
    let mut parser = serde_json::Deserializer::from_str(&text);
    parser.disable_recursion_limit();
    Ok(Response {
        code,
        body: Value::deserialize(&mut parser)?,
    })
}

#[cfg(test)]
mod tests {
    use crate::ControlPlane;

    #[test]
    fn a_watch_starts_although_only_other_kinds_have_changed() {
        let cluster = ControlPlane::start().unwrap();
        cluster.namespace("later");
        assert_eq!(
            cluster.watch("/api/v1/nodes").unwrap().next().unwrap()["type"],
            "ADDED"
        );
    }
}

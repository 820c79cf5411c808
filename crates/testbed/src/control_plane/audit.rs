//! The API server's audit log, for counting requests and proving writes absent.

use std::collections::HashMap;
use std::fs;
use std::ops::Deref;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

/// One request. It is logged before it is served, so none that a client has made is missing.
#[derive(Clone, Debug)]
pub struct Request {
    /// Who sent it.
    pub user: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    /// The path and query.
    pub uri: String,
    /// Empty outside a namespace.
    pub namespace: String,
    /// The plural, such as `configmaps`. Empty for discovery and the like.
    pub resource: String,
    /// The object's name, if there is one.
    pub name: String,
    /// The `User-Agent` header.
    pub user_agent: String,
    /// The HTTP status, once the server has answered.
    pub code: Option<u16>,
    /// False while it is being served, as a watch is until its client leaves.
    pub finished: bool,
}

/// Requests in the order they came. It dereferences to a slice, and each filter narrows it.
#[derive(Clone, Debug)]
pub struct AuditLog(Vec<Request>);

impl AuditLog {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let mut requests = Vec::new();
        let mut positions = HashMap::new();
        // The last line may be half written.
        for line in bytes
            .split_inclusive(|&byte| byte == b'\n')
            .filter(|line| line.ends_with(b"\n"))
        {
            let event: Value = serde_json::from_slice(line)?;
            let position = *positions
                .entry(event["auditID"].to_string())
                .or_insert(requests.len());
            match requests.get_mut(position) {
                Some(earlier_stage) => *earlier_stage = request(&event),
                None => requests.push(request(&event)),
            }
        }
        Ok(Self(requests))
    }

    /// The requests for which `keep` holds.
    pub fn filter(mut self, keep: impl FnMut(&Request) -> bool) -> Self {
        self.0.retain(keep);
        self
    }

    /// The requests of one user.
    pub fn by_user(self, name: &str) -> Self {
        self.filter(|request| request.user == name)
    }

    /// The requests inside one namespace.
    pub fn in_namespace(self, namespace: &str) -> Self {
        self.filter(|request| request.namespace == namespace)
    }

    /// The requests with one verb.
    pub fn with_verb(self, verb: &str) -> Self {
        self.filter(|request| request.verb == verb)
    }

    /// The requests whose path or query contains `part`.
    pub fn with_uri(self, part: &str) -> Self {
        self.filter(|request| request.uri.contains(part))
    }

    /// The requests that could change something. Dry runs are left out.
    pub fn writes(self) -> Self {
        self.filter(|request| {
            !matches!(&*request.verb, "get" | "list" | "watch") && !request.uri.contains("dryRun=")
        })
    }

    /// The requests after the first `count`, such as those since an earlier look.
    pub fn after(mut self, count: usize) -> Self {
        self.0.drain(..count.min(self.0.len()));
        self
    }
}

impl Deref for AuditLog {
    type Target = [Request];

    fn deref(&self) -> &[Request] {
        &self.0
    }
}

fn request(event: &Value) -> Request {
    let text = |pointer| {
        event
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    Request {
        user: text("/user/username"),
        verb: text("/verb"),
        uri: text("/requestURI"),
        namespace: text("/objectRef/namespace"),
        resource: text("/objectRef/resource"),
        name: text("/objectRef/name"),
        user_agent: text("/userAgent"),
        code: event["responseStatus"]["code"]
            .as_u64()
            .and_then(|code| code.try_into().ok()),
        finished: matches!(event["stage"].as_str(), Some("ResponseComplete" | "Panic")),
    }
}

//! The end of a crashed container's log, and the Secrets that it might quote.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::try_join_all;
use kube_types::Object;
use serde_json::Value;

use super::kinds::Kind;
use crate::cluster::Cluster;
use crate::error::Result;
use crate::json::{containers, items};

const MAX_BYTES: usize = 64 << 10;

/// A container that exited, and where its log is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crash {
    /// The pod's name.
    pub pod: String,
    /// The container's name.
    pub container: String,
    namespace: String,
    /// Whether the run that exited is the one before the current one.
    previous: bool,
    /// The Secrets that the pod is given.
    secrets: BTreeSet<String>,
}

/// A container's output, not yet fit to be shown.
pub struct Log {
    /// The last lines.
    pub text: String,
    /// Every value in the Secrets that the pod is given.
    pub secrets: Vec<String>,
}

impl Crash {
    pub(super) fn new(pod: &Value, container: &str, previous: bool) -> Self {
        Self {
            pod: pod.name().to_owned(),
            container: container.to_owned(),
            namespace: pod.namespace().to_owned(),
            previous,
            secrets: secret_names(&pod["spec"]),
        }
    }

    /// Reads the last `lines` of the log. It fails if one of the pod's Secrets cannot be read, and
    /// so not be masked.
    pub async fn log(&self, cluster: &Cluster, lines: usize) -> Result<Log> {
        let resource = Kind::Secret.resource();
        let reads = self.secrets.iter().map(|name| {
            cluster
                .get(&resource, Some(&self.namespace), name)
                .optional()
        });
        let (text, secrets) = tokio::try_join!(self.tail(cluster, lines), try_join_all(reads))?;
        let secrets = secrets.iter().flatten().flat_map(decoded_values).collect();
        Ok(Log { text, secrets })
    }

    async fn tail(&self, cluster: &Cluster, lines: usize) -> Result<String> {
        let mut stream = cluster
            .get(&Kind::Pod.resource(), Some(&self.namespace), &self.pod)
            .subresource("log")
            .query("container", &self.container)
            .query("previous", self.previous.to_string())
            .query("tailLines", lines.to_string())
            .query("limitBytes", MAX_BYTES.to_string())
            .stream()
            .await?;
        let mut read = Vec::new();
        while let Some(line) = stream.next_line().await? {
            read.push(line);
        }
        // The limit can cut a secret in two, and half of one would not be recognised.
        let most_bytes: usize = read.iter().map(|line| line.len() + "\r\n".len()).sum();
        if most_bytes >= MAX_BYTES {
            read.pop();
        }
        Ok(read.join("\n"))
    }
}

fn decoded_values(secret: &Value) -> Vec<String> {
    let mut values = Vec::new();
    for (_, encoded) in secret["data"].as_object().into_iter().flatten() {
        if let Some(encoded) = encoded.as_str()
            && let Ok(bytes) = STANDARD.decode(encoded)
        {
            values.push(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
    values
}

/// The Secrets that a pod with this spec is given, in variables or in volumes.
fn secret_names(spec: &Value) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut add = |name: &Value| {
        if let Some(name) = name.as_str()
            && !name.is_empty()
        {
            names.insert(name.to_owned());
        }
    };
    for container in containers(spec) {
        for variable in items(&container["env"]) {
            add(&variable["valueFrom"]["secretKeyRef"]["name"]);
        }
        for source in items(&container["envFrom"]) {
            add(&source["secretRef"]["name"]);
        }
    }
    for volume in items(&spec["volumes"]) {
        add(&volume["secret"]["secretName"]);
        for source in items(&volume["projected"]["sources"]) {
            add(&source["secret"]["name"]);
        }
    }
    names
}

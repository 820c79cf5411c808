//! The end of a crashed container's log, and the Secrets that it might quote.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::future::try_join_all;
use kube_types::Object;
use serde_json::Value;

use super::case::Kind;
use super::{items, text};
use crate::{Cluster, Result};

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
        let (namespace, container) = (pod.namespace().to_owned(), container.to_owned());
        Self {
            pod: pod.name().to_owned(),
            container,
            namespace,
            previous,
            secrets: secret_names(&pod["spec"]),
        }
    }

    /// Reads the last `lines` of the log. It fails if one of the pod's Secrets cannot be read, and so not be masked.
    pub async fn log(&self, cluster: &Cluster, lines: usize) -> Result<Log> {
        let resource = Kind::Secret.resource();
        let reads = self.secrets.iter().map(|name| {
            cluster
                .get(&resource, Some(&self.namespace), name)
                .optional()
        });
        let (text, secrets) = tokio::try_join!(self.tail(cluster, lines), try_join_all(reads))?;
        let encoded = secrets
            .iter()
            .flatten()
            .filter_map(|secret| secret["data"].as_object())
            .flat_map(|it| it.values());
        let decoded = encoded.filter_map(|value| STANDARD.decode(value.as_str()?).ok());
        Ok(Log {
            text,
            secrets: decoded
                .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                .collect(),
        })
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
        if read.iter().map(|line| line.len() + 2).sum::<usize>() >= MAX_BYTES {
            read.pop();
        }
        Ok(read.join("\n"))
    }
}

fn secret_names(spec: &Value) -> BTreeSet<String> {
    let mut names = Vec::new();
    for container in items(&spec["initContainers"])
        .iter()
        .chain(items(&spec["containers"]))
    {
        names.extend(
            items(&container["env"])
                .iter()
                .map(|variable| &variable["valueFrom"]["secretKeyRef"]["name"]),
        );
        names.extend(
            items(&container["envFrom"])
                .iter()
                .map(|source| &source["secretRef"]["name"]),
        );
    }
    for volume in items(&spec["volumes"]) {
        names.push(&volume["secret"]["secretName"]);
        names.extend(
            items(&volume["projected"]["sources"])
                .iter()
                .map(|source| &source["secret"]["name"]),
        );
    }
    names
        .into_iter()
        .map(text)
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

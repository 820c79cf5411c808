//! A kubeconfig's description of a credential plugin.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::entry::Entry;
use crate::error::{Failure, FailureKind};

/// The extension of a cluster entry that holds settings for the plugin.
const EXTENSION: &str = "client.authentication.k8s.io/exec";

/// A program that prints credentials.
#[derive(Clone)]
pub(crate) struct Exec {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub api_version: String,
    pub install_hint: Option<String>,
    /// The cluster's entry, if the program asked to be told of it.
    pub cluster: Option<Entry>,
}

impl Exec {
    pub(super) fn read(exec: &Entry, cluster: &Entry) -> Result<Self, Failure> {
        let api_version = exec.text("apiVersion")?.unwrap_or_default();
        if !matches!(
            api_version.strip_prefix("client.authentication.k8s.io/"),
            Some("v1" | "v1beta1")
        ) {
            return Err(exec.wrong(
                "apiVersion",
                "must be client.authentication.k8s.io/v1 or v1beta1",
            ));
        }
        if exec.text("interactiveMode")? == Some("Always") {
            let failure = exec.wrong(
                "interactiveMode",
                "is Always, but there is no terminal to give the plugin",
            );
            return Err(failure.with_remedy("Log in first, and set it to IfAvailable"));
        }
        let command = exec.required("command")?.to_owned();
        let args = exec.texts("args")?;
        let mut env = Vec::new();
        for item in exec.list("env")? {
            let variable = exec.nested("env", item)?;
            let name = variable.required("name")?;
            let value = variable.text("value")?.unwrap_or_default();
            env.push((name.to_owned(), value.to_owned()));
        }
        Ok(Self {
            command,
            args,
            env,
            api_version: api_version.to_owned(),
            install_hint: exec.text("installHint")?.map(str::to_owned),
            cluster: exec.flag("provideClusterInfo")?.then(|| cluster.clone()),
        })
    }

    /// What the program is told in `KUBERNETES_EXEC_INFO`.
    pub fn info(&self) -> Result<Value, Failure> {
        let mut info = json!({
            "apiVersion": self.api_version,
            "kind": "ExecCredential",
            "spec": {"interactive": false},
        });
        if let Some(cluster) = &self.cluster {
            info["spec"]["cluster"] = cluster_info(cluster)?;
        }
        Ok(info)
    }
}

/// A cluster entry, with its certificate authority inline and only the plugin's own extension.
fn cluster_info(cluster: &Entry) -> Result<Value, Failure> {
    let mut info = cluster.fields.clone();
    info.retain(|key, _| !matches!(key.as_str(), "certificate-authority" | "extensions"));
    if let Some(authority) = cluster.material("certificate-authority")? {
        let pem = authority.read("certificate authority", FailureKind::BadConfig)?;
        info.insert(
            "certificate-authority-data".into(),
            BASE64.encode(pem).into(),
        );
    }
    let extensions = cluster.list("extensions")?;
    if let Some(found) = extensions.iter().find(|it| it["name"] == EXTENSION) {
        info.insert("config".into(), found["extension"].clone());
    }
    Ok(info.into())
}

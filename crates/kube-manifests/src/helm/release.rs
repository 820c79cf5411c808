//! The commands that read a release: `helm get` and `helm history`.

use serde_json::{Map, Value, json};

use super::deployment::Deployment;
use super::revision::Revision;
use super::runner::{Runner, json_in};
use super::sections::parse_manifest;
use crate::Manifest;
use crate::error::{ErrorKind, Result};
use crate::process::Command;

/// Which values of a revision to read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Values {
    /// Those that the user gave.
    Given,
    /// Those, over the chart's defaults.
    All,
}

pub(super) async fn latest(helm: &Runner, namespace: &str, name: &str) -> Result<Option<Revision>> {
    let mut command = helm.command("get metadata");
    command.arg("--output=json").option("namespace", namespace);
    command.arg("--").arg(name);
    let metadata = match helm.output(&mut command).await {
        Ok(output) => json_in(&output)?,
        Err(error) if error.kind() == ErrorKind::ReleaseNotFound => return Ok(None),
        Err(error) => return Err(error),
    };
    let text = |key: &str| metadata[key].as_str().unwrap_or_default().to_owned();
    Ok(Some(Revision {
        name: text("name"),
        namespace: text("namespace"),
        number: metadata["revision"].as_u64().unwrap_or_default(),
        status: text("status"),
        chart: text("chart"),
        version: text("version"),
        app_version: text("appVersion"),
    }))
}

pub(super) async fn values(helm: &Runner, revision: &Revision, which: Values) -> Result<Value> {
    let mut command = helm.command("get values");
    command
        .arg("--output=json")
        .switch("all", which == Values::All);
    let output = get(helm, command, revision).await?;
    if output.trim() == "null" {
        return Ok(json!({}));
    }
    json_in(&output)
}

pub(super) async fn inherited_values(
    helm: &Runner,
    latest: &Revision,
    upgrade: &Deployment,
) -> Result<Value> {
    let is_given_none = upgrade.values.as_object().is_none_or(Map::is_empty);
    let inherits = !upgrade.reset_values && (upgrade.reuse_values || is_given_none);
    if !inherits {
        return Ok(json!({}));
    }
    // `--reuse-values` keeps the old chart's defaults too.
    let which = if upgrade.reuse_values {
        Values::All
    } else {
        Values::Given
    };
    // Helm starts from the last revision that succeeded, if any did.
    let number = last_deployed(helm, latest).await?.unwrap_or(latest.number);
    let base = Revision {
        number,
        ..latest.clone()
    };
    values(helm, &base, which).await
}

/// The number of the release's last revision that succeeded.
async fn last_deployed(helm: &Runner, release: &Revision) -> Result<Option<u64>> {
    let mut command = helm.command("history");
    command.args(["--output=json", "--max=1000000"]);
    command.option("namespace", &release.namespace);
    command.arg("--").arg(&release.name);
    let history = json_in(&helm.output(&mut command).await?)?;
    let entries = history.as_array().into_iter().flatten();
    Ok(entries
        .filter(|entry| entry["status"] == "deployed")
        .filter_map(|entry| entry["revision"].as_u64())
        .max())
}

pub(super) async fn manifest(helm: &Runner, revision: &Revision) -> Result<Manifest> {
    parse_manifest(&get(helm, helm.command("get manifest"), revision).await?)
}

pub(super) async fn hooks(helm: &Runner, revision: &Revision) -> Result<Manifest> {
    parse_manifest(&get(helm, helm.command("get hooks"), revision).await?)
}

/// Runs a `helm get` command on one revision.
async fn get(helm: &Runner, mut command: Command, revision: &Revision) -> Result<String> {
    command.option("namespace", &revision.namespace);
    command.option("revision", revision.number.to_string());
    command.arg("--").arg(&revision.name);
    helm.output(&mut command).await
}

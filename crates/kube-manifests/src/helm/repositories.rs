//! The repositories that the user has added with `helm repo add`.

use std::fs;

use serde_json::Value;

use super::runner::Runner;
use crate::error::{Context, Result, fail};

/// The entries of the user's `repositories.yaml`.
async fn entries(helm: &Runner) -> Result<Vec<Value>> {
    let path = helm.path_of("HELM_REPOSITORY_CONFIG").await?;
    let text = fs::read_to_string(&path).unwrap_or_default();
    let config = kube_yaml::document(&text).context(path.display())?;
    Ok(config["repositories"]
        .as_array()
        .cloned()
        .unwrap_or_default())
}

/// The entry that `alias/name` refers to.
pub(super) async fn entry_of(helm: &Runner, reference: &str) -> Result<Value> {
    let alias = reference.split('/').next().unwrap_or_default();
    for entry in entries(helm).await? {
        if entry["name"] == alias {
            return Ok(entry);
        }
    }
    fail!(
        "there is no such path, and no repository called {alias}; run `helm repo add {alias} <URL>`"
    );
}

pub(super) async fn find_chart(helm: &Runner, name: &str, version: &str) -> Result<Option<String>> {
    let indexes = helm.path_of("HELM_REPOSITORY_CACHE").await?;
    for entry in entries(helm).await? {
        let Some(alias) = entry["name"].as_str() else {
            continue;
        };
        let index_file = indexes.join(format!("{alias}-index.yaml"));
        let text = fs::read_to_string(index_file).unwrap_or_default();
        let index = kube_yaml::document(&text).unwrap_or_default();
        let mut releases = index["entries"][name].as_array().into_iter().flatten();
        if releases.any(|release| release["version"] == version) {
            return Ok(Some(format!("{alias}/{name}")));
        }
    }
    Ok(None)
}

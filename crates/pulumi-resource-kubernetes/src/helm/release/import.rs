//! The inputs of a release that is imported.

use std::path::Path;

use kube_manifests::helm::{Helm, Revision};
use pulumi_provider::Map;

use super::observed::Observed;
use crate::model::release;

pub(crate) async fn imported_inputs(helm: &Helm, observed: &Observed) -> Map {
    let revision = &observed.revision;
    let mut inputs = release::default_inputs();
    inputs.insert("name".into(), revision.name.as_str().into());
    inputs.insert("namespace".into(), revision.namespace.as_str().into());
    inputs.insert("version".into(), revision.version.as_str().into());
    inputs.insert("chart".into(), guess_chart(helm, revision).await.into());
    inputs.insert("values".into(), observed.values.clone());
    inputs
}

/// Helm does not record where a chart came from. So this looks in the working folder, and then in
/// the user's repositories.
async fn guess_chart(helm: &Helm, revision: &Revision) -> String {
    let Revision { chart, version, .. } = revision;
    let nearby = [
        format!("{chart}-{version}"),
        format!("{chart}-{version}.tgz"),
        chart.clone(),
        format!("{chart}.tgz"),
    ];
    if let Some(path) = nearby.into_iter().find(|path| is_chart(path)) {
        return path;
    }
    match helm.find_in_repositories(chart, version).await {
        Ok(Some(reference)) => reference,
        _ => chart.clone(),
    }
}

fn is_chart(path: &str) -> bool {
    let is_folder = Path::new(path).join("Chart.yaml").is_file();
    let is_archive = path.ends_with(".tgz") && Path::new(path).is_file();
    is_folder || is_archive
}

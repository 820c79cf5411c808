//! A chart's archive: whether it has what a folder has, and making one that Helm will render.

use std::collections::BTreeMap;

use flate2::Compression;
use flate2::write::GzEncoder;
use kube_yaml::to_json_string;
use serde_json::{Value, json};

use super::chart::{Chart, LOCK_FILES, scalar_text};
use super::dependencies::{self, Dependency, REQUIREMENTS, Subchart};
use crate::error::{Context, Result};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The members of `Chart.yaml`, and of each dependency in it, that reach a template's output.
const CHART_MEMBERS: [&str; 9] = [
    "name",
    "version",
    "appVersion",
    "kubeVersion",
    "type",
    "description",
    "home",
    "icon",
    "annotations",
];
const DEPENDENCY_MEMBERS: [&str; 6] = [
    "name",
    "version",
    "alias",
    "condition",
    "tags",
    "import-values",
];

/// Whether `helm package` would make `package` of `source`. It writes the metadata anew, and
/// unpacks the subcharts.
pub(super) fn is_package_of(package: &Chart, source: &Chart) -> Result<bool> {
    if own_files(package) != own_files(source) || metadata(package)? != metadata(source)? {
        return Ok(false);
    }
    let packaged = dependencies::subcharts(package)?;
    for wanted in dependencies::subcharts(source)? {
        let wanted_chart = source.subchart(&wanted.path)?;
        let is_copy = |it: &&Subchart| it.name == wanted.name && it.version == wanted.version;
        let Some(copy) = packaged.iter().find(is_copy) else {
            return Ok(false);
        };
        if !is_package_of(&package.subchart(&copy.path)?, &wanted_chart)? {
            return Ok(false);
        }
    }
    Ok(packaged.len() <= dependencies::subcharts(source)?.len())
}

/// The files that go into a package as they are.
fn own_files(chart: &Chart) -> BTreeMap<&str, &[u8]> {
    let mut files = BTreeMap::new();
    for (name, content) in chart.files.iter() {
        let name = name.as_str();
        let is_metadata =
            ["Chart.yaml", REQUIREMENTS].contains(&name) || LOCK_FILES.contains(&name);
        if !is_metadata && !name.starts_with("charts/") {
            let content = content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content);
            files.insert(name, content);
        }
    }
    files
}

fn metadata(chart: &Chart) -> Result<Vec<String>> {
    let mut words = Vec::from(CHART_MEMBERS.map(|key| spelling(&chart.metadata[key])));
    for dependency in dependencies::declared(chart)? {
        words.extend(DEPENDENCY_MEMBERS.map(|key| spelling(&dependency.entry[key])));
    }
    Ok(words)
}

/// A text that stays the same when Helm writes a value anew: it quotes numbers, folds white space
/// and leaves out what is empty.
fn spelling(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(|item| spelling(item) + ",").collect(),
        Value::Object(members) => {
            let member = |(key, value)| format!("{key}={},", spelling(value));
            members.iter().map(member).collect()
        }
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        other => scalar_text(other).split_whitespace().collect(),
    }
}

/// An archive of the chart that does not declare the `missing` dependencies, and is no library.
/// Helm's library renders such charts, and only its command line refuses them.
pub(super) fn renderable(chart: &Chart, missing: &[Dependency]) -> Result<Vec<u8>> {
    let mut present = dependencies::declared(chart)?;
    present.retain(|wanted| !missing.iter().any(|it| it.name == wanted.name));
    let present: Vec<_> = present.into_iter().map(|it| it.entry).collect();
    let mut metadata = chart.metadata.as_object().cloned().unwrap_or_default();
    metadata.insert("dependencies".into(), json!(present));
    if chart.is_library() {
        metadata.remove("type");
    }
    let metadata = to_json_string(&Value::Object(metadata));

    let mut files = vec![("Chart.yaml", metadata.as_bytes())];
    for (name, content) in chart.files.iter() {
        let is_replaced = name == "Chart.yaml" || name == REQUIREMENTS;
        let is_unused = chart.is_library() && name.starts_with("templates/") && !is_partial(name);
        if !is_replaced && !is_unused {
            files.push((name, content));
        }
    }
    pack(&files).context("cannot package it")
}

fn is_partial(template: &str) -> bool {
    let file_name = template.rsplit('/').next().unwrap_or_default();
    file_name.starts_with('_')
}

/// An archive of the chart, with new contents for some of its files.
pub(super) fn edited(
    chart: &Chart,
    rewritten: &BTreeMap<String, String>,
) -> std::io::Result<Vec<u8>> {
    let mut copy = Vec::new();
    for (name, content) in chart.files() {
        let content = rewritten.get(name).map_or(&content[..], String::as_bytes);
        copy.push((name.as_str(), content));
    }
    pack(&copy)
}

/// An archive of files that are named as a [`Chart`] names them.
fn pack(files: &[(&str, &[u8])]) -> std::io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    for (name, content) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        // A subchart's archive has become a folder, and must not be named as an archive.
        let path = format!("chart/{}", name.replace(".tgz/", ".tgz.unpacked/"));
        archive.append_data(&mut header, path, *content)?;
    }
    archive.into_inner()?.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_differs_from_its_source_only_by_an_edit() {
        let package = Chart::of_texts([
            ("Chart.yaml", "{name: a, appVersion: '1', description: b c}"),
            ("templates/a.yaml", "a"),
            ("charts/db/Chart.yaml", "name: db"),
            ("charts/db/values.yaml", "size: 1"),
        ]);
        let source = [
            (
                "Chart.yaml",
                "# Ours\nname: a\nappVersion: 1.0\ndescription: |\n  b\n  c\nannotations: {}",
            ),
            ("Chart.lock", "generated: today"),
            ("templates/a.yaml", "\u{feff}a"),
            ("charts/.gitkeep", ""),
            ("charts/db-1.tgz/Chart.yaml", "name: db"),
            ("charts/db-1.tgz/values.yaml", "size: 1"),
        ];
        assert!(is_package_of(&package, &Chart::of_texts(source)).unwrap());
        for edit in [
            ("Chart.yaml", "{name: a, appVersion: 2, description: b c}"),
            ("templates/a.yaml", "b"),
            ("templates/b.yaml", ""),
            ("charts/db-1.tgz/values.yaml", "size: 2"),
            ("charts/cache/Chart.yaml", "name: cache"),
        ] {
            let edited = Chart::of_texts(source.into_iter().chain([edit]));
            assert!(!is_package_of(&package, &edited).unwrap(), "{edit:?}");
        }
    }
}

//! The files of the chart that a revision deployed. Helm does not record those of subcharts.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::Value;

use super::chart::{Chart, is_crd_file};
use super::record;
use crate::{Error, Manifest, Result};

const SCHEMA: &str = "values.schema.json";
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Files that Helm records in another form, or that have no bearing on what it deploys.
const NOT_COMPARED: [&str; 6] = [
    ".helmignore",
    "Chart.lock",
    "Chart.yaml",
    "requirements.lock",
    "requirements.yaml",
    "values.yaml",
];

/// The files in a revision's record, by their paths within the chart.
pub struct RecordedChart(BTreeMap<String, Vec<u8>>);

#[derive(Deserialize)]
struct Stored {
    chart: StoredChart,
}

#[derive(Deserialize)]
struct StoredChart {
    templates: Option<Vec<StoredFile>>,
    files: Option<Vec<StoredFile>>,
    schema: Option<String>,
}

#[derive(Deserialize)]
struct StoredFile {
    name: String,
    data: Option<String>,
}

impl RecordedChart {
    /// Reads the Secret or ConfigMap of a revision.
    pub fn decode(holder: &Value) -> Result<Self> {
        let Stored { chart } = record::read(holder)?;
        let schema = chart.schema.map(|data| StoredFile {
            name: SCHEMA.into(),
            data: Some(data),
        });
        let listed = [chart.templates, chart.files].into_iter().flatten();
        let mut files = BTreeMap::new();
        for file in listed.flatten().chain(schema) {
            let content = STANDARD.decode(file.data.unwrap_or_default());
            files.insert(file.name.clone(), content.map_err(Error::new)?);
        }
        Ok(Self(files))
    }

    /// The content of each file.
    pub fn contents(&self) -> impl Iterator<Item = &[u8]> {
        self.0.values().map(Vec::as_slice)
    }

    /// The files that `chart` has added, edited or removed, but for its metadata and its values.
    pub fn edited_in(&self, chart: &Chart) -> Vec<String> {
        let recorded = |name| self.0.get(name).map(|content| unmarked(content));
        let given = |name| chart.files().get(name).map(|content| unmarked(content));
        let mut names: Vec<_> = self.0.keys().chain(chart.files().keys()).collect();
        names.retain(|name| !name.starts_with("charts/") && !NOT_COMPARED.contains(&name.as_str()));
        names.retain(|name| recorded(*name) != given(*name));
        names.sort();
        names.dedup();
        names.into_iter().cloned().collect()
    }

    /// The objects in its `crds/`.
    pub fn crds(&self) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        for (name, content) in self.0.iter().filter(|(name, _)| is_crd_file(name)) {
            manifest.append(Manifest::parse(&String::from_utf8_lossy(content), name)?);
        }
        Ok(manifest)
    }
}

/// Helm drops a byte order mark when it loads a file.
fn unmarked(content: &[u8]) -> &[u8] {
    content.strip_prefix(BYTE_ORDER_MARK).unwrap_or(content)
}

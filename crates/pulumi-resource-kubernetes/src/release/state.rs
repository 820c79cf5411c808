//! A Release's id and outputs.

use std::collections::{BTreeMap, BTreeSet};

use kube_manifests::Manifest;
use kube_manifests::helm::{Helm, Revision};
use kube_types::Object as _;
use pulumi_provider::{Error, Map, Result, Value};
use serde_json::json;

use super::record::{CHECKSUM, TAKE_OWNERSHIP};
use crate::helm::values::{keep_secrecy, merge};

const INPUTS: &str = "__inputs";

pub(super) fn split_id(id: &str) -> Result<(String, String)> {
    let parts = id
        .split_once('/')
        .filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
    let parts = parts.ok_or_else(|| {
        Error::new(format!(
            "the id of a Release is <namespace>/<name>, not {id:?}"
        ))
    })?;
    Ok((parts.0.to_owned(), parts.1.to_owned()))
}

/// The inputs that were last deployed.
pub(super) fn inputs(outputs: &Map) -> Option<&Map> {
    outputs.get(INPUTS)?.as_object()
}

/// The outputs that follow from the inputs alone.
pub(super) fn outputs(record: &Map) -> Map {
    let mut outputs = record.clone();
    outputs.remove(CHECKSUM);
    // An official release that knows this input compares it with the outputs.
    outputs.entry(TAKE_OWNERSHIP.into()).or_insert(false.into());
    outputs.insert(INPUTS.into(), Value::secret(record.clone()));
    outputs
}

pub(super) fn previewed(record: &Map) -> Map {
    let mut outputs = outputs(record);
    outputs.extend(["status", "resourceNames"].map(|key| (key.to_owned(), Value::Unknown)));
    outputs
}

/// What Helm has recorded of a revision.
pub(super) struct Observed {
    pub revision: Revision,
    pub values: Value,
    pub manifest: Manifest,
}

impl Observed {
    pub async fn of(helm: &Helm, revision: Revision) -> Result<Self> {
        let (values, manifest) =
            tokio::try_join!(helm.values(&revision), helm.manifest(&revision))?;
        Ok(Self {
            revision,
            values: values.into(),
            manifest,
        })
    }

    /// Writes it over `outputs`. Helm can keep a value that the inputs have lost, so `earlier` outputs lend their secrecy.
    pub fn over(&self, mut outputs: Map, earlier: &Map) -> Map {
        let values_of = |map: Option<&Map>| {
            map.and_then(|map| map.get("values").cloned())
                .unwrap_or_default()
        };
        let declared = values_of(inputs(&outputs));
        let values = keep_secrecy(
            merge(declared.clone().into_plain(), self.values.clone()),
            &declared,
        );
        let Revision {
            name,
            namespace,
            number,
            status,
            chart,
            version,
            app_version,
        } = &self.revision;
        let status = json!({
            "name": name, "namespace": namespace, "revision": number, "status": status,
            "chart": chart, "version": version, "appVersion": app_version,
        });
        outputs.insert(
            "values".into(),
            keep_secrecy(values, &values_of(Some(earlier))),
        );
        outputs.insert("version".into(), version.as_str().into());
        outputs.insert("status".into(), status.into());
        outputs.insert("resourceNames".into(), resource_names(&self.manifest));
        outputs
    }
}

fn resource_names(manifest: &Manifest) -> Value {
    let mut names: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for object in manifest.objects.iter().filter(|object| object.is_typed()) {
        let dot = if object.group().is_empty() { "" } else { "." };
        let key = format!(
            "{}{dot}{}/{}",
            object.kind(),
            object.group(),
            object.api_version()
        );
        names
            .entry(key)
            .or_default()
            .insert(object.id().qualified_name());
    }
    json!(names).into()
}

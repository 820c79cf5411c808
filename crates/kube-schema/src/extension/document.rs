//! An extension's parameter. SDKs and state keep it, so its form cannot change within a [`FORMAT`].

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::crd::Crd;
use crate::error::{Error, Result};
use crate::facts::Facts;
use crate::flatten::flatten;
use crate::openapi::{LIST_META, OBJECT_META, Object};

/// The version of [`Notes`], and of the rules by which properties are renamed.
const FORMAT: u32 = 1;

/// An OpenAPI v2 document of flattened definitions.
#[derive(Deserialize, Serialize)]
pub(super) struct Document {
    #[serde(default)]
    swagger: String,
    #[serde(default)]
    info: Value,
    #[serde(default, skip_deserializing)]
    paths: Object,
    pub definitions: Object,
    /// Absent if the official provider wrote the document.
    #[serde(rename = "x-pulumi-kubernetes-rs")]
    notes: Option<Notes>,
}

/// What we add to the document.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Notes {
    version: u32,
    /// The definitions of the kinds that have no namespace.
    #[serde(default)]
    cluster_scoped: Vec<String>,
}

impl Document {
    pub fn from_crds(name: &str, version: &str, crds: Vec<Crd>) -> Result<Self> {
        let cluster_scoped = cluster_scoped_definitions(&crds);
        let mut definitions = flatten(definitions_of(crds)?);
        let shared = vec![OBJECT_META.into(), LIST_META.into()];
        definitions.extend(Facts::definitions_for(shared));
        Ok(Self {
            swagger: "2.0".into(),
            info: json!({"title": name, "version": version}),
            paths: Object::new(),
            definitions,
            notes: Some(Notes {
                version: FORMAT,
                cluster_scoped,
            }),
        })
    }

    /// Reads the stored parameter of the package `name`.
    pub fn parse(name: &str, parameter: &[u8]) -> Result<Self> {
        let document: Self = serde_json::from_slice(parameter).map_err(|error| {
            Error(format!(
                "the stored description of the package {name} is damaged ({error}); add the \
                 package again"
            ))
        })?;
        if let Some(notes) = &document.notes
            && notes.version > FORMAT
        {
            return Err(Error(format!(
                "a newer release of this plugin made the package {name}; install that release"
            )));
        }
        Ok(document)
    }

    /// False for the official provider's document, whose SDKs expect no property to be renamed.
    pub fn may_rename(&self) -> bool {
        self.notes.is_some()
    }

    /// The definitions of the kinds that are known to have no namespace.
    pub fn cluster_scoped(&self) -> &[String] {
        match &self.notes {
            Some(notes) => &notes.cluster_scoped,
            None => &[],
        }
    }
}

fn cluster_scoped_definitions(crds: &[Crd]) -> Vec<String> {
    let mut names = Vec::new();
    for crd in crds.iter().filter(|crd| !crd.namespaced) {
        for (version, _) in &crd.versions {
            names.push(crd.definition(version, &crd.kind));
        }
    }
    names.sort();
    names.dedup();
    names
}

/// The definitions of every served version. A CRD may be given twice, but only if both are the
/// same.
fn definitions_of(crds: Vec<Crd>) -> Result<Object> {
    let mut definitions = Object::new();
    // The first spelling of each name and where it was found, by the name in lower case.
    let mut first_seen = HashMap::new();
    for mut crd in crds {
        for (version, schema) in std::mem::take(&mut crd.versions) {
            for (name, node) in crd.definitions(&version, schema) {
                let (first_name, first_origin) = first_seen
                    .entry(name.to_lowercase())
                    .or_insert_with(|| (name.clone(), crd.origin.clone()));
                if let Some(earlier) = definitions.get(first_name)
                    && *earlier != node
                {
                    return Err(Error(format!(
                        "two CRDs that differ define {} in {}/{version}, at {first_origin} and at \
                         {}; keep one, or make two extensions",
                        crd.kind, crd.group, crd.origin
                    )));
                }
                definitions.insert(name, node);
            }
        }
    }
    if definitions.is_empty() {
        return Err(Error("no CRD has a version with `served: true`".into()));
    }
    Ok(definitions)
}

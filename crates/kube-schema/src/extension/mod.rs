//! An extension: a package of typed custom resources that the base provider serves.
//!
//! Its parameter, which the CLI keeps in SDKs and state, is an OpenAPI v2 document of flattened definitions, as the
//! official provider's is. All else is derived from those bytes.

mod crd;
mod renames;

use std::collections::{BTreeMap, HashMap};
use std::panic::resume_unwind;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub use crd::Crd;
pub(crate) use crd::complete_custom_kind;
pub use renames::Renames;

use crate::base::Facts;
use crate::flatten::flatten;
use crate::openapi::{LIST_META, Node, OBJECT_META, Object, object};
use crate::package::{BASE, Index, Package, Role, languages};
use crate::validate::{self, Finding};
use crate::{Error, Result, check_version};

/// The version of [`Notes`], and of the rules by which properties are renamed.
const FORMAT: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Document {
    #[serde(default)]
    swagger: String,
    #[serde(default)]
    info: Value,
    #[serde(default, skip_deserializing)]
    paths: Object,
    definitions: Object,
    /// Absent if the official provider wrote the document. Its SDKs expect no property to be renamed.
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

/// A package of typed custom resources.
pub struct Extension {
    name: String,
    version: String,
    parameter: Vec<u8>,
    document: Document,
    /// By token.
    kinds: HashMap<String, ExtensionKind>,
}

/// What one token of an extension stands for.
#[derive(Clone, Debug)]
pub struct ExtensionKind {
    pub api_version: String,
    /// As the CRD spells it.
    pub kind: String,
    /// Whether the resource patches an existing object. The token alone cannot tell: a kind may end in `Patch`.
    pub is_patch: bool,
    /// Whether the resource holds others in its `items`.
    pub is_list: bool,
    pub renames: Renames,
    definition: String,
}

impl Extension {
    /// The extension for some CRDs, in any order.
    pub fn from_crds(name: &str, version: &str, crds: Vec<Crd>) -> Result<Self> {
        Self::check_identity(name, version)?;
        let (mut definitions, mut cluster_scoped) = (Object::new(), Vec::new());
        let mut spellings = HashMap::new();
        for mut crd in crds {
            for (version, schema) in std::mem::take(&mut crd.versions) {
                cluster_scoped
                    .extend((!crd.namespaced).then(|| crd.definition(&version, &crd.kind)));
                for (name, node) in crd.definitions(&version, schema) {
                    let (first, origin) = spellings
                        .entry(name.to_lowercase())
                        .or_insert_with(|| (name.clone(), crd.origin.clone()));
                    if definitions
                        .get(first)
                        .is_some_and(|earlier| *earlier != node)
                    {
                        return Err(Error(format!(
                            "two CRDs that differ define {} in {}/{version}, at {origin} and at {}; keep one, or make \
                             two extensions",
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
        cluster_scoped.sort();
        cluster_scoped.dedup();
        let mut definitions = flatten(definitions);
        definitions.extend(Facts::definitions_for(vec![
            OBJECT_META.into(),
            LIST_META.into(),
        ]));
        let document = Document {
            swagger: "2.0".into(),
            info: json!({"title": name, "version": version}),
            paths: Object::new(),
            definitions,
            notes: Some(Notes {
                version: FORMAT,
                cluster_scoped,
            }),
        };
        let parameter = serde_json::to_vec(&document).map_err(|error| Error(error.to_string()))?;
        Ok(Self::new(name, version, parameter, document))
    }

    /// The extension that a stored parameter describes, ours or the official provider's.
    pub fn from_parameter(name: &str, version: &str, parameter: Vec<u8>) -> Result<Self> {
        let document: Document = serde_json::from_slice(&parameter).map_err(|error| {
            Error(format!("the stored description of the package {name} is damaged ({error}); add the package again"))
        })?;
        if document
            .notes
            .as_ref()
            .is_some_and(|notes| notes.version > FORMAT)
        {
            return Err(Error(format!(
                "a newer release of this plugin made the package {name}; install that release"
            )));
        }
        Ok(Self::new(name, version, parameter, document))
    }

    /// Checks that a package may have this name and version.
    pub fn check_identity(name: &str, version: &str) -> Result<()> {
        let is_legal = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if !is_legal || ["pulumi", "input", BASE].contains(&name) {
            return Err(Error(format!(
                "{name:?} cannot name a package; give name=<name>, with a letter and then letters, digits, `-` or `_`, \
                 other than pulumi, input and kubernetes"
            )));
        }
        check_version(version)
    }

    fn new(name: &str, version: &str, parameter: Vec<u8>, document: Document) -> Self {
        let index = Index::new(&document.definitions, document.notes.is_some());
        let mut kinds = HashMap::new();
        for entry in index
            .entries()
            .filter(|entry| entry.role != Role::Type && !entry.is_meta())
        {
            let Some(gvk) = entry.node.gvk() else {
                continue;
            };
            let kind = ExtensionKind {
                api_version: gvk.api_version(),
                kind: gvk.kind.to_owned(),
                is_patch: false,
                is_list: entry.role == Role::List,
                renames: Renames::of(&index, entry.definition),
                definition: entry.definition.to_owned(),
            };
            kinds.extend(entry.has_patch.then(|| {
                (
                    entry.token(name, true),
                    ExtensionKind {
                        is_patch: true,
                        ..kind.clone()
                    },
                )
            }));
            kinds.insert(entry.token(name, false), kind);
        }
        Self {
            name: name.into(),
            version: version.into(),
            parameter,
            document,
            kinds,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn version(&self) -> &str {
        &self.version
    }

    /// The bytes from which [`Extension::from_parameter`] rebuilds it.
    pub fn parameter(&self) -> &[u8] {
        &self.parameter
    }

    /// The kind behind a resource's token.
    pub fn kind(&self, token: &str) -> Option<&ExtensionKind> {
        self.kinds.get(token)
    }

    /// Whether it has this kind, as the cluster spells it.
    pub fn defines(&self, api_version: &str, kind: &str) -> bool {
        self.find(api_version, kind).is_some()
    }

    fn find(&self, api_version: &str, kind: &str) -> Option<&ExtensionKind> {
        self.kinds
            .values()
            .find(|known| known.kind == kind && known.api_version == api_version)
    }

    /// What the API server would refuse or drop in an object, if this extension has its kind.
    pub fn validate(&self, object: &Value, is_patch: bool) -> Option<Vec<Finding>> {
        let kind = self.find(object["apiVersion"].as_str()?, object["kind"].as_str()?)?;
        let definitions = &self.document.definitions;
        Some(validate::with_definitions(
            definitions,
            definitions.get(&kind.definition)?,
            object,
            is_patch,
        ))
    }

    /// The package's schema as JSON, on top of this version of the base package.
    pub fn schema(&self, base_version: &str) -> String {
        let notes = self.document.notes.as_ref();
        let package = Package {
            name: &self.name,
            base_version: Some(base_version),
            cluster_scoped: notes.map_or(&[], |notes| &notes.cluster_scoped),
            index: Index::new(&self.document.definitions, notes.is_some()),
        };
        let base = json!({"name": BASE, "version": base_version});
        let parameter = BASE64_STANDARD.encode(&self.parameter);
        let schema = Schema {
            name: &self.name,
            version: &self.version,
            description: "Typed Kubernetes custom resources.",
            dependencies: json!([base]),
            extension_parameterization: object([
                ("baseProvider", base),
                ("parameter", parameter.into()),
            ]),
            types: types_as_text(&package),
            resources: package.resources(),
            language: languages(&package),
        };
        serde_json::to_string(&schema).expect("every key is a string")
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Schema<'a> {
    name: &'a str,
    version: &'a str,
    description: &'a str,
    dependencies: Value,
    extension_parameterization: Value,
    types: BTreeMap<String, Box<RawValue>>,
    resources: Object,
    language: Value,
}

/// The types are most of the work, so two threads share them. A tree of them all would be many times their text.
fn types_as_text(package: &Package) -> BTreeMap<String, Box<RawValue>> {
    let write = |patch| -> Vec<_> {
        let text = |described| to_raw_value(&described).expect("every key is a string");
        package
            .types(patch)
            .map(|(token, described)| (token, text(described)))
            .collect()
    };
    thread::scope(|scope| {
        let patches = scope.spawn(|| write(true));
        write(false)
            .into_iter()
            .chain(patches.join().unwrap_or_else(|panic| resume_unwind(panic)))
            .collect()
    })
}

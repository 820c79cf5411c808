//! An extension: a package of typed custom resources that the base provider serves.
//!
//! Its parameter, which the CLI keeps in SDKs and state, is an OpenAPI v2 document of flattened
//! definitions, as the official provider's is. All else is derived from those bytes.

mod crd;
mod document;
mod renames;
mod schema;

use std::collections::HashMap;

use serde_json::Value;

pub use crd::Crd;
pub(crate) use crd::complete_custom_kind;
pub use renames::Renames;

use crate::error::{Error, Result};
use crate::names::is_plain_name;
use crate::openapi::Node;
use crate::package::{BASE, Index, Package, Role, Variant, check_version};
use crate::validate::{self, Finding};
use document::Document;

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
    /// Whether the resource patches an existing object. The token alone cannot tell: a kind may end
    /// in `Patch`.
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
        let document = Document::from_crds(name, version, crds)?;
        let parameter = serde_json::to_vec(&document).map_err(|error| Error(error.to_string()))?;
        Ok(Self::new(name, version, parameter, document))
    }

    /// The extension that a stored parameter describes, ours or the official provider's.
    pub fn from_parameter(name: &str, version: &str, parameter: Vec<u8>) -> Result<Self> {
        let document = Document::parse(name, &parameter)?;
        Ok(Self::new(name, version, parameter, document))
    }

    /// Checks that a package may have this name and version.
    pub fn check_identity(name: &str, version: &str) -> Result<()> {
        if !is_plain_name(name) || ["pulumi", "input", BASE].contains(&name) {
            return Err(Error(format!(
                "{name:?} cannot name a package; give name=<name>, with a letter and then \
                 letters, digits, `-` or `_`, other than pulumi, input and kubernetes"
            )));
        }
        check_version(version)
    }

    fn new(name: &str, version: &str, parameter: Vec<u8>, document: Document) -> Self {
        let index = Index::new(&document.definitions, document.may_rename());
        let mut kinds = HashMap::new();
        for entry in index.entries() {
            if entry.role == Role::Type || entry.is_meta() {
                continue;
            }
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
            if entry.has(Variant::Patch) {
                let mut patch = kind.clone();
                patch.is_patch = true;
                kinds.insert(entry.token(name, Variant::Patch), patch);
            }
            kinds.insert(entry.token(name, Variant::Whole), kind);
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
        let schema = definitions.get(&kind.definition)?;
        Some(validate::with_definitions(
            definitions,
            schema,
            object,
            is_patch,
        ))
    }

    /// The package's schema as JSON, on top of this version of the base package.
    pub fn schema(&self, base_version: &str) -> String {
        let package = Package {
            name: &self.name,
            base_version: Some(base_version),
            cluster_scoped: self.document.cluster_scoped(),
            index: Index::new(&self.document.definitions, self.document.may_rename()),
        };
        schema::write(&package, &self.version, &self.parameter)
    }
}

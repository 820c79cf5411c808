//! The messages about packages, resources and functions.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::{CheckFailure, Map, PropertyPath, Segment, Urn};

/// The parameters of a package.
#[derive(Clone, Debug, PartialEq)]
pub enum ParameterizeRequest {
    /// What the user typed after `pulumi package add`.
    Args(Vec<String>),
    /// What an earlier schema embedded in an SDK.
    Value {
        /// The package's name.
        name: String,
        /// The package's version.
        version: String,
        /// The embedded parameter.
        value: Vec<u8>,
    },
}

/// The package that some parameters describe.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ParameterizeResponse {
    /// Its name.
    pub name: String,
    /// Its version, in strict semver.
    pub version: String,
}

/// Which schema is wanted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GetSchemaRequest {
    /// The name of a parameterized package, or empty for the provider's own.
    pub subpackage_name: String,
    /// That package's version.
    pub subpackage_version: String,
}

/// The provider's configuration.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ConfigureRequest {
    /// The provider resource's URN. Empty before CLI 3.154.
    pub urn: Urn,
    /// The settings. Booleans, numbers and objects often arrive as strings of JSON.
    pub args: Map,
}

/// Inputs to validate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckRequest {
    /// The resource.
    pub urn: Urn,
    /// The stored inputs. Empty for a new resource and for a replacement.
    pub olds: Map,
    /// The program's inputs.
    pub news: Map,
    /// Derive generated names from this, so that a preview and its update agree.
    pub random_seed: Vec<u8>,
    /// The stack's naming policy, if it has one.
    pub autonaming: Option<Autonaming>,
}

/// How to name a resource that the program left unnamed.
#[derive(Clone, Debug, PartialEq)]
pub enum Autonaming {
    /// Use this name, adapted if need be.
    Propose(String),
    /// Use exactly this name, or fail.
    Enforce(String),
    /// Fail: the program must give a name.
    Disable,
}

/// Validated inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckResponse {
    /// The inputs to store.
    pub inputs: Map,
    /// What is wrong with them.
    pub failures: Vec<CheckFailure>,
}

/// A stored resource and its new inputs. After a refresh the sides are swapped: the old side is
/// what was just read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiffRequest {
    /// The resource.
    pub urn: Urn,
    /// Its id.
    pub id: String,
    /// The stored outputs.
    pub old_outputs: Map,
    /// The stored inputs.
    pub old_inputs: Map,
    /// The checked new inputs.
    pub news: Map,
    /// The paths of the `ignoreChanges` option. See [`PropertyPath::parse`].
    pub ignore_changes: Vec<String>,
}

/// What would change. [`DiffResponse::from_detailed`] fills in every field consistently.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiffResponse {
    /// The verdict.
    pub changes: Changes,
    /// The changes by property path.
    pub detailed_diff: Option<BTreeMap<String, PropertyDiff>>,
    /// The top-level properties that change.
    pub diffs: Vec<String>,
    /// The properties that force a replacement.
    pub replaces: Vec<String>,
    /// The properties that will never change.
    pub stables: Vec<String>,
    /// Whether a replacement must delete the old resource first.
    pub delete_before_replace: bool,
}

impl DiffResponse {
    /// The response for exactly these changes. With none, the resource is unchanged.
    pub fn from_detailed(changes: impl IntoIterator<Item = (PropertyPath, PropertyDiff)>) -> Self {
        let mut detailed = BTreeMap::new();
        let mut diffs = BTreeSet::new();
        let mut replaces = BTreeSet::new();
        for (path, diff) in changes {
            if let Some(Segment::Key(top)) = path.segments().first() {
                diffs.insert(top.clone());
                if diff.replace {
                    replaces.insert(top.clone());
                }
            }
            detailed.insert(path.to_string(), diff);
        }
        Self {
            changes: if detailed.is_empty() {
                Changes::None
            } else {
                Changes::Some
            },
            detailed_diff: Some(detailed),
            diffs: diffs.into_iter().collect(),
            replaces: replaces.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Whether the engine will replace the resource.
    pub fn is_replacement(&self) -> bool {
        !self.replaces.is_empty()
            || self
                .detailed_diff
                .iter()
                .flatten()
                .any(|(_, diff)| diff.replace)
    }
}

/// Whether a resource changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Changes {
    /// The engine should compare the inputs itself.
    #[default]
    Unknown,
    /// It does not.
    None,
    /// It does.
    Some,
}

/// The change to one property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PropertyDiff {
    /// What happens to it.
    pub kind: DiffKind,
    /// Whether that forces a replacement.
    pub replace: bool,
    /// Whether the old side to show is in the old inputs, rather than the old outputs.
    pub input_diff: bool,
}

/// What happens to a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffKind {
    /// It appears.
    Add,
    /// It goes.
    Delete,
    /// Its value changes.
    Update,
}

/// A resource to create.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateRequest {
    /// The resource.
    pub urn: Urn,
    /// The checked inputs.
    pub inputs: Map,
    /// The user's custom timeout, which the provider must enforce.
    pub timeout: Option<Duration>,
    /// Change nothing, and answer with unknowns for what cannot be predicted.
    pub preview: bool,
}

/// A created resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CreateResponse {
    /// Its id, which is never encrypted. May be empty only in a preview.
    pub id: String,
    /// Its outputs.
    pub outputs: Map,
}

/// A resource to read. An import has neither outputs nor inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadRequest {
    /// The resource.
    pub urn: Urn,
    /// Its id.
    pub id: String,
    /// The stored outputs, or what was passed to `.get()`.
    pub outputs: Map,
    /// The stored inputs.
    pub inputs: Map,
    /// The user's custom timeout, which the provider must enforce.
    pub timeout: Option<Duration>,
}

/// A resource as it is now. The default value says that it is gone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReadResponse {
    /// Its id, or empty if it does not exist.
    pub id: String,
    /// Its outputs.
    pub outputs: Map,
    /// Its inputs, as `check` would return them. `None` keeps the stored ones, and fails an import.
    pub inputs: Option<Map>,
}

/// A resource to update.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UpdateRequest {
    /// The resource.
    pub urn: Urn,
    /// Its id.
    pub id: String,
    /// The stored outputs.
    pub old_outputs: Map,
    /// The stored inputs.
    pub old_inputs: Map,
    /// The checked new inputs.
    pub news: Map,
    /// The paths of the `ignoreChanges` option. See [`PropertyPath::parse`].
    pub ignore_changes: Vec<String>,
    /// The user's custom timeout, which the provider must enforce.
    pub timeout: Option<Duration>,
    /// Change nothing, and answer with unknowns for what cannot be predicted.
    pub preview: bool,
}

/// An updated resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UpdateResponse {
    /// All its outputs.
    pub outputs: Map,
}

/// A resource to delete.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DeleteRequest {
    /// The resource.
    pub urn: Urn,
    /// Its id.
    pub id: String,
    /// The stored outputs.
    pub outputs: Map,
    /// The stored inputs.
    pub inputs: Map,
    /// The user's custom timeout, which the provider must enforce.
    pub timeout: Option<Duration>,
}

/// A call of a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InvokeRequest {
    /// The function's token.
    pub token: String,
    /// Its arguments.
    pub args: Map,
    /// Whether this is a preview. Always false before CLI 3.206.
    pub preview: bool,
}

/// What a function returned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InvokeResponse {
    /// The result, which must hold no unknown.
    pub outputs: Map,
    /// What is wrong with the arguments.
    pub failures: Vec<CheckFailure>,
}

/// A request for one page of existing resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListRequest {
    /// The resource type.
    pub token: String,
    /// The filter, shaped by the schema's `listInputs`.
    pub query: Map,
    /// The most results over all pages. Every page repeats it, so keep what remains in the
    /// continuation token.
    pub limit: Option<u64>,
    /// The most results in this page.
    pub page_size: Option<u64>,
    /// Where the last page ended, or empty for the first.
    pub continuation_token: String,
}

/// One page of existing resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListResponse {
    /// The query holds unknowns, so there is no answer yet.
    pub computed: bool,
    /// The resources.
    pub items: Vec<ListItem>,
    /// Where the next page starts, or empty after the last.
    pub continuation_token: String,
}

/// An existing resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListItem {
    /// An id that `read` accepts.
    pub id: String,
    /// A name to suggest for it.
    pub name: String,
}

/// Which conversion table is wanted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GetMappingRequest {
    /// The ecosystem, such as `terraform`.
    pub key: String,
    /// The provider in that ecosystem, or empty for the main one.
    pub provider: String,
}

/// A conversion table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    /// The provider that it converts from.
    pub provider: String,
    /// The table, in the converter's format.
    pub data: Vec<u8>,
}

//! A Release's id, inputs and outputs.
//!
//! Checked inputs have every zero value filled in, as the official provider stores them.

use pulumi_provider::{Error, Map, Result, Value};

use super::state::INPUTS;

/// The input that holds the hash of a local chart's files. The official provider ignores it.
pub(crate) const CHECKSUM: &str = "checksum";

/// What starts our checksums, and not those of old official releases.
pub(crate) const CHECKSUM_PREFIX: &str = "files-sha256:";

/// What stands for the checksum of any other chart, once the Release exists. It tells the inputs
/// that we have checked from the official provider's.
pub(crate) const NOT_LOCAL: &str = "none";

/// What stands for the checksum in imported inputs, followed by the name of the release's chart.
pub(crate) const IMPORTED_PREFIX: &str = "imported:";

/// The output that says what a refresh found changed, by object. The official provider ignores it.
pub(crate) const DRIFT: &str = "drift";

/// A flag that is stored only when true.
///
/// An official release that does not know it would take `false` for a removed input.
pub(crate) const TAKE_OWNERSHIP: &str = "takeOwnership";

pub(crate) const DEFAULT_TIMEOUT_SECONDS: i64 = 300;

/// The inputs that are booleans, other than [`TAKE_OWNERSHIP`].
pub(crate) const FLAGS: [&str; 20] = [
    "allowNullValues",
    "atomic",
    "cleanupOnFail",
    "createNamespace",
    "dependencyUpdate",
    "devel",
    "disableCRDHooks",
    "disableOpenapiValidation",
    "disableWebhooks",
    "forceUpdate",
    "lint",
    "recreatePods",
    "renderSubchartNotes",
    "replace",
    "resetValues",
    "reuseValues",
    "skipAwait",
    "skipCrds",
    "verify",
    "waitForJobs",
];

/// The inputs that are strings.
pub(crate) const TEXTS: [&str; 7] = [
    "chart",
    "description",
    "keyring",
    "name",
    "namespace",
    "postrender",
    "version",
];

/// The checked inputs of a Release with nothing set.
pub(crate) fn default_inputs() -> Map {
    let mut inputs = Map::new();
    inputs.extend(FLAGS.map(|key| (key.to_owned(), false.into())));
    inputs.extend(TEXTS.map(|key| (key.to_owned(), "".into())));
    inputs.insert("timeout".into(), DEFAULT_TIMEOUT_SECONDS.into());
    inputs.insert("values".into(), Map::new().into());
    inputs
}

/// Whether an input is true.
pub(crate) fn is_on(inputs: &Map, key: &str) -> bool {
    inputs.get(key).and_then(Value::as_bool) == Some(true)
}

/// An input that is a known string, or `""`.
pub(crate) fn text<'a>(inputs: &'a Map, key: &str) -> &'a str {
    inputs.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// The checksum of a local chart, if this provider stored one.
pub(crate) fn checksum(inputs: &Map) -> Option<&str> {
    let checksum = text(inputs, CHECKSUM);
    checksum.starts_with(CHECKSUM_PREFIX).then_some(checksum)
}

/// The name of the release's chart, if these inputs come from an import and not from a program.
pub(crate) fn imported_chart(inputs: &Map) -> Option<&str> {
    text(inputs, CHECKSUM).strip_prefix(IMPORTED_PREFIX)
}

/// Whether these inputs may come from the official provider's Check.
pub(crate) fn may_be_official(inputs: &Map) -> bool {
    let is_marked = text(inputs, CHECKSUM) == NOT_LOCAL || imported_chart(inputs).is_some();
    !is_marked && checksum(inputs).is_none()
}

/// Whether inputs or outputs have any value for the chart.
pub(crate) fn has_values(properties: &Map) -> bool {
    let values = properties.get("values").unwrap_or(&Value::Null);
    values.is_unknown() || values.as_object().is_some_and(|values| !values.is_empty())
}

/// The namespace and the name in a Release's id.
pub(crate) fn split_id(id: &str) -> Result<(&str, &str)> {
    match id.split_once('/') {
        Some((namespace, name)) if !namespace.is_empty() && !name.is_empty() => {
            Ok((namespace, name))
        }
        _ => Err(Error::new(format!(
            "the id of a Release is <namespace>/<name>, not {id:?}"
        ))),
    }
}

/// The inputs that were last deployed.
pub(crate) fn deployed_inputs(outputs: &Map) -> Option<&Map> {
    outputs.get(INPUTS)?.as_object()
}

/// The outputs that follow from the inputs alone.
pub(crate) fn outputs(inputs: &Map) -> Map {
    let mut outputs = inputs.clone();
    outputs.remove(CHECKSUM);
    // An official release that knows this input compares it with the outputs.
    outputs.entry(TAKE_OWNERSHIP.into()).or_insert(false.into());
    outputs.insert(INPUTS.into(), Value::secret(inputs.clone()));
    outputs
}

/// The outputs in a preview, where what Helm will record is unknown.
pub(crate) fn previewed_outputs(inputs: &Map) -> Map {
    let mut outputs = outputs(inputs);
    outputs.insert("status".into(), Value::Unknown);
    outputs.insert("resourceNames".into(), Value::Unknown);
    outputs
}

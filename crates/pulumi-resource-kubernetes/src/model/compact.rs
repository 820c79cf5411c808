//! Compact state, an opt-in.
//!
//! The engine rewrites the whole state after each step, so its time follows the state's size.
//! Compact outputs have no `managedFields`, which every write reads afresh. A CRD's schemas stay
//! only in the resource's inputs, and not twice more in its outputs.

use pulumi_provider::{Map, Value};

use super::state::INPUTS;

const SCHEMA: &str = "schema";

/// Makes outputs compact.
pub(crate) fn shrink(outputs: &mut Map) {
    if let Some(metadata) = member(outputs, "metadata") {
        metadata.remove("managedFields");
    }
    let Some(last_sent) = member(outputs, INPUTS) else {
        return;
    };
    // A schema that the program does not declare could not be put back, so it stays.
    let mut declared_versions = Vec::new();
    for version in crd_versions(last_sent) {
        if version.remove(SCHEMA).is_some() {
            declared_versions.push(version.get("name").cloned());
        }
    }
    for version in crd_versions(outputs) {
        if declared_versions.contains(&version.get("name").cloned()) {
            version.remove(SCHEMA);
        }
    }
}

/// Puts back the schemas that compact outputs lack.
///
/// Every version of a `v1` CRD has a schema, so full outputs are left as they are.
pub(crate) fn expand(outputs: &mut Map, inputs: &Map) {
    let declared = inputs.get("spec").and_then(|spec| spec.get("versions"));
    let Some(declared) = declared.and_then(Value::as_array) else {
        return;
    };
    restore_schemas(outputs, declared);
    if let Some(last_sent) = member(outputs, INPUTS) {
        restore_schemas(last_sent, declared);
    }
}

fn restore_schemas(crd: &mut Map, declared_versions: &[Value]) {
    for version in crd_versions(crd) {
        if version.contains_key(SCHEMA) {
            continue;
        }
        let declared = declared_versions
            .iter()
            .find(|declared| declared.get("name") == version.get("name"));
        if let Some(schema) = declared.and_then(|declared| declared.get(SCHEMA)) {
            version.insert(SCHEMA.to_owned(), schema.clone());
        }
    }
}

fn member<'a>(object: &'a mut Map, key: &str) -> Option<&'a mut Map> {
    object.get_mut(key)?.as_object_mut()
}

/// The versions of a `v1` CRD. Any other object has none.
fn crd_versions(object: &mut Map) -> Vec<&mut Map> {
    if object.get("apiVersion").and_then(Value::as_str) != Some("apiextensions.k8s.io/v1") {
        return Vec::new();
    }
    let versions = member(object, "spec").and_then(|spec| spec.get_mut("versions"));
    match versions.map(Value::exposed_mut) {
        Some(Value::Array(items)) => items.iter_mut().filter_map(Value::as_object_mut).collect(),
        _ => Vec::new(),
    }
}

//! What is left out of an object's outputs, to keep the state small.
//!
//! The engine rewrites the whole state after each step, so its time follows the state's size. A
//! CRD's schemas are kept in the resource's inputs, and not twice more in its outputs. The outputs
//! note each place where those two copies differed from the inputs, so both can be put back.

use std::collections::{BTreeMap, BTreeSet};

use pulumi_provider::{Map, Value};
use serde_json::{Value as Json, json};

use super::document::Document;
use super::state::INPUTS;

const SCHEMA: &str = "schema";
const SCHEMA_ROOT: &str = "openAPIV3Schema";

/// The output that lists the differences, as JSON text. It is absent if there are none.
///
/// Each has a `version` and a `path` of keys in its schema. It has the value there in [`SENT`] and
/// in [`LIVE`], unless that copy had none.
const DIFFERENCES: &str = "__schemaDifferences";
const SENT: &str = "sent";
const LIVE: &str = "live";

/// The schemas of a CRD, by version. Any other object has none.
pub(crate) struct Schemas(BTreeMap<String, Value>);

impl Schemas {
    pub fn of(object: &Map) -> Self {
        let schemas = schemas_in(object).into_iter();
        Self(BTreeMap::from_iter(
            schemas.map(|(name, schema)| (name.to_owned(), schema.clone())),
        ))
    }
}

/// Every write reads them afresh.
pub(crate) fn drop_managed_fields(outputs: &mut Map) {
    if let Some(metadata) = member(outputs, "metadata") {
        metadata.remove("managedFields");
    }
}

/// Leaves out the schemas that [`restore_schemas`] can put back. Any that is not declared stays.
///
/// `declared` are those of the inputs that the engine stores. With `None`, they are the ones sent.
pub(crate) fn drop_schemas(outputs: &mut Map, mut declared: Option<Schemas>) {
    let Some(last_sent) = outputs.get(INPUTS).and_then(Value::as_object) else {
        return;
    };
    let live_schemas = schemas_in(outputs);
    let mut versions = Vec::new();
    for name in schemas_in(last_sent).into_keys() {
        let is_declared = declared.as_ref().is_none_or(|it| it.0.contains_key(name));
        if is_declared && live_schemas.contains_key(name) {
            versions.push(name.to_owned());
        }
    }

    let mut differences = Vec::new();
    for version in &versions {
        let sent = member(outputs, INPUTS).map(|last_sent| take_schema(last_sent, version));
        let live = take_schema(outputs, version);
        let own = declared.as_mut().and_then(|it| it.0.remove(version));
        let own = own.map(root_of);
        let copies = Copies {
            declared: own.as_ref().or(sent.as_ref()),
            sent: sent.as_ref(),
            live: Some(&live),
        };
        copies.compare(version, &mut Vec::new(), &mut differences);
    }
    if !differences.is_empty() {
        let is_secret = outputs.get("spec").is_some_and(Value::contains_secret);
        let text = Value::from(Json::Array(differences).to_string());
        outputs.insert(DIFFERENCES.to_owned(), text.secret_if(is_secret));
    }
}

/// Puts back the schemas that outputs lack.
///
/// Every version of a `v1` CRD has a schema, so full outputs are left as they are.
pub(crate) fn restore_schemas(outputs: &mut Map, inputs: &Map) {
    let declared = schemas_in(inputs);
    if declared.is_empty() {
        return;
    }
    let noted = outputs.remove(DIFFERENCES).unwrap_or_default();
    let differences: Vec<Json> =
        serde_json::from_str(noted.as_str().unwrap_or_default()).unwrap_or_default();
    restore_copy(outputs, &declared, &differences, LIVE);
    if let Some(last_sent) = member(outputs, INPUTS) {
        restore_copy(last_sent, &declared, &differences, SENT);
    }
}

/// What the three copies of a schema have in one place.
#[derive(Clone, Copy)]
struct Copies<'a> {
    declared: Option<&'a Json>,
    sent: Option<&'a Json>,
    live: Option<&'a Json>,
}

impl<'a> Copies<'a> {
    /// Notes both values wherever either differs from the declared one. An edit that needs no
    /// update changes the stored inputs in just such a place, and leaves the outputs as they are.
    fn compare(self, version: &str, path: &mut Vec<&'a str>, differences: &mut Vec<Json>) {
        if self.declared == self.sent && self.sent == self.live {
            return;
        }
        let maps = [self.declared, self.sent, self.live].map(|copy| copy?.as_object());
        if let [Some(declared), Some(sent), Some(live)] = maps {
            for key in BTreeSet::from_iter(declared.keys().chain(sent.keys()).chain(live.keys())) {
                let members = Self {
                    declared: declared.get(key),
                    sent: sent.get(key),
                    live: live.get(key),
                };
                path.push(key);
                members.compare(version, path, differences);
                path.pop();
            }
            return;
        }
        let mut difference = json!({"version": version, "path": path});
        for (copy, value) in [(SENT, self.sent), (LIVE, self.live)] {
            if let Some(value) = value {
                difference[copy] = value.clone();
            }
        }
        differences.push(difference);
    }
}

fn restore_copy(
    crd: &mut Map,
    declared: &BTreeMap<&str, &Value>,
    differences: &[Json],
    copy: &str,
) {
    for version in versions_mut(crd) {
        let Some((name, schema)) = declared.get_key_value(name_of(version)) else {
            continue;
        };
        if version.contains_key(SCHEMA) {
            continue;
        }
        let mut schema = (*schema).clone();
        for difference in differences.iter().filter(|it| it["version"] == *name) {
            let steps = difference["path"].as_array().into_iter().flatten();
            let mut path = vec![SCHEMA_ROOT];
            path.extend(steps.filter_map(Json::as_str));
            set(&mut schema, &path, difference.get(copy));
        }
        version.insert(SCHEMA.to_owned(), schema);
    }
}

/// Sets the value at a path of keys, or with `None` removes it.
fn set(parent: &mut Value, path: &[&str], value: Option<&Json>) {
    let Some(members) = parent.as_object_mut() else {
        return;
    };
    match (path, value) {
        ([], _) => {}
        ([key], None) => {
            members.remove(*key);
        }
        ([key], Some(value)) => {
            members.insert((*key).to_owned(), value.clone().into());
        }
        ([key, rest @ ..], _) => {
            if let Some(member) = members.get_mut(*key) {
                set(member, rest, value);
            }
        }
    }
}

fn take_schema(crd: &mut Map, version: &str) -> Json {
    let mut versions = versions_mut(crd).into_iter();
    let found = versions.find(|it| name_of(it) == version);
    root_of(found.and_then(|it| it.remove(SCHEMA)).unwrap_or_default())
}

/// The one member of a version's `schema`, as the cluster spells it.
fn root_of(schema: Value) -> Json {
    let mut json = Document::from(schema).json;
    json.get_mut(SCHEMA_ROOT)
        .map(Json::take)
        .unwrap_or_default()
}

fn schemas_in(crd: &Map) -> BTreeMap<&str, &Value> {
    let mut schemas = BTreeMap::new();
    if !is_v1_crd(crd) {
        return schemas;
    }
    let versions = crd.get("spec").and_then(|spec| spec.get("versions"));
    let versions = versions.and_then(Value::as_array).unwrap_or_default();
    for version in versions.iter().filter_map(Value::as_object) {
        if let Some(schema) = version.get(SCHEMA) {
            schemas.insert(name_of(version), schema);
        }
    }
    schemas
}

fn versions_mut(crd: &mut Map) -> Vec<&mut Map> {
    if !is_v1_crd(crd) {
        return Vec::new();
    }
    let versions = member(crd, "spec").and_then(|spec| spec.get_mut("versions"));
    match versions.map(Value::exposed_mut) {
        Some(Value::Array(items)) => items.iter_mut().filter_map(Value::as_object_mut).collect(),
        _ => Vec::new(),
    }
}

fn is_v1_crd(object: &Map) -> bool {
    object.get("apiVersion").and_then(Value::as_str) == Some("apiextensions.k8s.io/v1")
}

fn name_of(version: &Map) -> &str {
    let name = version.get("name").and_then(Value::as_str);
    name.unwrap_or_default()
}

fn member<'a>(object: &'a mut Map, key: &str) -> Option<&'a mut Map> {
    object.get_mut(key)?.as_object_mut()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::document::Secrets;
    use crate::model::state::State;

    fn crd(schema: &Json, secrets: &Secrets) -> Document {
        let version = json!({"name": "v1", "schema": {SCHEMA_ROOT: schema}});
        Document {
            json: json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": {"versions": [version]}}),
            secrets: secrets.clone(),
        }
    }

    #[test]
    fn both_copies_come_back_as_they_were() {
        let plain = json!({"type": "object", "x-kubernetes-map-type": "atomic"});
        let with = |key: &str, value: Json| {
            let mut schema = plain.clone();
            schema["properties"] = json!({"size": {"type": "string", key: value}});
            schema
        };
        let nullable = with("nullable", json!(false));
        let ruled = with("x-kubernetes-validations", json!([{"rule": "hidden"}]));
        // What is declared, sent and live, and the stored inputs after an edit with no update.
        for (declared, sent, live, stored_later) in [
            (&plain, &plain, &plain, &plain),
            (&plain, &plain, &ruled, &plain),
            (&plain, &plain, &ruled, &ruled),
            (&nullable, &nullable, &ruled, &ruled),
            (&nullable, &ruled, &ruled, &nullable),
            (&ruled, &plain, &nullable, &ruled),
        ] {
            let secret_spec = Secrets::Under([("spec".to_owned(), Secrets::Whole)].into());
            for secrets in [Secrets::None, secret_spec] {
                let [declared, sent, live, stored_later] =
                    [declared, sent, live, stored_later].map(|schema| crd(schema, &secrets));
                let state = State::new(live.json.clone(), sent.clone(), String::new());
                let mut outputs = state.into_outputs();
                drop_schemas(&mut outputs, Some(Schemas::of(&declared.into_inputs())));
                let shown = format!("{outputs:?}");
                assert!(!shown.contains("atomic"), "{shown}");
                assert!(secrets == Secrets::None || !shown.contains("hidden"));

                restore_schemas(&mut outputs, &stored_later.into_inputs());
                let restored = State::from(outputs);
                assert_eq!(restored.live, live.json);
                assert_eq!(restored.inputs.json, sent.json);
                assert_eq!(restored.inputs.secrets, secrets);
            }
        }
    }
}

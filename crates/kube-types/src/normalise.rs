//! The normal form of a declared object: what is left of it after a trip through the Go types of
//! Kubernetes.
//!
//! Stacks hold their inputs in this form, so a departure from it shows as a change to an unchanged
//! program.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use plugin_support::spelling;
use serde_json::{Map, Value};

use crate::kinds;
use crate::object::{Object, UNKNOWN, is_unknown};
use crate::path::{Path, Step};
use crate::scalar;
use crate::table::{Shape, Slot, Struct};

pub use crate::scalar::decode_base64;

/// The parts of `metadata` that only the API server writes.
const SERVER_METADATA: [&str; 7] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

/// The annotation that, when `true`, keeps the fields that the type table lacks, as those of a
/// newer Kubernetes.
pub const SEND_UNKNOWN_FIELDS: &str = "pulumi.com/sendUnknownFields";

/// A field that the object's type does not have.
#[derive(Debug, PartialEq)]
pub struct UnknownField {
    pub path: Path,
    /// The real field with the most similar name, if one is close.
    pub nearest: Option<&'static str>,
}

/// A value that does not fit its field.
#[derive(Debug, PartialEq)]
pub struct WrongType {
    pub path: Path,
    /// What the field takes, as in "a string".
    pub expected: &'static str,
}

/// What normalising found wrong with an object.
#[derive(Debug, Default, PartialEq)]
pub struct Findings {
    /// These were dropped.
    pub unknown_fields: Vec<UnknownField>,
    /// If there is one, the object was left as declared.
    pub wrong_type: Option<WrongType>,
}

/// Brings an object into normal form. Values that are not known yet stay, and the rest is
/// normalised around them.
pub fn normalise(object: &mut Value) -> Findings {
    let mut findings = Findings::default();
    if object.is_secret() {
        findings.wrong_type = normalise_secret(object).err();
    } else if object.is_crd() {
        normalise_crd(object);
    } else if let Some(kind) = kinds::find(object.api_version(), object.kind())
        && kind.is_typed()
    {
        match normalise_typed(object, Slot::named(kind.type_name)) {
            Ok(dropped) => findings.unknown_fields = dropped,
            Err(wrong_type) => findings.wrong_type = Some(wrong_type),
        }
    }
    for key in SERVER_METADATA {
        object.take_at(&["metadata", key]);
    }
    findings
}

fn normalise_crd(crd: &mut Value) {
    crd.take_at(&["status"]);
    if crd["spec"]["preserveUnknownFields"] == false {
        crd.take_at(&["spec", "preserveUnknownFields"]);
    }
}

/// Returns the fields that it dropped. On an error the object is left as it was.
fn normalise_typed(object: &mut Value, slot: Slot) -> Result<Vec<UnknownField>, WrongType> {
    let mut unknown_fields = Vec::new();
    let mut normal = round_trip(object, slot, &mut Path::default(), &mut unknown_fields)?;
    if object.annotation(SEND_UNKNOWN_FIELDS) == Some("true") {
        for field in unknown_fields.drain(..) {
            copy(&field.path.0, object, &mut normal);
        }
    }
    *object = normal;
    Ok(unknown_fields)
}

/// Copies the value at a path to the same place in another object.
fn copy(path: &[Step], from: &Value, to: &mut Value) {
    match path {
        [] => *to = from.clone(),
        [Step::Key(key), rest @ ..] => copy(rest, &from[key], &mut to[key]),
        [Step::Index(index), rest @ ..] => copy(rest, &from[index], &mut to[index]),
    }
}

/// Moves `stringData` into `data`, where the API server keeps it.
fn normalise_secret(secret: &mut Value) -> Result<(), WrongType> {
    check_secret(secret)?;
    if is_unknown(&secret["stringData"]) {
        secret.take_at(&["stringData"]);
        secret.put(&["data"], UNKNOWN);
        return Ok(());
    }

    let encoded = encode_string_data(secret);
    if !encoded.is_empty() {
        secret.take_at(&["stringData"]);
        for (key, text) in encoded {
            secret.put(&["data", &key], text);
        }
    } else if let Some(Value::Object(data)) = secret.get_mut("data") {
        for value in data.values_mut() {
            if let Some(normal) = scalar::normal_form(value, Shape::Bytes) {
                *value = normal;
            }
        }
    }
    Ok(())
}

fn check_secret(secret: &Value) -> Result<(), WrongType> {
    for (key, value) in entries(&secret["stringData"]) {
        if !value.is_string() && !value.is_null() {
            return Err(WrongType {
                path: Path::of(&["stringData", key]),
                expected: "a string",
            });
        }
    }
    for (key, value) in entries(&secret["data"]) {
        let is_overridden = secret["stringData"][key].is_string();
        if value.is_null() || is_unknown(value) || is_overridden {
            continue;
        }
        if value.as_str().and_then(decode_base64).is_none() {
            return Err(WrongType {
                path: Path::of(&["data", key]),
                expected: "base64 text (plain text belongs in stringData)",
            });
        }
    }
    Ok(())
}

/// The entries of `stringData` in base64. There are none if one is null: then nothing is moved.
fn encode_string_data(secret: &Value) -> Vec<(String, String)> {
    let mut encoded = Vec::new();
    for (key, value) in entries(&secret["stringData"]) {
        let text = match value.as_str() {
            Some(UNKNOWN) => UNKNOWN.to_owned(),
            Some(text) => BASE64_STANDARD.encode(text),
            None => return Vec::new(),
        };
        encoded.push((key.clone(), text));
    }
    encoded
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

/// What Go would write after reading `value` into the slot's type. Fields that the type lacks are
/// added to `unknown`.
fn round_trip(
    value: &Value,
    slot: Slot,
    path: &mut Path,
    unknown: &mut Vec<UnknownField>,
) -> Result<Value, WrongType> {
    if value.is_null() {
        return Ok(zero_value(slot));
    }
    if is_unknown(value) {
        return Ok(value.clone());
    }
    let mut descend =
        |step, value, slot| path.within(step, |path| round_trip(value, slot, path, unknown));
    match (slot.shape(), value) {
        (Shape::List(item), Value::Array(items)) => items
            .iter()
            .enumerate()
            .map(|(index, value)| descend(Step::Index(index), value, item))
            .collect(),
        (Shape::Map(entry), Value::Object(map)) => map
            .iter()
            .map(|(key, value)| Ok((key, descend(Step::Key(key.clone()), value, entry)?)))
            .collect(),
        (Shape::Struct(fields), Value::Object(map)) => {
            round_trip_struct(map, fields, path, unknown).map(Value::Object)
        }
        (shape, value) => scalar::normal_form(value, shape).ok_or_else(|| WrongType {
            path: path.clone(),
            expected: describe(shape),
        }),
    }
}

fn round_trip_struct(
    map: &Map<String, Value>,
    fields: Struct,
    path: &mut Path,
    unknown: &mut Vec<UnknownField>,
) -> Result<Map<String, Value>, WrongType> {
    let mut normal = Map::new();
    for (key, value) in map {
        let step = Step::Key(key.clone());
        let Some(slot) = fields.field(key) else {
            unknown.push(UnknownField {
                path: path.within(step, |path| path.clone()),
                nearest: spelling::nearest(key, fields.fields().map(|(name, _)| name)),
            });
            continue;
        };
        let value = path.within(step, |path| round_trip(value, slot, path, unknown))?;
        if !slot.omits(&value) {
            normal.insert(key.clone(), value);
        }
    }
    Ok(normal)
}

/// What a null becomes: the zero value of the slot's Go type.
fn zero_value(slot: Slot) -> Value {
    if slot.is_pointer() {
        return Value::Null;
    }
    match slot.shape() {
        Shape::String => "".into(),
        Shape::Bool => false.into(),
        Shape::Int | Shape::Float | Shape::IntOrString => 0.into(),
        Shape::Quantity => "0".into(),
        Shape::Struct(fields) => {
            let mut zero = Map::new();
            for (name, slot) in fields.fields() {
                let value = zero_value(slot);
                if !slot.omits(&value) {
                    zero.insert(name.to_owned(), value);
                }
            }
            Value::Object(zero)
        }
        _ => Value::Null,
    }
}

/// What a field of this shape takes, in words for the user.
fn describe(shape: Shape) -> &'static str {
    match shape {
        Shape::Any => "any value",
        Shape::String => "a string",
        Shape::Bool => "true or false",
        Shape::Int => "a whole number",
        Shape::Float => "a number",
        Shape::Bytes => "base64 text",
        Shape::Quantity => "a quantity such as 500m or 2Gi",
        Shape::IntOrString => "a whole number or a string",
        Shape::Time | Shape::MicroTime => "a time such as 2026-01-02T03:04:05Z",
        Shape::List(_) => "a list",
        Shape::Map(_) | Shape::Struct(_) => "a map",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn normal(api_version: &str, kind: &str, mut body: Value) -> (Value, Findings) {
        body.put(&["apiVersion"], api_version);
        body.put(&["kind"], kind);
        let findings = normalise(&mut body);
        body.take_at(&["apiVersion"]);
        body.take_at(&["kind"]);
        (body, findings)
    }

    #[test]
    fn a_pod_loses_what_go_omits_and_keeps_the_zeros_that_matter() {
        for (declared, expected) in [
            (
                json!({"hostNetwork": false, "nodeSelector": {}, "volumes": [], "hostname": ""}),
                json!({}),
            ),
            (
                json!({"automountServiceAccountToken": false}),
                json!({"automountServiceAccountToken": false}),
            ),
            (
                json!({"affinity": {}, "priority": 0, "os": null}),
                json!({"affinity": {}, "priority": 0}),
            ),
            (
                json!({"overhead": {"cpu": 0.5, "memory": "1024Mi"}}),
                json!({"overhead": {"cpu": "500m", "memory": "1Gi"}}),
            ),
            (
                json!({"containers": [{"resources": null}]}),
                json!({"containers": [{"resources": {}}]}),
            ),
            (
                json!({"nodeSelector": {"a": ""}}),
                json!({"nodeSelector": {"a": ""}}),
            ),
            (
                json!({"hostPID": false, "volumes": UNKNOWN}),
                json!({"volumes": UNKNOWN}),
            ),
        ] {
            assert_eq!(
                normal("v1", "Pod", json!({"spec": declared})),
                (json!({"spec": expected}), Findings::default())
            );
        }
    }

    #[test]
    fn a_misspelt_field_is_dropped_and_reported_with_the_nearest_name() {
        let (pod, findings) = normal(
            "v1",
            "Pod",
            json!({"spec": {"containers": [{"image_pull_polcy": "Never", "zzz": 1}]}}),
        );
        assert_eq!(pod, json!({"spec": {"containers": [{}]}}));
        let found: Vec<_> = findings
            .unknown_fields
            .iter()
            .map(|field| (field.path.to_string(), field.nearest))
            .collect();
        assert_eq!(
            found,
            [
                (
                    "spec.containers[0].image_pull_polcy".into(),
                    Some("imagePullPolicy")
                ),
                ("spec.containers[0].zzz".into(), None)
            ]
        );
    }

    #[test]
    fn a_value_of_the_wrong_type_leaves_the_object_as_declared() {
        let declared = json!({"data": {"port": 80}, "binaryData": {}});
        let (object, findings) = normal("v1", "ConfigMap", declared.clone());
        assert_eq!(object, declared);
        assert_eq!(
            findings.wrong_type,
            Some(WrongType {
                path: Path::of(&["data", "port"]),
                expected: "a string"
            })
        );
    }

    #[test]
    fn a_secret_s_text_moves_into_data() {
        for (declared, expected) in [
            (
                json!({"stringData": {"a": "x"}, "data": {"a": "b2xk", "b": "eQ=="}}),
                json!({"data": {"a": "eA==", "b": "eQ=="}}),
            ),
            (
                json!({"stringData": {"a": "x", "b": UNKNOWN}}),
                json!({"data": {"a": "eA==", "b": UNKNOWN}}),
            ),
            (
                json!({"stringData": UNKNOWN, "data": {"a": "eA=="}}),
                json!({"data": UNKNOWN}),
            ),
            (
                json!({"stringData": {}, "data": {"a": "eA\n==\n"}}),
                json!({"stringData": {}, "data": {"a": "eA=="}}),
            ),
        ] {
            assert_eq!(
                normal("v1", "Secret", declared),
                (expected, Findings::default())
            );
        }
        let (_, findings) = normal("v1", "Secret", json!({"data": {"key": "not base64"}}));
        assert_eq!(
            findings.wrong_type.unwrap().path,
            Path::of(&["data", "key"])
        );
    }

    #[test]
    fn custom_kinds_lose_only_the_server_s_metadata() {
        let (object, _) = normal(
            "example.test/v1",
            "Pod",
            json!({"metadata": {"uid": "1", "labels": {}}, "on": false}),
        );
        assert_eq!(object, json!({"metadata": {"labels": {}}, "on": false}));
    }

    #[test]
    fn times_are_written_in_utc() {
        let (lease, _) = normal(
            "coordination.k8s.io/v1",
            "Lease",
            json!({"spec": {"acquireTime": "2026-01-02T03:04:05.500000+02:00"}}),
        );
        assert_eq!(lease["spec"]["acquireTime"], "2026-01-02T01:04:05.500000Z");
    }
}

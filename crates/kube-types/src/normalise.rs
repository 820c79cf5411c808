//! The normal form of a declared object: what is left of it after a trip through the Go types of Kubernetes.
//!
//! Stacks hold their inputs in this form, so a departure from it shows as a change to an unchanged program.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use crate::path::{Path, Step};
use crate::quantity::Quantity;
use crate::table::{Shape, Slot, Struct};
use crate::{Object, UNKNOWN, is_unknown, kinds};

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

/// The annotation that, when `true`, keeps the fields that the type table lacks, as those of a newer Kubernetes.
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
pub struct Misfit {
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
    pub misfit: Option<Misfit>,
}

/// Brings an object into normal form. Values that are not known yet stay, and the rest is normalised around them.
pub fn normalise(object: &mut Value) -> Findings {
    let mut findings = Findings::default();
    if object.is_secret() {
        findings.misfit = normalise_secret(object).err();
    } else if object.is_crd() {
        object.take_at(&["status"]);
        if object["spec"]["preserveUnknownFields"] == false {
            object.take_at(&["spec", "preserveUnknownFields"]);
        }
    } else if let Some(kind) =
        kinds::find(object.api_version(), object.kind()).filter(|kind| kind.is_typed())
    {
        match round_trip(
            object,
            kind.slot,
            &mut Path::default(),
            &mut findings.unknown_fields,
        ) {
            Ok(mut normal) => {
                if object.annotation(SEND_UNKNOWN_FIELDS) == Some("true") {
                    findings
                        .unknown_fields
                        .drain(..)
                        .for_each(|field| copy(&field.path.0, object, &mut normal));
                }
                *object = normal;
            }
            Err(misfit) => {
                findings = Findings {
                    unknown_fields: Vec::new(),
                    misfit: Some(misfit),
                }
            }
        }
    }
    for key in SERVER_METADATA {
        object.take_at(&["metadata", key]);
    }
    findings
}

/// Copies the value at a path to the same place in another object.
fn copy(path: &[Step], from: &Value, to: &mut Value) {
    match path {
        [] => *to = from.clone(),
        [Step::Key(key), rest @ ..] => copy(rest, &from[key], &mut to[key]),
        [Step::Index(index), rest @ ..] => copy(rest, &from[index], &mut to[index]),
    }
}

/// Decodes base64 as Go does, which allows line breaks and stray bits at the end.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical);
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG);
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

/// Moves `stringData` into `data`, where the API server keeps it.
fn normalise_secret(secret: &mut Value) -> Result<(), Misfit> {
    let entries = |field: &str| secret[field].as_object().into_iter().flatten();
    if let Some((key, _)) =
        entries("stringData").find(|(_, value)| !value.is_string() && !value.is_null())
    {
        return Err(Misfit {
            path: Path::of(&["stringData", key]),
            expected: "a string",
        });
    }
    let is_base64 =
        |value: &Value| is_unknown(value) || value.as_str().and_then(decode_base64).is_some();
    if let Some((key, _)) = entries("data").find(|(key, value)| {
        !value.is_null() && !is_base64(value) && !secret["stringData"][key].is_string()
    }) {
        let expected = "base64 text (plain text belongs in stringData)";
        return Err(Misfit {
            path: Path::of(&["data", key]),
            expected,
        });
    }

    let texts: Option<Vec<_>> = entries("stringData")
        .map(|(key, text)| Some((key.clone(), text.as_str()?)))
        .collect();
    let encode = |text: &str| {
        if text == UNKNOWN {
            text.to_owned()
        } else {
            BASE64_STANDARD.encode(text)
        }
    };
    let encoded: Vec<_> = texts
        .into_iter()
        .flatten()
        .map(|(key, text)| (key, encode(text)))
        .collect();
    if is_unknown(&secret["stringData"]) {
        secret.take_at(&["stringData"]);
        secret.put(&["data"], UNKNOWN);
    } else if !encoded.is_empty() {
        secret.take_at(&["stringData"]);
        encoded
            .into_iter()
            .for_each(|(key, text)| secret.put(&["data", &key], text));
    } else if let Some(Value::Object(data)) = secret.get_mut("data") {
        for value in data.values_mut() {
            if let Some(bytes) = value.as_str().and_then(decode_base64) {
                *value = BASE64_STANDARD.encode(bytes).into();
            }
        }
    }
    Ok(())
}

fn round_trip(
    value: &Value,
    slot: Slot,
    path: &mut Path,
    unknown: &mut Vec<UnknownField>,
) -> Result<Value, Misfit> {
    if value.is_null() {
        return Ok(zero(slot));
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
        (_, value) if is_unknown(value) => Ok(value.clone()),
        (shape, value) => scalar(value, shape).ok_or_else(|| Misfit {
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
) -> Result<Map<String, Value>, Misfit> {
    let mut normal = Map::new();
    for (key, value) in map {
        path.within(Step::Key(key.clone()), |path| {
            match fields.field(key) {
                Some(slot) => {
                    let value = round_trip(value, slot, path, unknown)?;
                    if !slot.omits(&value) {
                        normal.insert(key.clone(), value);
                    }
                }
                None => unknown.push(UnknownField {
                    path: path.clone(),
                    nearest: nearest(key, fields),
                }),
            }
            Ok(())
        })?;
    }
    Ok(normal)
}

/// The normal form of a value that has no parts, or `None` if it does not fit the shape.
pub(crate) fn scalar(value: &Value, shape: Shape) -> Option<Value> {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let time = |format: &str| {
        let instant: jiff::Timestamp = value.as_str()?.parse().ok()?;
        Some(instant.strftime(format).to_string().into())
    };
    match (shape, value) {
        (Shape::Any, _)
        | (Shape::String | Shape::IntOrString, Value::String(_))
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Float, Value::Number(_)) => Some(value.clone()),
        (Shape::Int | Shape::IntOrString, _) if is_whole => Some(value.clone()),
        (Shape::Bytes, Value::String(text)) => {
            Some(BASE64_STANDARD.encode(decode_base64(text)?).into())
        }
        (Shape::Quantity, _) => Some(Quantity::parse(&quantity_text(value)?)?.canonical().into()),
        (Shape::Time, _) => time("%Y-%m-%dT%H:%M:%SZ"),
        (Shape::MicroTime, _) => time("%Y-%m-%dT%H:%M:%S%.6fZ"),
        _ => None,
    }
}

/// A quantity may be given as a number, which then reads as Go prints it in JSON.
pub(crate) fn quantity_text(value: &Value) -> Option<String> {
    match value.as_f64() {
        Some(number) if number != 0.0 && !(1e-6..1e21).contains(&number.abs()) => {
            Some(format!("{number:e}"))
        }
        Some(number) => Some(number.to_string()),
        None => value.as_str().map(str::to_owned),
    }
}

/// What a null becomes: the zero value of the slot's Go type.
fn zero(slot: Slot) -> Value {
    match slot.shape() {
        _ if slot.is_pointer() => Value::Null,
        Shape::String => "".into(),
        Shape::Bool => false.into(),
        Shape::Int | Shape::Float | Shape::IntOrString => 0.into(),
        Shape::Quantity => "0".into(),
        Shape::Struct(fields) => fields
            .fields()
            .filter_map(|(name, slot)| {
                Some((name, zero(slot))).filter(|(_, value)| !slot.omits(value))
            })
            .collect(),
        _ => Value::Null,
    }
}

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

fn nearest(misspelt: &str, fields: Struct) -> Option<&'static str> {
    let fold = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    let misspelt = fold(misspelt);
    let scored = fields.fields().map(|(name, _)| {
        (
            strsim::normalized_damerau_levenshtein(&misspelt, &fold(name)),
            name,
        )
    });
    scored
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|(similarity, _)| *similarity >= 0.5)
        .map(|(_, name)| name)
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
            findings.misfit,
            Some(Misfit {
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
        assert_eq!(findings.misfit.unwrap().path, Path::of(&["data", "key"]));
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

//! Fields that are missing, unknown or of the wrong type.

use kube_types::normalise::{UnknownField, WrongType, normalise};
use kube_types::path::{Path, Step};
use kube_types::{Object, is_unknown, kinds};
use pulumi_provider::CheckFailure;
use serde_json::Value as Json;

use super::report::Report;
use crate::plan::destination::Destination;
use crate::settings::{REJECT_UNKNOWN_RESOURCES, SEND_UNKNOWN_FIELDS, Settings};

/// The fields that say which object this is.
pub(super) fn check_identity(object: &Json, report: &mut Report) {
    for key in ["apiVersion", "kind"] {
        if object[key].as_str().is_none_or(str::is_empty) {
            report.fail(key, format!("every object needs its `{key}`"));
        }
    }
    let metadata = &object["metadata"];
    if !(metadata.is_null() || metadata.is_object() || is_unknown(metadata)) {
        report.fail("metadata", "must be a map");
    }
    for key in ["name", "namespace"] {
        if !(metadata[key].is_null() || metadata[key].is_string()) {
            report.fail(
                format!("metadata.{key}"),
                "must be a string: put it in quotes",
            );
        }
    }
}

/// The fields that say which kind a CRD defines.
pub(super) fn check_crd(crd: &Json, report: &mut Report) {
    for path in ["spec.group", "spec.names.kind"] {
        if is_missing(crd, path) {
            report.fail(path, "a CustomResourceDefinition needs this field");
        }
    }
}

/// A field under a value that is not known yet may turn out to be there.
fn is_missing(object: &Json, path: &str) -> bool {
    let mut value = object;
    for key in path.split('.') {
        if is_unknown(value) {
            return false;
        }
        value = &value[key];
    }
    value.is_null()
}

/// Brings the object to the form that the API server would write back.
pub(super) fn normalise_and_check(
    object: &mut Json,
    settings: &Settings,
    destination: Destination,
    report: &mut Report,
) {
    record_send_unknown_fields(object, settings);
    let findings = normalise(object);
    let kind = object.kind();
    for UnknownField { path, nearest } in findings.unknown_fields {
        report
            .unknown_fields
            .push(unknown_field(kind, &path, nearest));
    }

    let Some(WrongType { path, expected }) = findings.wrong_type else {
        return;
    };
    // A wrong type is mostly left to the API server. But its refusal would quote a Secret's value.
    let would_be_quoted = object.is_secret() && destination.refuses_wrong_types;
    if would_be_quoted || settings.get(&REJECT_UNKNOWN_RESOURCES) {
        report.fail(path, format!("must be {expected}"));
    } else {
        report.warn(format!("`{path}` should be {expected}."));
    }
}

/// What to say of a field that a kind lacks. `nearest` is a similar one that it has.
pub(crate) fn unknown_field(kind: &str, path: &Path, nearest: Option<&str>) -> CheckFailure {
    let advice = match nearest {
        Some(name) => format!("Did you mean `{name}`?"),
        None => "Check its spelling and its place.".to_owned(),
    };
    CheckFailure::new(path, format!("is not a field of {kind}. {advice}"))
}

/// Turns the stack's `sendUnknownFields` into the annotation, which carries it into the state.
///
/// An object with no unknown field does not get it, and so shows no change.
fn record_send_unknown_fields(object: &mut Json, settings: &Settings) {
    let annotation = SEND_UNKNOWN_FIELDS.annotation();
    if !settings.get(&SEND_UNKNOWN_FIELDS) || object.annotation(annotation).is_some() {
        return;
    }
    if !unknown_fields(object).is_empty() {
        object.put(&["metadata", "annotations", annotation], "true");
    }
}

/// The fields of a built-in kind that the type table lacks.
pub(crate) fn unknown_fields(object: &Json) -> Vec<Path> {
    // A CRD may be megabytes, and is not checked against the table.
    if object.is_crd() || kinds::find(object.api_version(), object.kind()).is_none() {
        return Vec::new();
    }
    let findings = normalise(&mut object.clone());
    findings
        .unknown_fields
        .into_iter()
        .map(|it| it.path)
        .collect()
}

/// Has an object keep the fields that the type table lacks, but for the `misspelt` ones.
pub(crate) fn keep_unknown_fields(object: &mut Json, misspelt: &[Path]) {
    for path in misspelt {
        remove(object, &path.0);
    }
    let annotation = SEND_UNKNOWN_FIELDS.annotation();
    object.put(&["metadata", "annotations", annotation], "true");
}

fn remove(value: &mut Json, path: &[Step]) {
    match (value, path) {
        (Json::Object(members), [Step::Key(key)]) => drop(members.remove(key)),
        (value, [Step::Key(key), rest @ ..]) => remove(&mut value[key], rest),
        (value, [Step::Index(index), rest @ ..]) => remove(&mut value[index], rest),
        (_, []) => {}
    }
}

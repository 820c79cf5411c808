//! Saying why the API server refused a write, and what to do about it.

use kube_engine::write::{Conflict, WriteError};
use kube_engine::{Error, Status};
use kube_types::Object;
use kube_types::path::Path;
use serde_json::Value as Json;

use super::document::{Document, Secrets};

/// The longest value that a message quotes.
const LONGEST_VALUE: usize = 200;

/// The API server's ways of saying that a field cannot change.
const IMMUTABLE: [&str; 7] = [
    "immutable",
    "may not change",
    "may not be changed",
    "cannot change",
    "cannot be changed",
    "updates to",
    "may not be updated",
];

/// `changed` holds the paths that an update changes, which narrow down a refusal that names only their parent.
pub(super) fn explain(error: &WriteError, inputs: &Document, changed: &[Path]) -> String {
    match error {
        WriteError::Conflicts(conflicts) => explain_conflicts(conflicts, inputs),
        WriteError::Gone => {
            format!("{error}. Run `pulumi refresh`, and the next update creates it again")
        }
        WriteError::Request(Error::Api(status)) => {
            let fields = immutable_fields(status, changed);
            if fields.is_empty() {
                return server_words(status, inputs);
            }
            let names = fields
                .iter()
                .map(|field| format!("`{field}`"))
                .collect::<Vec<_>>()
                .join(", ");
            format!(
                "{names} cannot change on an existing {}. Undo the change or, to delete the object and create it \
                 again, set the resource option `replaceOnChanges: {fields:?}` (with `deleteBeforeReplace` if its \
                 name is fixed). The server said: {}",
                inputs.json.kind(),
                server_words(status, inputs),
            )
        }
        other => other.to_string(),
    }
}

/// The server's message. Where an invalid field holds a secret, what the server quotes of it is cut out: it may be in
/// a form that the redactor does not know, such as a list of bytes or a shortened comparison.
fn server_words(status: &Status, inputs: &Document) -> String {
    if status.causes.is_empty() || (inputs.secrets == Secrets::None && !inputs.json.is_secret()) {
        return status.to_string();
    }
    let describe = |cause: &kube_engine::Cause| {
        let top: Vec<_> = cause
            .field
            .split('[')
            .next()
            .unwrap_or_default()
            .split('.')
            .collect();
        let words = if inputs.is_secret_at(&Path::of(&top)) {
            without_values(&cause.message)
        } else {
            cause.message.clone()
        };
        format!("{}: {words}", cause.field)
    };
    format!(
        "{} {:?} is invalid: {}",
        status.kind,
        status.name,
        status
            .causes
            .iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("; ")
    )
}

/// A validation error reads `<type>: <value>: <detail>`, sometimes with a comparison on the following lines.
fn without_values(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let Some((sort, rest)) = line
        .split_once(": ")
        .filter(|(sort, _)| !matches!(*sort, "Forbidden" | "Required value"))
    else {
        return line.to_owned();
    };
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Json>();
    let detail = match values.next() {
        Some(Ok(_)) => &rest[values.byte_offset()..],
        _ => rest.rfind("}: ").map_or("", |end| &rest[end + 1..]),
    };
    format!("{sort}{detail}")
}

fn immutable_fields(status: &Status, changed: &[Path]) -> Vec<String> {
    let refusals = status
        .causes
        .iter()
        .filter(|cause| IMMUTABLE.iter().any(|words| cause.message.contains(words)));
    let mut fields = Vec::new();
    for cause in refusals {
        // "updates to fields other than ..." lists the fields that may change.
        let is_exempt = |path: &Path| {
            let key = path
                .0
                .get(1)
                .map(|step| Path(vec![step.clone()]).to_string());
            cause.message.contains("other than")
                && key.is_some_and(|key| cause.message.contains(&format!("'{key}'")))
        };
        let precise = changed
            .iter()
            .filter(|path| path.is_within_reported(&cause.field) && !is_exempt(path));
        let before = fields.len();
        fields.extend(precise.map(Path::to_string));
        if fields.len() == before && !changed.is_empty() {
            fields.push(cause.field.clone());
        }
    }
    fields.sort();
    fields.dedup();
    fields
}

pub(super) fn explain_conflicts(conflicts: &[Conflict], inputs: &Document) -> String {
    let mut lines = vec!["server-side apply field conflict detected:".to_owned()];
    let mut paths = Vec::new();
    for Conflict {
        manager,
        field,
        path,
        declared,
        live,
    } in conflicts
    {
        let Some(path) = path else {
            lines.push(format!("  `{field}` is owned by {manager:?}"));
            continue;
        };
        let show = |value: &Option<Json>| {
            if inputs.is_secret_at(path) {
                "[secret]".to_owned()
            } else {
                quote(value.as_ref())
            }
        };
        lines.push(format!(
            "  `{path}` is owned by {manager:?}, which set {}; the program declares {}",
            show(live),
            show(declared)
        ));
        paths.push(path.to_string());
    }
    lines.push(format!(
        "To leave a field to its owner, remove it from the program or set the resource option `ignoreChanges: {paths:?}`. \
         To take it over, set the annotation `pulumi.com/patchForce: \"true\"`."
    ));
    lines.join("\n")
}

/// A value is shown whole or not at all: the redactor would not know a secret that was cut short.
fn quote(value: Option<&Json>) -> String {
    let text = value.map_or("nothing".to_owned(), Json::to_string);
    if text.len() <= LONGEST_VALUE {
        text
    } else {
        format!("a value of {} bytes", text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_value_is_cut_out_of_a_validation_error() {
        for (message, expected) in [
            (
                r#"Invalid value: "a\": b": must be lower case"#,
                "Invalid value: must be lower case",
            ),
            (
                r#"Invalid value: {"env":[{"value":"a"}]}: field is immutable"#,
                "Invalid value: field is immutable",
            ),
            (
                r#"Invalid value: core.Spec{Env:"a}: b"}: field is immutable"#,
                "Invalid value: field is immutable",
            ),
            (r#"Duplicate value: "a""#, "Duplicate value"),
            (
                "Forbidden: pod updates may not change fields\n- \"a\"\n+ \"b\"",
                "Forbidden: pod updates may not change fields",
            ),
        ] {
            assert_eq!(without_values(message), expected);
        }
    }
}

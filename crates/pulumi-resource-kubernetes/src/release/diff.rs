//! Diff: new inputs against the old outputs, which a refresh keeps true. It looks at neither chart nor cluster.

use pulumi_provider::{
    Context, DiffKind, DiffRequest, DiffResponse, Map, PropertyDiff, PropertyPath, Result, Value,
};

use super::record::{CHECKSUM, CHECKSUM_PREFIX, DEFAULT_TIMEOUT};
use super::{Releases, state};

/// Keys that old official releases left in `__inputs`.
const LEFTOVERS: [&str; 5] = [
    CHECKSUM,
    "resourceNames",
    "manifest",
    "compat",
    "valueYamlFiles",
];

impl Releases<'_> {
    pub fn diff(cx: &Context, request: &DiffRequest) -> Result<DiffResponse> {
        let DiffRequest {
            old_outputs,
            old_inputs,
            news,
            ignore_changes,
            ..
        } = request;
        super::reveal_plain(cx, old_outputs);
        let deployed = state::inputs(old_outputs).unwrap_or(old_inputs);
        let mut changes = Vec::new();
        compare(
            &essence(news),
            &essence(old_outputs),
            Some(&essence(deployed)),
            &PropertyPath::root(),
            &mut changes,
        );
        // Right after a switch only the inputs have a checksum, as there has been no update to store one.
        if let (Some(old), Some(new)) = (
            checksum(deployed).or(checksum(old_inputs)),
            news.get(CHECKSUM),
        ) && new.as_str() != Some(old)
        {
            changes.push((PropertyPath::root().key(CHECKSUM), DiffKind::Update));
        }
        let ignored = ignore_changes
            .iter()
            .map(|path| PropertyPath::parse(path))
            .collect::<Result<Vec<_>>>()?;
        changes.retain(|(path, _)| !ignored.iter().any(|ignored| ignored.covers(path)));
        Ok(DiffResponse::from_detailed(changes.into_iter().map(
            |(path, kind)| {
                let text = path.to_string();
                let (replace, input_diff) = (
                    text == "name" || text == "namespace",
                    kind == DiffKind::Delete || text == CHECKSUM,
                );
                (
                    path,
                    PropertyDiff {
                        kind,
                        replace,
                        input_diff,
                    },
                )
            },
        )))
    }
}

pub(super) fn checksum(record: &Map) -> Option<&str> {
    record
        .get(CHECKSUM)?
        .as_str()
        .filter(|checksum| checksum.starts_with(CHECKSUM_PREFIX))
}

/// A record without secrecy, and without what means the same as being absent.
fn essence(record: &Map) -> Map {
    let is_zero = |key: &str, value: &Value| match value {
        Value::Number(_) if key == "timeout" => matches!(value.as_i64(), Some(0 | DEFAULT_TIMEOUT)),
        Value::Null | Value::Bool(false) => true,
        other => other.as_str() == Some(""),
    };
    let mut essence =
        Map::from(["values", "repositoryOpts"].map(|key| (key.to_owned(), Map::new().into())));
    for (key, value) in record
        .iter()
        .filter(|(key, _)| !LEFTOVERS.contains(&key.as_str()))
    {
        let mut value = value.clone().into_plain();
        if let Some(repository) = value.as_object_mut().filter(|_| key == "repositoryOpts") {
            repository.retain(|key, value| !is_zero(key, value));
        }
        essence.extend((!is_zero(key, &value)).then(|| (key.clone(), value)));
    }
    essence
}

/// A key that only the outputs have is Helm's or someone else's, and no change.
fn compare(
    new: &Map,
    outputs: &Map,
    deployed: Option<&Map>,
    path: &PropertyPath,
    changes: &mut Vec<(PropertyPath, DiffKind)>,
) {
    for (key, value) in new {
        match (value, outputs.get(key)) {
            (Value::Object(new), Some(Value::Object(outputs))) => {
                compare(
                    new,
                    outputs,
                    deployed.and_then(|it| it.get(key)?.as_object()),
                    &path.key(key),
                    changes,
                );
            }
            (_, Some(output)) if output == value && !value.contains_unknown() => {}
            (_, Some(_)) => changes.push((path.key(key), DiffKind::Update)),
            (_, None) => changes.push((path.key(key), DiffKind::Add)),
        }
    }
    let removed = deployed
        .into_iter()
        .flat_map(Map::keys)
        .filter(|key| !new.contains_key(*key));
    changes.extend(removed.map(|key| (path.key(key), DiffKind::Delete)));
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn map(json: Json) -> Map {
        Value::from_wire_json(json)
            .unwrap()
            .as_object()
            .unwrap()
            .clone()
    }

    #[test]
    fn a_change_is_an_input_that_differs_from_the_outputs_or_has_gone() {
        let values = |values: Json| json!({"values": values});
        let sum = |text: &str| json!({CHECKSUM: text});
        let secret = Value::secret("1").to_wire_json();
        // What was deployed, what a refresh changed in the outputs, the new inputs, and the paths that change.
        let cases: [(Json, Json, Json, &[&str]); 13] = [
            (
                values(json!({"a": {"b": 1}})),
                json!({}),
                values(json!({"a": {"b": 2, "c": null}})),
                &["values.a.b", "values.a.c"],
            ),
            (
                values(json!({"a": false})),
                json!({}),
                json!({}),
                &["values.a"],
            ),
            (
                values(json!({"a": 1})),
                values(json!({"a": 1, "theirs": 2})),
                values(json!({"a": 1})),
                &[],
            ),
            (
                values(json!({"a": 1})),
                values(json!({"a": 2})),
                values(json!({"a": 1})),
                &["values.a"],
            ),
            (
                values(json!({"a": "1"})),
                json!({}),
                values(json!({"a": secret})),
                &[],
            ),
            (
                values(json!({"a": [1]})),
                json!({}),
                values(json!({"a": [pulumi_provider::UNKNOWN]})),
                &["values.a"],
            ),
            (
                json!({"takeOwnership": false, "timeout": 0}),
                json!({}),
                json!({"timeout": 300, "lint": false}),
                &[],
            ),
            (
                json!({"atomic": true, "timeout": 60}),
                json!({}),
                json!({"atomic": false, "timeout": 300}),
                &["atomic", "timeout"],
            ),
            (
                json!({"resourceNames": {"a": []}}),
                json!({}),
                json!({"repositoryOpts": {"repo": ""}}),
                &[],
            ),
            (json!({}), json!({}), sum("files-sha256:2"), &[]),
            (sum("0123abcd"), json!({}), sum("files-sha256:2"), &[]),
            (
                sum("files-sha256:1"),
                json!({}),
                sum("files-sha256:2"),
                &[CHECKSUM],
            ),
            (
                json!({"name": "a"}),
                json!({}),
                json!({"name": "b"}),
                &["name"],
            ),
        ];
        for (deployed, drift, news, expected) in cases {
            let mut old_outputs = state::outputs(&map(deployed.clone()));
            old_outputs.extend(map(drift));
            let diff = Releases::diff(
                &Context::detached(),
                &DiffRequest {
                    old_outputs,
                    news: map(news.clone()),
                    ..Default::default()
                },
            )
            .unwrap();
            assert_eq!(diff.is_replacement(), expected == ["name"]);
            assert_eq!(
                Vec::from_iter(diff.detailed_diff.unwrap().into_keys()),
                expected,
                "{deployed} to {news}"
            );
        }
    }
}

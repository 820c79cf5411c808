//! Diff of a Release: its new inputs against its old outputs, which a refresh keeps true.
//!
//! A new name or namespace replaces the release. Any other change upgrades it, as does the drift
//! that a refresh has found.

use pulumi_provider::{DiffKind, DiffResponse, Map, PropertyDiff, PropertyPath, Result, Value};

use super::{checksum, import, values};
use crate::model::release::{self, CHECKSUM, DEFAULT_TIMEOUT_SECONDS, DRIFT};
use crate::plan::effect::{Change, Effect, Reason};

/// Keys that are no inputs of the program. Old official releases left them in `__inputs`.
const NOT_COMPARED: [&str; 5] = [
    CHECKSUM,
    "resourceNames",
    "manifest",
    "compat",
    "valueYamlFiles",
];

pub(crate) struct Facts<'a> {
    pub old_outputs: &'a Map,
    /// The engine's copy of the inputs, from the last run.
    pub stored_inputs: &'a Map,
    /// The program's inputs, as Check returned them.
    pub new_inputs: &'a Map,
    pub ignore_changes: &'a [String],
    /// Whether the first program to name an imported Release has another chart than the release.
    pub is_other_chart: bool,
}

pub(crate) struct Plan {
    pub changes: Vec<Change<PropertyPath>>,
    pub warning: Option<String>,
}

type Edit = (PropertyPath, DiffKind);

pub(crate) fn diff(facts: &Facts<'_>) -> Result<Plan> {
    let Facts {
        stored_inputs,
        new_inputs,
        ..
    } = *facts;
    let mut old_outputs = import::settled_outputs(facts.old_outputs, stored_inputs);
    if import::is_first_use(stored_inputs, new_inputs) {
        old_outputs = import::assumed_outputs(&old_outputs, stored_inputs, new_inputs);
    }
    let deployed = release::deployed_inputs(&old_outputs).unwrap_or(stored_inputs);
    let mut new = comparable(new_inputs);
    let old = comparable(deployed);
    let mut warning = None;
    if values::were_thinned(&old_outputs, stored_inputs, new_inputs) {
        if release::may_be_official(stored_inputs) {
            warning = values::warn_of_thinning(deployed, new_inputs);
        }
        new.insert("values".into(), old["values"].clone());
    }
    let root = PropertyPath::root();
    let mut edits = Vec::new();
    let outputs = comparable(&old_outputs);
    compare(&new, &outputs, Some(&old), &root, &mut edits);
    if local_chart_changed(deployed, facts) {
        edits.push((root.key(CHECKSUM), DiffKind::Update));
    }
    if facts.is_other_chart {
        edits.push((root.key("chart"), DiffKind::Update));
    }
    let drifted = old_outputs.get(DRIFT).and_then(Value::as_object);
    for object in drifted.into_iter().flat_map(Map::keys) {
        edits.push((root.key(DRIFT).key(object), DiffKind::Delete));
    }

    let ignored = facts
        .ignore_changes
        .iter()
        .map(|path| PropertyPath::parse(path));
    let ignored = ignored.collect::<Result<Vec<_>>>()?;
    let judge = |(path, kind): Edit| Change {
        effect: effect_of(&path, &ignored),
        path,
        kind,
    };
    Ok(Plan {
        changes: edits.into_iter().map(judge).collect(),
        warning,
    })
}

fn effect_of(path: &PropertyPath, ignored: &[PropertyPath]) -> Effect {
    if ignored.iter().any(|ignored| ignored.covers(path)) {
        return Effect::None(Reason::Ignored);
    }
    match path.to_string().as_str() {
        "name" | "namespace" => Effect::Replace(Reason::ImmutableField),
        _ => Effect::Update(Reason::MutableField),
    }
}

impl Plan {
    /// The outcome in a few words, for `pulumi up --debug`.
    pub fn verdict(&self) -> &'static str {
        if self.changes.iter().any(Change::replaces) {
            "replace"
        } else if self.changes.iter().any(Change::has_effect) {
            "update"
        } else {
            "no change: the program's inputs mean the same as those deployed"
        }
    }

    pub fn into_response(self) -> DiffResponse {
        let describe = |change: Change<PropertyPath>| {
            let is_drift = PropertyPath::root().key(DRIFT).covers(&change.path);
            let is_removed_input = change.kind == DiffKind::Delete && !is_drift;
            let diff = PropertyDiff {
                kind: change.kind,
                replace: change.replaces(),
                // The outputs have no checksum to show as the old value.
                input_diff: is_removed_input || change.path.to_string() == CHECKSUM,
            };
            (change.path, diff)
        };
        let changes = self.changes.into_iter().filter(Change::has_effect);
        DiffResponse::from_detailed(changes.map(describe))
    }
}

fn local_chart_changed(deployed: &Map, facts: &Facts<'_>) -> bool {
    // Right after a switch only the stored inputs have a checksum, as nothing has been deployed.
    let old = release::checksum(deployed).or(release::checksum(facts.stored_inputs));
    match (old, facts.new_inputs.get(CHECKSUM)) {
        (_, Some(new)) if new.as_str() == Some(release::NOT_LOCAL) => false,
        (Some(old), Some(new)) => new.as_str().map(checksum::hash) != Some(checksum::hash(old)),
        _ => false,
    }
}

/// Inputs or outputs without their secret marks, and without what means the same as being absent.
fn comparable(properties: &Map) -> Map {
    let mut comparable = Map::new();
    comparable.insert("values".into(), Map::new().into());
    comparable.insert("repositoryOpts".into(), Map::new().into());
    for (key, value) in properties {
        if NOT_COMPARED.contains(&key.as_str()) {
            continue;
        }
        let mut value = value.clone().into_plain();
        if key == "repositoryOpts"
            && let Some(options) = value.as_object_mut()
        {
            options.retain(|key, value| !is_default(key, value));
        }
        if !is_default(key, &value) {
            comparable.insert(key.clone(), value);
        }
    }
    comparable
}

fn is_default(key: &str, value: &Value) -> bool {
    match value {
        Value::Number(_) if key == "timeout" => {
            matches!(value.as_i64(), Some(0 | DEFAULT_TIMEOUT_SECONDS))
        }
        Value::Null | Value::Bool(false) => true,
        other => other.as_str() == Some(""),
    }
}

/// A key that only the outputs have is Helm's or somebody else's, and no edit. So a removal is
/// found against the `deployed` inputs.
fn compare(
    new: &Map,
    outputs: &Map,
    deployed: Option<&Map>,
    path: &PropertyPath,
    edits: &mut Vec<Edit>,
) {
    for (key, value) in new {
        match (value, outputs.get(key)) {
            (Value::Object(new), Some(Value::Object(outputs))) => {
                let deployed = deployed.and_then(|deployed| deployed.get(key)?.as_object());
                compare(new, outputs, deployed, &path.key(key), edits);
            }
            (_, Some(output)) if values::is_same(output, value) => {}
            (_, Some(_)) => edits.push((path.key(key), DiffKind::Update)),
            (_, None) => edits.push((path.key(key), DiffKind::Add)),
        }
    }
    for key in deployed.into_iter().flat_map(Map::keys) {
        if !new.contains_key(key) {
            edits.push((path.key(key), DiffKind::Delete));
        }
    }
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
        // What was deployed, what a refresh changed in the outputs, the new inputs, and the paths
        // that change.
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
            let mut old_outputs = release::outputs(&map(deployed.clone()));
            old_outputs.extend(map(drift));
            let facts = Facts {
                old_outputs: &old_outputs,
                stored_inputs: &Map::new(),
                new_inputs: &map(news.clone()),
                ignore_changes: &[],
                is_other_chart: false,
            };
            let diff = diff(&facts).unwrap().into_response();
            assert_eq!(diff.is_replacement(), expected == ["name"]);
            assert_eq!(
                Vec::from_iter(diff.detailed_diff.unwrap().into_keys()),
                expected,
                "{deployed} to {news}"
            );
        }
    }
}

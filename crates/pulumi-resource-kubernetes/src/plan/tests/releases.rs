//! The rows of `docs/differences.md` about a Release.

use kube_types::UNKNOWN;
use pulumi_provider::{Map, Value};
use serde_json::{Value as Json, json};

use super::scenario::{merge, properties};
use crate::model::release;
use crate::plan::naming::Naming;
use crate::plan::release::version::{self, Fetched};
use crate::plan::release::{check, diff};

fn chart(version: &str, local_checksum: Option<&str>) -> Fetched {
    Fetched {
        name: "shop".into(),
        version: version.into(),
        local_checksum: local_checksum.map(|hash| format!("{}{hash}", release::CHECKSUM_PREFIX)),
    }
}

/// The checked inputs of a Release of the chart `shop`, when Helm finds `newest` for it.
fn checked(edit: Json, old: &Map, newest: &Fetched) -> Map {
    let mut program = json!({"chart": "shop", "name": "it", "values": {}});
    merge(&mut program, edit);
    let declared = properties(program);
    let facts = check::Facts {
        declared: &declared,
        values: declared["values"].clone(),
        old,
        naming: Naming {
            resource_name: "it",
            seed: b"seed".to_vec(),
            policy: None,
        },
        default_namespace: Some("shop"),
        home: None,
    };
    let mut plan = check::check(facts).unwrap();
    if plan.is_chart_known {
        let version = version::to_hold(old, &plan.inputs, newest).unwrap_or(&newest.version);
        version::pin(&mut plan.inputs, version, newest.local_checksum.as_deref());
    }
    plan.inputs
}

/// The paths that a preview shows as changed.
fn changes(deployed: &Map, new_inputs: &Map) -> Vec<String> {
    let facts = diff::Facts {
        old_outputs: &release::outputs(deployed),
        stored_inputs: deployed,
        new_inputs,
        ignore_changes: &[],
        is_other_chart: false,
    };
    let response = diff::diff(&facts).unwrap().into_response();
    response.detailed_diff.unwrap().into_keys().collect()
}

#[test]
fn a_secret_in_a_release_s_values() {
    let values =
        json!({"values": {"password": Value::secret("hunter2").to_wire_json(), "user": "me"}});
    let inputs = checked(values, &Map::new(), &chart("1.0.0", None));
    for (key, is_secret) in [("password", true), ("user", false)] {
        assert_eq!(inputs["values"].get(key).unwrap().is_secret(), is_secret);
    }
}

#[test]
fn an_edit_to_a_release_s_local_chart() {
    for (before, after, expected) in [
        (Some("a"), "a", &[][..]),
        (Some("a"), "b", &["checksum"]),
        // The official provider stores no checksum.
        (None, "b", &[]),
    ] {
        let deployed = checked(json!({}), &Map::new(), &chart("1.0.0", before));
        let new = checked(json!({}), &deployed, &chart("1.0.0", Some(after)));
        assert_eq!(changes(&deployed, &new), expected);
    }
}

#[test]
fn a_release_with_no_version() {
    let deployed = checked(json!({}), &Map::new(), &chart("1.0.0", None));
    for (edit, expected) in [
        (json!({}), "1.0.0"),
        (json!({"values": {"a": 1}}), "1.0.0"),
        (json!({"version": "*"}), "2.0.0"),
        (json!({"devel": true}), "2.0.0"),
        (json!({"chart": "other"}), "2.0.0"),
        (
            json!({"repositoryOpts": {"repo": "https://example.test"}}),
            "2.0.0",
        ),
    ] {
        let new = checked(edit.clone(), &deployed, &chart("2.0.0", None));
        assert_eq!(release::text(&new, "version"), expected, "{edit}");
    }
}

#[test]
fn a_release_s_version_while_another_input_is_unknown() {
    let newest = chart("1.0.0", None);
    let deployed = checked(json!({}), &Map::new(), &newest);
    for (edit, expected) in [
        (json!({"values": {"a": UNKNOWN}}), &["values.a"][..]),
        (json!({"description": UNKNOWN}), &["description"]),
        (json!({"chart": UNKNOWN}), &["chart", "version"]),
    ] {
        assert_eq!(
            changes(&deployed, &checked(edit, &deployed, &newest)),
            expected
        );
    }
}

#[test]
fn an_imported_release_s_timeout() {
    let newest = chart("1.0.0", None);
    for (imported, declared, expected) in [
        (0, None, &[][..]),
        (300, None, &[]),
        (0, Some(60), &["timeout"]),
    ] {
        let mut deployed = checked(json!({}), &Map::new(), &newest);
        deployed.insert("timeout".into(), imported.into());
        let new = checked(json!({"timeout": declared}), &deployed, &newest);
        assert_eq!(changes(&deployed, &new), expected);
    }
}

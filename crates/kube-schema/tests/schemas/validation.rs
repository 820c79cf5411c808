use kube_schema::validate::{self, Finding};
use kube_types::UNKNOWN;
use serde_json::json;

use crate::{crd, extension, object};

#[test]
fn a_crd_and_its_extension_find_the_same_faults() {
    let mut spec = object(json!({
        "size": {"type": "integer"},
        "mode": {"type": "string", "enum": ["fast", "slow"], "default": "fast"},
        "note": {"type": "string", "nullable": true},
        "port": {"x-kubernetes-int-or-string": true},
        "parts": {"type": "array", "items": object(json!({"name": {"type": "string"}}))},
        "labels": {"type": "object", "additionalProperties": {"type": "string"}},
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        "loose": {
            "type": "array",
            "x-kubernetes-preserve-unknown-fields": true,
            "items": object(json!({"a": {"type": "string"}})),
        },
    }));
    spec["required"] = json!(["size", "mode", "note"]);
    let schema = object(json!({"spec": spec, "metadata": {"type": "object"}}));
    let extension = extension(&[crd("shop.example.com", "Widget", schema.clone())]).unwrap();
    let cases = [
        (
            json!({
                "size": 1.0,
                "port": "http",
                "free": {"a": {"b": 1}},
                "loose": [{"b": 1}],
                "other": null,
            }),
            false,
            "",
        ),
        (
            json!({"size": UNKNOWN, "mode": UNKNOWN, "parts": UNKNOWN}),
            false,
            "",
        ),
        (json!({}), false, "spec.size is required"),
        (json!({}), true, ""),
        (
            json!({"size": "1"}),
            false,
            "spec.size should be a whole number",
        ),
        (
            json!({"port": 1.5}),
            true,
            "spec.port should be a whole number or a string",
        ),
        (
            json!({"mode": "hunter2"}),
            true,
            r#"spec.mode should be one of "fast", "slow""#,
        ),
        (
            json!({"labels": {"a": 1}}),
            true,
            "spec.labels.a should be a string",
        ),
        (
            json!({"parts": [{"nmae": "x"}]}),
            true,
            "spec.parts[0].nmae is not in the CRD, so it would be pruned; did you mean `name`?",
        ),
        (
            json!({"colour": 1}),
            true,
            "spec.colour is not in the CRD, so it would be pruned",
        ),
    ];
    let text = |findings: Vec<Finding>| {
        findings
            .iter()
            .map(|found| format!("{} {}", found.path, found.problem))
            .collect::<String>()
    };
    for (spec, is_patch, wanted) in cases {
        let widget = json!({
            "apiVersion": "shop.example.com/v1",
            "kind": "Widget",
            "metadata": {"name": "a"},
            "spec": spec,
        });
        assert_eq!(text(validate::against(&schema, &widget, is_patch)), wanted);
        assert_eq!(text(extension.validate(&widget, is_patch).unwrap()), wanted);
    }
    assert_eq!(
        extension.validate(&json!({"apiVersion": "v1", "kind": "Widget"}), false),
        None
    );
}

//! The plugin driver, on the official provider.

use serde_json::json;
use testbed::{ControlPlane, Op, Plugin, Which, exposed, secret, unknown};

#[test]
fn holds_a_resource_through_its_life() {
    let cluster = ControlPlane::builder()
        .without_controllers()
        .start()
        .unwrap();
    let plugin = Plugin::start(
        Which::Oracle,
        cluster.kubeconfig(),
        json!({"enableServerSideApply": true}),
    );
    let cluster = cluster.in_namespace("default");
    let mut inputs = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "data": {"key": secret("one")},
        "metadata": {
            "labels": {"tier": "web"},
            "annotations": {"pulumi.com/deletionPropagationPolicy": "background"},
        },
    });
    let mut settings = plugin.object("settings", &inputs);
    assert_eq!(settings.up(&inputs).unwrap().op, Op::Create);
    assert_eq!(settings.outputs["data"]["key"], secret("one"));
    assert_eq!(settings.preview(&inputs).unwrap().op, Op::Same);

    inputs["metadata"]["labels"]["tier"] = unknown();
    assert_eq!(
        settings.preview(&inputs).unwrap().paths(),
        ["metadata.labels.tier"]
    );
    inputs["metadata"]["labels"]["tier"] = json!("db");
    settings.ignore_changes = vec!["metadata.labels.tier".into()];
    assert_eq!(settings.preview(&inputs).unwrap().op, Op::Same);
    settings.ignore_changes.clear();
    assert_eq!(settings.up(&inputs).unwrap().op, Op::Update);

    let first = settings.name();
    inputs["data"]["key"] = secret("two");
    assert_eq!(settings.up(&inputs).unwrap().op, Op::Replace);
    assert_eq!(cluster.get("v1", "ConfigMap", &first), None);
    assert!(settings.refresh().unwrap());
    assert_eq!(exposed(&settings.outputs)["data"]["key"], "two");

    let mut stale = settings.clone();
    settings.destroy().unwrap();
    assert!(!stale.refresh().unwrap());
}

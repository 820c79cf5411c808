//! Custom resources checked against their CRDs, with no cluster.

use serde_json::{Value, json};
use testbed::{Plugin, Which, secret, unknown};

use super::{add_crds, crd, object};

fn widgets(size: Value) -> Value {
    let mode = json!({"type": "string", "enum": ["fast", "slow"]});
    let mut spec = object(json!({"size": size, "mode": mode, "owner": {"type": "string"}}));
    spec["required"] = json!(["owner"]);
    crd("shop.example.test", "Widget", object(json!({"spec": spec})))
}

fn warnings(plugin: &Plugin, token: &str, spec: Value) -> Vec<String> {
    plugin.clear_logs();
    let widget = json!({"apiVersion": "shop.example.test/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
    plugin.resource(token, "a").check(&widget).unwrap();
    plugin
        .warnings()
        .into_iter()
        .filter(|warning| warning.starts_with("According to"))
        .collect()
}

fn declare(plugin: &Plugin, crd: &Value) {
    plugin.object("crd", crd).check(crd).unwrap();
}

#[test]
fn an_extension_or_the_stack_s_own_crd_finds_each_kind_of_fault() {
    let plugin = Plugin::start(Which::Ours, "/dev/null", json!({}));
    let (typed, untyped) = (
        "shop:shop.example.test/v1:Widget",
        "kubernetes:shop.example.test/v1:Widget",
    );
    let faulty = json!({"size": "big", "mode": secret("hunter2"), "ownre": "me"});
    let faults = |source: &str| {
        [
            r#"`spec.mode` should be one of "fast", "slow""#,
            "`spec.ownre` is not in the CRD, so it would be pruned; did you mean `owner`?",
            "`spec.size` should be a whole number",
            "`spec.owner` is required",
        ]
        .map(|fault| format!("According to {source}, {fault}"))
    };
    assert_eq!(warnings(&plugin, untyped, faulty.clone()), [""; 0]);

    add_crds(&plugin, "shop", &[widgets(json!({"type": "integer"}))]);
    assert_eq!(
        warnings(&plugin, typed, faulty.clone()),
        faults("the package shop")
    );
    assert_eq!(
        warnings(&plugin, untyped, faulty.clone()),
        faults("the package shop")
    );
    assert_eq!(
        warnings(
            &plugin,
            &format!("{typed}Patch"),
            json!({"size": unknown()})
        ),
        [""; 0]
    );

    declare(&plugin, &widgets(json!({"type": "integer"})));
    assert_eq!(warnings(&plugin, typed, faulty), faults("the stack's CRD"));
    declare(
        &plugin,
        &widgets(json!({"x_kubernetes_int_or_string": true})),
    );
    assert_eq!(
        warnings(&plugin, typed, json!({"size": "big", "owner": "me"})),
        [""; 0]
    );
}

#[test]
fn a_crd_that_is_partly_unknown_judges_nothing() {
    let plugin = Plugin::start(Which::Ours, "/dev/null", json!({}));
    declare(&plugin, &widgets(unknown()));
    assert_eq!(
        warnings(
            &plugin,
            "kubernetes:shop.example.test/v1:Widget",
            json!({"size": {"a": 1}})
        ),
        [""; 0]
    );
}

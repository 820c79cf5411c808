//! CRDs, `waitFor`, rules from stack config, and generic readiness.

use super::*;

/// Deploys the definition of a kind with a status, and returns an object of that kind.
fn widget(site: &Site, group: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": schema, "subresources": {"status": {}}});
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let spec =
        json!({"group": group, "scope": "Namespaced", "names": names, "versions": [version]});
    let crd = site.up(&object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &format!("widgets.{group}"),
        spec,
    ));
    let conditions = crd.outputs["status"]["conditions"].as_array().unwrap();
    assert!(
        conditions
            .iter()
            .any(|it| it["type"] == "Established" && it["status"] == "True")
    );
    object(&format!("{group}/v1"), "Widget", "it", json!({"size": 1}))
}

fn group() -> String {
    format!("{}.example.com", ControlPlane::shared().unique("widgets"))
}

fn report(site: &Site, widget: &Value, status: Value) {
    site.ns.patch(
        widget.api_version(),
        "Widget",
        &format!("{}/status", widget.name()),
        json!({"status": status}),
    );
}

#[test]
fn wait_for_is_checked_first_and_then_needs_all_its_conditions() {
    let site = Site::new();
    let widget = widget(&site, &group());
    let wrong = annotated(widget.clone(), "waitFor", "Ready");
    let error = site.plugin.object("it", &wrong).up(&wrong).unwrap_err();
    assert_says(error.message(), &["pulumi.com/waitFor", "prefix"]);
    assert!(site.ns.list(widget.api_version(), "Widget").is_empty());

    let both = r#"["condition=Ready", "jsonpath={.status.phase}=Up"]"#;
    let wait = site.start_up(&annotated(widget.clone(), "waitFor", both));
    site.await_status("waiting for condition=Ready: it has no .status.conditions");
    report(
        &site,
        &widget,
        json!({"phase": "Down", "conditions": [{"type": "Ready", "status": "True"}]}),
    );
    site.await_status("found \"Down\"");
    report(&site, &widget, json!({"phase": "Up"}));
    assert_eq!(
        wait.join().unwrap().unwrap().outputs["status"]["phase"],
        "Up"
    );
}

#[test]
fn a_rule_in_stack_config_can_fail_a_wait() {
    let group = group();
    let rule = json!({"ready": "condition=Ready", "failed": "jsonpath={.status.phase}=Broken"});
    let site = Site::with(json!({"readinessRules": {format!("{group}/Widget"): rule}}));
    let widget = widget(&site, &group);
    let wait = site.start_up(&widget);
    site.await_status("waiting for condition=Ready");
    report(&site, &widget, json!({"phase": "Broken"}));
    assert_says(
        wait.join().unwrap().unwrap_err().message(),
        &["it failed: it matches jsonpath={.status.phase}=Broken"],
    );
}

#[test]
fn generic_readiness_waits_for_a_first_status() {
    let site = Site::with(json!({"awaitAll": true}));
    site.up(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "plain"}}));
    let widget = widget(&site, &group());
    let wait = site.start_up(&widget);
    site.await_status("to write a status");
    report(
        &site,
        &widget,
        json!({"conditions": [{"type": "Ready", "status": "False", "reason": "Warming"}]}),
    );
    site.await_status("Ready=False (Warming)");
    report(
        &site,
        &widget,
        json!({"conditions": [{"type": "Ready", "status": "True"}]}),
    );
    wait.join().unwrap().unwrap();
}

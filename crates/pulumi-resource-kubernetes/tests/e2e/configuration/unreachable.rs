//! What becomes of the state when the cluster does not answer.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::{ControlPlane, Op, Resource, Stack};

use super::servers::{Port, direct};
use super::{edited, launch, start};
use crate::lifecycle::{assert_says, config_map};

fn settings(value: &str) -> Value {
    config_map("settings", json!({"key": value}))
}

pub(crate) fn deployed() -> Resource {
    let namespace = ControlPlane::shared().namespace("away");
    let mut resource = start(json!({"kubeconfig": edited(json!({})), "namespace": namespace.name}))
        .object("it", &settings(""));
    resource.up(&settings("1")).unwrap();
    resource
}

#[test]
fn a_wrong_token_fails_a_refresh_and_leaves_the_state_whole() {
    let shared = ControlPlane::shared();
    let user = shared.new_user();
    let stack = Stack::python(
        &user.kubeconfig,
        "import pulumi_kubernetes as k8s\nk8s.core.v1.ConfigMap('settings')",
    );
    stack.write(
        "Pulumi.yaml",
        "name: test\nruntime: python\nconfig:\n  kubernetes:deleteUnreachable: true\n",
    );
    stack.up();
    let before = stack.resource("settings");

    std::fs::write(
        &user.kubeconfig,
        user.kubeconfig_text().replace(&user.token, "wrong"),
    )
    .unwrap();
    for command in ["refresh", "destroy"] {
        let run = stack
            .pulumi(&[command, "--yes", "--skip-preview"])
            .failure();
        run.assert_mentions("401 Unauthorized")
            .assert_mentions("`deleteUnreachable` keeps the resource");
    }
    let after = stack.resource("settings");
    for key in [
        "id",
        "inputs",
        "outputs",
        "provider",
        "delete",
        "initErrors",
    ] {
        assert_eq!(after[key], before[key], "{key}");
    }
}

#[test]
fn without_an_option_a_preview_works_and_the_rest_fails() {
    let closed = Port::closed();
    let mut resource = deployed().under(&start(
        json!({"kubeconfig": edited(json!({"server": closed.url("https")}))}),
    ));
    assert_eq!(resource.preview(&settings("2")).unwrap().op, Op::Replace);
    let words = [
        "configured Kubernetes cluster is unreachable",
        "PULUMI_K8S_DELETE_UNREACHABLE",
    ];
    assert_says(resource.refresh().unwrap_err(), &words);
    assert_says(resource.destroy().unwrap_err(), &words);
    assert_says(
        resource
            .plugin
            .object("new", &settings(""))
            .up(&settings("1"))
            .unwrap_err(),
        &words[..1],
    );
}

#[test]
fn a_cluster_that_stays_away_is_dropped_from_the_state() {
    let (closed, plugin) = (
        Port::closed(),
        launch(&[("PULUMI_K8S_DELETE_UNREACHABLE", "true")]),
    );
    plugin
        .configure(json!({"kubeconfig": edited(json!({"server": closed.url("https")})), "skipUpdateUnreachable": true}))
        .unwrap();
    let resource = deployed();
    assert!(!resource.under(&plugin).refresh().unwrap());
    resource.under(&plugin).destroy().unwrap();
    assert_says(
        plugin.warnings().concat(),
        &["Dropped from the state", "connection refused"],
    );
}

#[test]
fn a_context_or_cluster_that_this_kubeconfig_lacks_drops_nothing() {
    let resource = deployed();
    for option in ["context", "cluster"] {
        let plugin = start(
            json!({"kubeconfig": edited(json!({})), option: "prod", "deleteUnreachable": true}),
        );
        let words = [
            "\"prod\" does not exist",
            "keeps the resource",
            "--target-dependents",
        ];
        assert_says(resource.under(&plugin).refresh().unwrap_err(), &words);
        assert_says(resource.under(&plugin).destroy().unwrap_err(), &words);
    }
}

#[test]
fn a_brief_outage_drops_nothing() {
    let (port, resource) = (Port::closed(), deployed());
    let plugin = start(
        json!({"kubeconfig": edited(json!({"server": port.url("https")})), "deleteUnreachable": true}),
    );
    // The outage itself, which is longer than a provider without the option would wait.
    thread::spawn(|| {
        thread::sleep(Duration::from_secs(4));
        port.relay(direct);
    });
    assert!(resource.under(&plugin).refresh().unwrap());
}

#[test]
fn skipping_keeps_the_old_inputs_and_outputs() {
    let resource = deployed();
    let by_variable = launch(&[("PULUMI_K8S_SKIP_UPDATE_UNREACHABLE", "true")]);
    by_variable.configure(json!({})).unwrap();
    for plugin in [start(json!({"skipUpdateUnreachable": true})), by_variable] {
        let mut skipped = resource.under(&plugin);
        assert_eq!(skipped.up(&settings("2")).unwrap().op, Op::Same);
        assert!(skipped.refresh().unwrap());
        assert_eq!(
            (&skipped.inputs, &skipped.outputs),
            (&resource.inputs, &resource.outputs)
        );
        assert!(skipped.destroy().is_err());
        assert_says(
            plugin.warnings().concat(),
            &["Left as it is", "Not refreshed"],
        );
    }
}

//! The component under the real CLI, with the Kubernetes provider and a real API server.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use testbed::{ControlPlane, Run, Stack, checkout, shared, tools, unknown};

const PROGRAM: &str = env!("CARGO_BIN_EXE_pulumi-resource-platform");
const CANARY: &str = "canary-81be4";

const PYTHON: &str = r#"
    import os, pulumi, pulumi_kubernetes as k8s, pulumi_platform as platform

    cluster = k8s.Provider("cluster")
    release = k8s.core.v1.ConfigMap("release", opts=pulumi.ResourceOptions(provider=cluster))
    first = k8s.core.v1.ConfigMap("first", opts=pulumi.ResourceOptions(provider=cluster))
    parameters = [{"name": "token", "value": pulumi.Output.secret(os.environ["TOKEN"])}]
    info = [{"name": "release", "value": release.id}]
    source = {"repoURL": "https://git.example/store.git", "helm": {"parameters": parameters}}
    app = platform.App(
        "store",
        namespace="store",
        spec={"project": "default", "destination": {"name": "in-cluster"}, "source": source, "info": info},
        crd_manifest=os.environ.get("CRDS"),
        opts=pulumi.ResourceOptions(depends_on=[first], providers=[cluster]),
    )
    pulumi.export("application", app.application)
"#;

/// A cluster has one set of CRDs, so the tests take turns.
fn cluster() -> (&'static ControlPlane, MutexGuard<'static, ()>) {
    static TURN: Mutex<()> = Mutex::new(());
    (
        ControlPlane::shared(),
        TURN.lock().unwrap_or_else(PoisonError::into_inner),
    )
}

fn install(stack: Stack) -> Stack {
    stack.link_plugin("platform", env!("CARGO_PKG_VERSION"), PROGRAM.as_ref());
    stack.with_env("TOKEN", CANARY)
}

fn token(application: &Value) -> &str {
    application["spec"]["source"]["helm"]["parameters"][0]["value"]
        .as_str()
        .unwrap()
}

fn application(cluster: &ControlPlane, name: &str) -> Option<Value> {
    cluster
        .in_namespace(name)
        .get("argoproj.io/v1alpha1", "Application", name)
}

fn crds(cluster: &ControlPlane) -> usize {
    cluster
        .list("apiextensions.k8s.io/v1", "CustomResourceDefinition")
        .len()
}

fn position(run: &Run, name: &str) -> usize {
    run.steps.iter().position(|step| step.name == name).unwrap()
}

/// Takes the App `name`, which depends on the resource `after`, through its life.
fn deploy(cluster: &ControlPlane, stack: &Stack, name: &str, after: &str) {
    let preview = stack.preview();
    let planned = preview
        .steps
        .iter()
        .find(|step| step.token.ends_with(":Application"))
        .unwrap();
    assert_eq!(
        planned.new["inputs"]["spec"]["info"],
        json!([{"name": "release", "value": unknown()}])
    );

    let up = stack.up();
    assert!(position(&up, after) < position(&up, name));
    let resources = stack.resources();
    let find = |end: &str| {
        resources
            .iter()
            .find(|it| it["urn"].as_str().unwrap().ends_with(end))
            .unwrap()
    };
    let release = find("::release");
    let live = application(cluster, name).unwrap();
    assert_eq!((token(&live), crds(cluster)), (CANARY, 3));
    assert_eq!(live["spec"]["info"][0]["value"], release["id"]);
    assert_eq!(find("-dev")["outputs"]["application"], name);

    let depends = |list: &Value, on: &Value| {
        list.as_array()
            .is_some_and(|urns| urns.contains(&on["urn"]))
    };
    let (app, stored) = (
        find(&format!(":App::{name}")),
        find(&format!(":Application::{name}")),
    );
    assert!(
        depends(&app["dependencies"], find(&format!("::{after}"))),
        "{app}"
    );
    assert!(
        depends(&stored["propertyDependencies"]["spec"], release),
        "{stored}"
    );
    for resource in resources.iter().filter(|it| it["custom"] == true) {
        let provider = resource["provider"].as_str().unwrap_or("::cluster::");
        assert!(provider.contains("::cluster::"), "{}", resource["urn"]);
    }
    for text in [
        json!(resources).to_string(),
        preview.to_string(),
        preview.event_log,
        up.to_string(),
        up.event_log,
    ] {
        assert!(!text.contains(CANARY));
    }

    stack.expect_no_changes();
    stack.destroy();
    assert_eq!(
        (cluster.get("v1", "Namespace", name), crds(cluster)),
        (None, 0)
    );
}

#[test]
fn it_deploys_from_python_with_a_generated_sdk() {
    let (cluster, _turn) = cluster();
    let mut stack = install(Stack::python(cluster.kubeconfig(), PYTHON));
    if let Some(manifest) = shared("corpus/crds/argo-cd-crds.yaml") {
        stack.set_env("CRDS", manifest);
    }
    stack.add_python_sdk(PROGRAM);
    deploy(cluster, &stack, "store", "first");
}

#[test]
fn it_deploys_from_pulumi_yaml() {
    let (cluster, _turn) = cluster();
    let stack = install(Stack::from_dir(
        cluster.kubeconfig(),
        checkout().join("examples/platform/yaml"),
    ));
    stack.set_secret("token", CANARY);
    deploy(cluster, &stack, "shop", "release");
}

#[test]
fn a_script_deploys_it_through_the_automation_api() {
    let (cluster, _turn) = cluster();
    let stack = install(Stack::from_dir(
        cluster.kubeconfig(),
        checkout().join("examples/platform/automation"),
    ));
    let run = |verb| {
        let output = stack
            .command(tools::python())
            .args(["deploy.py", verb])
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(run("up").ends_with("Deployed blog\n"));
    assert_eq!(token(&application(cluster, "blog").unwrap()), CANARY);
    run("destroy");
    assert_eq!(crds(cluster), 0);
}

//! Other projects' manifests, deployed from Python with the published SDK.

use std::fs;

use kube_types::Object;
use serde_json::Value;
use testbed::{ControlPlane, Stack, Which};

const PROGRAM: &str = r#"
    import importlib, json, re
    import pulumi

    namespaces = {}
    for item in json.load(open("objects.json")):
        group, _, version = item.pop("apiVersion").rpartition("/")
        kind, metadata = item.pop("kind"), item["metadata"]
        item.pop("status", None)
        module = importlib.import_module(f"pulumi_kubernetes.{group.split('.')[0] or 'core'}.{version}")
        arguments = {re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key): value for key, value in item.items()}
        options = pulumi.ResourceOptions(depends_on=namespaces.get(metadata.get("namespace")))
        resource = getattr(module, kind)(metadata["name"], opts=options, **arguments)
        if kind == "Namespace":
            namespaces[metadata["name"]] = resource
"#;

fn read(files: &[&str]) -> Option<Vec<Value>> {
    let mut objects = Vec::new();
    for file in files {
        let text = fs::read_to_string(testbed::shared(&format!("corpus/{file}"))?).unwrap();
        // Gateway API's admission policy refuses its own CRDs until they bear the number of a
        // release.
        let text = text.replace("bundle-version: v0.0.0-dev", "bundle-version: v1.5.0");
        objects.extend(
            kube_yaml::documents(&text)
                .unwrap()
                .into_iter()
                .map(|document| document.value),
        );
    }
    // A Job that deletes itself could not be updated.
    objects
        .iter_mut()
        .for_each(|object| drop(object.take_at(&["spec", "ttlSecondsAfterFinished"])));
    Some(objects)
}

fn declare(stack: &Stack, objects: &mut [Value], round: &str) {
    objects
        .iter_mut()
        .for_each(|object| object.put(&["metadata", "labels", "round"], round));
    stack.write("objects.json", serde_json::to_vec(objects).unwrap());
}

fn live(api: &testbed::control_plane::Api, object: &Value) -> Option<Value> {
    match object.namespace() {
        "" => api.get(object.api_version(), object.kind(), object.name()),
        namespace => {
            api.in_namespace(namespace)
                .get(object.api_version(), object.kind(), object.name())
        }
    }
}

#[test]
fn every_object_is_created_updated_refreshed_and_destroyed() {
    let files = [
        "manifests/ingress-nginx.yaml",
        "manifests/argo-cd.yaml",
        "crds/argo-cd-crds.yaml",
        "crds/cert-manager-crds.yaml",
        "crds/gateway-api-crds.yaml",
        "crds/prometheus-operator-crds.yaml",
    ];
    let Some(mut objects) = read(&files) else {
        return;
    };
    let cluster = ControlPlane::start().unwrap();
    let api = cluster.in_namespace("default");
    let stack = Stack::python(cluster.kubeconfig(), PROGRAM).without_checkpoints();

    for (round, op) in [("1", "create"), ("2", "update")] {
        declare(&stack, &mut objects, round);
        let changes = stack.up().changes();
        assert!(
            changes.len() == objects.len() && changes.iter().all(|change| change.starts_with(op)),
            "{changes:?}"
        );
        for object in &objects {
            assert_eq!(
                live(&api, object).unwrap()["metadata"]["labels"]["round"],
                round,
                "{}",
                object.name()
            );
        }
    }
    stack.refresh();
    stack.expect_no_changes();
    stack.destroy();
    assert!(objects.iter().all(|object| live(&api, object).is_none()));
    assert!(cluster.audit().with_uri("/openapi").is_empty());
}

/// Each plugin in turn opens what the other left, and updates it.
fn swap(first: Which, second: Which, server_side: bool) {
    let Some(mut objects) = read(&["manifests/argo-cd.yaml"]) else {
        return;
    };
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("swap");
    let mut stack = Stack::python(cluster.kubeconfig(), PROGRAM)
        .without_checkpoints()
        .with_plugin(first.clone());
    stack.write(
        "Pulumi.yaml",
        format!(
            "name: test\nruntime: python\nconfig:\n  kubernetes:namespace: {}\n  kubernetes:enableServerSideApply: {server_side}\n",
            namespace.name
        ),
    );
    declare(&stack, &mut objects, "1");
    stack.up();

    stack.use_plugin(second);
    stack.expect_no_changes();
    stack.refresh();
    stack.expect_no_changes();

    let server = objects
        .iter()
        .position(|object| object.kind() == "Deployment")
        .unwrap();
    super::container(&mut objects[server])["image"] = "example.test/argocd:2".into();
    declare(&stack, &mut objects, "2");
    let changes = stack.up().changes();
    assert!(
        changes.len() == objects.len() && changes.iter().all(|change| change.starts_with("update")),
        "{changes:?}"
    );
    assert_eq!(
        super::container(&mut live(&namespace, &objects[server]).unwrap())["image"],
        "example.test/argocd:2"
    );

    stack.use_plugin(first);
    stack.expect_no_changes();
}

#[test]
fn argo_cd_moves_to_us_under_server_side_apply() {
    swap(Which::Oracle, Which::Ours, true);
}

#[test]
fn argo_cd_moves_to_us_under_client_side_apply() {
    swap(Which::Oracle, Which::Ours, false);
}

#[test]
fn argo_cd_moves_back_under_server_side_apply() {
    swap(Which::Ours, Which::Oracle, true);
}

#[test]
fn argo_cd_moves_back_under_client_side_apply() {
    swap(Which::Ours, Which::Oracle, false);
}

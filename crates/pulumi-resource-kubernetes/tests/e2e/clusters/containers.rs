//! Whose objects keep a Namespace or a CRD from being deleted.

use kube_types::Object;
use serde_json::json;
use testbed::platforms::Profile;
use testbed::{ControlPlane, Stack, dedent, tools};

use crate::lifecycle::{Site, assert_says, config_map, thing, things};

/// The engine deletes a component's children before it starts on the resources beside it.
#[test]
fn a_destroy_needs_no_setting_for_own_objects_that_the_engine_deletes_later() {
    let cluster = ControlPlane::shared();
    let home = cluster.namespace("home");
    let name = cluster.unique("doomed");
    let program = r#"
        import pulumi
        import pulumi_kubernetes as k8s
        base = pulumi.ComponentResource("shop:index:Base", "base")
        shop = {"name": "NAME", "annotations": {"pulumi.com/skipAwait": "true"}}
        k8s.core.v1.Namespace("shop", metadata=shop, opts=pulumi.ResourceOptions(parent=base))
        k8s.core.v1.Secret("own", metadata={"name": "own", "namespace": "NAME"}, data={"a": "MQ=="})
    "#;
    let program = dedent(&program.replace("NAME", &name));
    let stack = Stack::python(cluster.kubeconfig(), &program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm());
    stack.up();

    stack.set_program(&program.replace("k8s.core.v1.Namespace", "# "));
    stack
        .up_fails()
        .assert_mentions("also delete 1 Secret (own), which");

    stack.write(
        "app/Chart.yaml",
        "apiVersion: v2\nname: app\nversion: 1.0.0",
    );
    stack.write(
        "app/templates/map.yaml",
        config_map("app", json!({"a": "1"})).to_string(),
    );
    let release = format!("k8s.helm.v3.Release('app', chart='./app', namespace='{name}')");
    stack.set_program(&format!("{program}\n{release}"));
    stack.up();

    let inside = home.in_namespace(&name);
    inside.apply(
        "pulumi-kubernetes-0a1b2c3d",
        config_map("theirs", json!({"a": "1"})),
    );
    let refused = stack
        .pulumi(&["destroy", "--yes", "--skip-preview"])
        .failure();
    refused.assert_mentions("also delete 1 ConfigMap (theirs), which");
    assert!(inside.get("v1", "Secret", "own").is_some());

    inside.delete("v1", "ConfigMap", "theirs");
    stack.destroy();
    inside.wait_gone("v1", "Secret", "own");
}

#[test]
fn a_crd_is_kept_for_what_a_release_keeps_while_that_is_installed() {
    let site = Site::on(Profile::Bare, json!({}));
    let crd = things("Namespaced");
    let mut resource = site.up("things", &crd);
    let mut database = thing(&crd, "database");
    database["metadata"]["annotations"] = json!({
        "helm.sh/resource-policy": "keep",
        "meta.helm.sh/release-name": "db",
        "meta.helm.sh/release-namespace": site.namespace.name,
    });
    site.namespace.apply("helm", database.clone());
    let labels = json!({"owner": "helm", "name": "db", "status": "deployed"});
    let metadata = json!({"name": "sh.helm.release.v1.db.v1", "labels": labels});
    let record = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
    site.namespace.create(record.clone());

    assert_says(resource.destroy().unwrap_err(), &["1 Thing", "/database)"]);
    assert_eq!(site.live(&database).meta("deletionTimestamp"), "");

    site.namespace.delete("v1", "Secret", record.name());
    resource.destroy().unwrap();
}

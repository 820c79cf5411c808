//! Objects at the edge of what Kubernetes takes, and past what we do.

use serde_json::{Value, json};
use testbed::{ControlPlane, Fault, FaultProxy, Op, Plugin, Stack, Which};

use super::config_map;
use crate::manifests::capped;

#[test]
fn a_config_map_of_a_mebibyte_lives_its_whole_life() {
    let cluster = ControlPlane::shared();
    let ns = cluster.namespace("large");
    let config = json!({"namespace": ns.name, "enableConfigMapMutable": true});
    let plugin = Plugin::start(Which::Ours, cluster.kubeconfig(), config);
    let filled = |letter: &str| {
        config_map(
            json!({"name": "large"}),
            &letter.repeat((1 << 20) - "key".len()),
        )
    };
    let mut resource = plugin.object("large", &filled("a"));
    resource.up(&filled("a")).unwrap();
    assert_eq!(resource.up(&filled("b")).unwrap().op, Op::Update);
    assert!(ns.get("v1", "ConfigMap", "large").unwrap()["data"] == filled("b")["data"]);
    assert!(resource.refresh().unwrap());
    assert_eq!(resource.preview(&filled("b")).unwrap().op, Op::Same);
    resource.destroy().unwrap();
}

#[test]
fn a_crd_nested_a_hundred_deep_deploys() {
    let cluster = ControlPlane::shared();
    let group = format!("{}.example.test", cluster.unique("deep"));
    let leaf = json!({"type": "string"});
    let schema = (0..100).fold(
        leaf,
        |inner, _| json!({"type": "object", "properties": {"a": inner}}),
    );
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let crd: Value = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("wells.{group}")},
        "spec": {"group": group, "scope": "Cluster", "names": {"kind": "Well", "plural": "wells"}, "versions": [version]},
    });
    // The Python SDK's own protobuf refuses this depth, so the file goes through a component.
    let program = r#"
        resources:
          wells:
            type: kubernetes:yaml/v2:ConfigFile
            properties: {file: crd.json}
    "#;
    let stack = Stack::yaml(cluster.kubeconfig(), program);
    stack.write("crd.json", crd.to_string());
    assert_eq!(stack.up().changes().len(), 2);
    stack.refresh();
    stack.expect_no_changes();
    stack.destroy();
}

#[test]
fn a_request_past_the_limit_is_refused_under_a_memory_cap() {
    let plugin = capped(ControlPlane::shared().kubeconfig(), 300);
    let decode = |text: String| plugin.invoke("kubernetes:yaml:decode", &json!({"text": text}));
    let error = decode(" ".repeat(400 << 20)).unwrap_err().to_string();
    assert!(
        error.contains(&format!("the limit is: {} bytes", 400 << 20)),
        "{error}"
    );
    decode(config_map(json!({"name": "small"}), "a").to_string()).unwrap();
}

#[test]
fn an_endless_reply_is_refused_under_a_memory_cap() {
    let cluster = ControlPlane::shared();
    let (ns, proxy) = (cluster.namespace("flood"), FaultProxy::start(cluster));
    let plugin = capped(proxy.kubeconfig(), 1500);
    let settings = config_map(json!({"name": "settings", "namespace": ns.name}), "a");
    let mut resource = plugin.object("settings", &settings);
    resource.up(&settings).unwrap();
    proxy.once(Fault::Flood, |asked| asked.target.contains("/configmaps"));
    let error = resource.refresh().unwrap_err().to_string();
    assert!(error.contains("larger than 512 MiB"), "{error}");
    assert!(resource.refresh().unwrap());
}

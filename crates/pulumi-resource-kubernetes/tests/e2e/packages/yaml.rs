//! Pulumi YAML projects, which know the provider only by its schema.

use std::fs;

use serde_json::json;
use testbed::{ControlPlane, Stack, tools};

use super::corpus;

#[test]
fn a_yaml_program_deploys_a_deployment_and_a_chart() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("yaml");
    let program = "
        resources:
          web:
            type: kubernetes:apps/v1:Deployment
            properties:
              metadata: {name: web}
              spec:
                selector: {matchLabels: {app: web}}
                template:
                  metadata: {labels: {app: web}}
                  spec: {containers: [{name: main, image: example.test/web:1}]}
          shop:
            type: kubernetes:helm.sh/v4:Chart
            properties: {chart: ./chart, values: {mode: fast}}
        outputs:
          ready: ${web.status.readyReplicas}
        config:
          kubernetes:namespace: {value: NAMESPACE}
    ";
    let stack = Stack::yaml(
        cluster.kubeconfig(),
        &program.replace("NAMESPACE", &namespace.name),
    )
    .with_path(tools::helm());
    stack.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    );
    let settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\ndata:\n  mode: {{ .Values.mode }}\n";
    stack.write("chart/templates/settings.yaml", settings);
    stack.up().assert_mentions("ready: 1");
    assert_eq!(
        namespace.get("v1", "ConfigMap", "shop").unwrap()["data"]["mode"],
        "fast"
    );
}

#[test]
fn package_add_writes_an_extension_into_a_yaml_project() {
    let Some(manifest) = corpus("gateway-api") else {
        return;
    };
    let stack = Stack::yaml("/dev/null", "");
    stack.write("gateway-api-crds.yaml", fs::read(manifest).unwrap());
    let arguments = "name=gateway-networking crd-manifest=gateway-api-crds.yaml";
    stack
        .pulumi(&["package", "add", "kubernetes", "--extension", arguments])
        .success();
    let project = kube_yaml::document(&stack.read("Pulumi.yaml")).unwrap();
    assert_eq!(
        project["packages"]["gateway-networking"]["extensions"],
        json!(arguments.split(' ').collect::<Vec<_>>())
    );
}

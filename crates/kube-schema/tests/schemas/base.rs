use kube_schema::{base_schema, schema_from_openapi, terraform};
use serde_json::{Value, json};

use crate::object;

#[test]
fn a_kind_has_a_resource_a_patch_and_a_list() {
    let schema = base_schema("4.34.2");
    let resources = &schema["resources"];
    let deployment = &resources["kubernetes:apps/v1:Deployment"];
    assert_eq!(
        deployment["inputProperties"]["apiVersion"]["const"],
        "apps/v1"
    );
    assert_eq!(deployment["requiredInputs"], json!(["spec"]));
    assert!(
        deployment["inputProperties"]["status"].is_null()
            && deployment["properties"]["status"].is_object()
    );
    assert!(deployment["listInputs"]["properties"]["namespace"].is_object());
    assert!(
        resources["kubernetes:core/v1:Namespace"]["listInputs"]["properties"]["namespace"]
            .is_null()
    );

    let patch = &resources["kubernetes:apps/v1:DeploymentPatch"];
    assert_eq!(patch["inputProperties"]["kind"]["const"], "Deployment");
    assert_eq!(
        patch["inputProperties"]["spec"]["$ref"],
        "#/types/kubernetes:apps/v1:DeploymentSpecPatch"
    );
    assert!(patch["requiredInputs"].is_null() && patch["listInputs"].is_null());
    assert_eq!(
        resources["kubernetes:apps/v1:DeploymentList"]["requiredInputs"],
        json!(["items"])
    );
    assert_eq!(
        resources["kubernetes:core/v1:SecretPatch"]["inputProperties"]["stringData"]["secret"],
        true
    );

    let languages = &schema["language"];
    assert_eq!(
        languages["nodejs"]["moduleToPackage"]["rbac.authorization.k8s.io/v1"],
        "rbac/v1"
    );
    assert_eq!(
        languages["csharp"]["namespaces"]["apiextensions.k8s.io/v1beta1"],
        "ApiExtensions.V1Beta1"
    );
    assert_eq!(languages["java"]["packages"]["helm.sh/v3"], "helm.v3");
}

#[test]
fn a_cluster_s_custom_kinds_join_the_base_package_without_renames_or_foreign_aliases() {
    let kind = |group: &str, spec| {
        let mut kind = object(json!({
            "spec": spec,
            "metadata": {
                "$ref": "#/definitions/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta",
            },
        }));
        kind["x-kubernetes-group-version-kind"] =
            json!([{"group": group, "version": "v1", "kind": "Widget"}]);
        kind
    };
    let document = json!({"definitions": {
        "com.example.shop.v1.Widget": kind("shop.example.com", object(json!({
            "size": {"type": "integer", "description": "In cm."},
        }))),
        "org.example.shop.v1.Widget": kind("shop.example.org", object(json!({
            "a.b": {"type": "string"},
        }))),
    }});
    let schema = schema_from_openapi(document, "4.34.2").unwrap();
    assert_eq!(
        schema["types"]["kubernetes:shop.example.com/v1:WidgetSpec"]["properties"]["size"]["description"],
        "In cm."
    );
    let other = &schema["resources"]["kubernetes:shop.example.org/v1:Widget"];
    assert_eq!(
        other["inputProperties"]["spec"]["additionalProperties"]["$ref"],
        "pulumi.json#/Any"
    );
    assert!(other["aliases"].is_null());
    assert_eq!(
        schema["language"]["nodejs"]["moduleToPackage"]["shop.example.org/v1"],
        "shop_example_org/v1"
    );

    for (document, cause) in [
        (json!({"openapi": "3.0.0"}), "OpenAPI v3"),
        (json!([1]), "no Kubernetes kind"),
    ] {
        assert!(
            schema_from_openapi(document, "4.34.2")
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
}

/// Follows the hints of a block through the properties that they claim exist.
fn check_hints(schema: &Value, properties: &Value, hints: &Value) {
    for (block, hint) in hints.as_object().into_iter().flatten() {
        let words = block.split('_').enumerate();
        let camel: String = words
            .map(|(at, word)| {
                if at == 0 {
                    word.into()
                } else {
                    word[..1].to_uppercase() + &word[1..]
                }
            })
            .collect();
        let property = &properties[hint["name"].as_str().unwrap_or(&camel)];
        assert!(property.is_object(), "no property for {block}");
        for (node, below) in [
            (property, &hint["fields"]),
            (&property["items"], &hint["element"]["fields"]),
        ] {
            if below.is_object() {
                let token = node["$ref"]
                    .as_str()
                    .unwrap()
                    .strip_prefix("#/types/")
                    .unwrap();
                check_hints(schema, &schema["types"][token]["properties"], below);
            }
        }
    }
}

#[test]
fn every_token_and_property_in_the_terraform_mappings_exists() {
    let schema = base_schema("4.34.2");
    for (provider, count) in [("kubernetes", 66), ("helm", 1)] {
        let mapping = terraform::mapping(provider).unwrap();
        assert_eq!(mapping["resources"].as_object().unwrap().len(), count);
        for resource in mapping["resources"].as_object().unwrap().values() {
            let inputs = &schema["resources"][resource["tok"].as_str().unwrap()]["inputProperties"];
            assert!(inputs.is_object(), "{}", resource["tok"]);
            check_hints(&schema, inputs, &resource["fields"]);
        }
    }
    assert_eq!(terraform::mapping("aws"), None);
}

#[test]
fn singular_terraform_blocks_are_renamed_in_every_resource() {
    let mapping = terraform::mapping("kubernetes").unwrap();
    let spec = |resource: &str| &mapping["resources"][resource]["fields"]["spec"]["fields"];
    for workload in [
        "kubernetes_deployment",
        "kubernetes_deployment_v1",
        "kubernetes_stateful_set_v1",
        "kubernetes_job",
    ] {
        let container = &spec(workload)["template"]["fields"]["spec"]["fields"]["container"];
        assert_eq!(container["name"], "containers");
        assert_eq!(
            container["element"]["fields"]["volume_mount"]["name"],
            "volumeMounts"
        );
        assert_eq!(
            container["element"]["fields"]["resources"]["maxItemsOne"],
            true
        );
    }
    assert_eq!(spec("kubernetes_service_v1")["port"]["name"], "ports");
    assert_eq!(
        spec("kubernetes_service_v1")["cluster_ip"]["name"],
        "clusterIP"
    );
    assert_eq!(
        mapping["resources"]["kubernetes_endpoints"]["fields"]["subset"]["element"]["fields"]["address"]
            ["name"],
        "addresses"
    );
}

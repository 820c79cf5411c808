//! The schema of the `kubernetes` package.

use std::process::Command;

use pulumi_provider::GetMappingRequest;
use serde_json::{Value, json};
use testbed::{ControlPlane, Plugin, Which, block_on, tools};

use super::{offline, schema};

/// Prints the token of every resource that the published SDK registers, with its inputs and its
/// aliases.
const SDK_RESOURCES: &str = r#"
import importlib, json, pathlib, re
import pulumi._types, pulumi_kubernetes

registry = re.search(r'resource_modules="""(.*?)"""', pathlib.Path(pulumi_kubernetes.__file__).read_text(), re.DOTALL)
found = {}
for entry in json.loads(registry[1]):
    for token, name in entry["classes"].items():
        module = importlib.import_module(entry["fqn"] + "." + name)
        arguments = getattr(module, name + "InitArgs", None) or getattr(module, name + "Args")
        found[token] = {
            "inputs": sorted(pulumi._types.input_type_py_to_pulumi_names(arguments).values()),
            "aliases": sorted(re.findall(r'Alias\(type_="(.*?)"', pathlib.Path(module.__file__).read_text())),
        }
print(json.dumps(found))
"#;

#[test]
fn every_resource_of_the_published_sdk_is_there_with_its_inputs_and_aliases() {
    let printed = Command::new(tools::python())
        .args(["-c", SDK_RESOURCES])
        .output()
        .unwrap();
    assert!(
        printed.status.success(),
        "{}",
        String::from_utf8_lossy(&printed.stderr)
    );
    let published: serde_json::Map<String, Value> =
        serde_json::from_slice(&printed.stdout).unwrap();
    assert_eq!(published.len(), 554);

    let schema = schema(&offline(), "");
    assert_eq!(schema["version"], tools::SDK_VERSION);
    let generated = schema["resources"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, it)| it["isOverlay"] != true);
    assert_eq!(
        Vec::from_iter(generated.clone().map(|(token, _)| token)),
        Vec::from_iter(published.keys())
    );
    for (token, resource) in generated {
        let inputs: Value = resource["inputProperties"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect();
        assert_eq!(inputs, published[token]["inputs"], "{token}");
        let aliases: Value = resource["aliases"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|it| it["type"].clone())
            .collect();
        assert_eq!(aliases, published[token]["aliases"], "{token}");
    }
}

#[test]
fn terraform_s_two_providers_have_mappings_and_no_other_ecosystem_has() {
    let plugin = offline();
    assert_eq!(
        block_on(plugin.client().get_mappings("terraform")).unwrap(),
        ["kubernetes", "helm"]
    );
    assert!(
        block_on(plugin.client().get_mappings("bicep"))
            .unwrap()
            .is_empty()
    );
    let name = |key: &str, provider: &str| {
        let request = GetMappingRequest {
            key: key.into(),
            provider: provider.into(),
        };
        let mapping = block_on(plugin.client().get_mapping(request)).unwrap()?;
        assert_eq!(
            serde_json::from_slice::<Value>(&mapping.data).unwrap()["name"],
            mapping.provider
        );
        Some(mapping.provider)
    };
    assert_eq!(name("terraform", "").unwrap(), "kubernetes");
    assert_eq!(name("terraform", "helm").unwrap(), "helm");
    assert_eq!((name("terraform", "aws"), name("bicep", "")), (None, None));
}

#[test]
fn fields_newer_than_the_type_table_reach_the_cluster_only_when_asked_for() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("newer");
    let known = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}, "secrets": [{"name": "a"}]});
    let mut newer = known.clone();
    newer["secrets"][0]["novelty"] = json!({"on": false});
    let start = |on| {
        Plugin::start(
            Which::Ours,
            cluster.kubeconfig(),
            json!({"namespace": namespace.name, "sendUnknownFields": on}),
        )
    };
    let (cautious, eager) = (start(false), start(true));
    let check = |plugin: &Plugin, object: &Value| plugin.object("a", object).check(object).unwrap();
    assert!(cautious.object("a", &newer).check(&newer).is_err());
    assert_eq!(check(&cautious, &known), check(&eager, &known));

    // This server is too old for the field as well, and says so.
    let mut account = eager.object("a", &newer);
    assert_eq!(
        account.up(&newer).unwrap().inputs["secrets"],
        newer["secrets"]
    );
    let warnings = eager.warnings();
    assert!(
        warnings
            .iter()
            .any(|it| it.contains(r#"unknown field "secrets[0].novelty""#)),
        "{warnings:?}"
    );

    newer["metadata"]["annotations"] = json!({"pulumi.com/sendUnknownFields": "true"});
    assert_eq!(check(&cautious, &newer), account.inputs);
    newer["secrets"][0]["novelty"]["on"] = true.into();
    assert!(
        account
            .diff(&newer)
            .unwrap()
            .detailed_diff
            .unwrap()
            .keys()
            .any(|path| path.contains("novelty"))
    );
}

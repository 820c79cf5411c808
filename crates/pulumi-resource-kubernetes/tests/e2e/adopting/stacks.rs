//! Importing under the CLI.

use kube_types::Object;
use serde_json::{Value, json};
use testbed::tools::Cli;
use testbed::{ControlPlane, Stack};

use super::bulk::{CANARY, assert_no_canary};
use super::{Site, custom_resource, service};
use crate::lifecycle::deployment;

/// Declares each item of `objects.json`, and imports it if it has an id.
const PROGRAM: &str = r#"
    import importlib, json, re
    import pulumi, pulumi_kubernetes as k8s

    for item in json.load(open("objects.json")):
        api_version, kind = item.pop("apiVersion"), item.pop("kind")
        name, options = item["metadata"]["name"], pulumi.ResourceOptions(import_=item.pop("id", None))
        arguments = {re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), key): value for key, value in item.items()}
        if kind == "Thing":
            k8s.apiextensions.CustomResource(name, api_version, kind, opts=options, **arguments)
        else:
            group, _, version = api_version.rpartition("/")
            module = importlib.import_module(f"pulumi_kubernetes.{group.split('.')[0] or 'core'}.{version}")
            getattr(module, kind)(name, opts=options, **arguments)
"#;

#[test]
fn argo_cd_and_a_custom_resource_import_with_no_write_and_preview_as_unchanged() {
    let Some(manifest) = testbed::shared("corpus/manifests/argo-cd.yaml") else {
        return;
    };
    let documents = kube_yaml::documents(&std::fs::read_to_string(manifest).unwrap()).unwrap();
    let mut objects: Vec<_> = documents
        .into_iter()
        .map(|document| document.value)
        .chain([custom_resource()])
        .collect();
    let (site, shared) = (Site::new(), ControlPlane::shared());
    site.kubectl(&["apply"], &objects);
    objects
        .iter_mut()
        .for_each(|object| object.put(&["metadata", "namespace"], &*site.0.name));

    let user = shared.new_user();
    let stack = Stack::python(&user.kubeconfig, PROGRAM);
    let row = |object: &Value| json!({"type": testbed::plugin::token(object), "name": object.name(), "id": site.id(object)});
    stack.write(
        "import.json",
        json!({"resources": Vec::from_iter(objects.iter().map(row))}).to_string(),
    );
    let flags = [
        "--yes",
        "--skip-preview",
        "--protect=false",
        "--generate-code=false",
    ];
    let run = stack
        .pulumi(&[&["import", "--file", "import.json"][..], &flags].concat())
        .success();
    assert_eq!(run.changes().len(), objects.len(), "{run}");

    stack.write("objects.json", serde_json::to_vec(&objects).unwrap());
    stack.expect_no_changes();
    let requests = shared.audit().by_user(&user.name);
    assert!(
        requests.len() >= objects.len() && requests.iter().all(|request| request.verb == "get"),
        "{requests:#?}"
    );
}

/// The older CLI refuses an import that differs, and the newer one goes on to update it.
#[test]
fn the_import_option_takes_a_program_that_spells_out_defaults() {
    let (site, shared) = (Site::new(), ControlPlane::shared());
    let objects = [deployment(), service(), custom_resource()];
    site.kubectl(&["create", "--field-manager=Terraform"], &objects);
    let program = objects.map(|object| {
        let mut declared = site.spelt_out(&object);
        declared["id"] = site.id(&object).into();
        declared
    });
    for cli in [Cli::V3_125, Cli::V3_277] {
        let user = shared.new_user();
        let stack = Stack::python(&user.kubeconfig, PROGRAM).with_cli(cli);
        stack.write("objects.json", serde_json::to_vec(&program).unwrap());
        let run = stack.up();
        assert_eq!(
            run.assert_mentions("also managed by Terraform").changes(),
            ["import custom", "import web", "import web"]
        );
        stack.expect_no_changes();
        assert!(shared.audit().by_user(&user.name).writes().is_empty());
    }
}

#[test]
fn the_code_that_an_import_prints_previews_as_unchanged() {
    let site = Site::new();
    site.kubectl(&["create"], &[deployment()]);
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), "");
    let id = site.id(&deployment());
    let flags = ["--yes", "--skip-preview", "--out", "imported.py"];
    stack
        .pulumi(
            &[
                &["import", "kubernetes:apps/v1:Deployment", "web", &id][..],
                &flags,
            ]
            .concat(),
        )
        .success();
    let code = stack.read("imported.py");
    assert!(
        code.contains("example.test/web:1") && !code.contains("ClusterFirst"),
        "{code}"
    );
    stack.set_program(&code);
    stack.expect_no_changes();
}

#[test]
fn the_code_that_an_import_prints_leaves_a_secret_s_data_in_the_cluster() {
    let site = Site::new();
    let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": CANARY}});
    secret["metadata"]["annotations"] = json!({"kapp.k14s.io/original": secret.to_string()});
    // An update inherits this manager's fields, and would remove those that are not declared.
    let apply = ["apply", "--field-manager=pulumi-kubernetes"];
    site.kubectl(&apply, std::slice::from_ref(&secret));
    let data = site.live(&secret)["data"].take();
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), "");
    let import = [
        "import",
        "kubernetes:core/v1:Secret",
        "db",
        &site.id(&secret),
    ];
    let flags = ["--yes", "--skip-preview", "--out", "__main__.py"];
    let run = stack.pulumi(&[import, flags].concat()).success();
    assert_no_canary(&stack, run.assert_mentions("the code leaves it out"));
    stack.expect_no_changes();

    stack.set_program(&format!(
        r#"
        import pulumi_kubernetes as k8s
        metadata = {{"namespace": "{}", "name": "db", "labels": {{"a": "b"}}}}
        k8s.core.v1.Secret("db", metadata=metadata)
        "#,
        site.0.name
    ));
    assert_eq!(stack.up().changes(), ["update db"]);
    assert_eq!(site.live(&secret)["data"], data);
}

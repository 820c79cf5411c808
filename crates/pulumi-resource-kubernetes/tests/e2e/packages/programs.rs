//! Whole programs under the real CLI: the one that import prints, and those on generated SDKs.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::LazyLock;

use serde_json::{Value, json};
use testbed::{ControlPlane, Namespace, Stack, dedent, tools};

use super::sdks::{Sdks, run};
use super::{add, corpus, install, offline};

const GATEWAY: &str = "gateway.networking.k8s.io/v1";
const ARGO: &str = "argoproj.io/v1alpha1";

#[test]
fn import_prints_a_program_that_previews_as_unchanged() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("import");
    let container =
        json!({"name": "main", "image": "example.test/web:1", "ports": [{"containerPort": 80}]});
    let template =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}});
    let spec =
        json!({"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template});
    namespace.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}));

    let (stack, id) = (
        Stack::python(cluster.kubeconfig(), ""),
        format!("{}/web", namespace.name),
    );
    let import = [
        "import",
        "kubernetes:apps/v1:Deployment",
        "web",
        &id,
        "--yes",
        "--skip-preview",
        "--out=__main__.py",
    ];
    stack.pulumi(&import).success();
    assert!(
        stack.read("__main__.py").contains("example.test/web:1"),
        "{}",
        stack.read("__main__.py")
    );
    stack.expect_no_changes();
}

/// A cluster that serves GatewayClass and Application, and the SDKs for them. Other tests install
/// these CRDs and delete them, so the shared cluster will not do.
fn typed(language: &str) -> Option<(&'static ControlPlane, Sdks)> {
    static CLUSTER: LazyLock<ControlPlane> = LazyLock::new(|| ControlPlane::start().unwrap());
    let plugin = offline();
    for (name, set, kind) in [
        ("gateway-networking", "gateway-api", "GatewayClass"),
        ("argo", "argo-cd", "Application"),
    ] {
        let documents = kube_yaml::documents(&fs::read_to_string(corpus(set)?).unwrap()).unwrap();
        let crd = documents
            .into_iter()
            .map(|it| it.value)
            .find(|it| it["spec"]["names"]["kind"] == kind)
            .unwrap();
        fs::write(plugin.dir().join("crd.json"), crd.to_string()).unwrap();
        add(&plugin, &[&format!("name={name}"), "crd-manifest=crd.json"]).unwrap();
        install(&CLUSTER, &[crd]);
    }
    Some((
        &CLUSTER,
        Sdks::generate(&plugin, &["gateway-networking", "argo"], &[language]),
    ))
}

/// The GatewayClass and the Application that the programs make.
fn live(namespace: &Namespace) -> [Option<Value>; 2] {
    [
        namespace.get(GATEWAY, "GatewayClass", &namespace.name),
        namespace.get(ARGO, "Application", "shop"),
    ]
}

/// Updates, refreshes and destroys a stack whose two objects say `one`. `up` deploys it with other
/// text.
fn finish_life(stack: &Stack, namespace: &Namespace, up: impl Fn(&str)) {
    let texts = || {
        let [class, app] = live(namespace).map(Option::unwrap);
        [
            class["spec"]["description"].clone(),
            app["spec"]["source"]["targetRevision"].clone(),
        ]
    };
    assert_eq!(texts(), ["one", "one"]);
    up("two");
    assert_eq!(texts(), ["two", "two"]);
    namespace.patch(
        GATEWAY,
        "GatewayClass",
        &namespace.name,
        json!({"spec": {"description": "drifted"}}),
    );
    stack.refresh();
    let class = stack.resource("class");
    assert_eq!(
        class["type"],
        format!("gateway-networking:{GATEWAY}:GatewayClass")
    );
    assert_eq!(class["outputs"]["spec"]["description"], "drifted");
    stack.destroy();
    assert_eq!(live(namespace), [None, None]);
}

const PYTHON: &str = r#"
    import pulumi_argo as argo
    import pulumi_gateway_networking as networking

    networking.gateway.v1.GatewayClass("class", metadata={"name": "NAMESPACE"},
        spec={"controller_name": "example.test/gateway", "description": "one"})
    argo.argoproj.v1alpha1.Application("app", metadata={"name": "shop", "namespace": "NAMESPACE"}, spec={
        "project": "default",
        "destination": {"namespace": "shop"},
        "source": argo.argoproj.v1alpha1.ApplicationSpecSourceArgs(repo_url="https://example.test", target_revision="one"),
    })
"#;

fn python_stack(cluster: &ControlPlane, sdks: &Sdks, program: &str) -> Stack {
    let path =
        std::env::join_paths(["gateway-networking", "argo"].map(|name| sdks.dir(name, "python")))
            .unwrap();
    Stack::python(cluster.kubeconfig(), program).with_env("PYTHONPATH", path)
}

#[test]
fn a_python_program_on_generated_sdks_lives_a_whole_life_and_takes_over_from_untyped_tokens() {
    let Some((cluster, sdks)) = typed("python") else {
        return;
    };
    let namespace = cluster.namespace("python");
    let stack = python_stack(
        cluster,
        &sdks,
        &PYTHON.replace("NAMESPACE", &namespace.name),
    );
    assert_eq!(stack.up().changes(), ["create app", "create class"]);
    finish_life(&stack, &namespace, |text| {
        stack.edit("__main__.py", "\"one\"", &format!("{text:?}"));
        assert_eq!(stack.up().changes(), ["update app", "update class"]);
    });

    // CustomResource registers the same tokens as the SDKs that crd2pulumi makes.
    let untyped = r#"
        from pulumi_kubernetes.apiextensions import CustomResource

        CustomResource("class", "gateway.networking.k8s.io/v1", "GatewayClass", metadata={"name": "NAMESPACE"},
            spec={"controllerName": "example.test/gateway", "description": "one"})
        CustomResource("app", "argoproj.io/v1alpha1", "Application", metadata={"name": "shop", "namespace": "NAMESPACE"},
            spec={
                "project": "default",
                "destination": {"namespace": "shop"},
                "source": {"repoURL": "https://example.test", "targetRevision": "one"},
            })
    "#;
    stack.set_program(&untyped.replace("NAMESPACE", &namespace.name));
    assert_eq!(
        stack.up().step("class").token,
        format!("kubernetes:{GATEWAY}:GatewayClass")
    );
    let before = live(&namespace);
    stack.set_program(&PYTHON.replace("NAMESPACE", &namespace.name));
    assert_eq!(stack.up().changes(), [""; 0]);
    assert_eq!(live(&namespace), before);
    assert_eq!(
        stack.resource("app")["type"],
        format!("argo:{ARGO}:Application")
    );
}

const TYPESCRIPT: &str = r#"
    import { LocalWorkspace } from "@pulumi/pulumi/automation";
    import * as argo from "./argo";
    import * as networking from "./gateway-networking";

    const [namespace, text] = process.argv.slice(2);

    async function program(): Promise<void> {
      new networking.gateway.v1.GatewayClass("class", {
        metadata: { name: namespace },
        spec: { controllerName: "example.test/gateway", description: text },
      });
      new argo.argoproj.v1alpha1.Application("app", {
        metadata: { name: "shop", namespace },
        spec: {
          project: "default",
          destination: { namespace: "shop" },
          source: { repoURL: "https://example.test", targetRevision: text },
        },
      });
    }

    LocalWorkspace.createOrSelectStack({ projectName: "test", stackName: "dev", program }, { workDir: "." })
      .then((stack) => stack.up());
"#;

#[test]
fn a_typescript_program_on_generated_sdks_lives_a_whole_life() {
    let Some((cluster, sdks)) = typed("nodejs") else {
        return;
    };
    let namespace = cluster.namespace("typescript");
    // There is no Node host to be had, so the program is inline, and the project names a host that
    // is never started.
    let stack = Stack::python(cluster.kubeconfig(), "");
    stack.pulumi(&["stack", "select", "dev"]).success();
    for package in ["gateway-networking", "argo"] {
        symlink(sdks.compile_typescript(package), stack.dir().join(package)).unwrap();
    }
    stack.write("index.ts", dedent(TYPESCRIPT));
    let options = json!({"strict": true, "target": "es2022", "module": "node16", "skipLibCheck": true, "types": ["node"]});
    stack.write(
        "tsconfig.json",
        json!({"compilerOptions": options, "files": ["index.ts"]}).to_string(),
    );
    super::sdks::tsc(&stack.dir());
    let up = |text: &str| {
        drop(run(stack.command(tools::node()).args([
            "index.js",
            &namespace.name,
            text,
        ])))
    };
    up("one");
    finish_life(&stack, &namespace, up);
}

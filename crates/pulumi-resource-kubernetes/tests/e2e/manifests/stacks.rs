//! Whole stacks under the CLI: switching plugins, the official fixtures, secrets and the examples.

use testbed::Stack;

use super::*;

/// Every component in both forms and a Release. The coupon needs the CRD that the Release installs.
const EVERYTHING: &str = r#"
    import pulumi
    import pulumi_kubernetes as k8s

    config = pulumi.Config()
    namespace = pulumi.Config("kubernetes").require("namespace")
    password = config.require_secret("password")
    text = password.apply(lambda it: "{apiVersion: v1, kind: ConfigMap, metadata: {name: text}, data: {a: %s}}" % it)
    held = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "held"}, "data": {"a": password}}
    values = {"password": password, "replicas": 0, "greeting": "first"}

    release = k8s.helm.v3.Release("release", chart="./shop", values=values, skip_await=True)
    after = pulumi.ResourceOptions(depends_on=[release])
    file = k8s.yaml.v2.ConfigFile("file", file="coupon.yaml", opts=after)
    k8s.yaml.v2.ConfigGroup("group", files=["group/*.yaml"], yaml=text, objs=[held])
    directory = k8s.kustomize.v2.Directory("directory", directory="overlay")
    k8s.helm.v4.Chart("chart", chart="./shop", values=values, skip_crds=True)

    k8s.yaml.ConfigFile("old-file", file="old-file.yaml")
    k8s.yaml.ConfigGroup("old-group", files=["old-group.yaml"])
    k8s.kustomize.Directory("old-directory", directory="old-overlay")
    options = k8s.helm.v3.LocalChartOpts(path="shop", namespace=namespace, values={"replicas": 0}, skip_crd_rendering=True)
    k8s.helm.v3.Chart("old-chart", options)
    pulumi.export("coupon", file.resources[0])
    pulumi.export("generated", directory.resources[0].metadata.name)
"#;

fn equipped(stack: Stack) -> Stack {
    stack
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("PULUMI_K8S_KUSTOMIZE_PATH", tools::kustomize())
}

fn everything(namespace: &Namespace) -> Stack {
    let stack = equipped(Stack::python(
        ControlPlane::shared().kubeconfig(),
        EVERYTHING,
    ));
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    let (group, crd) = coupons();
    stack.write("shop/crds/coupons.yaml", crd);
    stack.write("coupon.yaml", coupon(&group));
    for (path, name) in [
        ("group/a.yaml", "a"),
        ("old-file.yaml", "b"),
        ("old-group.yaml", "c"),
    ] {
        stack.write(path, config_map(name));
    }
    for folder in ["overlay", "old-overlay"] {
        stack.write(
            &format!("{folder}/kustomization.yaml"),
            format!("configMapGenerator: [{{name: {folder}}}]"),
        );
    }
    stack.set_secret("password", CANARY);
    stack.with_config("kubernetes:namespace", &namespace.name)
}

#[test]
fn the_oracle_s_stack_is_unchanged_under_ours_until_it_is_edited() {
    let namespace = ControlPlane::shared().namespace("switch");
    let mut stack = everything(&namespace).with_plugin(Which::Oracle);
    // The oracle cannot use a kind that appears during its run.
    let crd = namespace.create(kube_yaml::document(&stack.read("shop/crds/coupons.yaml")).unwrap());
    namespace.collection_path(
        &format!("{}/v1", crd["spec"]["group"].as_str().unwrap()),
        "Coupon",
    );
    stack.up();
    stack.use_plugin(Which::Ours);
    // The oracle stored the secret in plain text. That is all that changes.
    let name = &namespace.name;
    let config_maps = namespace.list("v1", "ConfigMap");
    let up = stack.pulumi(&["up", "--yes", "--skip-preview"]).success();
    let encrypted = [
        "chart:NS/chart",
        "chart:NS/chart",
        "group:NS/held",
        "group:NS/text",
    ];
    assert_eq!(
        up.changes(),
        encrypted.map(|it| format!("update {}", it.replace("NS", name)))
    );
    assert_eq!(namespace.list("v1", "ConfigMap"), config_maps);
    assert!(!stack.export().to_string().contains(CANARY));
    stack.edit("__main__.py", "first", "second");
    assert_eq!(
        stack.preview().changes(),
        [
            format!("replace chart:{name}/chart"),
            format!("update chart:{name}/chart"),
            "update release".into()
        ]
    );
}

#[test]
fn our_stack_keeps_its_secret_and_is_unchanged_under_the_oracle() {
    let namespace = ControlPlane::shared().namespace("switch");
    let programs = tempfile::tempdir().unwrap();
    let scratch = programs.path().join("tmp");
    fs::create_dir(&scratch).unwrap();
    let helm = recorded(programs.path(), &tools::helm());
    let mut stack = everything(&namespace)
        .with_env("PULUMI_K8S_HELM_PATH", helm)
        .with_env("TMPDIR", &scratch);
    let (preview, up) = (
        stack.preview(),
        stack
            .pulumi(&["up", "--yes", "--skip-preview", "--diff"])
            .success(),
    );
    assert_eq!(preview.changes(), up.changes());
    up.assert_mentions(&format!(": \"{}/free\"", namespace.name))
        .assert_mentions("generated: \"overlay-");
    assert_eq!(
        namespace.get("v1", "ConfigMap", "text").unwrap()["data"]["a"],
        CANARY
    );

    let encoded = namespace.get("v1", "ConfigMap", "chart").unwrap()["data"]["login"].take();
    let runs = [preview, up, stack.refresh()];
    for canary in [CANARY, encoded.as_str().unwrap()] {
        runs.iter().for_each(|run| {
            assert!(
                !run.mentions(canary) && !run.event_log.contains(canary),
                "{run}"
            )
        });
        for folder in [&stack.backend(), programs.path()] {
            assert_eq!(files_holding(folder, canary), [] as [PathBuf; 0]);
        }
    }
    assert!(
        fs::read_to_string(programs.path().join("arguments"))
            .unwrap()
            .contains("install")
    );
    stack.use_plugin(Which::Oracle);
    stack.refresh();
    stack.expect_no_changes();
}

#[test]
fn the_official_components_preview_as_unchanged_until_they_are_edited() {
    let Some(stack) =
        Stack::fixture(ControlPlane::shared().kubeconfig(), "components").map(equipped)
    else {
        return;
    };
    stack.expect_no_changes();
    let stack = stack.with_env("PULUMI_K8S_HELM_PATH", tools::helm4());
    stack.edit("__main__.py", r#""from": "objs""#, r#""from": "elsewhere""#);
    assert_eq!(stack.preview().changes(), ["replace default/object"]);
}

#[test]
fn the_official_releases_preview_as_unchanged_until_they_are_edited() {
    let Some(stack) = Stack::fixture(ControlPlane::shared().kubeconfig(), "release").map(equipped)
    else {
        return;
    };
    assert_eq!(stack.expect_no_changes().warnings(), [] as [&str; 0]);
    stack.edit("__main__.py", r#""tag": "1.1""#, r#""tag": "1.2""#);
    let preview = stack.preview();
    assert_eq!(preview.changes(), ["update production"]);
    assert_eq!(
        Vec::from_iter(preview.step("production").diff.keys()),
        ["values.image.tag"]
    );
}

#[test]
fn the_examples_deploy() {
    for (example, deployments) in [("manifests", 1), ("kustomize", 1), ("helm", 2)] {
        let cluster = ControlPlane::shared();
        let stack = Stack::from_dir(
            cluster.kubeconfig(),
            testbed::checkout().join("examples").join(example),
        );
        equipped(stack).with_cli(tools::Cli::V3_125).up();
        let ready = [
            "get",
            "deployments",
            "-o",
            "jsonpath={.items[*].status.readyReplicas}",
            "--namespace",
        ];
        let ready = cluster.kubectl(&[&ready[..], &[&format!("{example}-example")]].concat());
        assert_eq!(ready.split_whitespace().count(), deployments, "{example}");
    }
}

//! A kubeconfig that has come to lead to another cluster than the stack's.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::json;
use testbed::{ControlPlane, Op, Stack, Which, tools};

use super::moving::second_address;
use super::unreachable::deployed;
use super::{ELSEWHERE, edited, entry, kubeconfig, start};
use crate::lifecycle::{assert_says, config_map};

const REFUSAL: &str = "not the cluster that this stack was deployed to";

#[test]
fn nothing_is_done_in_another_cluster_until_it_is_accepted() {
    let (here, there) = (ControlPlane::shared(), &ELSEWHERE.cluster);
    let namespace = here.namespace("context");
    let metadata = json!({"name": namespace.name});
    there.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    let twin = there.in_namespace(&namespace.name);
    let theirs = twin.create(config_map("settings", json!({"a": "theirs"})));
    let program = r#"
        import pulumi_kubernetes as k8s
        # new
        k8s.core.v1.ConfigMap("settings", metadata={"name": "settings", "labels": {"round": "one"}})
        k8s.helm.v3.Release("app", name="app", chart="./app")
    "#;
    let mut stack = Stack::python("kubeconfig", program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    stack.write(
        "app/templates/map.yaml",
        config_map("app", json!({})).to_string(),
    );
    stack.write("kubeconfig", here.plugin_user().kubeconfig_text());
    stack.up();

    let user = there.new_user();
    stack.write("kubeconfig", user.kubeconfig_text());
    stack.expect_no_changes();
    assert!(there.audit().by_user(&user.name).is_empty());
    for command in ["refresh", "destroy"] {
        let run = stack.pulumi(&[command, "--yes", "--skip-preview"]);
        run.failure().assert_mentions(REFUSAL);
    }
    stack.edit("__main__.py", "one", "two");
    stack.up_fails().assert_mentions(REFUSAL);
    stack.edit("__main__.py", "two", "one");
    stack.edit("__main__.py", "# new", r#"k8s.core.v1.ConfigMap("new")"#);
    stack.preview_fails().assert_mentions(REFUSAL);
    assert_eq!(twin.list("v1", "ConfigMap").len(), 1);
    assert_eq!(twin.get("v1", "ConfigMap", "settings"), Some(theirs));

    // Now it stands for a rebuilt cluster.
    twin.delete("v1", "ConfigMap", "settings");
    stack.set_env("PULUMI_K8S_ACCEPT_NEW_CLUSTER", "true");
    stack.refresh();
    stack.set_env("PULUMI_K8S_ACCEPT_NEW_CLUSTER", "");
    let created = ["create app", "create new", "create settings"];
    assert_eq!(stack.up().changes(), created);
}

#[test]
fn the_official_provider_s_state_and_a_first_create_are_guarded_too() {
    let (here, there) = (ControlPlane::shared(), &ELSEWHERE.cluster);
    let namespace = here.namespace("unmarked");
    let metadata = json!({"name": namespace.name});
    there.create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    let twin = there.in_namespace(&namespace.name);
    let theirs = twin.create(config_map("a", json!({"a": "theirs"})));
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        first = []
        for name in ["a", "b", "c"]:
            options = pulumi.ResourceOptions(depends_on=first)
            k8s.core.v1.ConfigMap(name, metadata={"name": name}, opts=options)
    "#;
    let mut stack = Stack::python("kubeconfig", program)
        .with_plugin(Which::Oracle)
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write("kubeconfig", here.plugin_user().kubeconfig_text());
    stack.up();
    stack.use_plugin(Which::Ours);

    stack.write("kubeconfig", there.plugin_user().kubeconfig_text());
    for command in ["refresh", "destroy"] {
        let run = stack.pulumi(&[command, "--yes", "--skip-preview"]);
        run.failure().assert_mentions(REFUSAL);
    }
    let new = r#"first = [k8s.core.v1.ConfigMap("new")]"#;
    stack.edit("__main__.py", "first = []", new);
    stack.up_fails().assert_mentions(REFUSAL);
    assert_eq!(twin.list("v1", "ConfigMap").len(), 1);
    assert_eq!(twin.get("v1", "ConfigMap", "a"), Some(theirs));

    // In its own cluster, one object that is left is enough.
    stack.write("kubeconfig", here.plugin_user().kubeconfig_text());
    for name in ["a", "b"] {
        namespace.delete("v1", "ConfigMap", name);
    }
    stack
        .pulumi(&["refresh", "--yes", "--skip-preview", "--parallel=1"])
        .success();
    assert!(stack.resource("c")["outputs"]["__cluster"].is_string());

    stack.write("kubeconfig", there.plugin_user().kubeconfig_text());
    stack.up_fails().assert_mentions(REFUSAL);
    assert_eq!(twin.list("v1", "ConfigMap").len(), 1);
}

#[test]
fn expired_jobs_and_releases_recorded_elsewhere_are_no_sign_of_another_cluster() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("expired");
    let program = r#"
        import pulumi_kubernetes as k8s
        pod = {"restartPolicy": "Never", "containers": [{"name": "it", "image": "it"}]}
        for name in ["a", "b"]:
            metadata = {"name": name, "annotations": {"pulumi.com/skipAwait": "true"}}
            k8s.batch.v1.Job(name, metadata=metadata, spec={"template": {"spec": pod}})
            k8s.helm.v3.Release("app-" + name, chart="./app")
    "#;
    // As under `sql`, the cluster has no record of a release.
    let mut stack = Stack::python(cluster.kubeconfig(), program)
        .with_plugin(Which::Oracle)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("PULUMI_K8S_HELM_DRIVER", "memory")
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    stack.up();
    cluster.kubectl(&["delete", "jobs", "a", "b", "-n", &namespace.name]);

    stack.write("releases.yaml", "[]");
    stack.set_env("HELM_MEMORY_DRIVER_DATA", stack.dir().join("releases.yaml"));
    stack.use_plugin(Which::Ours);
    stack.refresh();
    let resources = stack.resources();
    assert!(
        !resources
            .iter()
            .any(|it| it["type"] == "kubernetes:batch/v1:Job")
    );
}

#[test]
fn a_new_authority_replaces_nothing_while_an_object_may_not_be_read() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("partly");
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        namespace = pulumi.Config().require("namespace")
        east = k8s.Provider("east", kubeconfig=open("kubeconfig").read(), namespace=namespace)
        options = pulumi.ResourceOptions(provider=east)
        k8s.core.v1.Secret("kept", opts=options)
        for name in ["a", "b"]:
            k8s.core.v1.ConfigMap(name, metadata={"name": name}, opts=options)
    "#;
    let stack = Stack::python("", program).with_config("namespace", &namespace.name);
    stack.write("kubeconfig", edited(json!({})));
    stack.up();
    for name in ["a", "b"] {
        namespace.delete("v1", "ConfigMap", name);
    }

    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}]);
    let user = json!({"token": cluster.limited_user(Some(&namespace.name), rules).token});
    let bundle = [cluster.ca_pem(), ELSEWHERE.cluster.ca_pem()].concat();
    let mut rotated = entry(cluster);
    rotated["certificate-authority-data"] = BASE64.encode(bundle).into();
    stack.write("kubeconfig", kubeconfig(&rotated, &user).to_string());
    let preview = stack.preview();
    assert_eq!(preview.changes(), ["update east"], "{preview}");
}

#[test]
fn a_user_who_cannot_read_kube_system_is_guarded_too_and_may_change_the_address() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("tenant");
    let rules =
        json!([{"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["*"]}]);
    let kubeconfig = cluster
        .limited_user(Some(&namespace.name), rules)
        .kubeconfig_text();
    let run = |kubeconfig: &str| {
        let helm = tools::helm();
        start(json!({"kubeconfig": kubeconfig, "namespace": namespace.name, "helmPath": helm}))
    };
    let plugin = run(&kubeconfig);
    let chart = plugin.dir().join("app");
    std::fs::create_dir(&chart).unwrap();
    let metadata = "{apiVersion: v2, name: app, version: 1.0.0}";
    std::fs::write(chart.join("Chart.yaml"), metadata).unwrap();
    let settings = config_map("settings", json!({"a": "1"}));
    let release = plugin.resource("kubernetes:helm.sh/v3:Release", "app");
    for (mut resource, inputs) in [
        (plugin.object("settings", &settings), settings.clone()),
        (release, json!({"chart": chart})),
    ] {
        assert_eq!(resource.up(&inputs).unwrap().op, Op::Create);
        let moved = kubeconfig.replace(cluster.address(), &second_address());
        assert!(resource.under(&run(&moved)).refresh().unwrap());
        let elsewhere = run(&ELSEWHERE.cluster.plugin_user().kubeconfig_text());
        assert_says(
            resource.under(&elsewhere).refresh().unwrap_err(),
            &[REFUSAL],
        );
    }
}

#[test]
fn a_program_that_gives_its_cluster_a_new_authority_may_have_rebuilt_it() {
    let text = edited(json!({}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, &text).unwrap();
    let resource = deployed();
    let mark = resource.outputs["__cluster"].as_str().unwrap();
    let parts = Vec::from_iter(mark.split('/'));
    for (kubeconfig, old_authority, goes_on) in [
        (json!(text), "earlier", true),
        (json!(text), parts[2], false),
        (json!(file.path()), "earlier", false),
    ] {
        let mut resource = resource.under(&start(json!({"kubeconfig": kubeconfig})));
        resource.outputs["__cluster"] = format!("earlier/{}/{old_authority}", parts[1]).into();
        if goes_on {
            assert!(resource.refresh().unwrap());
            assert_eq!(resource.outputs["__cluster"], mark);
        } else {
            assert_says(resource.refresh().unwrap_err(), &[REFUSAL]);
        }
    }
}

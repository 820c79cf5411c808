//! Failures name their cause, and leave a state from which the next run finishes.

use std::thread;
use std::time::Duration;

use kube_types::Object;
use serde_json::json;
use testbed::node::{FATE, image};
use testbed::{ControlPlane, Op, Plugin, Stack, Which, eventually};

use super::{Site, assert_says, config_map, container, deployment};

#[test]
fn a_rejected_object_names_the_field_and_leaves_the_state_as_it_was() {
    let site = Site::new();
    let mut bad = deployment();
    container(&mut bad)["ports"] = json!([{"containerPort": 70000}]);
    let mut resource = site.plugin.object("web", &bad);
    for error in [
        resource.preview(&bad).unwrap_err(),
        resource.up(&bad).unwrap_err(),
    ] {
        assert_says(
            error,
            &[
                "was not successfully created",
                "containers[0].ports[0].containerPort",
            ],
        );
    }
    assert_eq!(resource.id, "");

    resource.up(&deployment()).unwrap();
    for error in [
        resource.preview(&bad).unwrap_err(),
        resource.up(&bad).unwrap_err(),
    ] {
        assert_says(
            error,
            &["was not updated", "containers[0].ports[0].containerPort"],
        );
    }
    assert_eq!(resource.preview(&deployment()).unwrap().op, Op::Same);
}

#[test]
fn a_missing_namespace_is_named_and_a_late_one_is_waited_for() {
    let site = Site::new();
    let name = ControlPlane::shared().unique("late");
    let mut settings = config_map("settings", json!({}));
    settings["metadata"]["namespace"] = name.clone().into();
    let mut resource = site.plugin.object("settings", &settings);
    assert_eq!(resource.preview(&settings).unwrap().op, Op::Create);
    resource.timeout = Some(Duration::from_secs(1));
    assert_says(
        resource.up(&settings).unwrap_err(),
        &[
            &format!("namespaces \"{name}\" not found"),
            "Create the namespace",
        ],
    );

    resource.timeout = None;
    site.plugin.clear_logs();
    thread::scope(|scope| {
        let creating = scope.spawn(|| resource.up(&settings));
        eventually("a retry", || {
            site.plugin
                .statuses()
                .into_iter()
                .find(|status| status.starts_with("Retry #0"))
        });
        site.namespace
            .create(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        creating.join().unwrap().unwrap();
    });
    assert_eq!(resource.id, format!("{name}/settings"));
}

#[test]
fn a_taken_name_is_refused_and_the_object_is_untouched() {
    for site in Site::in_both_modes() {
        let theirs = site
            .namespace
            .create(config_map("settings", json!({"a": "theirs"})));
        let ours = config_map("settings", json!({"a": "ours"}));
        let mut resource = site.plugin.object("settings", &ours);
        assert_says(
            resource.up(&ours).unwrap_err(),
            &[
                "already exists in the cluster",
                "alias",
                "import",
                "upsertExistingObjects",
            ],
        );
        assert_eq!((site.live(&ours), resource.id), (theirs, String::new()));
    }
}

#[test]
fn an_unreachable_server_is_named_with_the_cause() {
    let cluster = ControlPlane::shared();
    let kubeconfig = cluster
        .plugin_user()
        .kubeconfig_text()
        .replace(cluster.address(), "https://127.0.0.1:1");
    let plugin = Plugin::start(
        Which::Ours,
        cluster.kubeconfig(),
        json!({"kubeconfig": kubeconfig}),
    );
    let settings = config_map("settings", json!({}));
    let mut resource = plugin.object("settings", &settings);
    assert_eq!(resource.preview(&settings).unwrap().op, Op::Create);
    assert_says(
        resource.up(&settings).unwrap_err(),
        &["cluster is unreachable", "127.0.0.1:1", "refused"],
    );
}

#[test]
fn an_unserved_or_removed_kind_is_named() {
    let site = Site::new();
    for (api_version, kind, cause) in [
        (
            "nowhere.example.test/v1",
            "Thing",
            "the apiVersion for this resource does not exist",
        ),
        (
            "apps/v1beta2",
            "Deployment",
            r#"was removed in Kubernetes 1.16. Use "apps/v1/Deployment" instead"#,
        ),
    ] {
        let object = json!({"apiVersion": api_version, "kind": kind});
        let mut resource = site.plugin.object("object", &object);
        resource.timeout = Some(Duration::from_secs(1));
        assert_says(resource.up(&object).unwrap_err(), &[cause]);
    }
}

#[test]
fn an_immutable_field_that_does_not_replace_is_named_with_the_remedy() {
    let site = Site::new();
    let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "example.test/disks"});
    let frozen = json!({"apiVersion": "v1", "kind": "ConfigMap", "immutable": true});
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "spec": deployment()["spec"]["template"]["spec"]});
    pod["spec"]["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": "a", "optional": true}}]);
    site.namespace
        .wait_for("v1", "ServiceAccount", "default", |_| true);
    let mut other_pod = pod.clone();
    other_pod["spec"]["containers"][0]["envFrom"][0]["prefix"] = "A".into();
    let with = |object: &serde_json::Value, key, value: serde_json::Value| {
        let mut object = object.clone();
        object.put(&[key], value);
        object
    };
    for (old, new, field) in [
        (
            &class,
            with(&class, "reclaimPolicy", "Retain".into()),
            "reclaimPolicy",
        ),
        (
            &frozen,
            with(&frozen, "immutable", false.into()),
            "immutable",
        ),
        (&pod, other_pod, "spec.containers[0].envFrom[0].prefix"),
    ] {
        let mut resource = site.up(&site.namespace.name, old);
        for error in [
            resource.preview(&new).unwrap_err(),
            resource.up(&new).unwrap_err(),
        ] {
            assert_says(
                error,
                &[
                    &format!("`{field}` cannot change"),
                    &format!("replaceOnChanges: [\"{field}\"]"),
                ],
            );
        }
    }
}

#[test]
fn an_interrupted_wait_leaves_the_object_in_state_and_the_next_run_finishes() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("interrupt");
    let program = r#"
        import pulumi_kubernetes as k8s
        k8s.core.v1.Pod("worker", metadata={"name": "worker", "namespace": "NAMESPACE"}, spec={
            "containers": [{"name": "main", "image": "IMAGE"}]})
    "#;
    let stack = Stack::python(
        cluster.kubeconfig(),
        &program
            .replace("NAMESPACE", &namespace.name)
            .replace("IMAGE", image::PULL_ERROR),
    );
    let mut running = stack.start_up();
    running.wait_for("ImagePullBackOff");
    running.interrupt();
    running.wait().failure().assert_mentions("cancelled");
    let stored = stack.resource("worker");
    assert_eq!(
        stored["outputs"].uid(),
        namespace.get("v1", "Pod", "worker").unwrap().uid()
    );

    namespace.patch(
        "v1",
        "Pod",
        "worker",
        json!({"metadata": {"annotations": {FATE: image::READY}}}),
    );
    assert_eq!(stack.up().changes(), ["update worker"]);
    let finished = stack.resource("worker");
    assert_eq!(
        (finished["outputs"].uid(), &finished["initErrors"]),
        (stored["outputs"].uid(), &json!(null))
    );
    assert_eq!(finished["outputs"]["status"]["phase"], "Running");
}

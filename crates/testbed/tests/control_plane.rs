//! The control plane and the simulated node do what other tests rely on.

use serde_json::{Value, json};
use testbed::node::{FATE, image};
use testbed::{ControlPlane, eventually};

fn pod(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn the_real_controllers_roll_out_and_collect_a_deployment() {
    let ns = ControlPlane::shared().namespace("rollout");
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": {
        "initContainers": [{"name": "init", "image": "busybox"}],
        "containers": [{"name": "web", "image": "nginx"}],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
    }});
    ns.create(
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}}),
    );
    ns.create(
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}}),
    );
    ns.apply(
        "someone",
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"},
        "spec": {"type": "LoadBalancer", "selector": labels, "ports": [{"port": 80}]}}),
    );

    ns.wait_for("apps/v1", "Deployment", "web", |it| {
        it["status"]["availableReplicas"] == 2
    });
    ns.wait_for("v1", "Service", "web", |it| {
        it["status"]["loadBalancer"]["ingress"][0]["ip"].is_string()
    });
    ns.wait_for("v1", "Endpoints", "web", |it| {
        it["subsets"][0]["addresses"][1].is_object()
    });
    ns.delete("apps/v1", "Deployment", "web");
    eventually("the pods to go", || {
        ns.list("v1", "Pod").is_empty().then_some(())
    });
}

#[test]
fn a_pods_image_chooses_its_fate() {
    let ns = ControlPlane::shared().namespace("fates");
    let waiting = "/status/containerStatuses/0/state/waiting/reason";
    let cases = [
        ("done", "busybox", "Never", "/status/phase", "Succeeded"),
        ("failed", image::CRASH, "Never", "/status/phase", "Failed"),
        (
            "slow",
            "testbed/slow:1",
            "Always",
            "/status/phase",
            "Running",
        ),
        ("crash", image::CRASH, "Always", waiting, "CrashLoopBackOff"),
        (
            "pull",
            image::PULL_ERROR,
            "Always",
            waiting,
            "ImagePullBackOff",
        ),
        (
            "invalid",
            image::INVALID_NAME,
            "Always",
            waiting,
            "InvalidImageName",
        ),
        (
            "large",
            image::UNSCHEDULABLE,
            "Always",
            "/status/conditions/0/reason",
            "Unschedulable",
        ),
    ];
    for (name, image, policy, pointer, expected) in cases {
        ns.create(pod(
            name,
            json!({"restartPolicy": policy, "containers": [{"name": "app", "image": image}]}),
        ));
        ns.wait_for("v1", "Pod", name, |it| {
            it.pointer(pointer).is_some_and(|found| found == expected)
        });
    }

    let log = ns.request(
        "GET",
        &ns.object_path("v1", "Pod", "crash/log?previous=true&tailLines=1"),
        None,
    );
    assert_eq!(log.success(), "fatal: connection refused\n");
    ns.patch(
        "v1",
        "Pod",
        "crash",
        json!({"metadata": {"annotations": {FATE: image::READY}}}),
    );
    ns.wait_for("v1", "Pod", "crash", |it| {
        it["status"]["containerStatuses"][0]["ready"] == true
    });
}

#[test]
fn a_limited_users_requests_are_authorized_and_audited() {
    let plane = ControlPlane::shared();
    let ns = plane.namespace("audit");
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["list"]}]);
    let user = plane.limited_user(Some(&ns.name), rules);
    for (kind, allowed) in [("ConfigMap", true), ("Secret", false)] {
        let mut kubectl = plane.kubectl_command();
        kubectl.env("KUBECONFIG", &user.kubeconfig).args([
            "get",
            "--raw",
            &ns.collection_path("v1", kind),
        ]);
        assert_eq!(
            kubectl.output().unwrap().status.success(),
            allowed,
            "{kind}"
        );
    }
    let requests = plane
        .audit()
        .by_user(&user.name)
        .in_namespace(&ns.name)
        .with_verb("list");
    assert_eq!(
        requests.iter().map(|it| &it.resource).collect::<Vec<_>>(),
        ["configmaps", "secrets"]
    );
}

//! Each built-in rule, once, against the real controllers.

use testbed::Op;

use super::*;

#[test]
fn workloads_are_stored_with_their_final_status() {
    let site = Site::new();
    let controller =
        json!({"replicas": 1, "selector": {"app": "old"}, "template": template("old", "nginx")});
    for (object, field, expected) in [
        (deployment("nginx"), "availableReplicas", json!(2)),
        (
            workload("StatefulSet", "db", "nginx"),
            "readyReplicas",
            json!(1),
        ),
        (
            workload("DaemonSet", "agent", "nginx"),
            "numberAvailable",
            json!(1),
        ),
        (
            object("v1", "ReplicationController", "old", controller),
            "availableReplicas",
            json!(1),
        ),
        (
            set(job("task", "busybox"), "spec.ttlSecondsAfterFinished", 0),
            "succeeded",
            json!(1),
        ),
        (
            object(
                "v1",
                "Pod",
                "bare",
                template("bare", "nginx")["spec"].take(),
            ),
            "phase",
            json!("Running"),
        ),
    ] {
        assert_eq!(
            site.up(&object).outputs["status"][field],
            expected,
            "{}",
            object.kind()
        );
    }
    assert_eq!(site.plugin.warnings(), [""; 0]);
}

#[test]
fn storage_quotas_and_tokens_are_awaited() {
    let (site, plane) = (Site::new(), ControlPlane::shared());
    assert_eq!(
        site.up(&claim("data", None)).outputs["status"]["phase"],
        "Bound"
    );

    let late = plane.unique("late");
    plane.create(json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": late},
        "provisioner": "simulated.testbed", "volumeBindingMode": "WaitForFirstConsumer"}));
    assert_eq!(
        site.up(&claim("later", Some(&late))).outputs["status"]["phase"],
        "Pending"
    );

    let volume = json!({"capacity": {"storage": "1Mi"}, "accessModes": ["ReadOnlyMany"], "hostPath": {"path": "/none"},
        "storageClassName": plane.unique("manual")});
    let volume = site.up(&object(
        "v1",
        "PersistentVolume",
        &plane.unique("volume"),
        volume,
    ));
    assert_eq!(volume.outputs["status"]["phase"], "Available");

    let quota = site.up(&object(
        "v1",
        "ResourceQuota",
        "some",
        json!({"hard": {"pods": "5"}}),
    ));
    assert_eq!(quota.outputs["status"]["hard"]["pods"], "5");
    site.up(&object("v1", "ResourceQuota", "none", json!({})));

    let token = site.up(&json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token",
        "metadata": {"name": "token", "annotations": {"kubernetes.io/service-account.name": "default"}}}));
    assert!(testbed::exposed(&token.outputs)["data"]["token"].is_string());
}

#[test]
fn a_service_waits_for_its_pods_and_an_ingress_for_its_address() {
    let site = Site::new();
    site.ns.create(deployment(image::NEVER_READY));
    let wait = site.start_up(&set(service("web"), "spec.type", "LoadBalancer"));
    site.await_status("0 of 2 pods ready");
    assert!(!wait.is_finished());
    site.turn_pods(2, image::READY);
    assert!(
        wait.join().unwrap().unwrap().outputs["status"]["loadBalancer"]["ingress"][0].is_object()
    );
    let slices = site.ns.list("discovery.k8s.io/v1", "EndpointSlice");
    assert!(
        slices
            .iter()
            .any(|slice| slice["endpoints"][0]["conditions"]["ready"] == true)
    );

    let path = |name| json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}});
    let rules = json!({"rules": [{"http": {"paths": [path("web"), path("absent")]}}]});
    let ingress = site.up(&object("networking.k8s.io/v1", "Ingress", "web", rules));
    assert!(ingress.outputs["status"]["loadBalancer"]["ingress"][0].is_object());
    site.up(&service("later"));
    assert_eq!(
        site.plugin.warnings(),
        [
            format!(
                "Ingress {}/web: its Service \"absent\": it does not exist",
                site.ns.name
            ),
            format!(
                "Service {}/later: its selector app=later matches no pods yet",
                site.ns.name
            ),
        ]
    );
}

#[test]
fn objects_that_are_meant_not_to_roll_out_do_not_hang() {
    let site = Site::new();
    let never = image::NEVER_READY;
    site.up(&set(
        workload("Deployment", "none", never),
        "spec.replicas",
        0,
    ));
    // An older server drops the field, and runs the Job.
    if testbed::tools::kubernetes_minor() >= 22 {
        site.up(&set(job("suspended", never), "spec.suspend", true));
    }
    site.up(&annotated(
        workload("Deployment", "skipped", never),
        "skipAwait",
        "true",
    ));
    for (kind, name, path, value) in [
        ("Deployment", "paused", "spec.paused", json!(true)),
        (
            "StatefulSet",
            "partitioned",
            "spec.updateStrategy",
            json!({"rollingUpdate": {"partition": 1}}),
        ),
        (
            "StatefulSet",
            "manual",
            "spec.updateStrategy",
            json!({"type": "OnDelete"}),
        ),
        (
            "DaemonSet",
            "agent",
            "spec.updateStrategy",
            json!({"type": "OnDelete"}),
        ),
    ] {
        let mut resource = site.up(&set(workload(kind, name, "nginx"), path, value.clone()));
        let change = resource
            .up(&set(workload(kind, name, never), path, value))
            .unwrap();
        assert_eq!(change.outputs["metadata"]["generation"], 2, "{name}");
    }
}

#[test]
fn a_wait_follows_an_edit_by_someone_else() {
    let site = Site::new();
    let wait = site.start_up(&deployment(image::PULL_ERROR));
    site.await_status("ImagePullBackOff");
    site.ns.patch(
        "apps/v1",
        "Deployment",
        "web",
        json!({"spec": {"template": template("web", "nginx")}}),
    );
    let outputs = wait.join().unwrap().unwrap().outputs;
    assert_eq!(
        [
            &outputs["status"]["observedGeneration"],
            &outputs["status"]["availableReplicas"]
        ],
        [2, 2]
    );
    assert_eq!(site.plugin.statuses().last().unwrap(), "");
}

#[test]
fn a_rollout_that_was_undone_by_hand_and_then_in_the_program_can_be_tried_again() {
    let site = Site::new();
    let (good, bad) = (deployment("nginx"), deployment(image::PULL_ERROR));
    let mut web = site.up(&good);
    thread::scope(|scope| {
        let updating = scope.spawn(|| web.up(&bad));
        site.await_status("ImagePullBackOff");
        let undo = [
            "set",
            "image",
            "deployment/web",
            "app=nginx",
            "--namespace",
            &site.ns.name,
        ];
        ControlPlane::shared().kubectl(&undo);
        updating.join().unwrap().unwrap();
    });
    assert_eq!(web.up(&good).unwrap().op, Op::Same);
    assert_eq!(
        web.preview(&bad).unwrap().paths(),
        ["spec.template.spec.containers[0].image"]
    );
}

#[test]
fn a_refresh_reports_lost_health_unless_the_rule_was_replaced() {
    let site = Site::new();
    let mut web = site.up(&deployment("nginx"));
    let mut other = site.up(&annotated(
        workload("Deployment", "other", "nginx"),
        "waitFor",
        "condition=Available",
    ));
    assert!(web.refresh().unwrap());

    site.turn_pods(3, image::CRASH);
    for name in ["web", "other"] {
        site.ns.wait_for("apps/v1", "Deployment", name, |it| {
            it["status"]["availableReplicas"].is_null()
        });
    }
    web.refresh().unwrap_err();
    assert_says(
        &web.init_errors[0],
        &[
            "web is not ready",
            "2 pods, such as web-",
            "CrashLoopBackOff",
        ],
    );
    assert_eq!(web.inputs["spec"]["replicas"], 2);
    assert!(other.refresh().unwrap());
}

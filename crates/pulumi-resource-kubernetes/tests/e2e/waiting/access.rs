//! What waits ask of the cluster, and what they do when it refuses or goes away.

use testbed::control_plane::AuditLog;

use super::*;

fn requests(site: &Site) -> AuditLog {
    ControlPlane::shared().audit().by_user(&site.user.name)
}

#[test]
fn concurrent_waits_share_their_watches_and_drop_them() {
    let site = Site::new();
    let start = |number| {
        site.start_up(&workload(
            "Deployment",
            &format!("web{number}"),
            image::PULL_ERROR,
        ))
    };
    let waits: Vec<_> = (0..8).map(start).collect();
    for number in 0..8 {
        site.await_status(&format!("pod web{number}-"));
    }
    site.turn_pods(8, image::READY);
    waits
        .into_iter()
        .for_each(|wait| drop(wait.join().unwrap().unwrap()));

    // A watch that is renewed makes a new request, but no new list.
    for resource in ["deployments", "pods"] {
        assert_eq!(
            requests(&site)
                .with_verb("list")
                .filter(|it| it.resource == resource)
                .len(),
            1,
            "{resource}"
        );
    }
    eventually("the watches to close", || {
        requests(&site).iter().all(|it| it.finished).then_some(())
    });
}

#[test]
fn a_crowded_namespace_gets_narrow_watches() {
    let site = Site::new();
    for number in 0..101 {
        site.ns.create(object(
            "v1",
            "Service",
            &format!("other{number}"),
            json!({"type": "ExternalName", "externalName": "a.test"}),
        ));
    }
    let mut balancer = set(service("web"), "spec.type", "LoadBalancer");
    balancer.put(&["metadata", "annotations", FATE], image::NEVER_READY);
    let wait = site.start_up(&balancer);
    let watches = || {
        requests(&site)
            .with_verb("watch")
            .filter(|it| it.resource == "services")
    };
    eventually("a watch", || watches().first().map(drop));
    site.ns.patch(
        "v1",
        "Service",
        "web",
        json!({"metadata": {"annotations": {FATE: null}}}),
    );
    wait.join().unwrap().unwrap();
    assert!(
        watches()
            .iter()
            .all(|it| it.uri.contains("fieldSelector=metadata.name%3Dweb")),
        "{:?}",
        watches()
    );
}

#[test]
fn a_user_who_may_not_list_or_watch_gets_polling_and_a_shorter_story() {
    let plane = ControlPlane::shared();
    for extra in ["get", "list"] {
        let ns = plane.namespace("wait");
        let verbs = ["create", "patch", "delete", "get", extra];
        let rules = json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": verbs}]);
        let site = Site::start(
            ns.clone(),
            plane.limited_user(Some(&ns.name), rules),
            json!({}),
        );
        site.up(&deployment("nginx")).destroy().unwrap();
        assert!(ns.get("apps/v1", "Deployment", "web").is_none());

        let (_, reason) =
            site.up_fails(&annotated(deployment(image::CRASH), "timeoutSeconds", "1"));
        assert!(
            reason.contains("timed out") && reason.lines().count() == 1,
            "{reason}"
        );
    }
}

#[test]
fn kinds_with_nothing_to_wait_for_cost_no_request() {
    let site = Site::new();
    let mut settings = site
        .up(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}));
    settings.refresh().unwrap();
    let verbs: Vec<String> = requests(&site)
        .in_namespace(&site.ns.name)
        .iter()
        .map(|it| it.verb.clone())
        .collect();
    assert_eq!(verbs, ["create", "get"]);
    settings.destroy().unwrap();
    assert!(requests(&site).in_namespace(&site.ns.name).len() <= 4);
}

/// A restarted server knows no history, so a watch that resumes from before the restart is answered
/// with 410.
#[test]
fn a_wait_outlives_a_restart_of_the_api_server() {
    let plane = ControlPlane::builder()
        .without_controllers()
        .start()
        .unwrap();
    let site = Site::start(
        plane.namespace("wait"),
        plane.plugin_user().clone(),
        json!({}),
    );
    let settings =
        |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
    let wait = site.start_up(&annotated(
        settings("awaited"),
        "waitFor",
        "jsonpath={.data.done}",
    ));
    eventually("a watch", || {
        plane.audit().with_verb("watch").first().map(drop)
    });
    site.ns.create(settings("newer"));

    plane.stop_apiserver();
    site.await_status("the cluster does not answer");
    plane.restart_apiserver().unwrap();
    eventually("a new list", || {
        plane.audit().with_verb("list").first().map(drop)
    });
    site.ns.patch(
        "v1",
        "ConfigMap",
        "awaited",
        json!({"data": {"done": "yes"}}),
    );
    assert_eq!(wait.join().unwrap().unwrap().outputs["data"]["done"], "yes");
}

//! Deletes among busy controllers, odd servers and other people's objects.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use kube_types::Object;
use serde_json::{Value, json};
use testbed::{ControlPlane, Fault, FaultProxy, Namespace, Plugin, Resource, Which, eventually};

use crate::lifecycle::{assert_says, config_map, thing, things};

/// Our plugin in a namespace of its own, behind a proxy.
struct Site {
    namespace: Namespace,
    proxy: FaultProxy,
    plugin: Plugin,
}

impl Site {
    fn new() -> Self {
        let cluster = ControlPlane::shared();
        let namespace = cluster.namespace("delete");
        let proxy = FaultProxy::start(cluster);
        let config = json!({"namespace": namespace.name});
        let plugin = Plugin::start(Which::Ours, proxy.kubeconfig(), config);
        Self {
            namespace,
            proxy,
            plugin,
        }
    }

    fn up(&self, object: &Value) -> Resource {
        let mut resource = self.plugin.object(object.name(), object);
        resource.up(object).unwrap();
        resource
    }

    /// A Namespace whose deletion is not waited for.
    fn up_namespace(&self) -> Resource {
        let metadata = json!({
            "name": ControlPlane::shared().unique("doomed"),
            "annotations": {"pulumi.com/skipAwait": "true"},
        });
        self.up(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    }

    fn is_active(&self, namespace: &str) -> bool {
        let live = self.namespace.get("v1", "Namespace", namespace);
        live.is_some_and(|it| it["status"]["phase"] == "Active")
    }

    /// Patches the ConfigMap `it` just before each DELETE arrives, with what `patch` makes of the
    /// DELETE's number.
    fn change_before_each_delete(&self, patch: fn(usize) -> Value) -> Arc<AtomicUsize> {
        let deletes = Arc::new(AtomicUsize::new(0));
        let count = deletes.clone();
        let namespace = self.namespace.clone();
        self.proxy.hold(move |asked| {
            if asked.method == "DELETE" {
                namespace.patch("v1", "ConfigMap", "it", patch(count.fetch_add(1, SeqCst)));
            }
        });
        deletes
    }
}

fn annotation(key: &str, number: usize) -> Value {
    json!({"metadata": {"annotations": {key: number.to_string()}}})
}

#[test]
fn a_delete_succeeds_although_the_object_always_changes_first() {
    let site = Site::new();
    let mut resource = site.up(&config_map("it", json!({})));
    let deletes = site.change_before_each_delete(|number| annotation("beat", number));
    resource.destroy().unwrap();
    assert_eq!(site.namespace.get("v1", "ConfigMap", "it"), None);
    assert_eq!(deletes.load(SeqCst), 3);
}

#[test]
fn a_busy_object_that_is_taken_over_during_its_delete_stays() {
    let site = Site::new();
    let mut resource = site.up(&config_map("it", json!({})));
    site.change_before_each_delete(|number| match number {
        0 => annotation("beat", number),
        _ => annotation("pulumi.com/claim", number),
    });
    resource.destroy().unwrap();
    let live = site.namespace.get("v1", "ConfigMap", "it").unwrap();
    assert_eq!(live.meta("deletionTimestamp"), "");
    assert_says(site.plugin.warnings().concat(), &["taken over"]);
}

#[test]
fn a_delete_that_is_answered_with_a_status_is_waited_for() {
    const SUCCESS: &str = r#"{"kind": "Status", "apiVersion": "v1", "status": "Success"}"#;
    let site = Site::new();
    let mut object = config_map("it", json!({}));
    object["metadata"]["finalizers"] = json!(["example.test/hold"]);
    let mut resource = site.up(&object);
    let namespace = site.namespace.clone();
    site.proxy.follow(move |asked| {
        if asked.method != "DELETE" {
            return None;
        }
        namespace.delete("v1", "ConfigMap", "it");
        Some(Fault::Answer(SUCCESS))
    });
    thread::scope(|scope| {
        let deleting = scope.spawn(|| resource.destroy());
        eventually("the finalizer on the row", || {
            assert!(!deleting.is_finished());
            let statuses = site.plugin.statuses().concat();
            statuses.contains("example.test/hold").then_some(())
        });
        let release = json!({"metadata": {"finalizers": null}});
        site.namespace.patch("v1", "ConfigMap", "it", release);
        deleting.join().unwrap().unwrap();
    });
}

#[test]
fn deletes_of_one_kind_share_a_watch() {
    let site = Site::new();
    let resources = ["a", "b", "c", "d"].map(|name| site.up(&config_map(name, json!({}))));
    let watches = Arc::new(AtomicUsize::new(0));
    let count = watches.clone();
    site.proxy.hold(move |asked| {
        // One that lasts over a second, as on a busy machine, also watches its own object.
        if asked.is_watch() && !asked.target.contains("fieldSelector") {
            count.fetch_add(1, SeqCst);
        }
    });
    for mut resource in resources {
        let name = resource.name();
        resource.destroy().unwrap();
        assert_eq!(site.namespace.get("v1", "ConfigMap", &name), None);
    }
    assert!((1..4).contains(&watches.load(SeqCst)));
}

#[test]
fn a_namespace_is_kept_while_a_kind_in_it_is_down_or_may_not_be_listed() {
    thread::scope(|scope| {
        for (fault, remedy) in [
            (Fault::Say(503, "service unavailable"), "Try again"),
            (Fault::Refuse(403), "Allow the provider"),
        ] {
            scope.spawn(move || {
                let site = Site::new();
                let mut resource = site.up_namespace();
                let name = resource.name();
                site.proxy
                    .follow(move |asked| asked.target.contains("/ingresses?").then_some(fault));
                let said = ["Ingress could not be listed", remedy];
                assert_says(resource.destroy().unwrap_err(), &said);
                assert!(site.is_active(&name));

                let config = json!({"deleteOnlyIfEmpty": false});
                resource.plugin = Plugin::start(Which::Ours, site.proxy.kubeconfig(), config);
                resource.destroy().unwrap();
                assert!(!site.is_active(&name));
            });
        }
    });
}

#[test]
fn an_aggregated_api_that_is_down_keeps_a_namespace_unless_it_serves_only_metrics() {
    let cluster = ControlPlane::builder()
        .without_controllers()
        .start()
        .unwrap();
    let plugin = Plugin::start(Which::Ours, cluster.kubeconfig(), json!({}));
    for (name, group, stays) in [("a", "metrics.k8s.io", false), ("b", "shop.test", true)] {
        // With no Service behind it, the API server has nothing to dial.
        let service = cluster.create(json!({
            "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService",
            "metadata": {"name": format!("v1.{group}")},
            "spec": {
                "group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
                "service": {"namespace": "default", "name": "absent"},
            },
        }));
        cluster.wait_for(service.api_version(), "APIService", service.name(), |it| {
            it["status"]["conditions"][0]["reason"] == "ServiceNotFound"
        });
        let metadata = json!({"name": name, "annotations": {"pulumi.com/skipAwait": "true"}});
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let mut resource = plugin.object(name, &namespace);
        resource.up(&namespace).unwrap();
        match resource.destroy() {
            Ok(()) => assert!(!stays),
            Err(error) => assert_says(error, &["shop.test/v1 could not be listed"]),
        }
    }
}

#[test]
fn a_namespace_is_kept_for_an_object_with_no_field_manager() {
    let site = Site::new();
    let mut resource = site.up_namespace();
    let inside = site.namespace.in_namespace(&resource.name());
    inside.create(config_map("ledger", json!({"a": "1"})));
    let no_managers = json!({"metadata": {"managedFields": [{}]}});
    let stripped = inside.patch("v1", "ConfigMap", "ledger", no_managers);
    assert!(stripped["metadata"]["managedFields"].is_null());
    assert_says(resource.destroy().unwrap_err(), &["1 ConfigMap (ledger)"]);
}

#[test]
fn a_list_that_does_not_answer_is_not_taken_for_an_empty_one() {
    let site = Site::new();
    let mut resource = site.up_namespace();
    let name = resource.name();
    let inside = site.namespace.in_namespace(&name);
    inside.apply("kubectl", config_map("ledger", json!({"a": "1"})));
    // One list answers at the second try, and the other never.
    let mut once = Some(Fault::Stall);
    site.proxy
        .follow(move |asked| once.take_if(|_| asked.target.contains("/configmaps?")));
    let proxy = FaultProxy::start(ControlPlane::shared());
    proxy.follow(|asked| asked.target.contains("/cronjobs?").then_some(Fault::Stall));
    let mut other = resource.under(&Plugin::start(Which::Ours, proxy.kubeconfig(), json!({})));
    thread::scope(|scope| {
        let silent = scope.spawn(|| other.destroy().unwrap_err());
        assert_says(resource.destroy().unwrap_err(), &["1 ConfigMap (ledger)"]);
        assert_says(
            silent.join().unwrap(),
            &["CronJob could not be listed", "Try again"],
        );
    });
    assert!(site.is_active(&name));
}

#[test]
fn a_namespace_is_kept_for_what_somebody_else_deployed_and_while_discovery_fails() {
    let site = Site::new();
    let mut resource = site.up_namespace();
    let name = resource.name();
    let kubectl = |args: &[&str]| ControlPlane::shared().kubectl(&[args, &["-n", &name]].concat());
    kubectl(&["create", "configmap", "ledger", "--from-literal=a=1"]);
    let inside = site.namespace.in_namespace(&name);
    inside.apply("some-controller", config_map("lock", json!({"a": "1"})));
    let crd = things("Namespaced");
    site.up(&crd);
    let mut route = thing(&crd, "route");
    route["spec"] = json!({"host": "shop"});
    inside.apply("kubectl", route.clone());
    // Only the first discovery fails.
    let mut once = Some(Fault::Refuse(403));
    site.proxy
        .follow(move |asked| once.take_if(|_| asked.target == "/apis"));

    assert_says(
        resource.destroy().unwrap_err(),
        &[
            "1 ConfigMap (ledger)",
            "1 Thing (route)",
            "deleteOnlyIfEmpty",
        ],
    );
    assert!(site.is_active(&name));

    inside.delete("v1", "ConfigMap", "ledger");
    inside.delete(route.api_version(), "Thing", "route");
    site.proxy
        .follow(|asked| (asked.target == "/apis").then_some(Fault::Refuse(403)));
    assert_says(
        resource.destroy().unwrap_err(),
        &["less usual kinds could not be listed"],
    );
    assert!(site.is_active(&name));

    site.proxy.follow(|_| None);
    resource.destroy().unwrap();
    assert!(!site.is_active(&name));
}

#[test]
fn a_namespace_waits_for_the_stack_s_own_objects_that_do_not_depend_on_it() {
    let site = Site::new();
    let mut namespace = site.up_namespace();
    let name = namespace.name();
    let mut object = config_map("own", json!({"a": "1"}));
    object["metadata"]["namespace"] = name.as_str().into();
    let mut own = site.up(&object);
    thread::scope(|scope| {
        let deleting = scope.spawn(|| namespace.destroy());
        eventually("the Namespace to wait", || {
            let statuses = site.plugin.statuses().concat();
            statuses.contains("objects in it").then_some(())
        });
        own.destroy().unwrap();
        deleting.join().unwrap().unwrap();
    });
    assert!(!site.is_active(&name));
}

#[test]
fn a_crd_is_kept_for_another_team_s_object_until_the_setting_allows_it() {
    let site = Site::new();
    let crd = things("Namespaced");
    let mut resource = site.up(&crd);
    let mut route = thing(&crd, "route");
    route["spec"] = json!({"host": "shop"});
    site.namespace.apply("kubectl", route.clone());

    let listed = format!("1 Thing ({}/route)", site.namespace.name);
    assert_says(resource.destroy().unwrap_err(), &[&listed]);
    let theirs = site.namespace.get(route.api_version(), "Thing", "route");
    assert_eq!(theirs.unwrap().meta("deletionTimestamp"), "");

    let config = json!({"deleteOnlyIfEmpty": false});
    resource.plugin = Plugin::start(Which::Ours, site.proxy.kubeconfig(), config);
    resource.destroy().unwrap();
    assert_says(resource.plugin.warnings().concat(), &[&listed]);
}

#[test]
fn an_owner_whose_children_keep_coming_back_goes_first() {
    let site = Site::new();
    let mut resource = site.up(&config_map("owner", json!({})));
    let owner = json!([{
        "apiVersion": "v1", "kind": "ConfigMap", "name": "owner",
        "uid": resource.outputs["metadata"]["uid"], "blockOwnerDeletion": true,
    }]);
    // Each child lingers, as a pod does while it shuts down.
    let make_child = |name: &str| {
        let mut child = config_map(name, json!({}));
        child["metadata"]["ownerReferences"] = owner.clone();
        child["metadata"]["finalizers"] = json!(["example.test/hold"]);
        site.namespace.create(child)
    };
    let is_going = |object: &Value| !object.meta("deletionTimestamp").is_empty();
    make_child("first");
    thread::scope(|scope| {
        let deleting = scope.spawn(|| resource.destroy());
        let going = site
            .namespace
            .wait_for("v1", "ConfigMap", "owner", is_going);
        let mut number = 0;
        eventually("a child from a later second", || {
            number += 1;
            let child = make_child(&format!("again-{number}"));
            (child.meta("creationTimestamp") > going.meta("deletionTimestamp")).then_some(())
        });
        site.namespace.wait_gone("v1", "ConfigMap", "owner");
        deleting.join().unwrap().unwrap();
    });
    let logs = format!("{:?}", site.plugin.logs());
    assert_says(logs, &["keep coming back"]);
}

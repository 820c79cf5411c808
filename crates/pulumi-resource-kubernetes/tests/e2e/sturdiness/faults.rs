//! Each fault of the network, at each step of an object's life.

use std::thread;

use kube_types::Object;
use serde_json::{Value, json};
use testbed::node::{FATE, image};
use testbed::{Asked, ControlPlane, Fault, FaultProxy, Namespace, Op, Plugin, Which, eventually};

use super::{config_map, deployment};

/// Our plugin in a namespace, behind a proxy.
struct Site {
    ns: Namespace,
    proxy: FaultProxy,
    plugin: Plugin,
}

impl Site {
    fn with(mut config: Value) -> Self {
        let cluster = ControlPlane::shared();
        let (ns, proxy) = (cluster.namespace("faults"), FaultProxy::start(cluster));
        (config["namespace"], config["enableConfigMapMutable"]) =
            (ns.name.clone().into(), true.into());
        Self {
            plugin: Plugin::start(Which::Ours, proxy.kubeconfig(), config),
            ns,
            proxy,
        }
    }

    /// Runs `step`, whose first request by `method` about a ConfigMap meets `fault`.
    #[track_caller]
    fn spoil<T>(&self, fault: Fault, method: &'static str, step: impl FnOnce() -> T) -> T {
        self.proxy.once(fault, move |asked| {
            asked.method == method && asked.target.contains("/configmaps")
        });
        let outcome = step();
        assert_eq!(self.proxy.spoilt(), 1, "no {method} met {fault:?}");
        outcome
    }

    fn config_maps(&self) -> Vec<Value> {
        self.ns
            .list("v1", "ConfigMap")
            .into_iter()
            .filter(|it| it.name() != "kube-root-ca.crt")
            .collect()
    }

    /// The namespace holds one ConfigMap, with this value, and the state has the same one.
    #[track_caller]
    fn assert_holds(&self, outputs: &Value, value: &str) {
        let all = self.config_maps();
        let [live] = &all[..] else { panic!("{all:?}") };
        assert_eq!(
            (live.uid(), &live["data"]),
            (outputs.uid(), &outputs["data"])
        );
        assert_eq!(live["data"]["key"], value);
    }

    fn live_a_life(&self, fault: Fault, metadata: Value) {
        let [first, second] = ["1", "2"].map(|value| config_map(metadata.clone(), value));
        let mut resource = self.plugin.object("settings", &first);
        self.spoil(fault, "POST", || resource.up(&first)).unwrap();
        self.assert_holds(&resource.outputs, "1");
        assert_eq!(
            self.spoil(fault, "PATCH", || resource.up(&second))
                .unwrap()
                .op,
            Op::Update
        );
        self.assert_holds(&resource.outputs, "2");
        assert!(self.spoil(fault, "GET", || resource.refresh()).unwrap());
        assert_eq!(resource.preview(&second).unwrap().op, Op::Same);
        self.spoil(fault, "DELETE", || resource.destroy()).unwrap();
        assert_eq!(self.config_maps(), Vec::<Value>::new());
    }
}

#[test]
fn refusals_resets_and_lost_replies_are_ridden_out_at_each_step() {
    let refusals = [429, 500, 502, 503, 504].map(Fault::Refuse);
    for server_side in [true, false] {
        let site = Site::with(json!({"enableServerSideApply": server_side}));
        for fault in refusals.into_iter().chain([Fault::Reset, Fault::LoseReply]) {
            site.live_a_life(fault, json!({"name": "settings"}));
        }
    }
}

#[test]
fn a_stalled_request_is_given_up_and_sent_again() {
    Site::with(json!({"kubeClientSettings": {"timeout": 3}}))
        .live_a_life(Fault::Stall, json!({"name": "settings"}));
}

#[test]
fn a_generated_name_is_neither_lost_nor_made_twice() {
    let site = Site::with(json!({"enableServerSideApply": false}));
    for fault in [Fault::Reset, Fault::LoseReply] {
        site.live_a_life(fault, json!({"generateName": "settings-"}));
    }
}

#[test]
fn a_lost_reply_does_not_adopt_a_foreign_object() {
    let site = Site::with(json!({}));
    let settings = config_map(json!({"name": "settings"}), "same");
    let theirs = site.ns.create(settings.clone());
    let mut resource = site.plugin.object("settings", &settings);
    let error = site
        .spoil(Fault::LoseReply, "POST", || resource.up(&settings))
        .unwrap_err();
    assert!(error.message().contains("already exists"), "{error}");
    assert_eq!(
        (resource.id, site.ns.get("v1", "ConfigMap", "settings")),
        (String::new(), Some(theirs))
    );
}

#[test]
fn a_gateway_that_loses_its_route_makes_nothing_seem_gone() {
    let site = Site::with(json!({}));
    let settings = config_map(json!({"name": "settings"}), "1");
    let mut resource = site.plugin.object("settings", &settings);
    resource.up(&settings).unwrap();
    site.proxy.follow(|_| Some(Fault::Unrouted));
    for error in [
        resource.refresh().unwrap_err(),
        resource.destroy().unwrap_err(),
    ] {
        assert!(error.message().contains("a gateway before it"), "{error}");
    }
    site.assert_holds(&resource.outputs, "1");
}

#[test]
fn a_route_that_is_lost_for_one_request_makes_nothing_seem_gone() {
    Site::with(json!({})).live_a_life(Fault::Unrouted, json!({"name": "settings"}));
}

#[test]
fn a_route_that_comes_and_goes_makes_nothing_seem_gone() {
    let site = Site::with(json!({}));
    let settings = config_map(json!({"name": "settings"}), "1");
    let mut resource = site.plugin.object("settings", &settings);
    resource.up(&settings).unwrap();
    let (lost, refused) = (Some(Fault::Unrouted), Some(Fault::Refuse(503)));
    // Each 404 is followed by a probe of the route.
    for script in [[lost, None, refused, lost], [lost, None, lost, refused]] {
        let mut script = script.into_iter();
        site.proxy.follow(move |_| script.next().flatten());
        assert!(resource.refresh().unwrap());
        assert_eq!(site.proxy.spoilt(), 3);
    }
}

#[test]
fn a_kind_that_is_not_served_is_told_from_a_lost_route_through_a_reset() {
    let site = Site::with(json!({}));
    let coupon =
        json!({"apiVersion": "unserved.test/v1", "kind": "Coupon", "metadata": {"name": "spring"}});
    let mut resource = site.plugin.object("spring", &coupon);
    let mut has_asked = false;
    let mut reset = Some(Fault::Reset);
    site.proxy.follow(move |asked| {
        has_asked |= asked.target.contains("unserved.test");
        reset.take_if(|_| has_asked && asked.target == "/apis")
    });
    assert!(!resource.import("default/spring").unwrap());
    assert_eq!(site.proxy.spoilt(), 1);
}

#[test]
fn a_repeated_delete_spares_the_next_object_of_that_name() {
    let site = Site::with(json!({}));
    let annotations = json!({"pulumi.com/deletionPropagationPolicy": "background"});
    let settings = config_map(
        json!({"name": "settings", "annotations": annotations}),
        "ours",
    );
    let mut resource = site.plugin.object("settings", &settings);
    resource.up(&settings).unwrap();
    let (ns, mut deletes) = (site.ns.clone(), 0);
    site.proxy.follow(move |asked| {
        deletes += usize::from(asked.method == "DELETE");
        if asked.method == "DELETE" && deletes == 2 {
            ns.create(config_map(json!({"name": "settings"}), "theirs"));
        }
        (asked.method == "DELETE" && deletes == 1).then_some(Fault::LoseReply)
    });
    resource.destroy().unwrap();
    assert_eq!(site.config_maps()[0]["data"]["key"], "theirs");
}

#[test]
fn a_wait_outlasts_cut_and_expired_watches() {
    for fault in [Fault::CutWatch, Fault::ExpireWatch] {
        let site = Site::with(json!({}));
        // No watch ever works, so only listing again can see the pod become ready.
        site.proxy
            .follow(move |asked: &Asked| asked.is_watch().then_some(fault));
        let web = deployment(1, image::NEVER_READY);
        let mut resource = site.plugin.object("web", &web);
        let waiting = thread::spawn(move || resource.up(&web));
        let pod = eventually("a pod and a spoilt watch", || {
            site.ns
                .list("v1", "Pod")
                .pop()
                .filter(|_| site.proxy.spoilt() > 0)
        });
        site.ns.patch(
            "v1",
            "Pod",
            pod.name(),
            json!({"metadata": {"annotations": {FATE: image::READY}}}),
        );
        eventually("the end of the wait", || {
            waiting.is_finished().then_some(())
        });
        assert_eq!(
            waiting.join().unwrap().unwrap().outputs["status"]["availableReplicas"],
            1
        );
    }
}

/// A proxy would take the connection, and the plugin would see a reset in place of a refusal.
#[test]
fn a_write_waits_for_an_api_server_that_refuses_connections() {
    let cluster = ControlPlane::start().unwrap();
    let plugin = Plugin::start(
        Which::Ours,
        cluster.kubeconfig(),
        json!({"enableConfigMapMutable": true}),
    );
    let [first, second] = ["1", "2"].map(|value| config_map(json!({"name": "settings"}), value));
    let mut resource = plugin.object("settings", &first);
    resource.up(&first).unwrap();
    cluster.stop_apiserver();
    thread::scope(|scope| {
        let update = scope.spawn(|| resource.up(&second).map(drop));
        // Long enough for the first attempts to be refused.
        thread::sleep(std::time::Duration::from_secs(2));
        cluster.restart_apiserver().unwrap();
        update.join().unwrap().unwrap();
    });
    assert_eq!(resource.outputs["data"]["key"], "2");
}

//! A deployment that is cut short at a random request, under the real CLI.

use std::sync::mpsc;

use kube_types::Object;
use serde_json::Value;
use testbed::{ControlPlane, FaultProxy, Launcher, Namespace, Running, Stack, Which};

use super::cases;

const PROGRAM: &str = r#"
    import pulumi, pulumi_kubernetes as k8s

    labels = {"app": "web"}
    settings = k8s.core.v1.ConfigMap("settings", metadata={"name": "settings"}, data={"mode": "fast"})
    container = {"name": "app", "image": "nginx", "env_from": [{"config_map_ref": {"name": settings.metadata.name}}]}
    k8s.apps.v1.Deployment("web", metadata={"name": "web"}, spec={
        "selector": {"match_labels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
    })
"#;

/// The fewest requests in the namespace that deploying the program takes: two creates and a look at the rollout.
const REQUESTS: usize = 3;

struct Site {
    ns: Namespace,
    proxy: FaultProxy,
    launcher: Launcher,
    stack: Stack,
}

impl Site {
    fn new(cluster: &ControlPlane) -> Self {
        let (ns, proxy) = (cluster.namespace("cut"), FaultProxy::start(cluster));
        let launcher = Launcher::new(&Which::Ours.path()).unwrap();
        let stack = Stack::python(proxy.kubeconfig(), PROGRAM).with_plugin(launcher.which());
        Self { stack: stack.with_config("kubernetes:namespace", &ns.name), ns, proxy, launcher }
    }

    /// Deploys, and holds back the request that the seed picks while `blow` falls. Returns whether `up` succeeded.
    fn up_with(&self, seed: u64, blow: impl FnOnce(&mut Running)) -> bool {
        let ((reached, moment), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
        let mut left = fastrand::Rng::with_seed(seed).usize(1..=REQUESTS) as i64;
        self.proxy.follow(move |asked| {
            left -= i64::from(asked.target.contains("/namespaces/"));
            if left == 0 && reached.send(()).is_ok() {
                let _ = released.recv();
            }
            None
        });
        let mut running = self.stack.start_up();
        testbed::eventually("the chosen request", || moment.try_recv().ok());
        blow(&mut running);
        drop(release);
        running.wait().succeeded
    }

    /// The state holds the program's objects, each once and finished, and the namespace holds no others.
    #[track_caller]
    fn assert_converged(&self) {
        let resources = self.stack.resources();
        let stored = resources.iter().filter(|resource| !resource["outputs"].uid().is_empty());
        let stored: Vec<_> =
            stored.inspect(|it| assert!(it["initErrors"].is_null())).map(|it| &it["outputs"]).collect();
        let mut live = [self.ns.list("v1", "ConfigMap"), self.ns.list("apps/v1", "Deployment")].concat();
        live.retain(|object| object.name() != "kube-root-ca.crt");
        let identity = |object: &Value| (object.name().to_owned(), object.uid().to_owned());
        assert_eq!(stored.into_iter().map(identity).collect::<Vec<_>>(), live.iter().map(identity).collect::<Vec<_>>());
        assert_eq!((live.len(), &live[1]["status"]["availableReplicas"]), (2, &1.into()));
    }

    /// The steps that the docs give for after a kill.
    fn recover(&mut self) {
        self.stack.pulumi(&["cancel", "--yes"]).success();
        self.stack.pulumi(&["refresh", "--yes", "--skip-preview", "--clear-pending-creates"]).success();
        self.stack.set_env("PULUMI_K8S_UPSERT_EXISTING_OBJECTS", "true");
        self.stack.up();
    }
}

#[test]
fn one_more_up_finishes_what_ctrl_c_stopped() {
    for seed in 0..cases(2) {
        let site = Site::new(ControlPlane::shared());
        site.up_with(seed, |running| {
            running.interrupt();
            running.wait_for("^C received");
        });
        site.stack.up();
        site.assert_converged();
    }
}

#[test]
fn a_deployment_outlasts_a_restart_of_the_api_server() {
    let cluster = ControlPlane::start().unwrap();
    for seed in 0..cases(1) {
        let site = Site::new(&cluster);
        std::thread::scope(|scope| {
            let outage = |_: &mut Running| {
                cluster.stop_apiserver();
                scope.spawn(|| cluster.restart_apiserver().unwrap());
            };
            assert!(site.up_with(seed, outage));
        });
        site.assert_converged();
    }
}

#[test]
fn the_documented_steps_recover_from_a_killed_plugin() {
    for seed in 0..cases(1) {
        let mut site = Site::new(ControlPlane::shared());
        assert!(!site.up_with(seed, |_| site.launcher.kill()));
        site.recover();
        site.assert_converged();
    }
}

#[test]
fn the_documented_steps_recover_from_a_killed_job() {
    for seed in 0..cases(1) {
        let mut site = Site::new(ControlPlane::shared());
        site.up_with(seed, |running| {
            running.kill();
            site.launcher.kill();
        });
        assert!(site.stack.export()["deployment"]["pending_operations"].is_array());
        site.recover();
        site.assert_converged();
    }
}

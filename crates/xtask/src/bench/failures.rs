//! How long a wait goes on after its failure has become final.

use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use testbed::node::{FATE, image};
use testbed::{ControlPlane, Plugin, eventually};

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use crate::units::milliseconds;

pub(super) const SCENARIO: Scenario = Scenario {
    name: "failures",
    about: "from a final failure to the end of the wait",
    rivals: Rivals::None,
    rounds: 3,
    run,
};

fn run(trial: &mut Trial) -> Result<()> {
    let labels = json!({"app": "web"});
    let containers = json!([{"name": "app", "image": image::NEVER_READY}]);
    let pod = |policy| json!({"restartPolicy": policy, "containers": containers});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("Always")});
    let deployment = json!({"selector": {"matchLabels": labels}, "template": template});
    let job = json!({"backoffLimit": 0, "template": {"spec": pod("Never")}});
    for (figure, api_version, kind, spec, fate) in [
        (
            "Deployment with an invalid image name, ms",
            "apps/v1",
            "Deployment",
            deployment,
            image::INVALID_NAME,
        ),
        ("failed Pod, ms", "v1", "Pod", pod("Never"), image::CRASH),
        (
            "failed Job, from its pod's failure, ms",
            "batch/v1",
            "Job",
            job,
            image::CRASH,
        ),
    ] {
        let object = json!({"apiVersion": api_version, "kind": kind, "spec": spec});
        let elapsed = time_to_fail(trial, &object, fate)?;
        trial.record(figure, elapsed);
    }
    Ok(())
}

/// The clock starts when the node is told to fail the pod, so a little before the failure is in the
/// API.
fn time_to_fail(trial: &Trial, object: &Value, fate: &str) -> Result<f64> {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("bench");
    let plugin = Plugin::start(
        trial.plugin.clone(),
        cluster.kubeconfig(),
        json!({"namespace": namespace.name}),
    );
    std::thread::scope(|scope| {
        let wait = scope.spawn(|| (plugin.object("web", object).up(object), Instant::now()));
        let pod = eventually("a running pod", || {
            namespace
                .list("v1", "Pod")
                .into_iter()
                .find(|pod| pod["status"]["phase"] == "Running")
        });
        let started = Instant::now();
        let name = pod["metadata"]["name"].as_str().unwrap_or_default();
        namespace.patch(
            "v1",
            "Pod",
            name,
            json!({"metadata": {"annotations": {FATE: fate}}}),
        );
        let (outcome, ended) = wait.join().map_err(|_| anyhow!("the wait panicked"))?;
        ensure!(
            outcome.is_err_and(|error| error.message().contains(" failed: ")),
            "the wait did not end in a failure"
        );
        Ok(milliseconds(ended - started))
    })
}

//! What a plugin costs before it does any work.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use testbed::{ControlPlane, Plugin};

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use crate::units::{mebibytes, milliseconds};

pub(super) const SCENARIO: Scenario = Scenario {
    name: "startup",
    about: "from a plugin's start to its first previewed Create",
    rivals: Rivals::Both,
    rounds: 3,
    run,
};

const STARTS: usize = 7;

fn run(trial: &mut Trial) -> Result<()> {
    let cluster = ControlPlane::shared();
    let settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"mode": "fast"}});
    for _ in 0..STARTS {
        let started = Instant::now();
        let plugin = Plugin::start(trial.plugin.clone(), cluster.kubeconfig(), json!({}));
        plugin
            .object("settings", &settings)
            .preview(&settings)
            .map_err(anyhow::Error::msg)?;
        trial.record("wall time, ms", milliseconds(started.elapsed()));
    }
    trial.record(
        "binary, MiB",
        mebibytes(trial.plugin.path().metadata()?.len()),
    );
    Ok(())
}

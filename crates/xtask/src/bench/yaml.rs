//! The YAML reader on a large real file, through the plugin, since only that is a release build.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::Plugin;

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use crate::units::milliseconds;

pub(super) const SCENARIO: Scenario = Scenario {
    name: "yaml",
    about: "reading the 4.5 MB of Prometheus Operator CRDs",
    rivals: Rivals::Official,
    rounds: 3,
    run,
};

/// The figure is a difference of two timings, so it needs more samples than most.
const PARSES: usize = 7;

fn run(trial: &mut Trial) -> Result<()> {
    let Some(path) = testbed::shared("corpus/crds/prometheus-operator-crds.yaml") else {
        return Ok(());
    };
    let text = std::fs::read_to_string(path)?;
    let plugin = Plugin::start(trial.plugin.clone(), "absent", json!({}));
    let decode = |args: Value, objects: usize| {
        let started = Instant::now();
        let answer = plugin
            .invoke("kubernetes:yaml:decode", &args)
            .map_err(anyhow::Error::msg)?;
        let elapsed = milliseconds(started.elapsed());
        ensure!(
            answer["result"].as_array().map_or(0, Vec::len) == objects,
            "the file has other objects than expected"
        );
        Ok(elapsed)
    };
    // Documents without a kind are read in full and then left out of the answer. Sending the text
    // is timed apart.
    for _ in 0..PARSES {
        let sending = decode(json!({"text": "", "ignored": text}), 0)?;
        let parsing = decode(json!({"text": text.replace("\nkind: ", "\nsort: ")}), 0)?;
        trial.record("parse, ms", parsing - sending);
    }
    trial.record(
        "send, parse and return the objects, ms",
        decode(json!({"text": text}), 10)?,
    );
    Ok(())
}

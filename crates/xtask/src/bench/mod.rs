//! `cargo xtask bench`: scenarios that measure our plugin beside the official one.
//!
//! A scenario is a file in this folder and a line in [`SCENARIOS`]. It runs several times for each plugin, and records
//! figures in a [`Trial`]. The report gives their medians as a Markdown table.

mod apps;
mod configmaps;
mod failures;
mod trial;
mod usage;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use testbed::Which;

use crate::shell::{self, cargo};
use trial::Trial;

struct Scenario {
    name: &'static str,
    about: &'static str,
    /// Whether the official provider can run it too.
    compare: bool,
    run: fn(&mut Trial) -> Result<()>,
}

const SCENARIOS: &[Scenario] = &[configmaps::SCENARIO, apps::SCENARIO, failures::SCENARIO];

const ROUNDS: usize = 5;

pub fn list() {
    for scenario in SCENARIOS {
        println!("{:<16} {}", scenario.name, scenario.about);
    }
}

/// Runs one scenario, or `all`. With `quick` it runs once, on a debug build, only to show that it works.
pub fn run(name: &str, quick: bool) -> Result<()> {
    let chosen: Vec<&Scenario> = SCENARIOS.iter().filter(|scenario| [scenario.name, "all"].contains(&name)).collect();
    ensure!(!chosen.is_empty(), "there is no benchmark `{name}`; `cargo xtask bench` lists them");
    testbed::tools::require(&["micromamba", "go"])?;
    let ours = Which::At(build(quick)?);
    let rounds = if quick { 1 } else { ROUNDS };
    for scenario in chosen {
        let mut trials = vec![Trial::new(ours.clone())];
        trials.extend(scenario.compare.then(|| Trial::new(Which::Oracle)));
        // Taking turns spreads any drift in the machine's load over both plugins.
        for round in 1..=rounds {
            eprintln!("{}: round {round} of {rounds}", scenario.name);
            trials.iter_mut().try_for_each(scenario.run)?;
        }
        let method = if quick { "one run of a debug build".to_owned() } else { format!("medians of {rounds} runs") };
        println!("\n{}: {} ({method})\n\n{}", scenario.name, scenario.about, trial::table(&trials));
    }
    Ok(())
}

/// Builds our plugin and returns its path.
fn build(quick: bool) -> Result<PathBuf> {
    let plugin = "pulumi-resource-kubernetes";
    let (profile, folder) = if quick { ("dev", "debug") } else { ("release", "release") };
    shell::run(&mut cargo(&["build", "--profile", profile, "--package", plugin]))?;
    let running = std::env::current_exe()?;
    Ok(running.ancestors().nth(2).context("cannot find Cargo's target folder")?.join(folder).join(plugin))
}

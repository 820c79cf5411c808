//! `cargo xtask bench`: scenarios that measure our plugin beside the official one.
//!
//! A scenario is a file in this folder and a line in [`SCENARIOS`]. It runs several times for each
//! plugin, and records figures in a [`Trial`]. The report gives their medians as a Markdown table.

mod apps;
mod chart;
mod compact;
mod configmaps;
mod corpus;
mod extension;
mod failures;
mod growth;
mod scenario;
mod startup;
mod targets;
mod trial;
mod usage;
mod yaml;

use std::path::Path;

use anyhow::{Result, ensure};
use testbed::Which;

use crate::shell::{self, KUBERNETES};
use scenario::{Rivals, Scenario};
use trial::{Role, Trial};

/// The plugin that does nothing.
const IDLE: &str = "idle-plugin";

const SCENARIOS: &[Scenario] = &[
    startup::SCENARIO,
    configmaps::SCENARIO,
    configmaps::PREVIEW,
    apps::SCENARIO,
    failures::SCENARIO,
    yaml::SCENARIO,
    corpus::ARGO_CD,
    corpus::PROMETHEUS,
    extension::SCENARIO,
    compact::SCENARIO,
    configmaps::SCALE,
    growth::SCENARIO,
];

pub fn list() {
    for scenario in SCENARIOS {
        println!("{:<16} {}", scenario.name, scenario.about);
    }
}

/// Runs these scenarios, or `all`. With `quick` each runs once, on a debug build, only to show that
/// it works.
pub fn run(names: &[String], quick: bool) -> Result<()> {
    for name in names.iter().filter(|name| **name != "all") {
        let is_known = SCENARIOS.iter().any(|scenario| scenario.name == *name);
        ensure!(
            is_known,
            "there is no benchmark `{name}`; `cargo xtask bench` lists them"
        );
    }
    testbed::tools::require(&["micromamba", "go"])?;
    let profile = if quick { "dev" } else { "release" };
    let built = shell::build(profile, &[KUBERNETES, IDLE])?;
    let all = names.iter().any(|name| name == "all");
    let mut results = Vec::new();
    for scenario in SCENARIOS {
        if all || names.iter().any(|name| name == scenario.name) {
            results.push((scenario.name, run_scenario(scenario, &built, quick)?));
        }
    }
    let rows = targets::judge(&results);
    if !quick && !rows.is_empty() {
        println!("{}", targets::table(&rows));
    }
    // Without the corpus the chart would lose bars.
    if !quick && all && testbed::shared("corpus").is_some() {
        std::fs::write(
            testbed::checkout().join("docs/benchmarks.svg"),
            chart::draw(&rows),
        )?;
    }
    Ok(())
}

/// Runs a scenario with each plugin that can run it, and prints its table. Our plugins are in
/// `built`.
fn run_scenario(scenario: &Scenario, built: &Path, quick: bool) -> Result<Vec<Trial>> {
    let mut trials = vec![Trial::new(Role::Ours, Which::At(built.join(KUBERNETES)))];
    if scenario.rivals != Rivals::None {
        trials.push(Trial::new(Role::Official, Which::Oracle));
    }
    if scenario.rivals == Rivals::Both {
        trials.push(Trial::new(Role::Floor, Which::At(built.join(IDLE))));
    }
    let rounds = if quick { 1 } else { scenario.rounds };
    // Taking turns spreads any drift in the machine's load over all plugins.
    for round in 1..=rounds {
        eprintln!("{}: round {round} of {rounds}", scenario.name);
        for trial in &mut trials {
            (scenario.run)(trial)?;
        }
    }
    let method = if quick {
        "one run of a debug build".to_owned()
    } else {
        format!("medians of {rounds} runs")
    };
    let table = trial::table(&trials);
    println!(
        "\n{}: {} ({method})\n\n{table}",
        scenario.name, scenario.about
    );
    Ok(trials)
}

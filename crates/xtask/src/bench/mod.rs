//! `cargo xtask bench`: scenarios that measure our plugin beside the official one.
//!
//! A scenario is a file in this folder and a line in [`SCENARIOS`]. It runs several times for each
//! plugin, and records figures in a [`Trial`]. The report gives their medians as a Markdown table.

mod adoption;
mod apps;
mod chart;
mod command;
mod compact;
mod configmaps;
mod corpus;
mod distance;
mod extension;
mod failures;
mod growth;
mod helm;
mod node;
mod rollouts;
mod scenario;
mod startup;
mod targets;
mod tree;
mod trial;
mod usage;
mod yaml;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use testbed::Which;

use crate::dist;
use crate::shell::{self, KUBERNETES};
use scenario::{IDLE, Rivals, Scenario};
use trial::{Role, Trial};

const SCENARIOS: &[Scenario] = &[
    startup::SCENARIO,
    configmaps::SCENARIO,
    configmaps::PREVIEW,
    apps::SCENARIO,
    node::SCENARIO,
    distance::SCENARIO,
    failures::SCENARIO,
    yaml::SCENARIO,
    corpus::ARGO_CD,
    corpus::PROMETHEUS,
    extension::SCENARIO,
    compact::SCENARIO,
    adoption::SCENARIO,
    configmaps::SCALE,
    growth::SCENARIO,
    growth::PODS,
    command::SCENARIO,
];

/// The scenarios that the name `helm` stands for.
const HELM_SCENARIOS: &[Scenario] = &[
    helm::RELEASES,
    helm::CHARTS,
    helm::CERT_MANAGER,
    helm::CERT_MANAGER_WITH_CRDS,
    helm::LARGE_CHART,
];

fn all() -> impl Iterator<Item = &'static Scenario> {
    SCENARIOS.iter().chain(HELM_SCENARIOS)
}

/// The scenarios that a name on the command line stands for.
fn named(name: &str) -> Vec<&'static Scenario> {
    match name {
        "all" => all().collect(),
        "helm" => HELM_SCENARIOS.iter().collect(),
        _ => all().filter(|scenario| scenario.name == name).collect(),
    }
}

pub fn list() {
    for scenario in all() {
        println!("{:<16} {}", scenario.name, scenario.about);
    }
}

/// Runs these scenarios, or the sets `helm` and `all`. With `quick` each runs once, on a debug
/// build, only to show that it works.
pub fn run(names: &[String], quick: bool) -> Result<()> {
    let mut chosen = Vec::new();
    for name in names {
        let scenarios = named(name);
        ensure!(
            !scenarios.is_empty(),
            "there is no benchmark `{name}`; `cargo xtask bench` lists them"
        );
        chosen.extend(scenarios.iter().map(|scenario| scenario.name));
    }
    testbed::tools::require(&["micromamba", "go"])?;
    let profile = if quick { "dev" } else { "release" };
    let built = shell::build(profile, &[KUBERNETES, IDLE])?;
    let installed = tempfile::tempdir_in(&built)?;
    let ours = install(&built, installed.path())?;
    let mut results = Vec::new();
    for scenario in all().filter(|scenario| chosen.contains(&scenario.name)) {
        let ours = if scenario.name == command::SCENARIO.name {
            shell::build(profile, &[command::PLUGIN])?.join(command::PLUGIN)
        } else {
            ours.clone()
        };
        let trials = run_scenario(scenario, &ours, &built.join(IDLE), quick)?;
        results.push((scenario.name, trials));
    }
    let rows = targets::judge(&results);
    if quick || rows.is_empty() {
        return Ok(());
    }
    println!("{}", targets::table(&rows));
    if names.iter().any(|name| name == "all" || name == "helm") {
        let file = testbed::checkout().join("docs/benchmarks.svg");
        fs::write(&file, chart::draw(&rows, &fs::read_to_string(&file)?))?;
    }
    Ok(())
}

/// Lays our plugin out in `folder` as its archive does, with the bundled programs.
fn install(built: &Path, folder: &Path) -> Result<PathBuf> {
    let plugin = folder.join(KUBERNETES);
    // The plugin would follow a symbolic link, and look for the programs at its other end.
    fs::hard_link(built.join(KUBERNETES), &plugin)?;
    dist::bundle(folder)?;
    Ok(plugin)
}

/// Runs a scenario with each plugin that can run it, and prints its table.
fn run_scenario(scenario: &Scenario, ours: &Path, idle: &Path, quick: bool) -> Result<Vec<Trial>> {
    let mut trials = vec![Trial::new(Role::Ours, Which::At(ours.into()))];
    if scenario.rivals != Rivals::None {
        trials.push(Trial::new(Role::Official, Which::Oracle));
    }
    if scenario.rivals == Rivals::Both {
        trials.push(Trial::new(Role::Floor, Which::At(idle.into())));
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

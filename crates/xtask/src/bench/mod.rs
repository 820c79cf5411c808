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

use anyhow::{Context, Result, ensure};
use kube_manifests::Reference;
use testbed::{Which, tools};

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

/// How to run the scenarios.
#[derive(clap::Args)]
pub struct Options {
    /// Run each once, unoptimised
    #[arg(long, requires = "names")]
    quick: bool,
    /// Measure this build of the plugin, and not a new one
    #[arg(long, requires = "names", value_name = "FILE")]
    plugin: Option<PathBuf>,
    /// Take turns with this other build of it, and with no rival
    #[arg(long, requires = "names", value_name = "FILE")]
    beside: Option<PathBuf>,
}

/// Runs these scenarios, or the sets `helm` and `all`.
pub fn run(names: &[String], options: &Options) -> Result<()> {
    let mut chosen = Vec::new();
    for name in names {
        let scenarios = named(name);
        ensure!(
            !scenarios.is_empty(),
            "there is no benchmark `{name}`; `cargo xtask bench` lists them"
        );
        chosen.extend(scenarios.iter().map(|scenario| scenario.name));
    }
    tools::require(&["micromamba", "go"])?;
    let mut results = Vec::new();
    for scenario in all().filter(|scenario| chosen.contains(&scenario.name)) {
        let installed = tempfile::tempdir_in(shell::target_folder()?)?;
        let mut trials = trials(scenario, options, installed.path())?;
        run_scenario(scenario, &mut trials, options.quick)?;
        results.push((scenario.name, trials));
    }
    let rows = targets::judge(&results);
    if options.quick || options.beside.is_some() || rows.is_empty() {
        return Ok(());
    }
    println!("{}", targets::table(&rows));
    if names.iter().any(|name| name == "all" || name == "helm") {
        let file = testbed::checkout().join("docs/benchmarks.svg");
        fs::write(&file, chart::draw(&rows, &fs::read_to_string(&file)?))?;
    }
    Ok(())
}

/// A trial for each plugin that takes a turn. Ours are installed under `folder`.
fn trials(scenario: &Scenario, options: &Options, folder: &Path) -> Result<Vec<Trial>> {
    let profile = if options.quick { "dev" } else { "release" };
    let build =
        |package| -> Result<PathBuf> { Ok(shell::build(profile, &[package])?.join(package)) };
    let ours = match &options.plugin {
        Some(file) => file.clone(),
        None if scenario.name == command::SCENARIO.name => build(command::PLUGIN)?,
        None => build(KUBERNETES)?,
    };
    let idle = build(IDLE)?;
    let ours = install(&ours, &idle, &folder.join("ours"))?;
    let mut trials = vec![Trial::new(Role::Ours, ours)];
    if let Some(other) = &options.beside {
        let other = install(other, &idle, &folder.join("other"))?;
        trials.push(Trial::new(Role::Other, other));
        return Ok(trials);
    }
    if scenario.rivals != Rivals::None {
        trials.push(Trial::new(Role::Official, Which::Oracle));
    }
    if scenario.rivals == Rivals::Both {
        trials.push(Trial::new(Role::Floor, Which::At(idle)));
    }
    Ok(trials)
}

/// Lays a build out in `folder` as its archive does, with the bundled programs. A scenario
/// finds the idle plugin there too.
fn install(build: &Path, idle: &Path, folder: &Path) -> Result<Which> {
    let bundled = folder.join("bundled");
    Reference::Helm.copy(&tools::helm(), &bundled)?;
    Reference::Kustomize.copy(&tools::kustomize(), &bundled)?;
    fs::copy(idle, folder.join(IDLE))?;
    let plugin = folder.join(build.file_name().unwrap_or_default());
    fs::copy(build, &plugin).with_context(|| format!("cannot copy {}", build.display()))?;
    Ok(Which::At(plugin))
}

/// Runs a scenario in each trial, and prints its table.
fn run_scenario(scenario: &Scenario, trials: &mut [Trial], quick: bool) -> Result<()> {
    let rounds = if quick { 1 } else { scenario.rounds };
    // Taking turns spreads any drift in the machine's load over all plugins.
    for round in 1..=rounds {
        eprintln!("{}: round {round} of {rounds}", scenario.name);
        for trial in trials.iter_mut() {
            (scenario.run)(trial)?;
        }
    }
    let method = if quick {
        "one run of a debug build".to_owned()
    } else {
        format!("medians of {rounds} runs")
    };
    let table = trial::table(trials);
    println!(
        "\n{}: {} ({method})\n\n{table}",
        scenario.name, scenario.about
    );
    Ok(())
}

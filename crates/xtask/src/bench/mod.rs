//! `cargo xtask bench`: scenarios that measure our plugin beside the official one.
//!
//! A scenario is a file in this folder and a line in [`SCENARIOS`]. It runs several times for each plugin, and records
//! figures in a [`Trial`]. The report gives their medians as a Markdown table.

mod apps;
mod chart;
mod compact;
mod configmaps;
mod corpus;
mod extension;
mod failures;
mod growth;
mod startup;
mod targets;
mod trial;
mod usage;
mod yaml;

use anyhow::{Result, ensure};
use testbed::{ControlPlane, Namespace, Stack, Which};

use crate::shell;
use trial::{Role, Trial};

struct Scenario {
    name: &'static str,
    about: &'static str,
    rivals: Rivals,
    /// How many times it runs for each plugin.
    rounds: usize,
    run: fn(&mut Trial) -> Result<()>,
}

/// The other plugins that can run a scenario.
#[derive(Clone, Copy, PartialEq)]
enum Rivals {
    None,
    Official,
    /// The official one, and the one that does nothing.
    Both,
}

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

/// Runs these scenarios, or `all`. With `quick` each runs once, on a debug build, only to show that it works.
pub fn run(names: &[String], quick: bool) -> Result<()> {
    for name in names.iter().filter(|name| **name != "all") {
        let is_known = SCENARIOS.iter().any(|scenario| scenario.name == *name);
        ensure!(
            is_known,
            "there is no benchmark `{name}`; `cargo xtask bench` lists them"
        );
    }
    testbed::tools::require(&["micromamba", "go"])?;
    let [ours, idle] = ["pulumi-resource-kubernetes", "idle-plugin"];
    let built = shell::build(if quick { "dev" } else { "release" }, &[ours, idle])?;
    let all = names.iter().any(|name| name == "all");
    let mut results = Vec::new();
    for scenario in SCENARIOS
        .iter()
        .filter(|scenario| all || names.iter().any(|name| name == scenario.name))
    {
        let mut trials = vec![Trial::new(Role::Ours, Which::At(built.join(ours)))];
        trials.extend(
            (scenario.rivals != Rivals::None).then(|| Trial::new(Role::Official, Which::Oracle)),
        );
        trials.extend(
            (scenario.rivals == Rivals::Both)
                .then(|| Trial::new(Role::Floor, Which::At(built.join(idle)))),
        );
        let rounds = if quick { 1 } else { scenario.rounds };
        // Taking turns spreads any drift in the machine's load over all plugins.
        for round in 1..=rounds {
            eprintln!("{}: round {round} of {rounds}", scenario.name);
            trials.iter_mut().try_for_each(scenario.run)?;
        }
        let method = if quick {
            "one run of a debug build".to_owned()
        } else {
            format!("medians of {rounds} runs")
        };
        println!(
            "\n{}: {} ({method})\n\n{}",
            scenario.name,
            scenario.about,
            trial::table(&trials)
        );
        results.push((scenario.name, trials));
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

/// A Python program in a new namespace of the shared control plane. A trial gives it its plugin.
fn stack(program: &str) -> (Stack, Namespace) {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("bench");
    (
        Stack::python(cluster.kubeconfig(), program)
            .without_plugin()
            .with_config("kubernetes:namespace", &namespace.name),
        namespace,
    )
}

//! `cargo xtask test`: every check, each run even if an earlier one failed.

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use testbed::tools::{self, Tool};

use crate::shell::{self, cargo};
use crate::{codegen, lint};

type Phase = (&'static str, fn() -> Result<()>);

const PHASES: [Phase; 10] = [
    ("tools", install_tools),
    ("rustfmt", lint::rustfmt),
    ("clippy", lint::clippy),
    ("deny", lint::deny),
    ("ruff", lint::ruff),
    ("mypy", lint::mypy),
    ("tsc", lint::tsc),
    ("go", lint::go),
    ("codegen", || codegen::run(None, true)),
    ("tests", || {
        shell::run(&mut cargo(&["test", "--workspace", "--no-fail-fast"]))
    }),
];

/// Runs the named phases, or all if none is named.
pub fn run(only: &[&str]) -> Result<()> {
    let names = PHASES.map(|(name, _)| name);
    if let Some(unknown) = only.iter().find(|name| !names.contains(name)) {
        bail!(
            "there is no phase `{unknown}`; choose from {}",
            names.join(", ")
        );
    }
    tools::require(&["micromamba", "go"])?;
    let (mut summary, mut failed) = (String::new(), Vec::new());
    for (name, phase) in PHASES
        .into_iter()
        .filter(|(name, _)| only.is_empty() || only.contains(name))
    {
        eprintln!("==> {name}");
        let started = Instant::now();
        let outcome = phase();
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        summary += &format!(
            "\n{name:<8} {:>5} s  {verdict}",
            started.elapsed().as_secs()
        );
        match outcome {
            Ok(()) => {}
            // Without the tools every later phase would fail the same way.
            Err(error) if name == "tools" => return Err(error),
            Err(error) => {
                eprintln!("error: {error:#}");
                failed.push(name);
            }
        }
    }
    eprintln!("{summary}");
    ensure!(
        failed.is_empty(),
        "to run what failed again: cargo xtask test {}",
        failed.join(" ")
    );
    Ok(())
}

/// Runs the tests that are too slow for every change.
pub fn sdks() -> Result<()> {
    tools::require(&["micromamba", "go"])?;
    let target = [
        "test",
        "--package",
        "pulumi-resource-kubernetes",
        "--features",
        "slow-tests",
        "--test",
        "e2e",
    ];
    shell::run(cargo(&target).arg("packages::compiling"))
}

/// Runs the tests of the lifecycle and of each kind's wait, less those that need kinds or fields of a recent release.
pub fn on_kubernetes(release: &str) -> Result<()> {
    tools::require(&["micromamba", "go"])?;
    let mut tests = cargo(&[
        "test",
        "--workspace",
        "--test",
        "e2e",
        "--",
        "lifecycle::",
        "waiting::rules",
    ]);
    tests.args([
        "--skip",
        "lifecycle::corpus",
        "--skip",
        "lifecycle::fixtures",
        "--skip",
        "lifecycle::differential",
    ]);
    shell::run(tests.env(tools::KUBERNETES_VARIABLE, release))
}

fn install_tools() -> Result<()> {
    let released_oracle = std::env::var_os(tools::ORACLE_VARIABLE).is_some();
    Tool::ALL
        .into_iter()
        .filter(|&tool| !(tool == Tool::Oracle && released_oracle))
        .try_for_each(|tool| tool.install().map(drop))
}

//! `cargo xtask test`: every check, each run even if an earlier one failed.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use testbed::real_node;
use testbed::tools::{self, Tool};

use crate::shell::{self, cargo};
use crate::{codegen, cycles, dist, lint};

const THREADS_VARIABLE: &str = "RUST_TEST_THREADS";

/// The checks, in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Phase {
    /// Install the tools that the other phases use
    Tools,
    /// Check the formatting of Rust
    Rustfmt,
    /// Look for import cycles between modules
    Cycles,
    /// Lint Rust
    Clippy,
    /// Lint Rust as Windows and macOS compile it
    Systems,
    /// Check the licences and sources of dependencies
    Deny,
    /// Lint Python, and check its formatting
    Ruff,
    /// Check the types of Python
    Mypy,
    /// Check the types of TypeScript
    Tsc,
    /// Lint Go, and check its formatting
    Go,
    /// Lint the workflows of GitHub Actions, and the shell scripts of installing and of CI
    Actionlint,
    /// Look for stale generated files
    Codegen,
    /// Run every test
    Tests,
}

impl Phase {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn needs_tools(self) -> bool {
        !matches!(self, Phase::Rustfmt | Phase::Cycles | Phase::Clippy)
    }

    fn run(self) -> Result<()> {
        match self {
            Phase::Tools => install_tools(),
            Phase::Rustfmt => lint::rustfmt(),
            Phase::Cycles => cycles::run(),
            Phase::Clippy => lint::clippy(),
            Phase::Systems => dist::lint_other_systems(),
            Phase::Deny => lint::deny(),
            Phase::Ruff => lint::ruff(),
            Phase::Mypy => lint::mypy(),
            Phase::Tsc => lint::tsc(),
            Phase::Go => lint::go(),
            Phase::Actionlint => lint::actionlint(),
            Phase::Codegen => codegen::run(None, true),
            Phase::Tests => run_tests(),
        }
    }
}

/// Runs the named phases, or all if none is named.
pub fn run(only: &[Phase]) -> Result<()> {
    let mut phases = Phase::value_variants().to_vec();
    if !only.is_empty() {
        phases.retain(|phase| only.contains(phase));
    }
    if phases.iter().any(|phase| phase.needs_tools()) {
        tools::require(&["micromamba", "go"])?;
    }
    let mut summary = String::new();
    let mut failed = Vec::new();
    for phase in phases {
        let name = phase.name();
        eprintln!("==> {name}");
        let started = Instant::now();
        let outcome = phase.run();
        let seconds = started.elapsed().as_secs();
        let verdict = if outcome.is_ok() { "ok" } else { "FAILED" };
        summary += &format!("\n{name:<10} {seconds:>5} s  {verdict}");
        match outcome {
            Ok(()) => {}
            // Without the tools every later phase would fail the same way.
            Err(error) if phase == Phase::Tools => return Err(error),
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
        shell::KUBERNETES,
        "--features",
        "slow-tests",
        "--test",
        "e2e",
    ];
    shell::run(cargo(&target).arg("packages::compiling"))
}

/// Runs the tests of the lifecycle and of each kind's wait, less those that need kinds or fields of
/// a recent release.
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

fn run_tests() -> Result<()> {
    let mut tests = cargo(&["test", "--workspace", "--no-fail-fast"]);
    if std::env::var_os(THREADS_VARIABLE).is_none() {
        // Many tests mostly wait, for a time limit or for a pod.
        let threads = std::thread::available_parallelism()?.get() + 1;
        tests.env(THREADS_VARIABLE, threads.to_string());
    }
    shell::run(&mut tests)
}

fn install_tools() -> Result<()> {
    let released_oracle = std::env::var_os(tools::ORACLE_VARIABLE).is_some();
    for tool in Tool::ALL {
        if tool == Tool::Oracle && released_oracle {
            continue;
        }
        if tool == Tool::RealNode
            && let Some(reason) = real_node::obstacle()
        {
            eprintln!("The tests on the real node will be skipped: {reason}");
            continue;
        }
        tool.install()?;
    }
    Ok(())
}

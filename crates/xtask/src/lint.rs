//! The formatters, linters and type checkers of each language.

use std::os::unix::fs::symlink;

use anyhow::{Result, ensure};
use testbed::checkout;
use testbed::tools::{self, Tool};

use crate::shell::{cargo, command, folders_with, output, run};

pub fn rustfmt() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))
}

pub fn clippy() -> Result<()> {
    run(&mut cargo(&[
        "clippy",
        "--workspace",
        "--all-targets",
        "--all-features",
        "--",
        "-D",
        "warnings",
    ]))
}

/// Advisories are left out, since they need a database from the network and change without a
/// commit.
pub fn deny() -> Result<()> {
    run(command(Tool::CargoDeny.install()?.join("bin/cargo-deny"))
        .args(["check", "licenses", "bans", "sources"]))
}

pub fn ruff() -> Result<()> {
    let ruff = Tool::Python.install()?.join("bin/ruff");
    run(command(&ruff).args(["check", "--quiet"]))?;
    run(command(&ruff).args(["format", "--check", "--quiet", "--exclude", "*.md"]))
}

/// Checks each folder by itself, since all the examples' programs are named `__main__`.
pub fn mypy() -> Result<()> {
    let mypy = Tool::Python.install()?.join("bin/mypy");
    let examples = folders_with(&checkout().join("examples"), ".py")?;
    for folder in examples
        .into_iter()
        .chain(folders_with(&checkout().join("tools"), ".py")?)
    {
        run(command(&mypy)
            .args([
                "--strict",
                "--no-error-summary",
                "--cache-dir",
                ".mypy_cache",
            ])
            .arg(folder))?;
    }
    Ok(())
}

/// Checks a copy of each example, so that the checkout needs no `node_modules`.
pub fn tsc() -> Result<()> {
    Tool::Node.install()?;
    for example in folders_with(&checkout().join("examples"), "tsconfig.json")? {
        let copy = tempfile::tempdir()?;
        testbed::copy_dir(&example, copy.path())?;
        if !copy.path().join("node_modules").exists() {
            symlink(tools::node_modules(), copy.path().join("node_modules"))?;
        }
        run(command(tools::node())
            .arg(tools::node_modules().join("typescript/bin/tsc"))
            .arg("--noEmit")
            .current_dir(&copy))?;
    }
    Ok(())
}

pub fn go() -> Result<()> {
    for mut folder in folders_with(&checkout(), ".go")? {
        let unformatted = output(command("gofmt").arg("-l").arg(&folder))?;
        ensure!(
            unformatted.is_empty(),
            "run gofmt on {}",
            String::from_utf8_lossy(&unformatted).trim_end()
        );
        if folder.ends_with("pins/oracle") {
            // It embeds files that exist only where it was built.
            folder = Tool::Oracle.install()?.join("src");
        }
        run(command("go").args(["vet", "."]).current_dir(folder))?;
    }
    Ok(())
}

/// The workflows are named, since actionlint finds them by itself only in a Git repository.
pub fn actionlint() -> Result<()> {
    let bin = Tool::ScriptLinters.install()?.join("bin");
    let shellcheck = bin.join("shellcheck");
    let mut actionlint = command(bin.join("actionlint"));
    actionlint.arg("-shellcheck").arg(&shellcheck);
    for workflow in std::fs::read_dir(checkout().join(".github/workflows"))? {
        actionlint.arg(workflow?.path());
    }
    run(&mut actionlint)?;
    run(command(&shellcheck).args(["install.sh", ".ci/run", ".github/smoke.sh"]))
}

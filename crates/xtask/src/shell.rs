//! Running programs, and finding the checkout's files.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The package of the Kubernetes plugin, and its program.
pub const KUBERNETES: &str = "pulumi-resource-kubernetes";

/// A command that runs at the root of the checkout.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(testbed::checkout());
    command
}

/// A Cargo command.
pub fn cargo(args: &[&str]) -> Command {
    let mut cargo = testbed::cargo();
    cargo.current_dir(testbed::checkout()).args(args);
    cargo
}

/// Builds packages in the profile `dev` or `release`, and returns the folder of their programs.
pub fn build(profile: &str, packages: &[&str]) -> Result<PathBuf> {
    run(cargo(&["build", "--profile", profile])
        .args(packages.iter().map(|name| format!("--package={name}"))))?;
    let folder = if profile == "dev" { "debug" } else { profile };
    Ok(target_folder()?.join(folder))
}

/// Where Cargo puts what it builds.
pub fn target_folder() -> Result<PathBuf> {
    let running = env::current_exe()?;
    let target = running.ancestors().nth(2);
    Ok(target.context("cannot find Cargo's target folder")?.into())
}

/// Runs a command, showing its output, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command and returns its standard output. Fails if it does.
pub fn output(command: &mut Command) -> Result<Vec<u8>> {
    let program = Path::new(command.get_program())
        .file_name()
        .unwrap_or_default()
        .display()
        .to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {program}"))?;
    ensure!(
        output.status.success(),
        "{program} ended with {}",
        output.status
    );
    Ok(output.stdout)
}

/// The folders at or under `root` that hold a file whose name ends in `suffix`. Build output is
/// skipped.
pub fn folders_with(root: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !entry.file_type()?.is_dir() {
            if name.ends_with(suffix) {
                found.push(root.to_owned());
            }
        } else if !name.starts_with('.')
            && !["target", "node_modules", "venv"].contains(&name.as_str())
        {
            found.extend(folders_with(&entry.path(), suffix)?);
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

//! The choice between our plugin and the official one.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::tools;

/// A Kubernetes plugin.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Which {
    /// The one that Cargo built with this test.
    Ours,
    /// The official one. See [`tools::oracle`].
    Oracle,
    /// Any other build.
    At(PathBuf),
}

impl Which {
    /// The plugin's program.
    pub fn path(&self) -> PathBuf {
        match self {
            Which::Ours => built("pulumi-resource-kubernetes"),
            Which::Oracle => tools::oracle(),
            Which::At(path) => path.clone(),
        }
    }
}

/// A program of this workspace, built in the same profile as the running one.
pub fn built(program: &str) -> PathBuf {
    let running = env::current_exe().expect("find the running program");
    // Tests run from `deps`, one folder below the programs.
    let found = running
        .ancestors()
        .skip(1)
        .take(2)
        .map(|dir| dir.join(program))
        .find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{program} is not built: run `cargo build --bin {program}`"))
}

/// Stands in for a plugin that the CLI starts, and knows the process ids.
pub struct Launcher(TempDir);

/// Notes its process id, and becomes the plugin.
const LAUNCHER: &str = r#"#!/bin/sh
here=$(dirname "$(readlink "$0")")
echo $$ >> "$here/pids"
exec "$here/pulumi-resource-kubernetes" "$@"
"#;

impl Launcher {
    pub fn new(plugin: &Path) -> io::Result<Self> {
        let launcher = Self(tempfile::tempdir()?);
        symlink(plugin, launcher.0.path().join("pulumi-resource-kubernetes"))?;
        let script = launcher.which().path();
        fs::write(&script, LAUNCHER)?;
        fs::set_permissions(script, fs::Permissions::from_mode(0o755))?;
        Ok(launcher)
    }

    /// What to give a stack as its plugin.
    pub fn which(&self) -> Which {
        Which::At(self.0.path().join("launcher"))
    }

    /// The plugin processes that have started, oldest first.
    pub fn pids(&self) -> Vec<i32> {
        fs::read_to_string(self.0.path().join("pids"))
            .unwrap_or_default()
            .lines()
            .flat_map(str::parse)
            .collect()
    }

    /// Kills the newest process, which must still be running.
    pub fn kill(&self) {
        let pid = self
            .pids()
            .pop()
            .and_then(Pid::from_raw)
            .expect("a plugin has started");
        kill_process(pid, Signal::KILL).expect("kill the plugin");
    }
}

//! The choice between our plugin and the official one.

use std::env;
use std::path::PathBuf;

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
    let found = running.ancestors().skip(1).take(2).map(|dir| dir.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{program} is not built: run `cargo build --bin {program}`"))
}

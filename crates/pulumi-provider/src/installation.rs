//! What `install`, `install --check` and `doctor` tell a provider that runs other programs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The Pulumi project that a command was typed in.
#[derive(Debug)]
pub struct Project {
    /// The folder of its `Pulumi.yaml`.
    pub root: PathBuf,
    /// The stacks that were named, or else all.
    pub stacks: Vec<StackSummary>,
}

/// What a stack's state holds.
#[derive(Debug)]
pub struct StackSummary {
    /// The stack's name.
    pub name: String,
    /// The type tokens of its resources.
    pub types: BTreeSet<String>,
}

/// What `install` is about to put in the folder `bundled`, beside each copy of the plugin.
#[derive(Debug)]
pub struct Bundle<'a> {
    /// An empty folder. What is put here is laid over the `bundled` of the running binary.
    pub folder: &'a Path,
    /// `None` outside a project.
    pub project: Option<&'a Project>,
    /// Whether the user gave `--bundle`, to have everything whatever the project needs.
    pub is_demanded: bool,
}

/// The copies of the plugin that the CLI would run.
#[derive(Debug)]
pub struct Installation<'a> {
    /// The folder of each copy's binary.
    pub folders: BTreeSet<PathBuf>,
    /// `None` outside a project.
    pub project: Option<&'a Project>,
}

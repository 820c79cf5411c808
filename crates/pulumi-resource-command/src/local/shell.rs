//! The properties that say how a local command is run.

use std::path::{Path, PathBuf};

use pulumi_provider::prelude::*;

use crate::common::Feed;
use crate::transcript::Shown;

#[derive(Clone, Default, Properties)]
pub struct Shell {
    #[pulumi(flatten)]
    pub feed: Feed,
    /// Which streams to show while the command runs. If unset, both, or neither if they may hold a
    /// secret. It does not affect the outputs.
    logging: Option<Logging>,
    /// The program and arguments that the command is appended to. `["/bin/sh", "-c"]` if unset,
    /// or on Windows `["cmd", "/C"]`.
    pub interpreter: Option<Vec<String>>,
    /// The folder to run in, which must exist. The program's if unset.
    dir: Option<PathBuf>,
    /// Globs of the files to return in `assets`. `**` crosses folders, `!` excludes, and the last
    /// match wins.
    pub asset_paths: Option<Vec<String>>,
    /// Globs of the files to return in `archive`, written as for `assetPaths`.
    pub archive_paths: Option<Vec<String>>,
}

impl Shell {
    /// An empty path counts as unset.
    pub fn dir(&self) -> Option<&Path> {
        self.dir
            .as_deref()
            .filter(|dir| !dir.as_os_str().is_empty())
    }

    pub fn shown(&self) -> Option<Shown> {
        self.logging.map(|logging| match logging {
            Logging::StdoutAndStderr => Shown::Both,
            Logging::Stdout => Shown::Stdout,
            Logging::Stderr => Shown::Stderr,
            Logging::None => Shown::Neither,
        })
    }
}

/// Which of a command's streams are shown.
#[derive(Clone, Copy, Enum)]
#[pulumi(module = "local")]
enum Logging {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
    /// Both.
    StdoutAndStderr,
    /// Neither.
    None,
}

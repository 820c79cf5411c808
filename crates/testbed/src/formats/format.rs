//! The folder of one format version.

use std::fs;
use std::path::{Path, PathBuf};

use super::recording::Recording;
use crate::files::checkout;

/// One format version.
pub struct Format {
    pub version: u32,
}

impl Format {
    /// Every version in the checkout, oldest first.
    pub fn all() -> Vec<Self> {
        let mut versions: Vec<u32> = names_in(&checkout().join("formats"))
            .iter()
            .map(|name| name.parse().expect("each name in formats is a version"))
            .collect();
        assert!(!versions.is_empty(), "no format version is recorded");
        versions.sort();
        versions
            .into_iter()
            .map(|version| Self { version })
            .collect()
    }

    /// The folder `formats/<version>`.
    pub fn dir(&self) -> PathBuf {
        checkout().join("formats").join(self.version.to_string())
    }

    /// The stack of this name.
    pub fn recording(&self, name: &str) -> Recording {
        Recording {
            dir: self.dir().join(name),
            namespace: format!("format-{}-{name}", self.version),
        }
    }

    /// Every stack, whether or not it has been recorded yet.
    pub fn recordings(&self) -> Vec<Recording> {
        names_in(&self.dir())
            .iter()
            .map(|name| self.recording(name))
            .filter(|recording| recording.program().is_dir())
            .collect()
    }
}

fn names_in(dir: &Path) -> Vec<String> {
    let entries =
        fs::read_dir(dir).unwrap_or_else(|error| panic!("list {}: {error}", dir.display()));
    let mut names: Vec<String> = entries
        .map(|entry| entry.expect("list a folder").file_name())
        .map(|name| name.to_string_lossy().into_owned())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort();
    names
}

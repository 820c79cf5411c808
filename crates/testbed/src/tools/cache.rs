//! The folder that holds the tools, and what installing them needs.

use std::env;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::files::announce;

/// The folder that holds every tool.
pub fn cache_dir() -> PathBuf {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let dir = set("TESTBED_CACHE").unwrap_or_else(|| {
        let base = set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        base.expect("there is no home folder: set TESTBED_CACHE")
            .join("pulumi-kubernetes-rs")
    });
    std::path::absolute(dir).expect("the working folder exists")
}

/// Checks that these prerequisites are on `PATH`. The error says how to install each one that is
/// not.
pub fn require(programs: &[&str]) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let missing = programs
        .iter()
        .filter(|program| !env::split_paths(&path).any(|dir| dir.join(program).is_file()));
    let advice: Vec<String> = missing
        .map(|program| format!("`{program}` is not on PATH. {}", remedy(program)))
        .collect();
    if !advice.is_empty() {
        bail!(advice.join("\n"));
    }
    Ok(())
}

fn remedy(program: &str) -> &'static str {
    match program {
        "micromamba" => {
            "It fetches Kubernetes and Pulumi. Install it with `brew install micromamba`, or as \
             https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html \
             says."
        }
        "go" => {
            "It builds the tools that tests compare with. Install Go 1.26 or later from \
             https://go.dev/dl/."
        }
        "wine" => "It runs the Windows archive. Debian has it as `wine` and `wine64`.",
        "qemu-aarch64-static" => "It runs the arm64 archive. Debian has it in `qemu-user-static`.",
        _ => "Install it.",
    }
}

/// Takes a lock that ends with the returned file, or with the process.
pub(super) fn lock(name: &str) -> Result<File> {
    let dir = cache_dir();
    let file = fs::create_dir_all(&dir)
        .and_then(|()| File::create(dir.join(format!("{name}.lock"))))
        .with_context(|| {
            format!(
                "cannot write to {}; set TESTBED_CACHE to another folder",
                dir.display()
            )
        })?;
    if file.try_lock().is_err() {
        announce(&format!("Waiting for another installation ({name})"));
        file.lock()?;
    }
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_missing_prerequisites_are_named() {
        assert!(require(&["sh"]).is_ok());
        let error = require(&["sh", "no-such-program"]).unwrap_err().to_string();
        assert_eq!(error, "`no-such-program` is not on PATH. Install it.");
    }
}

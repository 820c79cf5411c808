//! Frozen Rust, built outside the workspace against the `pulumi-provider` of some checkout.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use crate::cargo::cargo;
use crate::files::copy_dir;

/// A temporary copy of a Cargo project.
pub struct CargoProject(TempDir);

impl CargoProject {
    /// Copies a project, with this checkout for `{{checkout}}` in its manifests, and its lock file.
    pub fn new(source: &Path, checkout: &Path) -> Self {
        let copy = tempfile::tempdir().expect("create a temporary folder");
        copy_dir(source, copy.path()).expect("copy the project");
        fs::copy(checkout.join("Cargo.lock"), copy.path().join("Cargo.lock"))
            .expect("copy the lock file");
        name_checkout(copy.path(), checkout).expect("edit the manifests");
        Self(copy)
    }

    /// Runs Cargo, and returns what it printed. Panics if it fails.
    ///
    /// It reuses what the workspace has downloaded and built.
    #[track_caller]
    pub fn cargo(&self, args: &[&str]) -> String {
        let output = cargo()
            .env("CARGO_TARGET_DIR", target_dir())
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .current_dir(self.0.path())
            .arg("--offline")
            .args(args)
            .output()
            .expect("start Cargo");
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "cargo {args:?}\n{stdout}{stderr}");
        stdout.into_owned()
    }

    /// Builds one of its programs, and returns the path.
    #[track_caller]
    pub fn build(&self, program: &str) -> PathBuf {
        self.cargo(&["build", "--bin", program]);
        target_dir().join("debug").join(program)
    }
}

fn name_checkout(dir: &Path, checkout: &Path) -> std::io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.is_dir() {
            name_checkout(&path, checkout)?;
        } else if path.ends_with("Cargo.toml") {
            let manifest = fs::read_to_string(&path)?;
            let checkout = checkout.to_string_lossy();
            fs::write(&path, manifest.replace("{{checkout}}", &checkout))?;
        }
    }
    Ok(())
}

/// The target folder that the running program is in.
fn target_dir() -> PathBuf {
    let mut dir = env::current_exe().expect("find the running program");
    dir.pop();
    // Tests run from `deps`, one folder below the programs.
    if dir.ends_with("deps") {
        dir.pop();
    }
    dir.pop();
    dir
}

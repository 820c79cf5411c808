//! Running Cargo from a program that Cargo started.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

/// A Cargo command that reuses what has been built.
pub fn cargo() -> Command {
    cargo_at(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// As [`cargo`], with another program that takes Cargo's arguments.
pub fn cargo_at(program: impl AsRef<OsStr>) -> Command {
    let mut cargo = Command::new(program);
    // These describe the running package, and would rebuild the build scripts that watch them.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}

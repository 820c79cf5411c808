//! Compiling for other platforms, with a pinned Rust that builds each one's standard library, and
//! with Zig as C compiler and linker.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use testbed::tools::Tool;

use super::frameworks;
use super::platform::Platform;
use crate::shell;

/// Cargo's separator of encoded flags.
const SEPARATOR: &str = "\x1f";

const MIMALLOC_DEFAULTS: [&str; 2] = [
    // Huge pages would double the memory of a small run.
    "-DMI_DEFAULT_ALLOW_THP=0",
    // A block of more KiB than this goes back to the system as soon as it is freed.
    "-DMI_DEFAULT_ARENA_MAX_OBJECT_SIZE=512",
];

/// Makes release builds of these packages. [`program`] finds them.
pub(super) fn build(platforms: &[Platform], packages: &[&str]) -> Result<()> {
    // Cargo builds several targets at once, but gives them all the same flags.
    for group in platforms.chunk_by(|one, next| one.is_macos() == next.is_macos()) {
        shell::run(cargo("zigbuild", group, packages)?.arg("--release"))?;
    }
    Ok(())
}

/// Lints the code that only these platforms compile.
pub(super) fn clippy(platforms: &[Platform], packages: &[&str]) -> Result<()> {
    shell::run(cargo("clippy", platforms, packages)?.args(["--", "-D", "warnings"]))
}

pub(super) fn program(platform: Platform, name: &str) -> Result<PathBuf> {
    let built = folder()?.join(platform.target()).join("release");
    Ok(built.join(platform.file_of(name)))
}

/// Apart from the usual builds, whose compiler is another.
fn folder() -> Result<PathBuf> {
    Ok(shell::target_folder()?.join("cross"))
}

fn cargo(verb: &str, platforms: &[Platform], packages: &[&str]) -> Result<Command> {
    let tools = Tool::Cross.install()?.join("bin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        [tools.clone()]
            .into_iter()
            .chain(env::split_paths(&inherited)),
    )?;

    let stubs = folder()?.join("frameworks");
    frameworks::write(&stubs)?;
    let home = env::home_dir().context("there is no home folder")?;
    let mut flags = vec![format!("-Lframework={}", stubs.display())];
    if !platforms.iter().any(|platform| platform.is_macos()) {
        // Zig has the C library, and its files for starting a program. Rust refuses this for macOS.
        flags.push("-Clink-self-contained=no".to_owned());
    }
    // A panic's message names its source file.
    flags.push(format!("--remap-path-prefix={}=~", home.display()));

    let mut cargo = testbed::cargo_at(tools.join("cargo-zigbuild"));
    cargo
        .current_dir(testbed::checkout())
        .env("PATH", path)
        .env("CARGO", tools.join("cargo"))
        .env("RUSTC", tools.join("rustc"))
        // By this, rustup would have that compiler load another's libraries.
        .env_remove("LD_LIBRARY_PATH")
        .env("CARGO_TARGET_DIR", folder()?)
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join(SEPARATOR))
        .env("TARGET_CFLAGS", MIMALLOC_DEFAULTS.join(" "))
        // Lets a stable release build its standard library.
        .env("RUSTC_BOOTSTRAP", "1")
        .args([verb, "--locked", "-Zbuild-std=std,panic_unwind"]);
    for platform in platforms {
        cargo.args(["--target", platform.target()]);
    }
    for package in packages {
        cargo.args(["--package", package]);
    }
    Ok(cargo)
}

//! Names the build, and has the linker lay out a release build by `layout.ld`.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    name_build();
    lay_out();
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn name_build() {
    // A debug build that named its commit would be redone after each one.
    let origin = if variable("PROFILE") == "release" {
        format!("commit {}", commit().as_deref().unwrap_or("unknown"))
    } else {
        "debug build".to_owned()
    };
    let version = variable("CARGO_PKG_VERSION");
    println!("cargo::rustc-env=OWN_BUILD=pulumi-kubernetes-rs {version}, {origin}");
}

/// Also has Cargo build again when the commit changes.
fn commit() -> Option<String> {
    // Sources that were unpacked inside another repository do not have its commit.
    git(&["ls-files", "--error-unmatch", "build.rs"])?;
    let branch = git(&["symbolic-ref", "HEAD"]);
    let names = ["HEAD", "logs/HEAD", "reftable/tables.list"];
    for name in names.into_iter().chain(branch.as_deref()) {
        let file = git(&["rev-parse", "--git-path", name])?;
        // Cargo takes a missing file for a changed one.
        if Path::new(&file).is_file() {
            println!("cargo::rerun-if-changed={file}");
        }
    }
    git(&["rev-parse", "--short=12", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| text.trim().to_owned())
}

fn lay_out() {
    println!("cargo::rerun-if-changed=layout.ld");
    println!("cargo::rerun-if-env-changed=MOLD_PATH");
    // The default linker reads the script. One that the user chose, such as mold, may not.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let has_default_linker = variable("RUSTC_LINKER").is_empty()
        // `mold -run` sets this.
        && variable("MOLD_PATH").is_empty()
        && !flags.contains("link")
        && !flags.contains("fuse-ld");
    let reads_script = match variable("TARGET").as_str() {
        "x86_64-unknown-linux-gnu" => has_default_linker,
        // Zig links the archives' builds.
        target => target.ends_with("-linux-musl") && variable("RUSTC_LINKER").contains("zigcc"),
    };
    if variable("PROFILE") == "release" && reads_script {
        let folder = variable("CARGO_MANIFEST_DIR");
        println!("cargo::rustc-link-arg-bins=-T{folder}/layout.ld");
    }
}

//! Has the linker lay out a release build by `layout.ld`.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=layout.ld");
    println!("cargo::rerun-if-env-changed=MOLD_PATH");
    let variable = |name| env::var(name).unwrap_or_default();
    // The default linker reads the script. One that the user chose, such as mold, may not.
    let flags = variable("CARGO_ENCODED_RUSTFLAGS");
    let has_default_linker = variable("RUSTC_LINKER").is_empty()
        // `mold -run` sets this.
        && variable("MOLD_PATH").is_empty()
        && !flags.contains("link")
        && !flags.contains("fuse-ld");
    if variable("PROFILE") == "release"
        && variable("TARGET") == "x86_64-unknown-linux-gnu"
        && has_default_linker
    {
        let folder = variable("CARGO_MANIFEST_DIR");
        println!("cargo::rustc-link-arg-bins=-T{folder}/layout.ld");
    }
}

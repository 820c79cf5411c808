//! `cargo xtask test cycles`: fails on an import cycle between the modules of any crate.
//!
//! - A module depends on the module that *defines* each item that it imports or names. A re-export
//!   is followed, and neither a `pub use` nor a `mod` declaration is itself a dependency.
//! - An inherent `impl T` in another file makes the file that defines `T` depend on that file.
//! - Code under `#[cfg(test)]` does not count.
//!
//! There must be no cycle among files, and none among sibling modules, each taken with all that is
//! under it.

mod attributes;
mod graph;
mod modules;
mod parse;
mod resolve;
#[cfg(test)]
mod tests;
mod tokens;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::shell::{cargo, output};

pub fn run() -> Result<()> {
    let checkout = testbed::checkout();
    let read = |file: &Path| fs::read_to_string(checkout.join(file)).ok();
    let mut count = 0;
    for root in crate_roots()? {
        let root = root.strip_prefix(&checkout).unwrap_or(&root);
        for cycle in find(root, &read)? {
            eprintln!("{cycle}");
            count += 1;
        }
    }
    ensure!(count == 0, "import cycles between modules: {count}");
    Ok(())
}

/// The first file of each library and program in the workspace.
fn crate_roots() -> Result<Vec<PathBuf>> {
    let metadata = output(&mut cargo(&["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_slice(&metadata)?;
    let mut roots = Vec::new();
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let manifest = Path::new(package["manifest_path"].as_str().unwrap_or_default());
        for target in package["targets"].as_array().into_iter().flatten() {
            let root = Path::new(target["src_path"].as_str().unwrap_or_default());
            if root.starts_with(manifest.with_file_name("src")) {
                roots.push(root.to_owned());
            }
        }
    }
    ensure!(!roots.is_empty(), "`cargo metadata` lists no crate");
    Ok(roots)
}

/// The cycles of the crate that starts at `root`.
fn find(root: &Path, read: parse::ReadFile) -> Result<Vec<graph::Cycle>> {
    let modules = parse::parse_crate(root, read)?;
    let dependencies = resolve::dependencies(&modules);
    Ok(graph::cycles(&modules, &dependencies))
}

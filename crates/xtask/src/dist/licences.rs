//! The licence texts of the crates that are linked into a plugin.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::{cargo, output};

/// One text for the package's whole tree of dependencies.
pub(super) fn of(package: &str) -> Result<String> {
    let tree = [
        "tree",
        "--edges",
        "normal,no-proc-macro",
        "--prefix",
        "none",
        "--package",
        package,
    ];
    let tree = String::from_utf8(output(&mut cargo(&tree))?)?;
    let linked: BTreeSet<_> = tree
        .lines()
        .map(|line| line.trim_end_matches(" (*)"))
        .collect();
    let metadata: Value =
        serde_json::from_slice(&output(&mut cargo(&["metadata", "--format-version", "1"]))?)?;
    let mut text = String::new();
    for krate in metadata["packages"]
        .as_array()
        .context("Cargo listed no packages")?
    {
        let field = |name| krate[name].as_str().unwrap_or_default();
        let title = format!("{} v{}", field("name"), field("version"));
        // Cargo prints a path after the crates of this workspace, so they match no title.
        if !linked.contains(title.as_str()) {
            continue;
        }
        text += &format!("==== {title}: {}\n\n", field("license"));
        for entry in fs::read_dir(Path::new(field("manifest_path")).with_file_name(""))? {
            let path = entry?.path();
            if is_licence_file(&path) {
                text += &(String::from_utf8_lossy(&fs::read(path)?) + "\n");
            }
        }
    }
    Ok(text)
}

fn is_licence_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_uppercase();
    let starts = ["LICEN", "COPYING", "NOTICE"];
    path.is_file() && starts.iter().any(|start| name.starts_with(start))
}

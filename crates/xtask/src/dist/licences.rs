//! The licence texts of the crates that are linked into a plugin, and of the modules in Helm.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{cargo, command, output};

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
        text += &texts_in(&Path::new(field("manifest_path")).with_file_name(""))?;
    }
    Ok(text)
}

/// One text for Go's library, and for each module that is linked into a package of `module`.
pub(super) fn of_go_program(module: &Path, package: &str) -> Result<String> {
    let go = |args: &[&str]| -> Result<String> {
        let mut go = command("go");
        go.args(args).current_dir(module);
        go.env("GOWORK", "off").env("CGO_ENABLED", "0");
        Ok(String::from_utf8(output(&mut go)?)?)
    };
    let format = "{{with .Module}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}";
    let listing = go(&["list", "-deps", "-f", format, package])?;
    let root = go(&["env", "GOROOT"])?;
    let mut modules: BTreeSet<_> = listing
        .lines()
        .filter_map(|it| it.split_once('\t'))
        .collect();
    modules.insert(("Go", root.trim()));
    let mut text = String::new();
    for (title, folder) in modules {
        let licences = texts_in(Path::new(folder))?;
        ensure!(!licences.is_empty(), "{title} has no licence in {folder}");
        text += &format!("==== {title}\n\n{licences}");
    }
    Ok(text)
}

fn texts_in(folder: &Path) -> Result<String> {
    let mut text = String::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if is_licence_file(&path) {
            text += &(String::from_utf8_lossy(&fs::read(path)?) + "\n");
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

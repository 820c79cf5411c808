//! The licence texts of what is linked into a program: crates, C libraries or Go modules.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use kube_manifests::Pins;
use serde_json::Value;
use testbed::tools::Tool;

use super::platform::Platform;
use crate::shell::{cargo, command, output};

/// One text for all that is linked into the package's program.
pub(super) fn of(package: &str, platform: Platform) -> Result<String> {
    Ok(of_crates(package, platform)? + &of_c_libraries(platform)?)
}

/// Zig links these in from its own sources.
fn of_c_libraries(platform: Platform) -> Result<String> {
    let libraries: &[&str] = match platform.for_go() {
        ("linux", _) => &["libc/musl", "libunwind"],
        ("windows", _) => &["libc/mingw", "libunwind"],
        _ => &[],
    };
    let sources = Tool::Cross.install()?.join("lib/zig");
    let mut text = String::new();
    for library in libraries {
        text += &format!("==== {library}\n\n{}", texts_in(&sources.join(library))?);
    }
    Ok(text)
}

fn of_crates(package: &str, platform: Platform) -> Result<String> {
    let tree = [
        "tree",
        "--edges",
        "normal,no-proc-macro",
        "--prefix",
        "none",
        "--target",
        platform.target(),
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

/// One text for Go's library, and for each module that is linked into the program.
pub(super) fn of_go_program(pins: &Pins, platform: Platform) -> Result<String> {
    let module = tempfile::tempdir()?;
    for (name, text) in pins.module {
        fs::write(module.path().join(name), text)?;
    }
    let (system, processor) = platform.for_go();
    let go = |args: &[&str]| -> Result<String> {
        let mut go = command("go");
        go.args(args).current_dir(&module);
        go.env("GOOS", system).env("GOARCH", processor);
        go.env("GOWORK", "off").env("CGO_ENABLED", "0");
        Ok(String::from_utf8(output(&mut go)?)?)
    };
    let format = "{{with .Module}}{{.Path}} {{.Version}}\t{{.Dir}}{{end}}";
    let listing = go(&["list", "-deps", "-f", format, pins.package])?;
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
    let starts = ["LICEN", "COPY", "NOTICE"];
    path.is_file() && starts.iter().any(|start| name.starts_with(start))
}

//! `cargo xtask codegen`: the generated files that are committed.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::shell::{command, output};

/// A generated file: its path from the root of the checkout, and its contents.
pub type File = (&'static str, Vec<u8>);

type Generator = (&'static str, fn() -> Result<Vec<File>>);

/// In order: a generator may read what an earlier one wrote.
const GENERATORS: &[Generator] = &[
    ("protobuf", protobuf),
    ("type-table", type_table),
    ("sdk-facts", sdk_facts),
];

/// Runs one generator or all. With `check` it writes nothing, and fails if a file would change.
pub fn run(only: Option<&str>, check: bool) -> Result<()> {
    let names: Vec<&str> = GENERATORS.iter().map(|(name, _)| *name).collect();
    ensure!(
        only.is_none_or(|name| names.contains(&name)),
        "choose a generator from {}",
        names.join(", ")
    );
    let mut stale = Vec::new();
    for (name, generate) in GENERATORS
        .iter()
        .filter(|(name, _)| only.is_none_or(|only| only == *name))
    {
        for (path, contents) in generate().with_context(|| format!("cannot generate {name}"))? {
            let file = testbed::checkout().join(path);
            if fs::read(&file).is_ok_and(|committed| committed == contents) {
                continue;
            }
            if check {
                stale.push(path);
            } else {
                fs::create_dir_all(file.parent().unwrap_or(&file))?;
                fs::write(&file, contents).with_context(|| format!("cannot write {path}"))?;
                eprintln!("Wrote {path}");
            }
        }
    }
    ensure!(
        stale.is_empty(),
        "stale: {}. Run `cargo xtask codegen`",
        stale.join(", ")
    );
    Ok(())
}

fn protobuf() -> Result<Vec<File>> {
    let code = crate::protobuf::generate()?.into_bytes();
    Ok(vec![("crates/pulumi-provider/src/wire/generated.rs", code)])
}

fn type_table() -> Result<Vec<File>> {
    let table = output(
        command("go")
            .args(["run", "."])
            .current_dir(testbed::checkout().join("tools/type-table")),
    )?;
    Ok(vec![("crates/kube-types/src/generated/types.txt", table)])
}

fn sdk_facts() -> Result<Vec<File>> {
    let facts = output(command(testbed::tools::python()).arg("tools/sdk-facts/extract.py"))?;
    Ok(vec![("crates/kube-schema/src/generated/sdk.json", facts)])
}

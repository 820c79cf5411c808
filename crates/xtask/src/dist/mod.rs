//! `cargo xtask dist`: archives for this platform that `pulumi plugin install --file` takes.

mod licences;
mod rehearsal;

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kube_manifests::Reference;
use sha2::{Digest, Sha256};
use testbed::tools::{self, Tool};

use crate::shell::{self, KUBERNETES, command};
use crate::units::mebibytes;

const COMMAND: &str = "pulumi-resource-command";
const SCRIPT: &str = "install.sh";

/// With `rehearse`, it then installs the product in each way and deploys with it.
pub fn run(rehearse: bool) -> Result<()> {
    tools::require(&["micromamba", "go"])?;
    let built = shell::build("release", &[KUBERNETES, COMMAND])?;
    let dist = built.with_file_name("dist");
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    let full = archive(&built.join(KUBERNETES), &dist, bundle)?;
    archive(&built.join(KUBERNETES), &dist.join("slim"), |_| Ok(()))?;
    archive(&built.join(COMMAND), &dist, |_| Ok(()))?;
    fs::copy(testbed::checkout().join(SCRIPT), dist.join(SCRIPT))?;
    if rehearse {
        rehearsal::run(&full, &built)
    } else {
        Ok(())
    }
}

/// Packs a plugin and whatever `add` puts beside it, and notes the checksum.
fn archive(plugin: &Path, folder: &Path, add: fn(&Path) -> Result<()>) -> Result<PathBuf> {
    let said = String::from_utf8(shell::output(command(plugin).arg("--version"))?)?;
    let mut words = said.split_whitespace();
    let named = words.next().zip(words.next());
    let (program, version) = named.context("the plugin printed no version")?;
    let contents = tempfile::tempdir()?;
    fs::copy(plugin, contents.path().join(program))?;
    fs::copy(
        testbed::checkout().join("LICENSE"),
        contents.path().join("LICENSE"),
    )?;
    fs::write(
        contents.path().join("THIRD-PARTY-LICENSES"),
        licences::of(program)?,
    )?;
    add(contents.path())?;

    let name = format!("{program}-v{version}-{}.tar.gz", platform());
    let file = folder.join(&name);
    fs::create_dir_all(folder)?;
    let entries: Vec<_> = fs::read_dir(&contents)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<Result<_>>()?;
    shell::run(
        command("tar")
            .arg("-czf")
            .arg(&file)
            .args(entries)
            .current_dir(&contents),
    )?;
    let bytes = fs::read(&file)?;
    let checksums = folder.join(format!(
        "{}_{version}_checksums.txt",
        program.replace("-resource", "")
    ));
    fs::write(checksums, format!("{:x}  {name}\n", Sha256::digest(&bytes)))?;
    println!(
        "{:>6.1} MiB  {}",
        mebibytes(bytes.len() as u64),
        file.display()
    );
    Ok(file)
}

/// Puts the bundled programs in the folder that holds the plugin.
pub fn bundle(contents: &Path) -> Result<()> {
    let bundled = contents.join("bundled");
    bundle_program(Reference::Helm, Tool::Helm, &bundled)?;
    bundle_program(Reference::Kustomize, Tool::Kustomize, &bundled)
}

fn bundle_program(reference: Reference, tool: Tool, bundled: &Path) -> Result<()> {
    let pins = reference.pins();
    let tool = tool.install()?;
    reference.copy(&tool.join("bin").join(pins.program), bundled)?;
    let folder = bundled.join("licenses").join(pins.program);
    fs::create_dir_all(&folder)?;
    let text = licences::of_go_program(&tool.join("src"), pins.package)?;
    Ok(fs::write(folder.join("LICENSES"), text)?)
}

/// The platform as Go spells it.
fn platform() -> String {
    let os = OS.replace("macos", "darwin");
    format!(
        "{os}-{}",
        ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64")
    )
}

//! `cargo xtask dist`: each program's archive for each platform.

mod archive;
mod cross;
mod frameworks;
mod licences;
mod machines;
mod platform;
mod rehearsal;

use std::fs;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use kube_manifests::Reference;
use testbed::tools;

use crate::shell;
use archive::{COMMAND, Contents, GENERATOR, KUBERNETES};
pub use platform::Platform;

const PACKAGES: [&str; 3] = [KUBERNETES.program, COMMAND.program, GENERATOR.program];
const SCRIPTS: [&str; 2] = ["install.sh", "install.ps1"];

/// Builds for these platforms, or for all if none is named. With `rehearse`, it then deploys with
/// each archive that can run here.
pub fn run(platforms: &[Platform], rehearse: bool) -> Result<()> {
    tools::require(&["micromamba", "go"])?;
    let mut chosen = Platform::value_variants().to_vec();
    if !platforms.is_empty() {
        chosen.retain(|platform| platforms.contains(platform));
    }
    if rehearse {
        rehearsal::require_emulators(&chosen)?;
    }
    cross::build(&chosen, &PACKAGES)?;

    let dist = shell::target_folder()?.join("dist");
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    for platform in &chosen {
        pack(*platform, &dist)?;
    }
    for script in SCRIPTS {
        fs::copy(testbed::checkout().join(script), dist.join(script))?;
    }
    if rehearse {
        rehearsal::run(&chosen, &dist)?;
    }
    Ok(())
}

/// Lints the programs as Windows and macOS compile them.
pub fn lint_other_systems() -> Result<()> {
    cross::clippy(&[Platform::WindowsAmd64, Platform::DarwinArm64], &PACKAGES)
}

fn pack(platform: Platform, dist: &Path) -> Result<()> {
    let kubernetes = Contents::new(KUBERNETES, platform)?;
    kubernetes.pack(&dist.join("slim"))?;
    for reference in Reference::ALL {
        bundle(reference, platform, &kubernetes.folder().join("bundled"))?;
    }
    kubernetes.pack(dist)?;
    Contents::new(COMMAND, platform)?.pack(dist)?;
    Contents::new(GENERATOR, platform)?.pack(dist)
}

fn bundle(reference: Reference, platform: Platform, bundled: &Path) -> Result<()> {
    let pins = reference.pins();
    let folder = bundled.join("licenses").join(pins.program);
    fs::create_dir_all(&folder)?;
    let (system, processor) = platform.for_go();
    reference.build_for(system, processor, bundled)?;
    let text = licences::of_go_program(pins, platform)?;
    Ok(fs::write(folder.join("LICENSES"), text)?)
}

//! Puts the reference Helm in a folder, as a copy or as a build of the pinned Go module.

use std::fs;
use std::path::Path;

use tokio_util::sync::CancellationToken;

use crate::error::{Context, Result, fail};
use crate::process::Command;
use crate::programs::{self, program_in};
use crate::scratch::Scratch;

/// The release that the official provider embeds.
pub const VERSION: &str = "3.20.2";

/// The Go package of the program.
pub const PACKAGE: &str = "helm.sh/helm/v3/cmd/helm";

const MODULE: [(&str, &str); 2] = [
    ("go.mod", include_str!("../reference-helm/go.mod")),
    ("go.sum", include_str!("../reference-helm/go.sum")),
];

/// As in Helm's own releases, they set its version and the Kubernetes version that it assumes.
const LINKER_FLAGS: &str = include_str!("../reference-helm/ldflags");

/// A package whose name is in every build of Helm 3, and in no script or shim that starts one.
const SIGN_OF_HELM: &[u8] = b"helm.sh/helm/v3/pkg/action";

/// Copies a program that has given [`VERSION`] as its version.
pub fn copy(helm: &Path, folder: &Path) -> Result<()> {
    let bytes = fs::read(helm).context(helm.display())?;
    let mut windows = bytes.windows(SIGN_OF_HELM.len());
    if !windows.any(|window| window == SIGN_OF_HELM) {
        fail!("{} only starts Helm, so a copy may not", helm.display());
    }
    let copy = program_in(folder, "helm");
    fs::create_dir_all(folder).context(folder.display())?;
    fs::copy(helm, &copy).context(copy.display())?;
    programs::write_label(&copy, VERSION)
}

/// Builds it with `go`, which downloads the modules and checks them against the pins.
pub async fn build(folder: &Path, cancel: &CancellationToken) -> Result<()> {
    let module = Scratch::new()?;
    for (name, text) in MODULE {
        module.write(name, text)?;
    }
    let helm = program_in(folder, "helm");
    let mut go = Command::new("go", "build");
    go.arg("-C")
        .arg(module.path(""))
        .args(["-mod=readonly", "-trimpath", "-ldflags", LINKER_FLAGS, "-o"])
        .arg(std::path::absolute(&helm).context(helm.display())?)
        .arg(PACKAGE)
        .env("CGO_ENABLED", "0")
        .env("GOWORK", "off")
        .env_remove("GOOS")
        .env_remove("GOARCH");
    go.run("", cancel).await?.output()?;
    programs::write_label(&helm, VERSION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pins_are_of_the_reference() {
        let (major, minor, patch) = programs::REFERENCE_HELM;
        assert_eq!(format!("{major}.{minor}.{patch}"), VERSION);
        assert!(MODULE[0].1.contains(&format!("helm/v3 v{VERSION} ")));
        assert!(LINKER_FLAGS.contains(&format!("version=v{VERSION}\n")));
    }
}

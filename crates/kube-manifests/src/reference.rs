//! Puts the reference Helm or Kustomize in a folder, as a copy or as a build of a pinned Go module.

use std::path::Path;
use std::{fmt, fs};

use tokio_util::sync::CancellationToken;

use crate::error::{Context, Result, fail};
use crate::process::Command;
use crate::programs::{self, Program, Programs, program_in};
use crate::scratch::Scratch;

/// A program that the provider runs, at the release that `install` and the archives bring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reference {
    /// The Helm that the official provider embeds.
    Helm,
    /// The first Kustomize that can run Helm 4 too.
    Kustomize,
}

/// What a [`Reference`] is built from.
#[derive(Debug)]
pub struct Pins {
    /// The program's file name, without `.exe`.
    pub program: &'static str,
    /// Its release, without `v`.
    pub version: &'static str,
    /// The page from which its makers' builds of that release are downloaded.
    pub download_page: &'static str,
    /// Its Go package.
    pub package: &'static str,
    /// The name and the text of each file of the Go module that pins it.
    pub module: [(&'static str, &'static str); 2],
    /// As in its makers' builds, they set its version, and for Helm that of Kubernetes.
    linker_flags: &'static str,
    /// A package whose name is in every build of it, and in no script or shim that starts one.
    sign: &'static [u8],
}

const HELM: Pins = Pins {
    program: "helm",
    version: "3.20.2",
    download_page: "https://github.com/helm/helm/releases/tag/v3.20.2",
    package: "helm.sh/helm/v3/cmd/helm",
    module: [
        ("go.mod", include_str!("../reference-helm/go.mod")),
        ("go.sum", include_str!("../reference-helm/go.sum")),
    ],
    linker_flags: include_str!("../reference-helm/ldflags"),
    sign: b"helm.sh/helm/v3/pkg/action",
};

const KUSTOMIZE: Pins = Pins {
    program: "kustomize",
    version: "5.8.1",
    download_page: "https://github.com/kubernetes-sigs/kustomize/releases/tag/kustomize/v5.8.1",
    package: "sigs.k8s.io/kustomize/kustomize/v5",
    module: [
        ("go.mod", include_str!("../reference-kustomize/go.mod")),
        ("go.sum", include_str!("../reference-kustomize/go.sum")),
    ],
    linker_flags: include_str!("../reference-kustomize/ldflags"),
    sign: b"sigs.k8s.io/kustomize/kustomize/v5/commands/edit",
};

impl Reference {
    /// Both programs.
    pub const ALL: [Self; 2] = [Self::Helm, Self::Kustomize];

    /// What it is built from.
    pub fn pins(self) -> &'static Pins {
        match self {
            Self::Helm => &HELM,
            Self::Kustomize => &KUSTOMIZE,
        }
    }

    /// The program that would be run for its work, which may be of another release.
    pub async fn find_in(self, programs: &Programs) -> Result<Program> {
        match self {
            Self::Helm => programs.helm().await,
            Self::Kustomize => programs.kustomize().await,
        }
    }

    /// Whether a program that was found for its work is this release.
    pub fn is(self, program: &Program) -> bool {
        match self {
            Self::Helm => program.is_reference_helm(),
            Self::Kustomize => program.is_reference_kustomize(),
        }
    }

    /// Copies a program that has given this release as its version.
    pub fn copy(self, program: &Path, folder: &Path) -> Result<()> {
        let pins = self.pins();
        let bytes = fs::read(program).context(program.display())?;
        let mut windows = bytes.windows(pins.sign.len());
        if !windows.any(|window| window == pins.sign) {
            fail!(
                "{} only starts {self}, so a copy may not",
                program.display()
            );
        }
        let copy = program_in(folder, pins.program);
        fs::create_dir_all(folder).context(folder.display())?;
        fs::copy(program, &copy).context(copy.display())?;
        programs::write_label(&copy, pins.version)
    }

    /// Builds it with `go`, which downloads the modules and checks them against the pins.
    pub async fn build(self, folder: &Path, cancel: &CancellationToken) -> Result<()> {
        let mut go = Command::new("go", "build");
        go.env_remove("GOOS").env_remove("GOARCH");
        let output = program_in(folder, self.pins().program);
        self.finish_build(go, &output, cancel).await
    }

    /// As [`Reference::build`], for the platform with this `GOOS` and `GOARCH`. It blocks, so it is
    /// not for async code.
    pub fn build_for(self, goos: &str, goarch: &str, folder: &Path) -> Result<()> {
        let mut go = Command::new("go", "build");
        go.env("GOOS", goos).env("GOARCH", goarch);
        let mut output = folder.join(self.pins().program);
        if goos == "windows" {
            output.set_extension("exe");
        }
        let never = CancellationToken::new();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.context("cannot start a runtime")?;
        runtime.block_on(self.finish_build(go, &output, &never))
    }

    async fn finish_build(
        self,
        mut go: Command,
        output: &Path,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let pins = self.pins();
        let module = Scratch::new()?;
        for (name, text) in pins.module {
            module.write(name, text)?;
        }
        go.arg("-C")
            .arg(module.path(""))
            .args(["-mod=readonly", "-trimpath", "-ldflags", pins.linker_flags])
            .arg("-o")
            .arg(std::path::absolute(output).context(output.display())?)
            .arg(pins.package)
            .env("CGO_ENABLED", "0")
            .env("GOWORK", "off");
        go.run("", cancel).await?.output()?;
        programs::write_label(output, pins.version)
    }
}

/// Its name and its release, such as `Helm 3.20.2`.
impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self {
            Self::Helm => "Helm",
            Self::Kustomize => "Kustomize",
        };
        write!(f, "{name} {}", self.pins().version)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pins_are_of_the_reference() {
        for (pins, (major, minor, patch), module) in [
            (HELM, programs::REFERENCE_HELM, "helm/v3"),
            (KUSTOMIZE, programs::REFERENCE_KUSTOMIZE, "kustomize/v5"),
        ] {
            let version = format!("{major}.{minor}.{patch}");
            assert_eq!(pins.version, version);
            assert!(pins.download_page.ends_with(&version));
            assert!(pins.module[0].1.contains(&format!("{module} v{version} ")));
            let flag = format!("version=v{version}");
            assert!(pins.linker_flags.lines().any(|it| it.ends_with(&flag)));
        }
    }
}

//! Finds `helm` and `kustomize`, when something first needs them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::process::Command;
use crate::{Error, Result};

/// How long a program may take to give its version.
const VERSION_TIME_LIMIT: Duration = Duration::from_secs(60);

const OLDEST_HELM: Version = (3, 14, 0);
const OLDEST_KUSTOMIZE: Version = (5, 0, 0);
const INSTALL_HELM: &str = "install Helm 3.14 or later (https://helm.sh/docs/intro/install/) on \
    PATH or beside the provider's binary, or name it in PULUMI_K8S_HELM_PATH";
const INSTALL_KUSTOMIZE: &str = "install kustomize 5 or kubectl 1.27 or later on PATH or beside \
    the provider's binary, or name kustomize in PULUMI_K8S_KUSTOMIZE_PATH";

/// Major, minor and patch.
pub(crate) type Version = (u32, u32, u32);

/// How to find a program, and ask it for its version.
struct Search {
    file_names: &'static [&'static str],
    /// What follows `version` on its command line.
    version_flags: &'static [&'static str],
    /// What it prints just before the number.
    version_prefix: &'static str,
    is_kubectl: bool,
}

const HELM: Search = Search {
    file_names: &["helm", "helm3", "helm4"],
    version_flags: &["--short"],
    version_prefix: "v",
    is_kubectl: false,
};
const KUSTOMIZE: Search = Search {
    file_names: &["kustomize"],
    version_flags: &[],
    version_prefix: "v",
    is_kubectl: false,
};
const KUBECTL: Search = Search {
    file_names: &["kubectl"],
    version_flags: &["--client"],
    version_prefix: "Kustomize Version: v",
    is_kubectl: true,
};

/// A program that answered with its version.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) path: PathBuf,
    pub(crate) version: Version,
    /// Whether this is kubectl, standing in for kustomize.
    pub(crate) is_kubectl: bool,
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor, patch) = self.version;
        let inside = if self.is_kubectl {
            "with kustomize "
        } else {
            ""
        };
        write!(
            f,
            "{} ({inside}{major}.{minor}.{patch})",
            self.path.display()
        )
    }
}

/// Where the programs are. Each is looked for once: at its given path, or else in the folder
/// `bundled` beside this executable, or else beside it and on `PATH`.
#[derive(Debug)]
pub struct Programs {
    helm_path: Option<PathBuf>,
    kustomize_path: Option<PathBuf>,
    helm: OnceCell<Result<Program>>,
    kustomize: OnceCell<Result<Program>>,
}

impl Programs {
    /// Looks for nothing yet.
    pub fn new(helm_path: Option<PathBuf>, kustomize_path: Option<PathBuf>) -> Self {
        Self {
            helm_path: helm_path.or_else(|| bundled("helm")),
            kustomize_path: kustomize_path.or_else(|| bundled("kustomize")),
            helm: OnceCell::new(),
            kustomize: OnceCell::new(),
        }
    }

    /// The newest Helm 3, or else the newest Helm.
    pub async fn helm(&self) -> Result<Program> {
        let find = async || choose_helm(HELM.find(self.helm_path.as_deref()).await?);
        self.helm.get_or_init(find).await.clone()
    }

    /// The newest kustomize, or else the newest one inside a kubectl.
    pub async fn kustomize(&self) -> Result<Program> {
        self.kustomize
            .get_or_init(|| find_kustomize(self.kustomize_path.as_deref()))
            .await
            .clone()
    }
}

fn choose_helm(found: Vec<Program>) -> Result<Program> {
    let preference = |helm: &Program| {
        let is_usable = helm.version >= OLDEST_HELM;
        let is_helm_3 = helm.version.0 == 3;
        Reverse((is_usable, is_helm_3, helm.version))
    };
    match found.into_iter().min_by_key(preference) {
        Some(helm) if helm.version >= OLDEST_HELM => Ok(helm),
        Some(old) => Err(too_old(&old, "Helm", INSTALL_HELM)),
        None => fail!("this needs the helm program, and none was found: {INSTALL_HELM}"),
    }
}

async fn find_kustomize(given: Option<&Path>) -> Result<Program> {
    let is_usable = |kustomize: &Program| kustomize.version >= OLDEST_KUSTOMIZE;
    let mut found = KUSTOMIZE.find(given).await?;
    if given.is_none() && !found.iter().any(is_usable) {
        found.extend(KUBECTL.find(None).await?);
    }
    match found
        .into_iter()
        .min_by_key(|kustomize| Reverse(kustomize.version))
    {
        Some(kustomize) if is_usable(&kustomize) => Ok(kustomize),
        Some(old) => Err(too_old(&old, "kustomize", INSTALL_KUSTOMIZE)),
        None => fail!("this needs the kustomize program, and none was found: {INSTALL_KUSTOMIZE}"),
    }
}

fn too_old(program: &Program, name: &str, remedy: &str) -> Error {
    let (major, minor, _) = program.version;
    Error::new(format!(
        "{} is {name} {major}.{minor}, which is too old: {remedy}",
        program.path.display()
    ))
}

fn own_folder() -> Option<PathBuf> {
    Some(env::current_exe().ok()?.parent()?.to_owned())
}

fn program_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// The program of this name in the folder `bundled` beside this executable.
fn bundled(name: &str) -> Option<PathBuf> {
    let path = program_in(&own_folder()?.join("bundled"), name);
    path.is_file().then_some(path)
}

impl Search {
    /// The program that the user gave, or else all that are found and that give their version.
    async fn find(&self, given: Option<&Path>) -> Result<Vec<Program>> {
        if let Some(path) = given {
            let program = self
                .identify(path)
                .await
                .context(format!("cannot use {}", path.display()))?;
            return Ok(vec![program]);
        }
        let mut found = Vec::new();
        for path in self.candidates() {
            if let Ok(program) = self.identify(&path).await {
                found.push(program);
            }
        }
        Ok(found)
    }

    /// The files beside this executable and on `PATH`. Links to one file count once.
    fn candidates(&self) -> Vec<PathBuf> {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        let mut seen = HashSet::new();
        let mut files = Vec::new();
        for folder in own_folder().into_iter().chain(on_path) {
            for name in self.file_names {
                let file = program_in(&folder, name);
                if file.is_file() && seen.insert(file.canonicalize().ok()) {
                    files.push(file);
                }
            }
        }
        files
    }

    async fn identify(&self, path: &Path) -> Result<Program> {
        let mut command = Command::new(path, "version");
        command.args(self.version_flags);
        // The answer is kept for every call, so no one call may cancel it.
        let never = CancellationToken::new();
        let asking = tokio::time::timeout(VERSION_TIME_LIMIT, command.run("", &never));
        let Ok(finished) = asking.await else {
            fail!("it gave no version in {} s", VERSION_TIME_LIMIT.as_secs());
        };
        let Some(version) = version_in(&finished?.output()?, self.version_prefix) else {
            fail!("it printed no version number");
        };
        Ok(Program {
            path: path.to_owned(),
            version,
            is_kubectl: self.is_kubectl,
        })
    }
}

/// The first version that follows `prefix`, or that starts the text.
fn version_in(text: &str, prefix: &str) -> Option<Version> {
    text.split(prefix).find_map(leading_version)
}

fn leading_version(text: &str) -> Option<Version> {
    let digits_and_dots = text
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?;
    let mut numbers = digits_and_dots.split('.');
    let mut next_number = || numbers.next()?.parse().ok();
    let major = next_number()?;
    let minor = next_number()?;
    let patch = next_number().unwrap_or(0);
    Some((major, minor, patch))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_as_each_program_prints_them() {
        assert_eq!(version_in("v3.19.0+g3d8990f\n", "v"), Some((3, 19, 0)));
        assert_eq!(version_in("v4.2+unreleased", "v"), Some((4, 2, 0)));
        assert_eq!(version_in("5.8.1", "v"), Some((5, 8, 1)));
        assert_eq!(
            version_in("{Version:kustomize/v4.5.7 GitCommit:56d}", "v"),
            Some((4, 5, 7))
        );
        assert_eq!(
            version_in(
                "Client Version: v1.34.3\nKustomize Version: v5.7.1",
                "Kustomize Version: v"
            ),
            Some((5, 7, 1))
        );
        assert_eq!(version_in("(devel)", "v"), None);
    }

    #[test]
    fn the_newest_usable_helm_3_is_preferred() {
        let choose = |versions: &[Version]| {
            let found = versions.iter().map(|&version| Program {
                path: "helm".into(),
                version,
                is_kubectl: false,
            });
            choose_helm(found.collect()).map(|helm| helm.version)
        };
        assert_eq!(choose(&[(4, 2, 0), (3, 14, 0), (3, 19, 1)]), Ok((3, 19, 1)));
        assert_eq!(choose(&[(3, 9, 0), (4, 2, 0)]), Ok((4, 2, 0)));
        assert!(
            choose(&[(3, 9, 0)])
                .unwrap_err()
                .message()
                .contains("is Helm 3.9, which is too old: install")
        );
        assert!(
            choose(&[])
                .unwrap_err()
                .message()
                .contains("none was found: install")
        );
    }
}

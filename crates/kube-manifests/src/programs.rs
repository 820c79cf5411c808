//! Finds `helm` and `kustomize`, when something first needs them.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use tokio::process::Command;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::{Error, Result, process};

const PROBE_LIMIT: Duration = Duration::from_secs(60);

const OLDEST_HELM: Version = (3, 14, 0);
const INSTALL_HELM: &str = "install Helm 3.14 or later (https://helm.sh/docs/intro/install/) on PATH or beside the \
                            provider's binary, or name it in PULUMI_K8S_HELM_PATH";
const INSTALL_KUSTOMIZE: &str = "install kustomize 5 or kubectl 1.27 or later on PATH or beside the provider's binary, \
                                 or name kustomize in PULUMI_K8S_KUSTOMIZE_PATH";

pub(crate) type Version = (u32, u32, u32);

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

/// Where the programs are. Each is looked for once: at its given path, or else in the folder `bundled` beside this
/// executable, or else beside it and on `PATH`.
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
        let bundled = |name| {
            Some(program_in(&own_folder()?.join("bundled"), name)).filter(|path| path.is_file())
        };
        Self {
            helm_path: helm_path.or_else(|| bundled("helm")),
            kustomize_path: kustomize_path.or_else(|| bundled("kustomize")),
            helm: OnceCell::new(),
            kustomize: OnceCell::new(),
        }
    }

    /// The newest Helm 3, or else the newest Helm.
    pub async fn helm(&self) -> Result<Program> {
        let find = async || {
            let paths = candidates(self.helm_path.as_deref(), &["helm", "helm3", "helm4"]);
            choose_helm(
                probe_all(
                    paths,
                    self.helm_path.is_some(),
                    &["version", "--short"],
                    "v",
                )
                .await?,
            )
        };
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
    let preference =
        |it: &Program| Reverse((it.version >= OLDEST_HELM, it.version.0 == 3, it.version));
    match found.into_iter().min_by_key(preference) {
        Some(helm) if helm.version >= OLDEST_HELM => Ok(helm),
        Some(old) => Err(too_old(&old, "Helm", INSTALL_HELM)),
        None => fail!("this needs the helm program, and none was found: {INSTALL_HELM}"),
    }
}

async fn find_kustomize(given: Option<&Path>) -> Result<Program> {
    let mut found = probe_all(
        candidates(given, &["kustomize"]),
        given.is_some(),
        &["version"],
        "v",
    )
    .await?;
    if given.is_none() && !found.iter().any(|it| it.version.0 >= 5) {
        let paths = candidates(None, &["kubectl"]);
        let kubectls = probe_all(
            paths,
            false,
            &["version", "--client"],
            "Kustomize Version: v",
        )
        .await?;
        found.extend(kubectls.into_iter().map(|kubectl| Program {
            is_kubectl: true,
            ..kubectl
        }));
    }
    match found.into_iter().min_by_key(|it| Reverse(it.version)) {
        Some(kustomize) if kustomize.version.0 >= 5 => Ok(kustomize),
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

fn candidates(given: Option<&Path>, names: &[&str]) -> Vec<PathBuf> {
    if let Some(path) = given {
        return vec![path.to_owned()];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let dirs = own_folder()
        .into_iter()
        .chain(env::split_paths(&path).filter(|dir| dir.is_absolute()));
    let files = dirs.flat_map(|dir| names.iter().map(move |name| program_in(&dir, name)));
    let mut seen = std::collections::HashSet::new();
    files
        .filter(|file| file.is_file() && seen.insert(file.canonicalize().ok()))
        .collect()
}

/// Asks each program for its version. One that does not answer is passed over, unless the user named it.
async fn probe_all(
    paths: Vec<PathBuf>,
    named: bool,
    args: &[&str],
    marker: &str,
) -> Result<Vec<Program>> {
    let mut found = Vec::new();
    for path in paths {
        let ask = async {
            process::run(
                Command::new(&path).args(args),
                "version",
                "",
                &CancellationToken::new(),
            )
            .await
        };
        let version = tokio::time::timeout(PROBE_LIMIT, ask)
            .await
            .unwrap_or_else(|_| {
                Err(Error::new(format!(
                    "it gave no version in {} s",
                    PROBE_LIMIT.as_secs()
                )))
            })
            .and_then(process::Finished::output)
            .and_then(|text| {
                version_in(&text, marker).ok_or_else(|| Error::new("it printed no version number"))
            });
        match version.context(format!("cannot use {}", path.display())) {
            Ok(version) => found.push(Program {
                path,
                version,
                is_kubectl: false,
            }),
            Err(error) if named => return Err(error),
            Err(_) => {}
        }
    }
    Ok(found)
}

/// The first version that follows `marker`, or that starts the text.
fn version_in(text: &str, marker: &str) -> Option<Version> {
    text.split(marker).find_map(|rest| {
        let mut numbers = rest
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .next()?
            .split('.')
            .map(str::parse);
        Some((
            numbers.next()?.ok()?,
            numbers.next()?.ok()?,
            numbers.next().and_then(Result::ok).unwrap_or(0),
        ))
    })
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

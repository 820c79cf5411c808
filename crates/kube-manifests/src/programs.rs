//! Finds `helm` and `kustomize`, when something first needs them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs};

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use crate::error::{Context, fail};
use crate::process::Command;
use crate::{Error, Result};

/// How long a program may take to give its version.
const VERSION_TIME_LIMIT: Duration = Duration::from_secs(60);

/// The release that the official provider embeds.
pub(crate) const REFERENCE_HELM: Version = (3, 20, 2);
/// The release that `install` and the archives bring.
pub(crate) const REFERENCE_KUSTOMIZE: Version = (5, 8, 1);
const OLDEST_HELM: Version = (3, 14, 0);
const OLDEST_KUSTOMIZE: Version = (5, 0, 0);
const INSTALL_HELM: &str = "run `pulumi-resource-kubernetes install --bundle`, which brings Helm \
    3.20.2. Or install Helm 3.14 or later (https://helm.sh/docs/intro/install/) on PATH, or name \
    it in PULUMI_K8S_HELM_PATH";
const INSTALL_KUSTOMIZE: &str = "run `pulumi-resource-kubernetes install --bundle`, which brings \
    Kustomize 5.8.1. Or install kustomize 5 or kubectl 1.27 or later on PATH, or name kustomize in \
    PULUMI_K8S_KUSTOMIZE_PATH";

/// Of the file beside a program that gives its version.
const LABEL_EXTENSION: &str = "version";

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

impl Program {
    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether a Helm is the release that the official provider embeds.
    pub fn is_reference_helm(&self) -> bool {
        self.version == REFERENCE_HELM
    }

    pub(crate) fn is_reference_kustomize(&self) -> bool {
        self.version == REFERENCE_KUSTOMIZE && !self.is_kubectl
    }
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
    /// The folder of this executable.
    folder: Option<PathBuf>,
    /// The folders of its other copies.
    others: Vec<PathBuf>,
    helm: OnceCell<Result<Program>>,
    kustomize: OnceCell<Result<Program>>,
}

impl Programs {
    /// Looks for nothing yet.
    pub fn new(helm_path: Option<PathBuf>, kustomize_path: Option<PathBuf>) -> Self {
        Self {
            helm_path,
            kustomize_path,
            folder: own_folder(),
            others: Vec::new(),
            helm: OnceCell::new(),
            kustomize: OnceCell::new(),
        }
    }

    /// Looks as a copy of this executable in `folder` would.
    pub fn beside(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    /// Also considers what is bundled with the copies of this executable in `folders`.
    pub fn sharing(mut self, folders: Vec<PathBuf>) -> Self {
        self.others = folders;
        self
    }

    /// The reference Helm wherever it is, or else the bundled one, or else the closest to it.
    pub async fn helm(&self) -> Result<Program> {
        self.helm.get_or_init(|| self.find_helm()).await.clone()
    }

    /// The bundled kustomize, or else the reference, or else the newest, or else the newest one
    /// inside a kubectl.
    pub async fn kustomize(&self) -> Result<Program> {
        let find = || self.find_kustomize();
        self.kustomize.get_or_init(find).await.clone()
    }

    /// Whether a program is the one in `bundled` beside this executable.
    pub fn is_bundled(&self, program: &Program) -> bool {
        let is_it = |name| self.bundled(name).is_some_and(|path| path == program.path);
        is_it("helm") || is_it("kustomize")
    }

    /// The files that may be a program: the bundled ones, and then those beside this executable and
    /// on `PATH`.
    fn candidates(&self, search: &Search) -> Vec<PathBuf> {
        let folders = self.folder.iter().chain(&self.others);
        let bundled = folders.filter_map(|it| bundled_in(it, search.file_names[0]));
        let loose = search.candidates(self.folder.as_deref());
        distinct(bundled.chain(loose).collect())
    }

    fn bundled(&self, name: &str) -> Option<PathBuf> {
        bundled_in(self.folder.as_ref()?, name)
    }

    async fn find_helm(&self) -> Result<Program> {
        if let Some(path) = &self.helm_path {
            return choose_helm(vec![HELM.given(path).await?]);
        }
        let mut found = Vec::new();
        for path in self.candidates(&HELM) {
            match HELM.identify(&path).await {
                Ok(helm) if helm.is_reference_helm() => return Ok(helm),
                Ok(helm) => found.push(helm),
                Err(_) => {}
            }
        }
        match found.first() {
            Some(helm) if self.is_bundled(helm) && helm.version >= OLDEST_HELM => Ok(helm.clone()),
            _ => choose_helm(found),
        }
    }

    async fn find_kustomize(&self) -> Result<Program> {
        let is_usable = |kustomize: &Program| kustomize.version >= OLDEST_KUSTOMIZE;
        let mut found = Vec::new();
        if let Some(path) = self.kustomize_path.clone().or(self.bundled("kustomize")) {
            found.push(KUSTOMIZE.given(&path).await?);
        } else {
            found.extend(KUSTOMIZE.identify_all(self.candidates(&KUSTOMIZE)).await);
            if !found.iter().any(is_usable) {
                found.extend(KUBECTL.identify_all(self.candidates(&KUBECTL)).await);
            }
        }
        let preference = |it: &Program| Reverse((it.is_reference_kustomize(), it.version));
        match found.into_iter().min_by_key(preference) {
            Some(kustomize) if is_usable(&kustomize) => Ok(kustomize),
            Some(old) => Err(too_old(&old, "kustomize", INSTALL_KUSTOMIZE)),
            None => {
                fail!("this needs the kustomize program, and none was found: {INSTALL_KUSTOMIZE}")
            }
        }
    }
}

/// The newest of the reference's series, or else the newest Helm 3, or else the newest.
fn choose_helm(found: Vec<Program>) -> Result<Program> {
    let preference = |helm: &Program| {
        let (major, minor, _) = helm.version;
        let is_usable = helm.version >= OLDEST_HELM;
        let is_of_series = (major, minor) == (REFERENCE_HELM.0, REFERENCE_HELM.1);
        Reverse((is_usable, is_of_series, major == 3, helm.version))
    };
    match found.into_iter().min_by_key(preference) {
        Some(helm) if helm.version >= OLDEST_HELM => Ok(helm),
        Some(old) => Err(too_old(&old, "Helm", INSTALL_HELM)),
        None => fail!("this needs the helm program, and none was found: {INSTALL_HELM}"),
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

pub(crate) fn program_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{}", env::consts::EXE_SUFFIX))
}

/// The program of this name in `folder/bundled`.
fn bundled_in(folder: &Path, name: &str) -> Option<PathBuf> {
    let path = program_in(&folder.join("bundled"), name);
    path.is_file().then_some(path)
}

/// Links to one file count once.
fn distinct(mut files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.canonicalize().ok()));
    files
}

/// Notes a program's version beside it, so that it need not be started to be asked. The label also
/// has its size, and does not count for another program that is put in its place.
pub(crate) fn write_label(program: &Path, version: &str) -> Result<()> {
    let size = fs::metadata(program).context(program.display())?.len();
    let label = program.with_extension(LABEL_EXTENSION);
    fs::write(&label, format!("{version} {size}\n")).context(label.display())
}

fn read_label(program: &Path) -> Option<Version> {
    let label = fs::read_to_string(program.with_extension(LABEL_EXTENSION)).ok()?;
    let (version, size) = label.trim().split_once(' ')?;
    if size != fs::metadata(program).ok()?.len().to_string() {
        return None;
    }
    leading_version(version)
}

impl Search {
    /// The program that the user gave.
    async fn given(&self, path: &Path) -> Result<Program> {
        let program = self.identify(path).await;
        program.context(format!("cannot use {}", path.display()))
    }

    /// Those of the files that give their version.
    async fn identify_all(&self, files: Vec<PathBuf>) -> Vec<Program> {
        let mut found = Vec::new();
        for path in files {
            found.extend(self.identify(&path).await);
        }
        found
    }

    /// The files in `folder` and on `PATH`.
    fn candidates(&self, folder: Option<&Path>) -> Vec<PathBuf> {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        let mut files = Vec::new();
        for folder in folder.map(Path::to_owned).into_iter().chain(on_path) {
            files.extend(self.file_names.iter().map(|name| program_in(&folder, name)));
        }
        files.retain(|file| file.is_file());
        files
    }

    async fn identify(&self, path: &Path) -> Result<Program> {
        let version = match read_label(path) {
            Some(version) => version,
            None => self.ask_version(path).await?,
        };
        Ok(Program {
            path: path.to_owned(),
            version,
            is_kubectl: self.is_kubectl,
        })
    }

    async fn ask_version(&self, path: &Path) -> Result<Version> {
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
        Ok(version)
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
    fn the_usable_helm_closest_to_the_reference_is_preferred() {
        let choose = |versions: &[Version]| {
            let found = versions.iter().map(|&version| Program {
                path: "helm".into(),
                version,
                is_kubectl: false,
            });
            choose_helm(found.collect()).map(|helm| helm.version)
        };
        assert_eq!(choose(&[(4, 2, 0), (3, 14, 0), (3, 19, 1)]), Ok((3, 19, 1)));
        assert_eq!(choose(&[(3, 21, 0), (3, 20, 1)]), Ok((3, 20, 1)));
        assert_eq!(choose(&[(3, 9, 0), (4, 2, 0)]), Ok((4, 2, 0)));
        assert!(
            choose(&[(3, 9, 0)])
                .unwrap_err()
                .message()
                .contains("is Helm 3.9, which is too old: run")
        );
        assert!(
            choose(&[])
                .unwrap_err()
                .message()
                .contains("none was found: run")
        );
    }
}

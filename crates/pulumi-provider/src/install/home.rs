//! One provider's part of `$PULUMI_HOME`.
//!
//! A plugin folder that we filled has a receipt that holds the binary's size. The CLI replaces a
//! folder whole, which removes the receipt, and a binary that was copied over ours no longer
//! matches it.

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use semver::Version;

use super::files::{children, copy, move_folder, remove, same_contents};
use crate::platform::is_executable;
use crate::{Error, Result};

const PLUGINS: &str = "plugins";
/// Outside `plugins`, where the CLI would take a displaced folder for a plugin.
const DISPLACED: &str = "displaced-plugins";
const RECEIPT: &str = ".self-installed";
/// A folder beside the binary, with files that belong to it.
const BUNDLED: &str = "bundled";

pub(super) struct Home {
    root: PathBuf,
    name: String,
}

/// What `install` copies.
pub(super) struct Program {
    /// Opened once, because this very file may be among those replaced.
    binary: File,
    /// Folders whose files go into `bundled`, each over those before it.
    bundled: Vec<PathBuf>,
}

impl Program {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let binary =
            File::open(path).map_err(|error| Error::from(error).context(path.display()))?;
        Ok(Self {
            binary,
            bundled: vec![path.with_file_name(BUNDLED)],
        })
    }

    pub(super) fn with_additions(mut self, folder: &Path) -> Self {
        self.bundled.push(folder.to_owned());
        self
    }
}

/// Whose plugin the CLI finds in a folder.
#[derive(Debug, PartialEq)]
pub(super) enum Occupant {
    Nobody,
    Us,
    Other,
}

pub(super) fn version_of(folder: &Path, name: &str) -> Option<Version> {
    folder
        .file_name()?
        .to_str()?
        .strip_prefix(&format!("resource-{name}-v"))?
        .parse()
        .ok()
}

impl Home {
    pub(super) fn find(name: &str) -> Result<Self> {
        let root = env::var_os("PULUMI_HOME")
            .filter(|root| !root.is_empty())
            .map(PathBuf::from);
        let root = root.or_else(|| Some(env::home_dir()?.join(".pulumi")));
        Ok(Self {
            root: root.ok_or_else(|| Error::new("there is no home folder: set PULUMI_HOME"))?,
            name: name.into(),
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    fn program(&self) -> String {
        format!("pulumi-resource-{}{}", self.name, env::consts::EXE_SUFFIX)
    }

    fn entry(&self, parent: &str, version: &Version, suffix: &str) -> PathBuf {
        self.root
            .join(parent)
            .join(format!("resource-{}-v{version}{suffix}", self.name))
    }

    pub(super) fn folder(&self, version: &Version) -> PathBuf {
        self.entry(PLUGINS, version, "")
    }

    pub(super) fn binary(&self, version: &Version) -> PathBuf {
        self.folder(version).join(self.program())
    }

    /// The program on `PATH` that the CLI would prefer to any plugin folder.
    pub(super) fn on_path(&self) -> Option<PathBuf> {
        let ignored = env::var("PULUMI_IGNORE_AMBIENT_PLUGINS")
            .is_ok_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
        if ignored {
            return None;
        }
        let path = env::var_os("PATH")?;
        env::split_paths(&path)
            .map(|dir| dir.join(self.program()))
            .find(|found| is_executable(found))
    }

    pub(super) fn occupant(&self, version: &Version) -> Occupant {
        // The CLI ignores a folder whose download it has marked as unfinished.
        let unfinished = self.entry(PLUGINS, version, ".partial").exists();
        if unfinished || !self.folder(version).exists() {
            return Occupant::Nobody;
        }
        let size = fs::metadata(self.binary(version)).map(|binary| binary.len().to_string());
        match (size, fs::read_to_string(self.folder(version).join(RECEIPT))) {
            (Ok(size), Ok(receipt)) if size == receipt => Occupant::Us,
            _ => Occupant::Other,
        }
    }

    fn versions_in(&self, parent: &str) -> Result<BTreeSet<Version>> {
        let parent = self.root.join(parent);
        let folders =
            children(&parent).map_err(|error| Error::from(error).context(parent.display()))?;
        Ok(folders
            .iter()
            .filter(|folder| folder.is_dir())
            .filter_map(|folder| version_of(folder, &self.name))
            .collect())
    }

    /// What the CLI runs when no version is asked for.
    pub(super) fn newest(&self) -> Result<Option<Version>> {
        let present = self
            .versions_in(PLUGINS)?
            .into_iter()
            .filter(|version| self.occupant(version) != Occupant::Nobody);
        Ok(present.max_by_key(|version| (version.pre.is_empty(), version.clone())))
    }

    /// The folders that `install` filled, the newest version first.
    pub(super) fn own_folders(&self) -> Result<Vec<PathBuf>> {
        let versions = self.versions_in(PLUGINS)?.into_iter().rev();
        let ours = versions.filter(|version| self.occupant(version) == Occupant::Us);
        Ok(ours.map(|version| self.folder(&version)).collect())
    }

    /// The versions that `uninstall` has work to do for.
    pub(super) fn touched(&self) -> Result<BTreeSet<Version>> {
        let ours = self
            .versions_in(PLUGINS)?
            .into_iter()
            .filter(|version| self.occupant(version) == Occupant::Us);
        Ok(ours.chain(self.versions_in(DISPLACED)?).collect())
    }

    /// The versions that hold `program` though `install` did not put it there, as after
    /// `pulumi plugin install`.
    pub(super) fn foreign_copies(&self, program: &Path) -> Result<BTreeSet<Version>> {
        let others = self
            .versions_in(PLUGINS)?
            .into_iter()
            .filter(|version| self.occupant(version) == Occupant::Other);
        Ok(others
            .filter(|version| same_contents(&self.binary(version), program))
            .collect())
    }

    /// Installs `program`, and says where it moved another plugin to.
    pub(super) fn install(
        &self,
        version: &Version,
        program: &mut Program,
    ) -> Result<Option<PathBuf>> {
        self.locked(version, || {
            let folder = self.folder(version);
            let kept = self.entry(DISPLACED, version, "");
            // The CLI skips folders named like this.
            let staged = self.entry(PLUGINS, version, ".tmp0");
            self.stage(&staged, program)?;
            // A changed copy of ours must not take the place of the plugin that we first displaced.
            let displaces = self.occupant(version) == Occupant::Other
                && !(folder.join(RECEIPT).exists() && kept.exists());
            if displaces {
                remove(&kept)?;
                fs::create_dir_all(self.root.join(DISPLACED))?;
                move_folder(&folder, &kept)?;
            }
            remove(&folder)?;
            fs::rename(&staged, &folder)?;
            remove(&self.entry(PLUGINS, version, ".partial"))?;
            Ok(displaces.then_some(kept))
        })
    }

    fn stage(&self, staged: &Path, Program { binary, bundled }: &mut Program) -> io::Result<()> {
        remove(staged)?;
        fs::create_dir(staged)?;
        for folder in bundled {
            if folder.is_dir() && !children(folder)?.is_empty() {
                copy(folder, &staged.join(BUNDLED))?;
            }
        }
        let mut copy = File::create(staged.join(self.program()))?;
        binary.rewind()?;
        let size = io::copy(binary, &mut copy)?;
        copy.set_permissions(binary.metadata()?.permissions())?;
        fs::write(staged.join(RECEIPT), size.to_string())
    }

    /// Removes our copy, and says whether another plugin went back in its place.
    pub(super) fn uninstall(&self, version: &Version) -> Result<bool> {
        self.locked(version, || {
            let folder = self.folder(version);
            let kept = self.entry(DISPLACED, version, "");
            if self.occupant(version) == Occupant::Other && !folder.join(RECEIPT).exists() {
                // The CLI has fetched the plugin again since.
                remove(&kept)?;
                return Ok(false);
            }
            remove(&folder)?;
            let restores = kept.exists();
            if restores {
                move_folder(&kept, &folder)?;
                remove(&self.entry(PLUGINS, version, ".partial"))?;
            }
            Ok(restores)
        })
    }

    /// Makes a change under the lock that the CLI takes to install that version, then drops the
    /// cached schemas.
    fn locked<T>(&self, version: &Version, change: impl FnOnce() -> io::Result<T>) -> Result<T> {
        let attempt = || {
            fs::create_dir_all(self.root.join(PLUGINS))?;
            let lock = File::create(self.entry(PLUGINS, version, ".lock"))?;
            lock.lock()?;
            let outcome = change()?;
            self.forget_schemas()?;
            io::Result::Ok(outcome)
        };
        attempt().map_err(|error| {
            Error::from(error).context(format!("changing {}", self.folder(version).display()))
        })
    }

    /// The CLI caches a schema by name and version, which the displaced plugin shares.
    fn forget_schemas(&self) -> io::Result<()> {
        for file in children(&self.root.join("schemas"))? {
            let file_name = file.file_name().and_then(|name| name.to_str());
            if file_name.is_some_and(|name| self.is_our_schema(name)) {
                remove(&file)?;
            }
        }
        Ok(())
    }

    /// `<name>.json` or `<name>-<version or hash>.json`, and not that of a package `<name>-<word>`.
    fn is_our_schema(&self, file_name: &str) -> bool {
        let Some(rest) = file_name.strip_prefix(&self.name) else {
            return false;
        };
        match rest.strip_prefix('-') {
            Some(version) => version.starts_with(|c: char| c.is_ascii_hexdigit()),
            None => rest == ".json",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const V: Version = Version::new(1, 2, 3);

    fn setup() -> (tempfile::TempDir, Home, Program) {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("ours"), "ours").unwrap();
        let (home, binary) = (
            Home {
                root: dir.path().join("home"),
                name: "x".into(),
            },
            dir.path().join("ours"),
        );
        (dir, home, Program::open(&binary).unwrap())
    }

    fn download(home: &Home, version: &Version, contents: &str) {
        remove(&home.folder(version)).unwrap();
        fs::create_dir_all(home.folder(version)).unwrap();
        fs::write(home.binary(version), contents).unwrap();
    }

    fn running(home: &Home) -> Option<String> {
        fs::read_to_string(home.binary(&V)).ok()
    }

    #[test]
    fn any_history_ends_with_the_last_downloaded_plugin() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..60 {
            let (_dir, home, mut binary) = setup();
            let mut downloaded = None;
            for step in 0..6 {
                match rng.usize(..4) {
                    0 => download(&home, &V, downloaded.insert(format!("official {step}"))),
                    1 => {
                        home.uninstall(&V).unwrap();
                        assert_eq!(running(&home), downloaded);
                        assert!(home.touched().unwrap().is_empty());
                    }
                    _ => {
                        home.install(&V, &mut binary).unwrap();
                        assert_eq!(
                            (running(&home).unwrap().as_str(), home.occupant(&V)),
                            ("ours", Occupant::Us)
                        );
                    }
                }
            }
        }
    }

    #[test]
    fn a_binary_copied_over_ours_is_not_ours_and_costs_no_original() {
        let (_dir, home, mut binary) = setup();
        download(&home, &V, "official");
        home.install(&V, &mut binary).unwrap();
        fs::write(home.binary(&V), "by hand").unwrap();
        assert_eq!(home.occupant(&V), Occupant::Other);
        assert_eq!(home.install(&V, &mut binary).unwrap(), None);
        assert!(home.uninstall(&V).unwrap());
        assert_eq!(running(&home).unwrap(), "official");
    }

    #[test]
    fn a_copy_that_the_cli_installed_outlasts_uninstall_and_is_found() {
        let (dir, home, mut binary) = setup();
        let program = dir.path().join("ours");
        download(&home, &V, "ours");
        download(&home, &Version::new(1, 0, 0), "official");
        home.install(&V, &mut binary).unwrap();
        assert!(home.foreign_copies(&program).unwrap().is_empty());
        home.uninstall(&V).unwrap();
        assert_eq!(home.foreign_copies(&program).unwrap(), [V].into());
    }

    #[test]
    fn an_unfinished_download_is_replaced_and_not_kept() {
        let (_dir, home, mut binary) = setup();
        download(&home, &V, "half");
        fs::write(home.entry(PLUGINS, &V, ".partial"), "").unwrap();
        assert_eq!(home.install(&V, &mut binary).unwrap(), None);
        assert_eq!(home.occupant(&V), Occupant::Us);
    }

    #[test]
    fn bundled_files_go_with_the_binary() {
        let (dir, home, mut binary) = setup();
        fs::create_dir(dir.path().join("bundled")).unwrap();
        fs::write(dir.path().join("bundled/tool"), "tool").unwrap();
        home.install(&V, &mut binary).unwrap();
        assert_eq!(
            fs::read(home.folder(&V).join("bundled/tool")).unwrap(),
            b"tool"
        );
    }

    #[test]
    fn only_our_cached_schemas_go() {
        let (_dir, home, mut binary) = setup();
        let schemas = home.root.join("schemas");
        fs::create_dir_all(&schemas).unwrap();
        for file in [
            "x.json",
            "x-1.2.3.json",
            "x-1.2.3-0a1b2c.json",
            "x-ray-1.2.3.json",
        ] {
            fs::write(schemas.join(file), "{}").unwrap();
        }
        home.install(&V, &mut binary).unwrap();
        assert_eq!(
            children(&schemas).unwrap(),
            [schemas.join("x-ray-1.2.3.json")]
        );
    }

    #[test]
    fn the_newest_stable_version_serves_an_unpinned_request() {
        let (_dir, home, _) = setup();
        for version in ["1.9.0", "1.10.0", "2.0.0-alpha.1"] {
            download(&home, &version.parse().unwrap(), "official");
        }
        assert_eq!(home.newest().unwrap(), Some(Version::new(1, 10, 0)));
    }
}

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

use super::files::{Disk, RealDisk, children, copy, has_contents};
use super::slot::Slot;
use crate::platform::is_executable;
use crate::{Error, Result};

const PLUGINS: &str = "plugins";
/// Outside `plugins`, where the CLI would take a displaced folder for a plugin.
const DISPLACED: &str = "displaced-plugins";
const RECEIPT: &str = ".self-installed";
/// A folder beside the binary, with files that belong to it.
const BUNDLED: &str = "bundled";
/// Ends the name of a folder that is there from the start of a change until its end. The CLI skips
/// folders named like this.
const WORKSPACE: &str = ".tmp0";

pub(super) struct Home {
    root: PathBuf,
    name: String,
    disk: Box<dyn Disk>,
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
        Ok(Self {
            root: crate::pulumi_cli::pulumi_home()?,
            name: name.into(),
            disk: Box::new(RealDisk),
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

    fn slot(&self, folder: PathBuf) -> Slot<'_> {
        Slot {
            folder,
            disk: self.disk.as_ref(),
        }
    }

    pub(super) fn folder(&self, version: &Version) -> PathBuf {
        self.entry(PLUGINS, version, "")
    }

    pub(super) fn plugins(&self) -> PathBuf {
        self.root.join(PLUGINS)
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
        if !self.slot(self.folder(version)).is_filled() {
            return Occupant::Nobody;
        }
        let size = fs::metadata(self.binary(version)).map(|binary| binary.len().to_string());
        match (size, fs::read_to_string(self.folder(version).join(RECEIPT))) {
            (Ok(size), Ok(receipt)) if size == receipt => Occupant::Us,
            _ => Occupant::Other,
        }
    }

    fn versions_in(&self, parent: &str) -> Result<BTreeSet<Version>> {
        self.versions_with_suffix(parent, "")
    }

    fn versions_with_suffix(&self, parent: &str, suffix: &str) -> Result<BTreeSet<Version>> {
        let parent = self.root.join(parent);
        let folders =
            children(&parent).map_err(|error| Error::from(error).context(parent.display()))?;
        Ok(folders
            .iter()
            .filter(|folder| folder.is_dir())
            .filter_map(|folder| folder.file_name()?.to_str()?.strip_suffix(suffix))
            // A pre-release's workspace would read as another pre-release.
            .filter(|name| !name.ends_with(WORKSPACE))
            .filter_map(|name| version_of(Path::new(name), &self.name))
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
        let displaced = self.versions_in(DISPLACED)?;
        let interrupted = self.versions_with_suffix(PLUGINS, WORKSPACE)?;
        Ok(ours.chain(displaced).chain(interrupted).collect())
    }

    /// The versions whose binary has these contents though `install` did not put it there, as
    /// after `pulumi plugin install`.
    pub(super) fn foreign_copies(&self, contents: &[u8]) -> Result<BTreeSet<Version>> {
        let others = self
            .versions_in(PLUGINS)?
            .into_iter()
            .filter(|version| self.occupant(version) == Occupant::Other);
        Ok(others
            .filter(|version| has_contents(&self.binary(version), contents))
            .collect())
    }

    /// Installs `program`, and says where it moved another plugin to.
    pub(super) fn install(
        &self,
        version: &Version,
        program: &mut Program,
    ) -> Result<Option<PathBuf>> {
        self.locked(version, |workspace| {
            let place = self.slot(self.folder(version));
            let kept = self.slot(self.entry(DISPLACED, version, ""));
            let staged = self.slot(workspace.join("plugin"));
            self.stage(&staged.folder, program)?;
            // A changed copy of ours must not take the place of the plugin that we first displaced.
            let displaces = self.occupant(version) == Occupant::Other
                && !(place.folder.join(RECEIPT).exists() && kept.is_filled());
            if displaces {
                fs::create_dir_all(self.root.join(DISPLACED))?;
                place.move_to(&kept)?;
            }
            staged.move_to(&place)?;
            Ok(displaces.then_some(kept.folder))
        })
    }

    fn stage(&self, staged: &Path, Program { binary, bundled }: &mut Program) -> io::Result<()> {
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
        self.locked(version, |_| {
            let place = self.slot(self.folder(version));
            let kept = self.slot(self.entry(DISPLACED, version, ""));
            if self.occupant(version) == Occupant::Other && !place.folder.join(RECEIPT).exists() {
                // The CLI has fetched the plugin again since, or it is back already.
                kept.clear()?;
                return Ok(false);
            }
            if kept.is_filled() {
                kept.move_to(&place)?;
                return Ok(true);
            }
            place.clear()?;
            kept.clear()?;
            Ok(false)
        })
    }

    /// Makes a change under the lock that the CLI takes to install that version, then drops the
    /// cached schemas. The change is given an empty workspace.
    fn locked<T>(
        &self,
        version: &Version,
        change: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T> {
        let attempt = || {
            fs::create_dir_all(self.root.join(PLUGINS))?;
            let lock = File::create(self.entry(PLUGINS, version, ".lock"))?;
            lock.lock()?;
            let workspace = self.entry(PLUGINS, version, WORKSPACE);
            fs::create_dir_all(&workspace)?;
            for leftover in children(&workspace)? {
                self.disk.remove(&leftover)?;
            }
            let outcome = change(&workspace)?;
            self.forget_schemas()?;
            self.disk.remove(&workspace)?;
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
                self.disk.remove(&file)?;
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
mod tests;

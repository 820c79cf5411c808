//! Copying, moving and comparing files and folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::platform::may_be_in_use;

/// Beside a removed folder, this one holds its programs that were still running.
const IN_USE: &str = ".in-use";

/// The changes that a plugin's folder goes through. Tests interrupt them.
pub(super) trait Disk {
    fn create_file(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn copy(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
}

pub(super) struct RealDisk;

impl Disk for RealDisk {
    fn create_file(&self, path: &Path) -> io::Result<()> {
        fs::write(path, "")
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        copy(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        remove(path)
    }
}

pub(super) fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => remove_folder(path),
        _ => fs::remove_file(path),
    }
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    let aside = folder.with_file_name(IN_USE);
    // What still runs is left for the next time.
    let _ = fs::remove_dir_all(&aside);
    match fs::remove_dir_all(folder) {
        Err(error) if may_be_in_use(&error) => {
            empty(folder, &aside)?;
            fs::remove_dir_all(folder)
        }
        outcome => outcome,
    }
}

/// Deletes each file below `folder`, or else moves it into `aside`.
fn empty(folder: &Path, aside: &Path) -> io::Result<()> {
    for child in children(folder)? {
        if fs::symlink_metadata(&child)?.is_dir() {
            empty(&child, aside)?;
        } else if fs::remove_file(&child).is_err() {
            fs::create_dir_all(aside)?;
            let place = tempfile::tempdir_in(aside)?.keep();
            fs::rename(&child, place.join(child.file_name().unwrap_or_default()))?;
        }
    }
    Ok(())
}

pub(super) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir_all(to)?;
    for child in children(from)? {
        copy(&child, &to.join(child.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

/// A file that cannot be read is the same as no other.
pub(super) fn same_contents(a: &Path, b: &Path) -> bool {
    let size = |path: &Path| fs::metadata(path).map(|file| file.len()).ok();
    size(a) == size(b) && fs::read(b).is_ok_and(|contents| has_contents(a, &contents))
}

/// It reads the file only if the sizes agree.
pub(super) fn has_contents(path: &Path, contents: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.len() == contents.len() as u64)
        && fs::read(path).is_ok_and(|found| found == contents)
}

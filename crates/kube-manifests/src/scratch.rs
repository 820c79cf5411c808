//! A private directory for what a child process must read from files, such as credentials.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

use plugin_support::platform::restrict_to_user;

use crate::platform::{path_of_open_file, private_directory};
use crate::{Error, Result};

const PREFIX: &str = "kube-manifests-";
/// A file that stays locked while its directory is in use.
const IN_USE: &str = "in-use";

/// Removed on drop. What a killed process leaves is removed by the next one.
pub(crate) struct Scratch {
    dir: tempfile::TempDir,
    /// The files that have no name, and so end with the process.
    unnamed: Mutex<Vec<File>>,
    _root: Arc<Root>,
}

/// Holds every [`Scratch`] of this process, so that they cost one open file in all.
struct Root {
    _lock: File,
    dir: tempfile::TempDir,
}

impl Root {
    fn shared(parent: &Path) -> std::io::Result<Arc<Self>> {
        static SWEEP: Once = Once::new();
        static CURRENT: Mutex<Weak<Root>> = Mutex::new(Weak::new());
        SWEEP.call_once(|| sweep(parent));
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(root) = current.upgrade() {
            return Ok(root);
        }
        let root = Arc::new(Self::create(parent)?);
        *current = Arc::downgrade(&root);
        Ok(root)
    }

    fn create(parent: &Path) -> std::io::Result<Self> {
        let dir = private_directory(parent, PREFIX)?;
        // The file gets its name only once it is locked, or a sweep could take the directory for
        // abandoned.
        let lock = tempfile::NamedTempFile::new_in(&dir)?;
        if lock.as_file().lock().is_err() {
            // On a file system without locks the file stays unnamed, so no sweep touches the
            // directory.
            return Ok(Self {
                _lock: lock.into_file(),
                dir,
            });
        }
        Ok(Self {
            _lock: lock.persist(dir.path().join(IN_USE))?,
            dir,
        })
    }
}

/// Names the folder and the variable that chose it, which the system's own error does not.
fn unwritable(cause: std::io::Error) -> Error {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    Error::new(format!(
        "cannot write to the temporary folder {}: {cause}. Set {variable} to a folder that exists, \
         that you may write to, and that has room",
        std::env::temp_dir().display()
    ))
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        Root::shared(&std::env::temp_dir())
            .and_then(Self::under)
            .map_err(unwritable)
    }

    fn under(root: Arc<Root>) -> std::io::Result<Self> {
        Ok(Self {
            dir: private_directory(root.dir.path(), ".tmp")?,
            unnamed: Mutex::default(),
            _root: root,
        })
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Writes a file that only the user can read. `name` may hold directories.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        write_atomically(&path, content.as_ref()).map_err(unwritable)?;
        Ok(path)
    }

    /// Like [`write`](Self::write), but where the system allows it, a killed process leaves no
    /// file. Empty content gives an empty path.
    pub(crate) fn write_secret(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        if content.is_empty() {
            return Ok(PathBuf::new());
        }
        let mut file = tempfile::tempfile_in(&self.dir).map_err(unwritable)?;
        std::io::Write::write_all(&mut file, content).map_err(unwritable)?;
        let Some(path) = path_of_open_file(&file) else {
            return self.write(name, content);
        };
        let mut unnamed = self.unnamed.lock().unwrap_or_else(PoisonError::into_inner);
        unnamed.push(file);
        Ok(path)
    }

    /// Like [`write`](Self::write), but empty content gives an empty path and no file.
    pub(crate) fn write_unless_empty(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        if content.is_empty() {
            return Ok(PathBuf::new());
        }
        self.write(name, content)
    }
}

/// Writes a private file so that a reader sees all of it or none.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let parent = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    let mut file = tempfile::NamedTempFile::new_in(parent)?;
    restrict_to_user(file.path())?;
    std::io::Write::write_all(&mut file, content)?;
    file.persist(path)?;
    Ok(())
}

/// Removes the directories whose process has ended.
fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX);
        let is_abandoned =
            || File::open(entry.path().join(IN_USE)).is_ok_and(|lock| lock.try_lock().is_ok());
        if is_ours && is_abandoned() {
            // Another process may be sweeping too.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn another_program_reads_a_secret_that_no_folder_holds() {
        let scratch = Scratch::new().unwrap();
        let path = scratch.write_secret("login", b"hunter2").unwrap();
        let mut cat = std::process::Command::new("cat");
        let read = cat.args([&path, &path]).output().unwrap();
        assert_eq!(read.stdout, b"hunter2hunter2");
        assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 0);
    }

    #[test]
    fn a_sweep_removes_only_abandoned_directories() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::under(Arc::new(Root::create(parent.path()).unwrap())).unwrap();
        let abandoned = parent.path().join(format!("{PREFIX}killed"));
        write_atomically(&abandoned.join(IN_USE), b"").unwrap();
        let kept = live.write("a/b", "secret").unwrap();
        sweep(parent.path());
        assert!(kept.exists() && !abandoned.exists());
        drop(live);
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }
}

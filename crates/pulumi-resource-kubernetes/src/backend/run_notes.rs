//! Files in Pulumi's home folder, by which one process of a run tells another something.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::settings::Settings;

/// Longer than a run takes. A much later run could get the same engine address or process id.
const LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// The folders from which this process has removed the stale notes.
static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// The file in `folder` for a subject, which says what run it is of.
pub(super) fn path(settings: &Settings, folder: &str, subject: &str) -> Option<PathBuf> {
    let name = hex::encode(Sha256::digest(subject));
    Some(settings.pulumi_home()?.join(folder).join(name))
}

/// Writes a note. The first in a folder removes the stale ones beside it.
pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    if SWEPT.lock().insert(folder.to_owned()) {
        sweep(folder)?;
    }
    fs::write(path, text)
}

fn sweep(folder: &Path) -> io::Result<()> {
    for note in fs::read_dir(folder)?.flatten() {
        if !is_fresh(&note.path()) {
            // Another run may be removing it too.
            let _ = fs::remove_file(note.path());
        }
    }
    Ok(())
}

pub(super) fn is_fresh(note: &Path) -> bool {
    let written = note.metadata().and_then(|file| file.modified());
    written.is_ok_and(|at| at.elapsed().unwrap_or_default() < LIFETIME)
}

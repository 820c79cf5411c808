//! Files in Pulumi's home folder, by which one process of a run tells another something.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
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

pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    make_room(path)?;
    fs::write(path, text)
}

/// Adds to a note that several processes may write at once.
pub(super) fn add_line(path: &Path, line: &str) -> io::Result<()> {
    make_room(path)?;
    let mut note = fs::File::options().create(true).append(true).open(path)?;
    note.write_all(format!("{line}\n").as_bytes())
}

pub(super) fn lines(note: &Path) -> Vec<String> {
    if !is_fresh(note) {
        return Vec::new();
    }
    let text = fs::read_to_string(note).unwrap_or_default();
    text.lines().map(str::to_owned).collect()
}

/// The first note in a folder removes the stale ones beside it.
fn make_room(note: &Path) -> io::Result<()> {
    let folder = note.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    if SWEPT.lock().insert(folder.to_owned()) {
        sweep(folder)?;
    }
    Ok(())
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

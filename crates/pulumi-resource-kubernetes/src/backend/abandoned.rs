//! How a replaced provider learns that the user has given up its cluster.
//!
//! Pulumi deletes the old resources through a process that has only the old options. So the process
//! that compares the old options with the new leaves it an empty file, which is named after the old
//! options and the run. No other provider and no later run looks for that name.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pulumi_provider::Context;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::settings::{CLUSTER, CLUSTER_IDENTIFIER, CONTEXT, KUBECONFIG, Settings};

/// Within Pulumi's home folder.
const FOLDER: &str = "kubernetes-abandoned";
/// Longer than a run takes. A much later run could get the same engine address.
const LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// Notes that this run gives up the cluster that the settings `old` name.
pub(crate) fn abandon(cx: &Context, old: &Settings) {
    let Some(path) = note_path(cx, old) else {
        return;
    };
    if let Err(error) = write_note(&path) {
        cx.warning(format!(
            "Cannot write {}: {error}. If the old cluster does not answer, deleting its resources \
             will fail. Set PULUMI_HOME to a folder that you may write to.",
            path.display()
        ));
    }
}

/// Whether this run has given up the cluster that `settings` name.
pub(super) fn is_abandoned(cx: &Context, settings: &Settings) -> bool {
    note_path(cx, settings).is_some_and(|path| is_fresh(&path))
}

fn note_path(cx: &Context, settings: &Settings) -> Option<PathBuf> {
    let subject = json!([
        cx.engine_address()?,
        settings.get(&KUBECONFIG),
        settings.get(&CONTEXT),
        settings.get(&CLUSTER),
        settings.get(&CLUSTER_IDENTIFIER),
    ]);
    let name = hex::encode(Sha256::digest(subject.to_string()));
    Some(settings.pulumi_home()?.join(FOLDER).join(name))
}

fn write_note(path: &Path) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    fs::create_dir_all(folder)?;
    for note in fs::read_dir(folder)?.flatten() {
        if !is_fresh(&note.path()) {
            // Another run may be removing it too.
            let _ = fs::remove_file(note.path());
        }
    }
    fs::write(path, "")
}

fn is_fresh(note: &Path) -> bool {
    let written = note.metadata().and_then(|file| file.modified());
    written.is_ok_and(|at| at.elapsed().unwrap_or_default() < LIFETIME)
}

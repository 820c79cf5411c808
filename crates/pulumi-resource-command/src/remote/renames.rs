//! Sources whose last name changes, so that the same contents may land somewhere else.
//!
//! The engine shows the old source's path only to Check. So that call leaves a note for the Diff
//! and the Update that follow it.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;
use pulumi_provider::prelude::*;

/// By the resource's URN.
static NOTES: Mutex<BTreeMap<String, Renamed>> = Mutex::new(BTreeMap::new());

/// What the source with the new name is.
#[derive(Clone, Copy)]
pub enum Renamed {
    File,
    Folder,
}

/// The name that a source has inside a remote folder. `d/` and `d/.` have none.
pub fn last_name(path: &str) -> Option<&str> {
    let name = path.rsplit(std::path::is_separator).next()?;
    (!matches!(name, "" | "." | "..")).then_some(name)
}

/// Compares the paths of a resource's old and new source, where both have one.
pub fn note(cx: &Context, old: Option<&str>, new: Option<&str>) {
    let urn = cx.urn().to_string();
    match (old, new) {
        (Some(old), Some(new)) if last_name(old) != last_name(new) => {
            let renamed = if Path::new(new).is_dir() {
                Renamed::Folder
            } else {
                Renamed::File
            };
            NOTES.lock().insert(urn, renamed)
        }
        _ => NOTES.lock().remove(&urn),
    };
}

pub fn noted(cx: &Context) -> Option<Renamed> {
    NOTES.lock().get(&cx.urn().to_string()).copied()
}

//! A folder that is whole or counts as absent, wherever a change of it is interrupted.
//!
//! The CLI marks an unfinished download with the file `<folder>.partial`, and ignores the folder
//! while that is there. A slot has the same mark during any change that is not one rename.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use super::files::Disk;
use crate::platform::may_be_in_use;

pub(super) struct Slot<'a> {
    pub(super) folder: PathBuf,
    pub(super) disk: &'a dyn Disk,
}

impl Slot<'_> {
    fn mark(&self) -> PathBuf {
        self.folder.with_added_extension("partial")
    }

    pub(super) fn is_filled(&self) -> bool {
        self.folder.exists() && !self.mark().exists()
    }

    pub(super) fn clear(&self) -> io::Result<()> {
        if self.is_filled() {
            self.disk.create_file(&self.mark())?;
        }
        self.disk.remove(&self.folder)?;
        self.disk.remove(&self.mark())
    }

    /// Takes the place of what `to` holds. One of the two always has the whole folder.
    pub(super) fn move_to(&self, to: &Slot) -> io::Result<()> {
        to.clear()?;
        match self.disk.rename(&self.folder, &to.folder) {
            // `plugins` is often a volume of its own, or a lower layer of a container image.
            Err(error) if error.kind() == ErrorKind::CrossesDevices || may_be_in_use(&error) => {
                self.disk.create_file(&to.mark())?;
                self.disk.copy(&self.folder, &to.folder)?;
                self.disk.remove(&to.mark())?;
                self.clear()
            }
            outcome => outcome,
        }
    }
}

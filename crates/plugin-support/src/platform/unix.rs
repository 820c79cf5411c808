use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process};
use tokio::process::{Child, Command};

/// A command whose program is found as a Go program would find it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Does nothing. Here a launcher script becomes its program, with `exec`.
pub(crate) struct ProcessTree;

impl ProcessTree {
    pub(crate) fn of(_child: &Child) -> Self {
        Self
    }

    pub(crate) fn release(&mut self) {}
}

/// A signal can fail only because the program has already ended.
pub(crate) fn ask_to_stop(child: &mut Child) {
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
        let _ = kill_process(pid, Signal::TERM);
    }
}

pub(crate) fn open_file_limit() -> Option<usize> {
    getrlimit(Resource::Nofile).current?.try_into().ok()
}

/// Does nothing. Here a private file or folder gets its mode when it is created.
pub fn restrict_to_user(_path: &Path) -> io::Result<()> {
    Ok(())
}

/// Lets those use `to` who may use `from`.
pub fn copy_permissions(from: &Path, to: &Path) -> io::Result<()> {
    fs::set_permissions(to, from.metadata()?.permissions())
}

use std::io;
use std::path::{Path, PathBuf};

use crate::Result;

/// Completes when the process is asked to end. It listens from this call on.
pub(crate) fn signalled() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hang_up = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

/// Raises the limit on open files, which is 256 on a Mac, as far as the system lets any process.
pub(crate) fn allow_more_open_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    /// The most that every version of macOS accepts.
    const WANTED: u64 = 10_240;
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < WANTED) {
        limit.current = Some(limit.maximum.map_or(WANTED, |maximum| maximum.min(WANTED)));
        // The plugin works under the lower limit too.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}

pub(crate) fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub(crate) use std::os::unix::process::parent_id;

/// The arguments of the parent process, without its name. Empty where there is no `/proc`.
pub(crate) fn parent_arguments() -> Vec<String> {
    let parent = parent_id();
    let line = std::fs::read(format!("/proc/{parent}/cmdline")).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    line.split('\0').skip(1).map(String::from).collect()
}

/// As [`parent_arguments`], but it runs `ps` where there is no `/proc`. That splits an argument at
/// its spaces.
pub(crate) fn parent_arguments_at_any_cost() -> Vec<String> {
    let arguments = parent_arguments();
    if !arguments.is_empty() {
        return arguments;
    }
    let parent = parent_id().to_string();
    let mut ps = std::process::Command::new("ps");
    let output = ps.args(["-ww", "-o", "args=", "-p", &parent]).output();
    let line = output.map(|output| output.stdout).unwrap_or_default();
    let line = String::from_utf8_lossy(&line);
    line.split_whitespace().skip(1).map(String::from).collect()
}

/// The working folder of the parent process. `None` where there is no `/proc`.
pub(crate) fn parent_folder() -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{}/cwd", parent_id())).ok()
}

pub(crate) fn link_to_program(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub(crate) fn linked_program(link: &Path) -> io::Result<PathBuf> {
    std::fs::read_link(link)
}

/// A running program does not keep its file or its folder from being moved or deleted.
pub(crate) fn may_be_in_use(_error: &io::Error) -> bool {
    false
}

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

use crate::Result;

/// The ending of the file that says what the program beside it stands for.
const LINK_NOTE: &str = "link";
/// `ERROR_ACCESS_DENIED` and `ERROR_SHARING_VIOLATION`.
const IN_USE: [i32; 2] = [5, 32];

/// Completes when the process is asked to end. It listens from this call on. The CLI keeps Ctrl-C
/// from its plugins, and ends them with Ctrl-Break.
pub(crate) fn signalled() -> Result<impl Future<Output = ()>> {
    let mut interrupt = ctrl_c()?;
    let mut terminate = ctrl_break()?;
    let mut hang_up = ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hang_up.recv() => {}
        }
    })
}

pub(crate) fn allow_more_open_files() {}

pub(crate) fn is_executable(path: &Path) -> bool {
    path.is_file()
}

/// A launcher, such as a pin's, does not count. On Unix it would have become this process.
pub(crate) fn parent_id() -> u32 {
    let parent = parent_of(std::process::id());
    if is_launcher(parent) {
        return parent_of(parent);
    }
    parent
}

fn parent_of(id: u32) -> u32 {
    let parent = ask_about(id, Process::parent).flatten();
    parent.map_or(0, Pid::as_u32)
}

/// Whether a process runs a batch file that is named like this program.
fn is_launcher(id: u32) -> bool {
    let script = env::current_exe().unwrap_or_default().with_extension("cmd");
    let Some(name) = script.file_name() else {
        return false;
    };
    let name = name.to_string_lossy().to_lowercase();
    // `cmd` has its own rules for quotes, so the name may be anywhere in an argument.
    let line = arguments_of(id).join(" ");
    line.to_lowercase().contains(&name)
}

/// Empty, since to find the parent takes a list of every process.
pub(crate) fn parent_arguments() -> Vec<String> {
    Vec::new()
}

/// The arguments of the parent process, without its name.
pub(crate) fn parent_arguments_at_any_cost() -> Vec<String> {
    arguments_of(parent_id())
}

fn arguments_of(id: u32) -> Vec<String> {
    let line = ask_about(id, |process| process.cmd().to_vec());
    let arguments = line.into_iter().flatten().skip(1);
    arguments.map(|it| it.display().to_string()).collect()
}

/// The working folder of the parent process is not known.
pub(crate) fn parent_folder() -> Option<PathBuf> {
    None
}

fn ask_about<T>(id: u32, question: impl FnOnce(&Process) -> T) -> Option<T> {
    let id = Pid::from_u32(id);
    let details = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
    system.process(id).map(question)
}

/// Few users may make a symbolic link. So this makes a hard link or a copy, and a note of `target`.
pub(crate) fn link_to_program(target: &Path, link: &Path) -> io::Result<()> {
    let note = link.with_extension(LINK_NOTE);
    fs::write(note, target.display().to_string())?;
    let target = link.with_file_name(target);
    fs::hard_link(&target, link).or_else(|_| fs::copy(&target, link).map(drop))
}

pub(crate) fn linked_program(link: &Path) -> io::Result<PathBuf> {
    fs::read_to_string(link.with_extension(LINK_NOTE)).map(PathBuf::from)
}

/// The file of a running program can be moved, but not deleted. Its folder can be neither.
pub(crate) fn may_be_in_use(error: &io::Error) -> bool {
    let code = error.raw_os_error();
    code.is_some_and(|code| IN_USE.contains(&code))
}

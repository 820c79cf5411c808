use std::ffi::OsStr;
use std::io;
use std::path::Path;

use tokio::process::{Child, Command};
use win32job::{ExtendedLimitInfo, Job};
use windows_permissions::constants::SeObjectType::SE_FILE_OBJECT;
use windows_permissions::constants::SecurityInformation;
use windows_permissions::utilities::current_process_sid;
use windows_permissions::wrappers::{GetNamedSecurityInfo, SetNamedSecurityInfo};
use windows_permissions::{LocalBox, SecurityDescriptor};

/// `ERROR_INVALID_FUNCTION` and `ERROR_NOT_SUPPORTED`, from a drive that keeps no access lists.
const NO_ACCESS_LISTS: [i32; 2] = [1, 50];

/// A command whose program is found as a Go program would find it: with each ending in `PATHEXT`,
/// so that `az` is `az.cmd`. The standard library tries only `.exe`.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    match which::which(&program) {
        Ok(path) => Command::new(path),
        Err(_) => Command::new(program),
    }
}

/// A process and all that it starts from now on. They are killed when this is dropped, and when
/// this process ends in any way.
pub struct ProcessTree(Option<Job>);

impl ProcessTree {
    /// It holds nothing if `child` has ended already.
    pub fn of(child: &Child) -> Self {
        Self(job_for(child))
    }

    /// Kills its processes.
    pub fn kill(&mut self) {
        self.0 = None;
    }

    /// Lets its processes live on.
    pub fn release(&mut self) {
        if let Some(job) = self.0.take() {
            // It fails only for a handle that is not a job's.
            let _ = job.set_extended_limit_info(ExtendedLimitInfo::new().limit_breakaway_ok());
        }
    }
}

fn job_for(child: &Child) -> Option<Job> {
    let mut limits = ExtendedLimitInfo::new();
    // A process that asks to leave the job could not start at all, if that were forbidden.
    limits.limit_kill_on_job_close().limit_breakaway_ok();
    let job = Job::create_with_limit_info(&limits).ok()?;
    job.assign_process(child.raw_handle()? as isize).ok()?;
    Some(job)
}

/// Windows has no signal for one process of a console.
pub(crate) fn ask_to_stop(child: &mut Child) {
    let _ = child.start_kill();
}

pub(crate) fn open_file_limit() -> Option<usize> {
    None
}

/// Lets only the user into a new file or folder, which has its parent's access list until then.
pub fn restrict_to_user(path: &Path) -> io::Result<()> {
    let user = current_process_sid()?;
    // Allow (A) the user all access (FA), here and to the files (OI) and folders (CI) inside.
    let list = format!("D:P(A;OICI;FA;;;{})", &*user);
    let descriptor: LocalBox<SecurityDescriptor> = list.parse()?;
    where_supported(set_access_list(path, &descriptor))
}

/// Lets those use `to` who may use `from`.
pub fn copy_permissions(from: &Path, to: &Path) -> io::Result<()> {
    let descriptor = GetNamedSecurityInfo(from, SE_FILE_OBJECT, SecurityInformation::Dacl);
    where_supported(descriptor.and_then(|it| set_access_list(to, &it)))
}

/// The list is protected, so the parent's entries are not added to it.
fn set_access_list(path: &Path, descriptor: &SecurityDescriptor) -> io::Result<()> {
    // A file that is open to all, as on a FAT drive, has a null list, at which `dacl` panics.
    let text = descriptor.as_sddl()?;
    if text.to_string_lossy().contains("NO_ACCESS_CONTROL") {
        return Ok(());
    }
    // This form may be longer than 260 characters.
    let path = path.canonicalize()?;
    let parts = SecurityInformation::Dacl | SecurityInformation::ProtectedDacl;
    let list = descriptor.dacl();
    SetNamedSecurityInfo(&path, SE_FILE_OBJECT, parts, None, None, list, None)
}

fn where_supported(outcome: io::Result<()>) -> io::Result<()> {
    match outcome.as_ref().map_err(io::Error::raw_os_error) {
        Err(Some(code)) if NO_ACCESS_LISTS.contains(&code) => Ok(()),
        _ => outcome,
    }
}

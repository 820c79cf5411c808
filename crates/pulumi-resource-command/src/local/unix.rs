//! What running a command needs from the operating system.

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};

/// The interpreter when the program names none.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// A process group, which is killed when this is dropped.
pub struct Group(Option<Pid>);

impl Group {
    /// Starts a process as the leader of a new group.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((child, Self(leader)))
    }

    /// Asks its processes to end.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Lets its processes live on.
    pub fn release(&mut self) {
        self.0 = None;
    }

    fn signal(&self, signal: Signal) {
        if let Some(leader) = self.0 {
            // It may have ended already.
            kill_process_group(leader, signal).ok();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}

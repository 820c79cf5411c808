use std::path::{Path, PathBuf};
use std::time::Duration;

use pulumi_provider::Result;
use russh::keys::agent::client::AgentClient;
use rustix::fs::{Access, access};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use tokio::net::UnixStream;
use tokio::process::{Child, Command};

use super::descendants;

/// The interpreter when the program names none.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// How often a running command is checked for having been stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(100);

/// A command whose program is looked up on the plugin's `PATH`. Only one that is not there is
/// looked up on the `PATH` that the command is given.
pub fn command(program: &str, _dir: Option<&Path>) -> Command {
    let mut command = Command::new(find(program).unwrap_or_else(|| program.into()));
    command.arg0(program);
    command
}

fn find(program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return None;
    }
    let can_run = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    let found = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| can_run(path))?;
    // The command may run in another folder.
    std::path::absolute(found).ok()
}

pub async fn connect_to_agent(socket: &Path) -> Result<AgentClient<UnixStream>> {
    Ok(AgentClient::connect_uds(socket).await?)
}

/// A process group, which is killed when this is dropped.
pub struct Group(Option<Pid>);

impl Group {
    /// Starts a process as the leader of a new group.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Child, Self)> {
        let child = command.process_group(0).spawn()?;
        let leader = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((child, Self(leader)))
    }

    /// Completes if one of its processes reads from the terminal or changes its settings. The
    /// terminal is the CLI's, so the system then stops the whole group, and nothing would resume it.
    pub async fn stopped_by_terminal(&self) {
        let Some(leader) = self.0 else {
            return std::future::pending().await;
        };
        tokio::select! {
            () = self.leader_stopped_by_terminal() => {}
            () = descendants::stopped_by_terminal(leader) => {}
        }
    }

    async fn leader_stopped_by_terminal(&self) {
        let causes = [Signal::TTIN, Signal::TTOU].map(|signal| Some(signal.as_raw()));
        while !causes.contains(&self.stopping_signal()) {
            tokio::time::sleep(STOP_CHECK_INTERVAL).await;
        }
    }

    fn stopping_signal(&self) -> Option<i32> {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(self.0?), options).ok()??;
        status.stopping_signal()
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

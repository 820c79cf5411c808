use std::path::{Path, is_separator};

use plugin_support::platform::{self, ProcessTree, with_slashes};
use pulumi_provider::{Error, Result};
use russh::keys::agent::client::AgentClient;
use tokio::net::windows::named_pipe::NamedPipeClient;
use tokio::process::{Child, Command};

/// The interpreter when the program names none.
pub const SHELL: [&str; 2] = ["cmd", "/C"];

/// A command whose program is looked up on the plugin's `PATH`. A relative path starts at `dir`.
pub fn command(program: &str, dir: Option<&Path>) -> Command {
    match dir {
        Some(dir) if program.contains(is_separator) => platform::command(dir.join(program)),
        _ => platform::command(program),
    }
}

pub async fn connect_to_agent(pipe: &Path) -> Result<AgentClient<NamedPipeClient>> {
    // Any other path would be opened as a file, and written to.
    let name = with_slashes(&pipe.to_string_lossy()).to_lowercase();
    if !name.starts_with("//./pipe/") {
        return Err(Error::new(format!(
            r"{} is not a named pipe; OpenSSH's agent is at \\.\pipe\openssh-ssh-agent",
            pipe.display()
        )));
    }
    Ok(AgentClient::connect_named_pipe(pipe).await?)
}

/// A process and those that it starts, which are killed when this is dropped.
pub struct Group(ProcessTree);

impl Group {
    pub fn spawn(command: &mut Command) -> std::io::Result<(Child, Self)> {
        let child = command.kill_on_drop(true).spawn()?;
        let tree = ProcessTree::of(&child);
        Ok((child, Self(tree)))
    }

    /// Windows stops no process for using the console.
    pub async fn stopped_by_terminal(&self) {
        std::future::pending().await
    }

    /// Kills its processes, since Windows has no way to ask.
    pub fn terminate(&mut self) {
        self.0.kill();
    }

    /// Lets its processes live on.
    pub fn release(&mut self) {
        self.0.release();
    }
}

//! Commands and copies over SSH.

mod connection;
mod copy;
mod exec;
mod host;
mod host_key;
mod login;
mod sftp;

use pulumi_provider::prelude::*;

pub use copy::{CopyFile, CopyToRemote};

use crate::common::{Feed, Printed, PrintedPlan, Steps, Text, imported, random_id};
use crate::transcript::Shown;
use connection::Connection;

/// A command that runs on another machine when the resource is created, updated or deleted.
#[derive(Default, Properties)]
#[pulumi(module = "remote")]
pub struct Command {
    /// How to reach the machine.
    connection: Secret<Connection>,
    #[pulumi(flatten)]
    steps: Steps,
    #[pulumi(flatten)]
    feed: Feed,
    /// Which streams to show while the command runs. Both if unset. It does not affect the outputs.
    logging: Option<Logging>,
}

impl Command {
    async fn run(&self, cx: &Context, command: &Text, previous: &Printed) -> Result<Printed> {
        let connection = self.connection.expose();
        exec::run(cx, connection, &self.feed, self.shown(), command, previous).await
    }

    fn shown(&self) -> Shown {
        match self.logging {
            None | Some(Logging::StdoutAndStderr) => Shown::Both,
            Some(Logging::Stdout) => Shown::Stdout,
            Some(Logging::Stderr) => Shown::Stderr,
            Some(Logging::None) => Shown::Neither,
        }
    }
}

impl Resource for Command {
    type Outputs = Printed;

    async fn create(&self, cx: &Context) -> Result<(String, Printed)> {
        let printed = match &self.steps.create {
            Some(command) => self.run(cx, command, &Printed::default()).await?,
            None => Printed::default(),
        };
        Ok((random_id(cx.urn().name()), printed))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Printed> {
        match self.steps.on_update() {
            Some(command) => self.run(cx, command, &old.outputs).await,
            None => Ok(old.outputs),
        }
    }

    async fn delete(cx: &Context, old: State<Self>) -> Result<()> {
        if let Some(command) = &old.inputs.steps.delete {
            old.inputs.run(cx, command, &old.outputs).await?;
        }
        Ok(())
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(imported(id, Self::default())))
    }

    fn preview(_: &Context, plan: &CommandPlan) -> PrintedPlan {
        plan.steps.printed()
    }
}

/// Which of a remote command's streams are shown.
#[derive(Clone, Copy, Enum)]
#[pulumi(module = "remote")]
enum Logging {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
    /// Both.
    StdoutAndStderr,
    /// Neither.
    None,
}

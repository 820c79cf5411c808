//! Commands and copies over SSH.

mod connection;
mod copy;
mod exec;
mod login;

use pulumi_provider::prelude::*;

pub use copy::{CopyFile, CopyToRemote};

use crate::common::{Feed, Printed, PrintedPlan, Steps, blank, random_id};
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

impl Resource for Command {
    type Outputs = Printed;

    async fn create(&self, cx: &Context) -> Result<(String, Printed)> {
        let printed = match &self.steps.create {
            Some(command) => exec::run(cx, self, command, &Printed::default()).await?,
            None => Printed::default(),
        };
        Ok((random_id(cx.urn().name()), printed))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Printed> {
        match self.steps.on_update() {
            Some(command) => exec::run(cx, self, command, &old.outputs).await,
            None => Ok(old.outputs),
        }
    }

    async fn delete(cx: &Context, old: State<Self>) -> Result<()> {
        if let Some(command) = &old.inputs.steps.delete {
            exec::run(cx, &old.inputs, command, &old.outputs).await?;
        }
        Ok(())
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(blank(id, Self::default())))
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

/// Gives up on `work` when the user interrupts or the timeout passes.
async fn unless_cancelled<T>(cx: &Context, work: impl Future<Output = Result<T>>) -> Result<T> {
    cx.cancellation_token()
        .run_until_cancelled(work)
        .await
        .unwrap_or_else(|| Err(Error::new("interrupted")))
}

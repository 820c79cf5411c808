//! Commands and copies over SSH.

mod algorithms;
mod connection;
mod copy;
mod exec;
mod host;
mod host_key;
mod login;
mod private_key;
mod renames;
mod sftp;

use pulumi_provider::prelude::*;

pub use copy::{CopyFile, CopyToRemote};

use crate::common::{Feed, Printed, Steps, Text, imported, random_id};
use crate::transcript::Shown;
use connection::{Connection, Reached, ReachedPlan, Route};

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
    /// Which streams to show while the command runs. If unset, both, or neither if they may hold a
    /// secret. It does not affect the outputs.
    logging: Option<Logging>,
}

impl Command {
    async fn run(
        &self,
        cx: &Context,
        route: &Route<'_>,
        command: &Text,
        previous: &Printed,
    ) -> Result<Printed> {
        exec::run(cx, route, &self.feed, self.shown(), command, previous).await
    }

    /// Whether the only change is a key that another resource has remembered and passed on.
    fn only_gains_keys(&self, old: &Self) -> bool {
        let connection = Secret::new(self.connection.expose().without_first_seen_keys());
        let mut inputs = self.to_map();
        inputs.insert("connection".into(), connection.to_value());
        inputs == old.to_map()
    }

    fn shown(&self) -> Option<Shown> {
        self.logging.map(|logging| match logging {
            Logging::StdoutAndStderr => Shown::Both,
            Logging::Stdout => Shown::Stdout,
            Logging::Stderr => Shown::Stderr,
            Logging::None => Shown::Neither,
        })
    }
}

#[derive(Default, Properties)]
pub struct Ran {
    #[pulumi(flatten)]
    printed: Printed,
    #[pulumi(flatten)]
    reached: Reached,
}

impl Resource for Command {
    type Outputs = Ran;

    async fn create(&self, cx: &Context) -> Result<(String, Ran)> {
        let route = Route::new(cx, self.connection.expose(), None);
        let printed = match &self.steps.create {
            Some(command) => self.run(cx, &route, command, &Printed::default()).await?,
            None => Printed::default(),
        };
        let reached = route.reached();
        Ok((random_id(cx.urn().name()), Ran { printed, reached }))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Ran> {
        let route = Route::new(cx, self.connection.expose(), Some(&old.outputs.reached));
        let printed = match self.steps.on_update() {
            Some(command) if !self.only_gains_keys(&old.inputs) => {
                self.run(cx, &route, command, &old.outputs.printed).await?
            }
            _ => old.outputs.printed,
        };
        let reached = route.reached();
        Ok(Ran { printed, reached })
    }

    async fn delete(cx: &Context, old: State<Self>) -> Result<()> {
        let Some(command) = &old.inputs.steps.delete else {
            return Ok(());
        };
        let Ran { printed, reached } = &old.outputs;
        let route = Route::new(cx, old.inputs.connection.expose(), Some(reached));
        let outcome = old.inputs.run(cx, &route, command, printed).await;
        if let Some(property) = route.stranger() {
            cx.warning(format!(
                "the delete command was not run, because the machine at {property}.host does not \
                 have the key that was first seen there. If it is the same machine, run the \
                 command yourself"
            ));
            return Ok(());
        }
        outcome.map(drop)
    }

    async fn read(_: &Context, mut old: State<Self>) -> Result<Option<State<Self>>> {
        old.inputs.feed.protect(&mut old.outputs.printed);
        Ok(Some(old))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(imported(id, Self::default())))
    }

    fn preview(_: &Context, plan: &CommandPlan) -> RanPlan {
        RanPlan {
            printed: plan.feed.printed(),
            reached: ReachedPlan::by(&plan.connection),
        }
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

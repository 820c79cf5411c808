//! Commands on the machine that runs Pulumi.

mod files;
mod process;
mod shell;

use std::collections::BTreeMap;

use pulumi_provider::prelude::*;

use crate::common::{Feed, Printed, Steps, Text, imported, random_id};
use crate::secrecy::Secrecy;
use files::Rules;
use shell::Shell;

/// A longer input is data, and looking for each of its lines in each line of output would be slow.
const LONGEST_MASKED_STDIN: usize = 64 << 10;

/// A local command that runs when the resource is created, updated or deleted.
#[derive(Default, Properties)]
#[pulumi(module = "local")]
pub struct Command {
    #[pulumi(flatten)]
    steps: Steps,
    #[pulumi(flatten)]
    shell: Shell,
}

impl Command {
    async fn run(&self, cx: &Context, command: &Text, previous: &Printed) -> Result<Produced> {
        let secrecy = self.shell.feed.secrecy(previous);
        produce(cx, &self.shell, command, previous, secrecy).await
    }
}

impl Resource for Command {
    type Outputs = Produced;

    async fn create(&self, cx: &Context) -> Result<(String, Produced)> {
        let produced = match &self.steps.create {
            Some(command) => self.run(cx, command, &Printed::default()).await?,
            None => Produced::default(),
        };
        Ok((random_id(cx.urn().name()), produced))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Produced> {
        match self.steps.on_update() {
            Some(command) => self.run(cx, command, &old.outputs.printed).await,
            None => Ok(old.outputs),
        }
    }

    async fn delete(cx: &Context, old: State<Self>) -> Result<()> {
        if let Some(command) = &old.inputs.steps.delete {
            let (shell, previous) = (&old.inputs.shell, &old.outputs.printed);
            process::run(cx, shell, command, previous, shell.feed.secrecy(previous)).await?;
        }
        Ok(())
    }

    async fn read(_: &Context, mut old: State<Self>) -> Result<Option<State<Self>>> {
        old.inputs.shell.feed.protect(&mut old.outputs.printed);
        Ok(Some(old))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(imported(id, Self::default())))
    }

    fn preview(_: &Context, plan: &CommandPlan) -> ProducedPlan {
        ProducedPlan {
            printed: plan.shell.feed.printed(),
            ..Default::default()
        }
    }

    fn check(_: &Context, plan: &CommandPlan) -> Vec<CheckFailure> {
        let globs = [
            ("assetPaths", &plan.shell.asset_paths),
            ("archivePaths", &plan.shell.archive_paths),
        ];
        let mut failures = Vec::new();
        for (name, globs) in globs {
            if let Some(Some(globs)) = globs.known()
                && let Err(error) = Rules::parse(&globs)
            {
                failures.push(CheckFailure::new(name, error.to_string()));
            }
        }
        failures
    }
}

/// Runs a local command every time the program runs, in previews too.
#[derive(Clone, Properties)]
#[pulumi(module = "local")]
pub struct Run {
    /// The command to run.
    command: Text,
    #[pulumi(flatten)]
    shell: Shell,
}

#[derive(Properties)]
pub struct Ran {
    #[pulumi(flatten)]
    arguments: Run,
    #[pulumi(flatten)]
    produced: Produced,
}

impl Function for Run {
    type Outputs = Ran;

    async fn invoke(&self, cx: &Context) -> Result<Ran> {
        hide_likely_secrets(cx, &self.command, &self.shell.feed);
        let previous = Printed::default();
        let secrecy = match self.shell.feed.secrecy(&previous) {
            Secrecy::None => Secrecy::Possible,
            known => known,
        };
        let produced = produce(cx, &self.shell, &self.command, &previous, secrecy).await?;
        Ok(Ran {
            arguments: self.clone(),
            produced,
        })
    }
}

/// SDKs do not tell a function which arguments are secret, so this masks those that usually carry
/// one.
fn hide_likely_secrets(cx: &Context, command: &Text, feed: &Feed) {
    cx.hide_in_this_call(&command.value);
    for value in feed.environment.iter().flat_map(BTreeMap::values) {
        cx.hide_in_this_call(value);
    }
    if let Some(stdin) = &feed.stdin
        && stdin.len() <= LONGEST_MASKED_STDIN
    {
        cx.hide_in_this_call(stdin);
    }
}

/// Runs a command, and gathers the files that it leaves.
async fn produce(
    cx: &Context,
    shell: &Shell,
    command: &Text,
    previous: &Printed,
    secrecy: Secrecy,
) -> Result<Produced> {
    let asset_rules = shell.asset_paths.as_deref().map(Rules::parse).transpose()?;
    let archive_rules = shell
        .archive_paths
        .as_deref()
        .map(Rules::parse)
        .transpose()?;
    let printed = process::run(cx, shell, command, previous, secrecy).await?;
    let dir = match shell.dir() {
        Some(dir) => dir.to_owned(),
        None => std::env::current_dir()?,
    };
    let gather = move || {
        Ok(Produced {
            printed,
            assets: asset_rules.map(|rules| rules.assets(&dir)).transpose()?,
            archive: archive_rules.map(|rules| rules.archive(&dir)).transpose()?,
        })
    };
    tokio::task::spawn_blocking(gather).await?
}

#[derive(Default, Properties)]
pub struct Produced {
    #[pulumi(flatten)]
    printed: Printed,
    /// The files that `assetPaths` matched, by relative path.
    assets: Option<BTreeMap<String, AssetOrArchive>>,
    /// The files that `archivePaths` matched.
    archive: Option<Archive>,
}

//! Commands on the machine that runs Pulumi.

mod files;
mod process;
mod shell;

use std::collections::BTreeMap;

use pulumi_provider::prelude::*;

use crate::common::{Feed, Printed, Steps, Text, imported, random_id};
use crate::secrecy::{Marked, Secrecy};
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
        let feed = &old.inputs.shell.feed;
        feed.protect(&mut old.outputs.printed);
        if feed.has_secret.0 {
            old.outputs.hide_files();
        }
        Ok(Some(old))
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(imported(id, Self::default())))
    }

    fn preview(_: &Context, plan: &CommandPlan) -> ProducedPlan {
        let shell = &plan.shell;
        let files = |globs: &Value| {
            let is_secret = shell.feed.has_secret.0 && !globs.is_null();
            Value::Unknown.secret_if(is_secret)
        };
        ProducedPlan {
            printed: shell.feed.printed(),
            assets: Planned::from_value(files(shell.asset_paths.value())),
            archive: Planned::from_value(files(shell.archive_paths.value())),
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
    if asset_rules.is_none() && archive_rules.is_none() {
        return Ok(Produced {
            printed,
            ..Produced::default()
        });
    }
    let dir = match shell.dir() {
        Some(dir) => dir.to_owned(),
        None => std::env::current_dir()?,
    };
    let gather = move || {
        let assets = asset_rules.map(|rules| rules.assets(&dir)).transpose()?;
        let archive = archive_rules.map(|rules| rules.archive(&dir)).transpose()?;
        let is_secret = secrecy == Secrecy::Known;
        Ok(Produced {
            printed,
            assets: assets.map(|value| Marked { value, is_secret }),
            archive: archive.map(|value| Marked { value, is_secret }),
        })
    };
    tokio::task::spawn_blocking(gather).await?
}

#[derive(Default, Properties)]
pub struct Produced {
    #[pulumi(flatten)]
    printed: Printed,
    /// The files that `assetPaths` matched, by relative path.
    assets: Option<Marked<BTreeMap<String, AssetOrArchive>>>,
    /// The files that `archivePaths` matched.
    archive: Option<Marked<Archive>>,
}

impl Produced {
    /// A weak secret could be guessed from the hash of a file that holds it.
    fn hide_files(&mut self) {
        if let Some(assets) = &mut self.assets {
            assets.is_secret = true;
        }
        if let Some(archive) = &mut self.archive {
            archive.is_secret = true;
        }
    }
}

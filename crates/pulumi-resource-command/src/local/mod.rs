//! Commands on the machine that runs Pulumi.

mod files;
mod process;
mod unix;

use std::collections::BTreeMap;
use std::path::PathBuf;

use pulumi_provider::prelude::*;

use crate::common::{Feed, Printed, Steps, Text, blank, random_id};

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

impl Resource for Command {
    type Outputs = Produced;

    async fn create(&self, cx: &Context) -> Result<(String, Produced)> {
        let produced = match &self.steps.create {
            Some(command) => self.shell.produce(cx, command, &Printed::default()).await?,
            None => Produced::default(),
        };
        Ok((random_id(cx.urn().name()), produced))
    }

    async fn update(&self, cx: &Context, old: State<Self>) -> Result<Produced> {
        match self.steps.on_update() {
            Some(command) => self.shell.produce(cx, command, &old.outputs.printed).await,
            None => Ok(old.outputs),
        }
    }

    async fn delete(cx: &Context, old: State<Self>) -> Result<()> {
        if let Some(command) = &old.inputs.steps.delete {
            process::run(cx, &old.inputs.shell, command, &old.outputs.printed).await?;
        }
        Ok(())
    }

    async fn import(_: &Context, id: String) -> Result<Option<State<Self>>> {
        Ok(Some(blank(id, Self::default())))
    }

    fn preview(_: &Context, plan: &CommandPlan) -> ProducedPlan {
        ProducedPlan {
            printed: plan.steps.printed(),
            ..Default::default()
        }
    }

    fn check(_: &Context, plan: &CommandPlan) -> Vec<CheckFailure> {
        let globs = [
            ("assetPaths", &plan.shell.asset_paths),
            ("archivePaths", &plan.shell.archive_paths),
        ];
        let failure = |(name, globs): (&str, &Planned<Option<Vec<String>>>)| {
            Some(CheckFailure::new(
                name,
                files::Rules::parse(&globs.known()??).err()?.to_string(),
            ))
        };
        globs.into_iter().filter_map(failure).collect()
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
        // SDKs do not tell a function which arguments are secret, so mask those that usually carry one.
        let Feed {
            stdin, environment, ..
        } = &self.shell.feed;
        let stdin = stdin
            .iter()
            .filter(|text| text.len() <= LONGEST_MASKED_STDIN);
        environment
            .iter()
            .flat_map(BTreeMap::values)
            .chain(stdin)
            .for_each(|text| cx.hide_in_this_call(text));
        let produced = self
            .shell
            .produce(cx, &self.command, &Printed::default())
            .await?;
        Ok(Ran {
            arguments: self.clone(),
            produced,
        })
    }
}

#[derive(Clone, Default, Properties)]
pub struct Shell {
    #[pulumi(flatten)]
    feed: Feed,
    /// Which streams to show while the command runs. Both if unset. It does not affect the outputs.
    logging: Option<Logging>,
    /// The program and arguments that the command is appended to. `["/bin/sh", "-c"]` if unset.
    interpreter: Option<Vec<String>>,
    /// The folder to run in, which must exist. The program's if unset.
    dir: Option<PathBuf>,
    /// Globs of the files to return in `assets`. `**` crosses folders, `!` excludes, and the last match wins.
    asset_paths: Option<Vec<String>>,
    /// Globs of the files to return in `archive`, written as for `assetPaths`.
    archive_paths: Option<Vec<String>>,
}

impl Shell {
    async fn produce(&self, cx: &Context, command: &Text, previous: &Printed) -> Result<Produced> {
        let parse =
            |globs: &Option<Vec<String>>| globs.as_deref().map(files::Rules::parse).transpose();
        let (asset_rules, archive_rules) = (parse(&self.asset_paths)?, parse(&self.archive_paths)?);
        let printed = process::run(cx, self, command, previous).await?;
        let dir = self
            .dir
            .clone()
            .filter(|dir| !dir.as_os_str().is_empty())
            .map_or_else(std::env::current_dir, Ok)?;
        let gather = move || {
            let assets = asset_rules.map(|rules| rules.assets(&dir)).transpose()?;
            let archive = archive_rules.map(|rules| rules.archive(&dir)).transpose()?;
            Ok(Produced {
                printed,
                assets,
                archive,
            })
        };
        tokio::task::spawn_blocking(gather).await?
    }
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

/// Which of a command's streams are shown.
#[derive(Clone, Copy, Enum)]
#[pulumi(module = "local")]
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

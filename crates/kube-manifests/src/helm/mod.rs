//! Helm, run as a program: finding charts, rendering them and managing releases.
//!
//! Helm 3.14 and later and Helm 4 give the same results here; the differences in their flags stay inside.

mod cache;
mod chart;
mod complaint;
mod fetch;
mod ignore;
pub mod record;
mod release;
mod template;

use std::ffi::OsStr;
use std::path::PathBuf;

use kube_yaml::to_json_string;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

pub use self::chart::Chart;
pub use self::fetch::{Dependencies, Repository, Source};
pub use self::release::{Action, Deployment, Revision};
pub use self::template::{Hook, PostRenderer, Rendered, Template};
use crate::process::{self, Finished, Flags};
use crate::programs::Program;
use crate::scratch::Scratch;
use crate::{Programs, Result};

/// Variables that would send Helm to another cluster than the one it is given, or make it print values.
const OVERRIDES: [&str; 9] = [
    "HELM_DEBUG",
    "HELM_KUBEAPISERVER",
    "HELM_KUBEASGROUPS",
    "HELM_KUBEASUSER",
    "HELM_KUBECAFILE",
    "HELM_KUBECONTEXT",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY",
    "HELM_KUBETLS_SERVER_NAME",
    "HELM_KUBETOKEN",
];

/// How Helm is run.
#[derive(Clone, Default)]
pub struct Settings {
    /// Variables such as `HELM_DRIVER` to set, or with `None` to hide.
    pub environment: Vec<(&'static str, Option<String>)>,
    /// The text of a kubeconfig whose current context is the cluster. Without one Helm sees no cluster.
    pub kubeconfig: Option<String>,
    /// Helm's limit on requests per second.
    pub qps: Option<f64>,
    /// How many requests Helm may send at once.
    pub burst: Option<u32>,
    /// Where downloaded charts are kept. Without it each is downloaded afresh.
    pub cache: Option<PathBuf>,
}

/// Helm, ready for one piece of work. Its temporary files go when it is dropped.
pub struct Helm {
    program: Program,
    settings: Settings,
    scratch: Scratch,
    cancel: CancellationToken,
}

impl Helm {
    /// Finds Helm. `cancel` stops whatever it is running.
    pub async fn new(
        programs: &Programs,
        settings: Settings,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let helm = Self {
            program: programs.helm().await?,
            settings,
            scratch: Scratch::new()?,
            cancel,
        };
        helm.scratch.write(
            "kubeconfig",
            helm.settings.kubeconfig.as_deref().unwrap_or_default(),
        )?;
        Ok(helm)
    }

    /// Whether this is Helm 4 or later.
    pub fn is_v4(&self) -> bool {
        self.program.version.0 >= 4
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program.path);
        command
            .args(words)
            .env("KUBECONFIG", self.scratch.path("kubeconfig"));
        for name in OVERRIDES {
            command.env_remove(name);
        }
        for (name, value) in &self.settings.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.option(
            "qps",
            self.settings
                .qps
                .map(|qps| qps.to_string())
                .unwrap_or_default(),
        );
        command.option(
            "burst-limit",
            self.settings
                .burst
                .map(|burst| burst.to_string())
                .unwrap_or_default(),
        );
        command
    }

    async fn run(&self, command: &mut Command) -> Result<String> {
        complaint::output(self.run_with_input(command, "").await?)
    }

    async fn run_with_input(&self, command: &mut Command, input: &str) -> Result<Finished> {
        let subcommand = command.as_std().get_args().next().unwrap_or_default();
        let subcommand = subcommand.display().to_string();
        process::run(command, &subcommand, input, &self.cancel).await
    }

    /// Runs a command that has `--values=-` among its flags.
    async fn run_with_values(&self, command: &mut Command, values: &Value) -> Result<Finished> {
        self.run_with_input(command, &to_json_string(values)).await
    }

    /// Makes `runner -- program` the post-renderer. Helm 4 runs one only as a plugin, so it gets one.
    fn plug_in(&self, command: &mut Command, runner: &str, program: &OsStr) -> Result<()> {
        // Helm expands variables in a plugin's command and splits it at spaces, but only expands its arguments.
        let plugin = json!({
            "apiVersion": "v1", "type": "postrenderer/v1", "name": "postrender", "version": "1.0.0", "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [{"command": runner, "args": ["--", "${POST_RENDERER}"]}]},
        });
        self.scratch
            .write("plugins/postrender/plugin.yaml", to_json_string(&plugin))?;
        command
            .env("HELM_PLUGINS", self.scratch.path("plugins"))
            .env("POST_RENDERER", program);
        command.option("post-renderer", "postrender");
        Ok(())
    }

    /// A path from Helm's environment, such as `HELM_REPOSITORY_CONFIG`.
    async fn path_of(&self, variable: &str) -> Result<PathBuf> {
        Ok(self
            .run(&mut self.command(&["env", variable]))
            .await?
            .trim_end()
            .into())
    }
}

fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

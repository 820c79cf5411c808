//! Starts the Helm program, with the environment and the flags that all its commands share.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use kube_yaml::to_json_string;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::complaint;
use super::gateway::{Gateway, Opening};
use super::library::Library;
use crate::error::{Context, Result, fail};
use crate::process::{Command, Finished};
use crate::programs::Program;
use crate::scratch::Scratch;
use crate::slots;

const KUBECONFIG_FILE: &str = "kubeconfig";

/// Variables that would send Helm to another cluster than the one it is given, or make it print
/// values.
const HIDDEN_VARIABLES: [&str; 9] = [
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
    /// Helm's way to the cluster. Without it Helm sees none.
    pub gateway: Option<Arc<dyn Gateway>>,
    /// Where downloaded charts are kept. Without it each is downloaded afresh.
    pub cache: Option<PathBuf>,
    /// The charts that this run has loaded.
    pub charts: Arc<Library>,
}

/// A Helm program, its settings and its temporary files.
pub(super) struct Runner {
    pub(super) program: Program,
    pub(super) settings: Settings,
    pub(super) scratch: Scratch,
    pub(super) cancel: CancellationToken,
}

impl Runner {
    pub(super) fn new(
        program: Program,
        settings: Settings,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        // An empty file keeps Helm from reading the user's own.
        scratch.write(KUBECONFIG_FILE, "")?;
        Ok(Self {
            program,
            settings,
            scratch,
            cancel,
        })
    }

    pub(super) fn is_v4(&self) -> bool {
        self.program.version >= (4, 0, 0)
    }

    pub(super) fn is_reference(&self) -> bool {
        self.program.is_reference_helm()
    }

    /// Starts the command line of a subcommand, such as `get values`.
    pub(super) fn command(&self, subcommand: &'static str) -> Command {
        let mut command = Command::new(&self.program.path, subcommand);
        command.env("KUBECONFIG", self.scratch.path(KUBECONFIG_FILE));
        for name in HIDDEN_VARIABLES {
            command.env_remove(name);
        }
        for (name, value) in &self.settings.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // The gateway applies our own limits.
        command.env("HELM_QPS", "-1");
        // Nothing can be written below a file. A cache's path would hold the gateway's token.
        command.env("KUBECACHEDIR", self.scratch.path(KUBECONFIG_FILE));
        command
    }

    /// Runs a command, whether it succeeds or not.
    pub(super) async fn run(&self, command: &mut Command) -> Result<Finished> {
        slots::for_long(self.start_with_gateway(command, None)).await
    }

    /// Runs a command that has `--values=-` among its flags, whether it succeeds or not.
    pub(super) async fn run_with_values(
        &self,
        command: &mut Command,
        values: &Value,
    ) -> Result<Finished> {
        slots::for_long(self.start_with_gateway(command, Some(values))).await
    }

    async fn start_with_gateway(
        &self,
        command: &mut Command,
        values: Option<&Value>,
    ) -> Result<Finished> {
        self.start(command, values, self.open_gateway()?).await
    }

    /// The gateway to the cluster, if there is a cluster.
    pub(super) fn open_gateway(&self) -> Result<Option<Opening>> {
        match &self.settings.gateway {
            Some(gateway) if gateway.has_cluster() => {
                let opening = gateway.open().context("cannot open a gateway for Helm")?;
                Ok(Some(opening))
            }
            _ => Ok(None),
        }
    }

    /// Runs a command at once. The caller takes a slot for it.
    pub(super) async fn start(
        &self,
        command: &mut Command,
        values: Option<&Value>,
        gateway: Option<Opening>,
    ) -> Result<Finished> {
        if let Some(gateway) = &gateway {
            command.env("HELM_KUBEAPISERVER", &gateway.address);
        }
        // Helm 4 drops a last line that has no line end and is a multiple of 4,096 bytes long.
        let line = values.map(|values| to_json_string(values) + "\n");
        command.run(&line.unwrap_or_default(), &self.cancel).await
    }

    /// The standard output of a command that must succeed.
    pub(super) async fn output(&self, command: &mut Command) -> Result<String> {
        complaint::output(self.run(command).await?)
    }

    /// Makes `program` the post-renderer. Helm 4 runs one only as a plugin, so it gets one.
    pub(super) fn add_post_renderer_plugin(
        &self,
        command: &mut Command,
        program: &OsStr,
    ) -> Result<()> {
        // Helm splits a plugin's command at spaces, and only then expands variables.
        let platform_command = json!({"command": "${POST_RENDERER}"});
        let plugin = json!({
            "apiVersion": "v1",
            "type": "postrenderer/v1",
            "name": "postrender",
            "version": "1.0.0",
            "runtime": "subprocess",
            "runtimeConfig": {"platformCommand": [platform_command]},
        });
        self.scratch
            .write("plugins/postrender/plugin.yaml", to_json_string(&plugin))?;
        command.env("HELM_PLUGINS", self.scratch.path("plugins"));
        command.env("POST_RENDERER", program);
        command.option("post-renderer", "postrender");
        Ok(())
    }
}

/// The JSON object, or list of objects, that Helm printed on a line of its own.
pub(super) fn json_in(output: &str) -> Result<Value> {
    let Some(line) = output
        .lines()
        .find(|line| line.starts_with('{') || line.starts_with("[{"))
    else {
        fail!("Helm printed no JSON")
    };
    kube_yaml::document(line).context("cannot read Helm's answer")
}

//! Getting `helm template` to print a chart for exactly the capabilities that we name.
//!
//! Its flags cannot always do that. Helm 3 cuts a vendor's suffix from `--kube-version`, Helm 4
//! ignores the flags when `lookup` is on, and each release has its own list of built-in APIs. On
//! Windows, a large cluster's APIs do not fit on a command line. Then Helm makes a trial install
//! against a gateway, and takes the capabilities from there.

use std::env;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::chart::Chart;
use super::gateway::{Gateway, Opening};
use super::runner::Runner;
use super::{complaint, tuning};
use crate::error::Context;
use crate::process::{Command, Finished};
use crate::{Error, Result, platform, slots};

/// The API versions that the reference Helm claims for every cluster, one to a line.
const BUILT_IN_APIS: &str = include_str!("built_in_apis.txt");

/// A trial install refuses kinds that are not served yet. So under Helm 3 a post-renderer turns the
/// objects into comments, in base64.
const WRAP_IN_COMMENTS: &str = "echo '#' && base64 | sed 's/^/#/'";
/// Where there is no `sh`, this very program is that post-renderer. This variable asks it to be.
const WRAP_VARIABLE: &str = "PULUMI_K8S_WRAP_IN_COMMENTS";

/// What each API adds to a command line, apart from its name.
const API_FLAG: &str = r#" --api-versions=\"\""#;

/// One chart to print.
pub(super) struct Job<'a> {
    pub helm: &'a Runner,
    pub chart: &'a Chart,
    /// The chart's folder or archive, or a copy.
    pub path: &'a Path,
    pub name: &'a str,
    pub namespace: &'a str,
    pub values: &'a Value,
    pub kube_version: &'a str,
    pub api_versions: &'a [String],
    pub includes_crds: bool,
}

impl Job<'_> {
    /// `crds/`, the templates and the hooks, each under its header.
    pub async fn print(&self) -> Result<String> {
        let Some(gateway) = self.helm.settings.gateway.as_deref() else {
            return self.with_flags(false).await;
        };
        let has_suffix = self.kube_version.contains(['-', '+']);
        let flags = self.given_apis().map(|name| API_FLAG.len() + name.len());
        if self.helm.is_reference() && !has_suffix && platform::has_room_for_flags(flags.sum()) {
            return self.with_flags(true).await;
        }
        if self.helm.is_v4() {
            self.try_with_helm_4(gateway).await
        } else {
            self.try_with_helm_3(gateway).await
        }
    }

    /// With `may_look_up`, `lookup` sees the cluster, if there is one.
    async fn with_flags(&self, may_look_up: bool) -> Result<String> {
        let _slot = slots::take().await;
        let cluster = if may_look_up {
            self.helm.open_gateway()?
        } else {
            None
        };
        let mut command = self.command();
        command.option("kube-version", self.kube_version);
        command.switch("dry-run=server", cluster.is_some());
        let mut api_versions: Vec<_> = self.given_apis().collect();
        if !self.helm.is_reference() {
            api_versions.extend(BUILT_IN_APIS.lines());
        }
        for name in api_versions {
            // Helm reads each flag as a line of CSV.
            command.option("api-versions", format!("\"{}\"", name.replace('"', "\"\"")));
        }
        complaint::output(self.run(command, cluster).await?)
    }

    async fn try_with_helm_3(&self, gateway: &dyn Gateway) -> Result<String> {
        let mut command = self.command();
        command.arg("--validate");
        add_wrapper(&mut command)?;
        let printed = complaint::output(self.run_trial(command, gateway, &[]).await?)?;
        let hooks = printed
            .find("\n---\n")
            .map_or("", |end| &printed[end + 1..]);
        Ok(unwrap(&printed[..printed.len() - hooks.len()])? + hooks)
    }

    /// Helm 4 would rewrite what it gave a post-renderer. So it tries again, with the kinds that it
    /// missed served for the check alone.
    async fn try_with_helm_4(&self, gateway: &dyn Gateway) -> Result<String> {
        let mut finished = self.run_trial(self.command(), gateway, &[]).await?;
        let missed = complaint::unserved_kinds(&finished);
        if !missed.is_empty() {
            finished = self.run_trial(self.command(), gateway, &missed).await?;
        }
        // The older Chart passes over a document that is no object, and has no use for `lookup`.
        if complaint::is_about_rendered_objects(&finished) && !gateway.has_cluster() {
            return self.with_flags(false).await;
        }
        complaint::output(finished)
    }

    async fn run_trial(
        &self,
        mut command: Command,
        gateway: &dyn Gateway,
        missed: &[String],
    ) -> Result<Finished> {
        let _slot = slots::take().await;
        let api_versions: Vec<_> = BUILT_IN_APIS.lines().chain(self.given_apis()).collect();
        let opening = gateway
            .open_for_render(self.kube_version, &api_versions, missed)
            .context("cannot open a gateway for Helm")?;
        command.args(["--dry-run=server", "--disable-openapi-validation"]);
        self.run(command, Some(opening)).await
    }

    fn given_apis(&self) -> impl Iterator<Item = &str> {
        self.api_versions.iter().map(String::as_str)
    }

    fn command(&self) -> Command {
        let mut command = self.helm.command("template");
        tuning::skip_translations(&mut command);
        tuning::collect_less_for(self.chart, &mut command);
        command
            .arg("--values=-")
            .option("namespace", self.namespace)
            .switch("include-crds", self.includes_crds);
        command
    }

    /// The caller holds a slot.
    async fn run(&self, mut command: Command, gateway: Option<Opening>) -> Result<Finished> {
        command.arg("--").arg(self.name).arg(self.path);
        self.helm
            .start(&mut command, Some(self.values), gateway)
            .await
    }
}

fn add_wrapper(command: &mut Command) -> Result<()> {
    if platform::RUNS_SHELL_SCRIPTS {
        command.option("post-renderer", "sh");
        command.option("post-renderer-args", "-c");
        command.option("post-renderer-args", WRAP_IN_COMMENTS);
    } else {
        let own = env::current_exe().context("cannot find the provider's own program")?;
        command.option("post-renderer", own).env(WRAP_VARIABLE, "1");
    }
    Ok(())
}

/// Does what [`WRAP_IN_COMMENTS`] does, if Helm has started this program for that.
pub(super) fn wrap_if_asked() -> Option<ExitCode> {
    env::var_os(WRAP_VARIABLE)?;
    let wrap = || {
        let mut objects = Vec::new();
        io::stdin().read_to_end(&mut objects)?;
        writeln!(io::stdout(), "#{}", STANDARD.encode(objects))
    };
    Some(wrap().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn unwrap(printed: &str) -> Result<String> {
    const FAILURE: &str = "cannot read what Helm rendered";
    let lines = printed.lines().map(str::trim);
    let encoded: String = lines.filter_map(|line| line.strip_prefix('#')).collect();
    let decoded = STANDARD.decode(encoded).map_err(Error::new);
    String::from_utf8(decoded.context(FAILURE)?).context(FAILURE)
}

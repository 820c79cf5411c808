//! Getting `helm template` to print a chart for exactly the capabilities that we name.
//!
//! Its flags cannot always do that. Helm 3 cuts a vendor's suffix from `--kube-version`, Helm 4
//! ignores the flags when `lookup` is on, and each release has its own list of built-in APIs. Then
//! Helm makes a trial install against a gateway, and takes the capabilities from there.

use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use kube_types::Object as _;
use serde_json::Value;

use super::chart::Chart;
use super::gateway::{Gateway, Opening};
use super::runner::Runner;
use super::sections::{UNNAMED, split_crds, with_header};
use super::{complaint, slots};
use crate::error::Context;
use crate::process::{Command, Finished};
use crate::{Error, Manifest, Object, Result};

/// The API versions that the reference Helm claims for every cluster, one to a line.
const BUILT_IN_APIS: &str = include_str!("built_in_apis.txt");

/// The annotation in which Helm 4 tells a post-renderer where an object came from.
pub(super) const FILE_NAME: &str = "postrenderer.helm.sh/postrender-filename";

/// A trial install refuses kinds that are not served yet. So a post-renderer wraps the objects in
/// base64, in lines that start with this mark.
const MARK: &str = "#wrapped-objects:";
/// To Helm 3 the lines are comments.
const WRAPPER_FOR_HELM_3: &str = "echo '#'";
/// Helm 4 drops comments, so the lines are the text in a hook.
const WRAPPER_FOR_HELM_4: &str = r"printf '%s\n' 'apiVersion: v1' 'kind: Wrapper' \
    'metadata: {name: wrapper, annotations: {helm.sh/hook: test}}' 'text: |'";

/// One chart to print.
pub(super) struct Job<'a> {
    pub helm: &'a Runner,
    pub chart: &'a Chart,
    /// The chart, or a copy with the same `crds/`.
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
            return self.with_flags(None).await;
        };
        let has_suffix = self.kube_version.contains(['-', '+']);
        if self.helm.is_reference() && !has_suffix {
            return self.with_flags(self.helm.open_gateway()?).await;
        }
        if self.helm.is_v4() {
            self.try_with_helm_4(gateway).await
        } else {
            self.try_with_helm_3(gateway).await
        }
    }

    /// `lookup` sees the `cluster`, if there is one.
    async fn with_flags(&self, cluster: Option<Opening>) -> Result<String> {
        let mut command = self.command(self.includes_crds);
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
        let mut command = self.command(self.includes_crds);
        command.args(["--validate", "--post-renderer=sh"]);
        command.option("post-renderer-args", "-c");
        command.option("post-renderer-args", wrapping_script(WRAPPER_FOR_HELM_3));
        let printed = complaint::output(self.run_trial(command, gateway).await?)?;
        let hooks = printed
            .find("\n---\n")
            .map_or("", |end| &printed[end + 1..]);
        Ok(unwrap(&printed[..printed.len() - hooks.len()])? + hooks)
    }

    /// Helm 4 rewrites what it gives a post-renderer, so that is the last choice.
    async fn try_with_helm_4(&self, gateway: &dyn Gateway) -> Result<String> {
        let command = self.command(self.includes_crds);
        let finished = self.run_trial(command, gateway).await?;
        if !complaint::is_about_rendered_objects(&finished) {
            return complaint::output(finished);
        }
        if !gateway.has_cluster() {
            return self.with_flags(None).await;
        }

        let mut command = self.command(self.includes_crds);
        let script = wrapping_script(WRAPPER_FOR_HELM_4);
        let script = self.helm.scratch.write("wrap.sh", script)?;
        self.helm
            .add_post_renderer_plugin(&mut command, "sh", script.as_os_str())?;
        let printed = complaint::output(self.run_trial(command, gateway).await?)?;

        // Helm 4 does not give `crds/` to a post-renderer.
        let (_, after_crds) = split_crds(&printed, self.chart);
        let mut text = printed[..printed.len() - after_crds.len()].to_owned();
        for mut object in Manifest::parse(&unwrap(after_crds)?, "the rendered chart")?.objects {
            let source = take_file_name(&mut object);
            text += &with_header(&source, format_args!("{}\n", object.value));
        }
        Ok(text)
    }

    async fn run_trial(&self, mut command: Command, gateway: &dyn Gateway) -> Result<Finished> {
        let api_versions: Vec<_> = BUILT_IN_APIS.lines().chain(self.given_apis()).collect();
        let opening = gateway
            .open_for_render(self.kube_version, &api_versions)
            .context("cannot open a gateway for Helm")?;
        command.args(["--dry-run=server", "--disable-openapi-validation"]);
        self.run(command, Some(opening)).await
    }

    fn given_apis(&self) -> impl Iterator<Item = &str> {
        self.api_versions.iter().map(String::as_str)
    }

    fn command(&self, includes_crds: bool) -> Command {
        let mut command = self.helm.command("template");
        command
            .arg("--values=-")
            .option("namespace", self.namespace)
            .switch("include-crds", includes_crds);
        command
    }

    async fn run(&self, mut command: Command, gateway: Option<Opening>) -> Result<Finished> {
        command.arg("--").arg(self.name).arg(self.path);
        let process = self.helm.start(&mut command, Some(self.values), gateway);
        slots::throughout(process).await
    }
}

fn wrapping_script(wrapper: &str) -> String {
    format!("{wrapper} && base64 | sed 's/^/  {MARK}/'")
}

fn unwrap(printed: &str) -> Result<String> {
    const FAILURE: &str = "cannot read what Helm rendered";
    let lines = printed.lines().map(str::trim);
    let encoded: String = lines.filter_map(|line| line.strip_prefix(MARK)).collect();
    let decoded = STANDARD.decode(encoded).map_err(Error::new);
    String::from_utf8(decoded.context(FAILURE)?).context(FAILURE)
}

/// Removes the annotation that Helm 4 added for the post-renderer, and returns it.
pub(super) fn take_file_name(object: &mut Object) -> String {
    let Some(file_name) = object.take_at(&["metadata", "annotations", FILE_NAME]) else {
        return UNNAMED.to_owned();
    };
    let others = object.value["metadata"]["annotations"].as_object();
    if others.is_some_and(serde_json::Map::is_empty) {
        object.take_at(&["metadata", "annotations"]);
    }
    file_name.as_str().unwrap_or(UNNAMED).to_owned()
}

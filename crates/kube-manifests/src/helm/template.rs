//! `helm template`: a chart's objects and hooks, with nothing installed.

use std::collections::BTreeSet;

use kube_types::Object as _;
use serde_json::Value;

use super::chart::Chart;
use super::complaint;
use super::digest::sha256;
use super::hook::{HOOK, Hook};
use super::runner::Runner;
use super::sections::{UNNAMED, is_from_crds, parse_section, sections, with_header};
use crate::error::Context;
use crate::process::{Command, Finished};
use crate::{Manifest, Object, Result, files};

/// The annotation in which Helm 4 tells a post-renderer where an object came from.
const FILE_NAME: &str = "postrenderer.helm.sh/postrender-filename";
/// A post-renderer that saves its input, and answers with an empty list. Helm refuses no answer.
const INTERCEPT_SCRIPT: &str =
    r#"cat > "$INTERCEPTED" && printf 'apiVersion: v1\nkind: List\nitems: []\n'"#;

/// How to render a chart.
#[derive(Clone, Default)]
pub struct Template {
    /// `.Release.Name`.
    pub name: String,
    /// `.Release.Namespace`.
    pub namespace: String,
    /// The user's values: a map.
    pub values: Value,
    /// `.Capabilities.KubeVersion`.
    pub kube_version: String,
    /// What `.Capabilities.APIVersions` has besides Helm's built-in list.
    pub api_versions: Vec<String>,
    /// Whether to leave out `crds/`.
    pub skip_crds: bool,
    /// A program that rewrites everything but the hooks.
    pub post_renderer: Option<PostRenderer>,
}

/// A program that reads a manifest and writes one.
#[derive(Clone, Default)]
pub struct PostRenderer {
    /// A path, or a name on `PATH`.
    pub command: String,
    /// Its arguments.
    pub args: Vec<String>,
}

/// A rendered chart.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// `crds/`, then the templates in Helm's install order.
    pub manifest: Manifest,
    /// The hooks, in Helm's order.
    pub hooks: Vec<Hook>,
}

impl Rendered {
    /// The SHA-256 of the objects and of the hooks that are not tests, in hex.
    pub fn checksum(&self) -> String {
        let hooks = self.hooks.iter().filter(|hook| !hook.is_test());
        let objects = self
            .manifest
            .objects
            .iter()
            .chain(hooks.map(|hook| &hook.0));
        let sorted: BTreeSet<String> = objects.map(|object| object.value.to_string()).collect();
        sha256(String::from_iter(sorted))
    }
}

pub(super) async fn template(
    helm: &Runner,
    chart: &Chart,
    template: &Template,
) -> Result<Rendered> {
    let text = render(helm, chart, template).await?;
    let mut rendered = Rendered::default();
    let mut post_renderer_input = String::new();
    for (source, section) in sections(&text) {
        let mut manifest = parse_section(source, section)?;
        let has_hook = manifest
            .objects
            .iter()
            .any(|object| object.annotation(HOOK).is_some());
        if has_hook && !is_from_crds(source) {
            rendered.hooks.extend(manifest.objects.drain(..).map(Hook));
        } else if template.post_renderer.is_some() {
            post_renderer_input += &with_header(source, section);
        }
        rendered.manifest.append(manifest);
    }
    if let Some(post_renderer) = &template.post_renderer {
        let text = post_render(helm, post_renderer, &post_renderer_input)
            .await
            .context("the post-renderer failed")?;
        rendered.manifest = Manifest::parse(&text, "the post-renderer's output")?;
    }
    Ok(rendered)
}

async fn post_render(helm: &Runner, post_renderer: &PostRenderer, input: &str) -> Result<String> {
    let mut command = Command::new(&post_renderer.command, "");
    command.label("(post-renderer)").args(&post_renderer.args);
    command.run(input, &helm.cancel).await?.output()
}

/// What `helm template` prints.
async fn render(helm: &Runner, chart: &Chart, template: &Template) -> Result<String> {
    let uses_cluster = uses_cluster(helm, chart, template);
    let command = template_command(helm, template, uses_cluster);
    let finished = run(helm, command, chart, template).await?;
    if complaint::is_about_rendered_objects(&finished) {
        let command = template_command(helm, template, uses_cluster);
        return render_unserved(helm, command, chart, template).await;
    }
    complaint::output(finished)
}

/// Whether `lookup` gets to see the cluster.
fn uses_cluster(helm: &Runner, chart: &Chart, template: &Template) -> bool {
    if helm.settings.kubeconfig.is_none() {
        return false;
    }
    if !helm.is_v4() {
        return true;
    }
    // Helm 4 has `lookup` only in a trial install, which reads every object and needs every kind to
    // be served. So that is kept for charts that could need it.
    chart.mentions("lookup") || template.values.to_string().contains("lookup")
}

fn template_command(helm: &Runner, template: &Template, uses_cluster: bool) -> Command {
    let mut command = helm.command("template");
    command
        .arg("--values=-")
        .option("namespace", &template.namespace)
        .switch("include-crds", !template.skip_crds)
        .option("kube-version", &template.kube_version)
        .switch("dry-run=server", uses_cluster);
    for api_version in &template.api_versions {
        command.option("api-versions", api_version);
    }
    if uses_cluster && helm.is_v4() {
        command.args(["--take-ownership", "--disable-openapi-validation"]);
    }
    command
}

async fn run(
    helm: &Runner,
    mut command: Command,
    chart: &Chart,
    template: &Template,
) -> Result<Finished> {
    command.arg("--").arg(&template.name).arg(&chart.path);
    helm.run_with_values(&mut command, &template.values).await
}

/// A trial install of a chart with kinds that are not served yet.
///
/// A post-renderer takes the rendered templates away before Helm 4 can object to them. Helm prints
/// only `crds/`, and the two parts are put together again.
async fn render_unserved(
    helm: &Runner,
    mut command: Command,
    chart: &Chart,
    template: &Template,
) -> Result<String> {
    let script = helm.scratch.write("intercept.sh", INTERCEPT_SCRIPT)?;
    let intercepted = helm.scratch.path("intercepted");
    helm.add_post_renderer_plugin(&mut command, "sh", script.as_os_str())?;
    command.env("INTERCEPTED", &intercepted);
    let printed = complaint::output(run(helm, command, chart, template).await?)?;

    let mut text = String::new();
    for (source, section) in sections(&printed) {
        if is_from_crds(source) {
            text += &with_header(source, section);
        }
    }
    let intercepted = files::read(&intercepted)?;
    let manifest = Manifest::parse(&String::from_utf8_lossy(&intercepted), "the rendered chart")?;
    for mut object in manifest.objects {
        let source = take_file_name(&mut object);
        text += &with_header(&source, format_args!("{}\n", object.value));
    }
    Ok(text)
}

/// Removes the annotation that Helm 4 added for the post-renderer, and returns it.
fn take_file_name(object: &mut Object) -> String {
    let Some(file_name) = object.take_at(&["metadata", "annotations", FILE_NAME]) else {
        return UNNAMED.to_owned();
    };
    let others = object.value["metadata"]["annotations"].as_object();
    if others.is_some_and(serde_json::Map::is_empty) {
        object.take_at(&["metadata", "annotations"]);
    }
    file_name.as_str().unwrap_or(UNNAMED).to_owned()
}

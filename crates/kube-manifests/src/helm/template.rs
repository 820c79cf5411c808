//! `helm template`: a chart's objects and hooks, with nothing installed.

use std::collections::BTreeSet;

use kube_types::Object as _;
use serde_json::Value;
use tokio::process::Command;

use super::chart::is_crd_file;
use super::{Chart, Helm, complaint, sha256};
use crate::error::Context;
use crate::process::{self, Finished, Flags};
use crate::{Manifest, Object, Result, files};

/// What Helm prints before each rendered document.
const SOURCE: &str = "---\n# Source: ";
/// The annotation in which Helm 4 tells a post-renderer where an object came from.
const FILE_NAME: &str = "postrenderer.helm.sh/postrender-filename";
/// Saves its input. Helm refuses an empty answer.
const INTERCEPT: &str =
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

/// An object that Helm would create at some event in a release's life.
#[derive(Clone, Debug, PartialEq)]
pub struct Hook(pub Object);

impl Hook {
    fn list(&self, annotation: &str) -> Vec<String> {
        let entries = self.0.annotation(annotation).unwrap_or_default().split(',');
        entries
            .map(|entry| entry.trim().to_lowercase())
            .filter(|entry| !entry.is_empty())
            .collect()
    }

    /// Its events, such as `pre-install`.
    pub fn events(&self) -> Vec<String> {
        self.list("helm.sh/hook")
    }

    /// Whether `helm test` runs it.
    pub fn is_test(&self) -> bool {
        self.events().iter().any(|event| event.starts_with("test"))
    }

    /// Lighter hooks run first.
    pub fn weight(&self) -> i64 {
        self.0
            .annotation("helm.sh/hook-weight")
            .and_then(|weight| weight.parse().ok())
            .unwrap_or(0)
    }

    /// Whether `policy`, such as `hook-succeeded`, deletes it. Nothing deletes a CRD.
    pub fn is_deleted_by(&self, policy: &str) -> bool {
        let policies = self.list("helm.sh/hook-delete-policy");
        let by_default = policies.is_empty() && policy == "before-hook-creation";
        !self.0.is_crd() && (by_default || policies.iter().any(|it| it == policy))
    }
}

impl Rendered {
    /// The SHA-256 of the objects and of the hooks that are not tests, in hex.
    pub fn checksum(&self) -> String {
        let hooks = self
            .hooks
            .iter()
            .filter(|hook| !hook.is_test())
            .map(|hook| &hook.0);
        let objects: BTreeSet<_> = self
            .manifest
            .objects
            .iter()
            .chain(hooks)
            .map(|it| it.value.to_string())
            .collect();
        sha256(String::from_iter(objects))
    }
}

impl Helm {
    /// Renders a chart as revision 1 of an install. With a kubeconfig, `lookup` sees the cluster or the render fails.
    pub async fn template(&self, chart: &Chart, template: &Template) -> Result<Rendered> {
        let text = self.render(chart, template).await?;
        let (mut rendered, mut without_hooks) = (Rendered::default(), String::new());
        for (source, section) in sections(&text) {
            let mut manifest = parse_section(source, section)?;
            if !is_from_crds(source)
                && manifest
                    .objects
                    .iter()
                    .any(|object| object.annotation("helm.sh/hook").is_some())
            {
                rendered.hooks.extend(manifest.objects.drain(..).map(Hook));
            } else if template.post_renderer.is_some() {
                without_hooks += &format!("{SOURCE}{source}\n{section}");
            }
            rendered.manifest.append(manifest);
        }
        if let Some(PostRenderer { command, args }) = &template.post_renderer {
            let finished = process::run(
                Command::new(command).args(args),
                "(post-renderer)",
                &without_hooks,
                &self.cancel,
            )
            .await;
            let text = finished
                .and_then(process::Finished::output)
                .context("the post-renderer failed")?;
            rendered.manifest = Manifest::parse(&text, "the post-renderer's output")?;
        }
        Ok(rendered)
    }

    async fn render(&self, chart: &Chart, template: &Template) -> Result<String> {
        // Helm 4 has `lookup` only in a trial install, which reads every object and needs every kind to be served.
        // So it is kept for charts that could need it.
        let could_look_up =
            || chart.mentions("lookup") || template.values.to_string().contains("lookup");
        let connected = self.settings.kubeconfig.is_some() && (!self.is_v4() || could_look_up());
        let command = || {
            let mut command = self.command(&["template", "--values=-"]);
            command
                .option("namespace", &template.namespace)
                .switch("include-crds", !template.skip_crds);
            command
                .option("kube-version", &template.kube_version)
                .switch("dry-run=server", connected);
            for api_version in &template.api_versions {
                command.option("api-versions", api_version);
            }
            for flag in ["take-ownership", "disable-openapi-validation"] {
                command.switch(flag, connected && self.is_v4());
            }
            command
        };
        let finished = self.run_template(command(), chart, template).await?;
        if complaint::is_about_rendered_objects(&finished) {
            return self.render_unserved(command(), chart, template).await;
        }
        complaint::output(finished)
    }

    async fn run_template(
        &self,
        mut command: Command,
        chart: &Chart,
        template: &Template,
    ) -> Result<Finished> {
        command.arg("--").arg(&template.name).arg(&chart.path);
        self.run_with_values(&mut command, &template.values).await
    }

    /// A trial install of a chart with kinds that are not served yet. A post-renderer takes the templates away before
    /// Helm 4 can object to them, which leaves it `crds/` to print.
    async fn render_unserved(
        &self,
        mut command: Command,
        chart: &Chart,
        template: &Template,
    ) -> Result<String> {
        let script = self.scratch.write("intercept.sh", INTERCEPT)?;
        self.plug_in(&mut command, "sh", script.as_os_str())?;
        command.env("INTERCEPTED", self.scratch.path("intercepted"));
        let printed = complaint::output(self.run_template(command, chart, template).await?)?;
        let crds = sections(&printed)
            .into_iter()
            .filter(|(source, _)| is_from_crds(source));
        let mut text: String = crds
            .map(|(source, section)| format!("{SOURCE}{source}\n{section}"))
            .collect();
        let intercepted = files::read(&self.scratch.path("intercepted"))?;
        for mut object in
            Manifest::parse(&String::from_utf8_lossy(&intercepted), "the rendered chart")?.objects
        {
            let source = object
                .annotation(FILE_NAME)
                .unwrap_or("manifest")
                .to_owned();
            if let Some(metadata) = object
                .value
                .get_mut("metadata")
                .and_then(Value::as_object_mut)
            {
                let annotations = metadata
                    .get_mut("annotations")
                    .and_then(Value::as_object_mut);
                if annotations.is_some_and(|all| all.remove(FILE_NAME).is_some() && all.is_empty())
                {
                    metadata.remove("annotations");
                }
            }
            text += &format!("{SOURCE}{source}\n{}\n", object.value);
        }
        Ok(text)
    }
}

/// Whether a source, which starts with the chart's name, is in a `crds/`.
fn is_from_crds(source: &str) -> bool {
    is_crd_file(source.split_once('/').map_or(source, |(_, inside)| inside))
}

/// Reads a release's manifest, naming each object's template as its origin.
pub(super) fn parse_manifest(text: &str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    for (source, section) in sections(text) {
        manifest.append(parse_section(source, section)?);
    }
    Ok(manifest)
}

fn parse_section(source: &str, section: &str) -> Result<Manifest> {
    Manifest::parse(section, &format!("rendered {source}"))
}

/// Helm's output as pairs of a file's name and what was rendered from it.
fn sections(text: &str) -> Vec<(&str, &str)> {
    let starts = text
        .match_indices(SOURCE)
        .map(|(at, _)| at)
        .filter(|&at| at > 0 && text[..at].ends_with('\n'));
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let section = |bounds: &[usize]| {
        let section = &text[bounds[0]..bounds[1]];
        section
            .strip_prefix(SOURCE)
            .and_then(|rest| rest.split_once('\n'))
            .unwrap_or(("manifest", section))
    };
    bounds.windows(2).map(section).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_inside_a_value_does_not_start_a_section() {
        let text =
            "---\n# Source: c/a.yaml\na: |\n  ---\n# Source: no\n---\n# Source: c/b.yaml\nb: 1\n";
        assert_eq!(
            sections(text),
            [
                ("c/a.yaml", "a: |\n  ---\n# Source: no\n"),
                ("c/b.yaml", "b: 1\n")
            ]
        );
    }
}

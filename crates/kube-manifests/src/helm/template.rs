//! `helm template`: a chart's objects and hooks, with nothing installed.

use serde_json::Value;
use tokio::process::Command;

use super::chart::is_crd_file;
use super::{Chart, Helm, sha256};
use crate::error::Context;
use crate::process::{self, Flags};
use crate::{Manifest, Object, Result};

/// What Helm prints before each rendered document.
const SOURCE: &str = "---\n# Source: ";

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
        entries.map(|entry| entry.trim().to_lowercase()).filter(|entry| !entry.is_empty()).collect()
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
        self.0.annotation("helm.sh/hook-weight").and_then(|weight| weight.parse().ok()).unwrap_or(0)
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
        let hooks = self.hooks.iter().filter(|hook| !hook.is_test()).map(|hook| &hook.0);
        sha256(self.manifest.objects.iter().chain(hooks).map(|object| object.value.to_string()).collect::<String>())
    }
}

impl Helm {
    /// Renders a chart as revision 1 of an install. With a kubeconfig, `lookup` sees the cluster or the render fails.
    pub async fn template(&self, chart: &Chart, template: &Template) -> Result<Rendered> {
        let text = self.render(chart, template).await?;
        let (mut rendered, mut without_hooks) = (Rendered::default(), String::new());
        for (source, section) in sections(&text) {
            let mut manifest = parse_section(source, section)?;
            let is_template = !is_crd_file(source.split_once('/').map_or(source, |(_, inside)| inside));
            if is_template && manifest.objects.iter().any(|object| object.annotation("helm.sh/hook").is_some()) {
                rendered.hooks.extend(manifest.objects.drain(..).map(Hook));
            } else if template.post_renderer.is_some() {
                without_hooks += &format!("{SOURCE}{source}\n{section}");
            }
            rendered.manifest.append(manifest);
        }
        if let Some(PostRenderer { command, args }) = &template.post_renderer {
            let finished = process::run(Command::new(command).args(args), &without_hooks, &self.cancel).await;
            let text = finished.and_then(process::Finished::output).context("the post-renderer failed")?;
            rendered.manifest = Manifest::parse(&text, "the post-renderer's output")?;
        }
        Ok(rendered)
    }

    async fn render(&self, chart: &Chart, template: &Template) -> Result<String> {
        let mut command = self.command(&["template", "--values=-"]);
        command.option("namespace", &template.namespace).switch("include-crds", !template.skip_crds);
        command.option("kube-version", &template.kube_version);
        for api_version in &template.api_versions {
            command.option("api-versions", api_version);
        }
        // Helm 4 has `lookup` only in a trial install, which reads every object and needs every kind to be served.
        // So it is kept for charts that could need it, and `--debug` has it print what it rendered in any case.
        let connected = self.settings.kubeconfig.is_some();
        let trial =
            connected && self.is_v4() && (chart.mentions_lookup() || template.values.to_string().contains("lookup"));
        command.switch("dry-run=server", trial || (connected && !self.is_v4()));
        for flag in ["take-ownership", "disable-openapi-validation", "debug"] {
            command.switch(flag, trial);
        }
        let finished = self.run_with_values(command.arg("--").arg(&template.name).arg(&chart.path), &template.values);
        let finished = finished.await?;
        let rendered_anyway = trial
            && finished.complaint().starts_with("unable to build kubernetes objects from release manifest")
            && finished.stdout.contains(SOURCE);
        if rendered_anyway { Ok(finished.stdout) } else { finished.output() }
    }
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
    let starts = text.match_indices(SOURCE).map(|(at, _)| at).filter(|&at| at > 0 && text[..at].ends_with('\n'));
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let section = |bounds: &[usize]| {
        let section = &text[bounds[0]..bounds[1]];
        section.strip_prefix(SOURCE).and_then(|rest| rest.split_once('\n')).unwrap_or(("manifest", section))
    };
    bounds.windows(2).map(section).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_inside_a_value_does_not_start_a_section() {
        let text = "---\n# Source: c/a.yaml\na: |\n  ---\n# Source: no\n---\n# Source: c/b.yaml\nb: 1\n";
        assert_eq!(sections(text), [("c/a.yaml", "a: |\n  ---\n# Source: no\n"), ("c/b.yaml", "b: 1\n")]);
    }
}

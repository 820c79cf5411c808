//! `helm template`: a chart's objects and hooks, with nothing installed.

use std::collections::{BTreeMap, BTreeSet};

use kube_types::Object as _;
use serde_json::Value;

use super::chart::Chart;
use super::digest::sha256;
use super::hook::{HOOK, Hook};
use super::nulls::{Moved, move_nulls};
use super::printing::Job;
use super::runner::Runner;
use super::sections::{parse_section, sections, split_crds, with_header};
use super::{own_version, package};
use crate::error::{Context, fail};
use crate::process::Command;
use crate::{Manifest, Result};

const USE_THE_REFERENCE: &str = "Use Helm 3.20.2, which the provider's `install` command brings";

/// `.Chart`, and its members that hold structures.
const METADATA: [&str; 3] = [".Chart", ".Chart.Dependencies", ".Chart.Maintainers"];
/// How the names of functions such as `toYaml` and `mustToRawJson` end.
const ENCODERS: [&str; 4] = ["Json", "Yaml", "YamlPretty", "Toml"];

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
    /// Whether to leave out a hook, by its rendered text.
    pub omits_hook: Option<fn(&str) -> bool>,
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
    /// Those that [`Template::omits_hook`] has left out.
    pub omitted_hooks: Vec<Hook>,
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
    check_use_of_metadata(helm, chart)?;
    let moved = nulls_to_move(helm, chart, template);
    let text = print(helm, chart, template, moved.as_ref()).await?;
    let mut rendered = Rendered::default();
    let mut post_renderer_input = String::new();
    let (crds, templates) = split_crds(&text, chart);
    let crd_count = crds.len();
    for (position, (source, section)) in crds.into_iter().chain(sections(templates)).enumerate() {
        let is_template = position >= crd_count;
        let section = if is_template {
            as_helm_3_ends_it(section)
        } else {
            section
        };
        let mut manifest = parse_section(source, section)?;
        let has_hook = manifest
            .objects
            .iter()
            .any(|object| object.annotation(HOOK).is_some());
        // Helm does not look for hooks in `crds/`.
        if has_hook && is_template {
            if template.omits_hook.is_some_and(|omits| omits(section)) {
                rendered
                    .omitted_hooks
                    .extend(manifest.objects.drain(..).map(Hook));
                continue;
            }
            rendered.hooks.extend(manifest.objects.drain(..).map(Hook));
        } else if template.post_renderer.is_some() && !section.is_empty() {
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

/// Helm 4 keeps the blank lines at the end of a document, which a `|+` block takes as its own.
fn as_helm_3_ends_it(section: &str) -> &str {
    let content = section.trim_end().len();
    match section[content..].find('\n') {
        Some(line_end) => &section[..=content + line_end],
        None => section,
    }
}

async fn post_render(helm: &Runner, post_renderer: &PostRenderer, input: &str) -> Result<String> {
    let mut command = Command::new(&post_renderer.command, "");
    command.label("(post-renderer)").args(&post_renderer.args);
    command.run(input, &helm.cancel).await?.output()
}

/// Fails if an install would come out otherwise than under the reference Helm.
///
/// An install cannot be given a copy of the chart, since its record would keep the copy.
pub(super) async fn check_sameness(
    helm: &Runner,
    chart: &Chart,
    template: &Template,
) -> Result<()> {
    check_use_of_metadata(helm, chart)?;
    let Some(moved) = nulls_to_move(helm, chart, template) else {
        return Ok(());
    };
    let right = print(helm, chart, template, Some(&moved)).await?;
    let actual = print(helm, chart, template, None).await?;
    if actual == right {
        return Ok(());
    }
    // A template with random parts differs between any two renders, and proves nothing.
    let again = print(helm, chart, template, Some(&moved)).await?;
    let [right, actual, again] = [&right, &actual, &again].map(|text| by_template(text));
    for source in right.keys().chain(actual.keys()) {
        if right.get(source) == again.get(source) && right.get(source) != actual.get(source) {
            fail!(
                "{} renders {source} otherwise than Helm 3.20.2 does, because of a key with no \
                 value in the chart's values.yaml. {USE_THE_REFERENCE}",
                helm.program.path.display()
            );
        }
    }
    Ok(())
}

/// Helm 4 gives `.Chart` other keys, which show when it is written out whole.
fn check_use_of_metadata(helm: &Runner, chart: &Chart) -> Result<()> {
    if !helm.is_v4() {
        return Ok(());
    }
    for (name, text) in chart.templates() {
        if !name.ends_with("NOTES.txt") && writes_out_metadata(text) {
            fail!(
                "{name} writes out `.Chart`, which {} spells otherwise than Helm 3.20.2 does. \
                 {USE_THE_REFERENCE}",
                helm.program.path.display()
            );
        }
    }
    Ok(())
}

fn writes_out_metadata(template: &str) -> bool {
    let is_separator = |c: char| c.is_whitespace() || matches!(c, '|' | '{' | '}');
    let words = Vec::from_iter(template.split(is_separator).filter(|it| !it.is_empty()));
    let is_metadata = |word: &str| METADATA.iter().any(|name| word.ends_with(name));
    let is_encoder = |word: &str| ENCODERS.iter().any(|name| word.ends_with(name));
    words.windows(2).any(|pair| {
        let second = pair[1].trim_end_matches(')');
        (is_encoder(pair[0]) && is_metadata(second)) || (is_metadata(pair[0]) && is_encoder(second))
    })
}

fn by_template(text: &str) -> BTreeMap<&str, String> {
    let mut texts = BTreeMap::<_, String>::new();
    for (source, section) in sections(text) {
        texts
            .entry(source)
            .or_default()
            .push_str(section.trim_end());
    }
    texts
}

fn nulls_to_move(helm: &Runner, chart: &Chart, template: &Template) -> Option<Moved> {
    if helm.is_reference() {
        return None;
    }
    move_nulls(chart.files(), &template.values)
}

async fn print(
    helm: &Runner,
    chart: &Chart,
    template: &Template,
    moved: Option<&Moved>,
) -> Result<String> {
    let mut path = chart.path.clone();
    let mut values = &template.values;
    let mut rewritten = own_version::rewritten_templates(chart);
    if let Some(moved) = moved {
        if moved.is_in_doubt {
            fail!(
                "a global has no value in one part of the chart and has one in another, which {} \
                 reads otherwise than Helm 3.20.2 does. {USE_THE_REFERENCE}",
                helm.program.path.display()
            );
        }
        rewritten.extend(moved.rewritten.clone());
        values = &moved.values;
    }
    if !rewritten.is_empty() {
        let copy = package::edited(chart, &rewritten).context("cannot copy the chart")?;
        path = helm
            .scratch
            .write(&format!("{}.tgz", sha256(&copy)), copy)?;
    }
    let job = Job {
        helm,
        chart,
        path: &path,
        name: &template.name,
        namespace: &template.namespace,
        values,
        kube_version: &template.kube_version,
        api_versions: &template.api_versions,
        includes_crds: !template.skip_crds,
    };
    job.print().await
}

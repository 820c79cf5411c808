//! A release's post-renderer under Helm 4, made to see what it sees under Helm 3.
//!
//! Helm 4 gives it the hooks too, in the order of the files, with an annotation in place of each
//! header. It also drops the line end from a text that ends a document. So Helm 4 is given this
//! very program as the post-renderer, which undoes all that and then runs the user's.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use kube_types::Object as _;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::digest::sha256;
use super::hook::HOOK;
use super::kind_order::install_place;
use super::printing::wrap_if_asked;
use super::runner::Runner;
use super::sections::{UNNAMED, with_header};
use crate::error::{Context, fail};
use crate::process::Command;
use crate::{Error, Manifest, Object, Result, files};

/// The annotation in which Helm 4 tells a post-renderer where an object came from.
const FILE_NAME: &str = "postrenderer.helm.sh/postrender-filename";

/// The variable that names the user's post-renderer, and so asks this program to stand in.
const PROGRAM: &str = "PULUMI_K8S_POST_RENDERER";
/// The variable that names the folder of the two files below.
const FOLDER: &str = "PULUMI_K8S_POST_RENDERER_FOLDER";
/// The file of [`LineEnds`].
const LINE_ENDS: &str = "line-ends";
/// The file that says why the post-renderer failed. Helm 4 shows nothing that one prints.
const COMPLAINT: &str = "post-renderer-complaint";

/// The places in a chart's objects that hold a text with a final line end. Each is hashed, since a
/// key may be secret.
#[derive(Clone, Default)]
pub struct LineEnds(BTreeSet<String>);

impl LineEnds {
    /// Those of objects that were rendered with no post-renderer.
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut places = Self::default();
        for object in objects {
            places.add(&object.id().to_string(), &object.value);
        }
        places
    }

    fn add(&mut self, place: &str, value: &Value) {
        match value {
            Value::String(text) if text.ends_with('\n') => {
                self.0.insert(sha256(place));
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.add(&format!("{place}/{key}"), member);
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(&format!("{place}/{index}"), item);
                }
            }
            _ => {}
        }
    }
}

/// Makes `program` the post-renderer of a Helm 4 command.
pub(super) fn add(
    helm: &Runner,
    command: &mut Command,
    program: &str,
    line_ends: &LineEnds,
) -> Result<()> {
    let stand_in = env::current_exe().context("cannot find the provider's own program")?;
    helm.add_post_renderer_plugin(command, stand_in.as_os_str())?;
    let places = Vec::from_iter(line_ends.0.iter().map(String::as_str)).join("\n");
    helm.scratch.write(LINE_ENDS, places)?;
    command.env(FOLDER, helm.scratch.path(""));
    command.env(PROGRAM, program);
    Ok(())
}

/// Fails if the post-renderer of the last command did.
pub(super) fn require_success(helm: &Runner) -> Result<()> {
    let path = helm.scratch.path(COMPLAINT);
    let Ok(complaint) = fs::read_to_string(&path) else {
        return Ok(());
    };
    fs::remove_file(path).map_err(Error::new)?;
    fail!("the post-renderer failed: {complaint}");
}

/// Acts as the post-renderer, if Helm has started this program as one. `main` must call it first.
pub fn stand_in_if_asked() -> Option<ExitCode> {
    if let Some(status) = wrap_if_asked() {
        return Some(status);
    }
    let program = env::var(PROGRAM).ok()?;
    let folder = PathBuf::from(env::var_os(FOLDER)?);
    let Err(error) = stand_in(&program, &folder) else {
        return Some(ExitCode::SUCCESS);
    };
    // Without the file, Helm still says that the post-renderer failed.
    fs::write(folder.join(COMPLAINT), error.message()).ok();
    Some(ExitCode::FAILURE)
}

fn stand_in(program: &str, folder: &Path) -> Result<()> {
    let places = fs::read_to_string(folder.join(LINE_ENDS));
    let places = places.map_err(Error::new)?;
    let line_ends = LineEnds(places.lines().map(str::to_owned).collect());
    let input = String::from_utf8(files::read_bounded(io::stdin())?).map_err(Error::new)?;
    let Parts { manifest, hooks } = split(&input, &line_ends)?;

    let mut command = Command::new(program, "");
    command.env_remove(PROGRAM).env_remove(FOLDER);
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().build().map_err(Error::new)?;
    let finished = runtime.block_on(command.run(&manifest, &CancellationToken::new()))?;
    let output = finished.output()?;

    let rewritten = Manifest::parse(&output, "its output")?;
    if let Some(hook) = rewritten.objects.iter().find(|object| is_hook(object)) {
        fail!(
            "it gives {} the annotation {HOOK}, which only Helm 4 would heed. Use Helm 3.20.2",
            hook.id()
        );
    }
    let line_end = if output.ends_with('\n') { "" } else { "\n" };
    write!(io::stdout(), "{output}{line_end}{hooks}").map_err(Error::new)
}

/// What Helm 4 sent, in two parts.
struct Parts {
    /// The objects, as Helm 3 prints them.
    manifest: String,
    /// The hooks, as they go back to Helm 4.
    hooks: String,
}

fn split(input: &str, line_ends: &LineEnds) -> Result<Parts> {
    let mut sections = Vec::new();
    let mut hooks = String::new();
    for text in input.split("\n---\n") {
        let text = format!("{}\n", text.trim_end_matches('\n'));
        let text = with_line_end(&text, line_ends);
        let Some(mut object) = parse(&text)? else {
            continue;
        };
        if is_hook(&object) {
            hooks += &format!("---\n{text}");
            continue;
        }
        let source = take_file_name(&mut object);
        let text = without_file_name(&text, &source, &object);
        let order = install_place(object.kind());
        sections.push((order, with_header(&source, text)));
    }
    sections.sort_by(|one, other| one.0.cmp(&other.0));
    let manifest = sections.into_iter().map(|(_, section)| section).collect();
    Ok(Parts { manifest, hooks })
}

fn parse(text: &str) -> Result<Option<Object>> {
    Ok(Manifest::parse(text, "the rendered chart")?.objects.pop())
}

fn is_hook(object: &Object) -> bool {
    object.annotation(HOOK).is_some()
}

/// The document with a line end after its last text, if the chart has one there.
fn with_line_end(text: &str, line_ends: &LineEnds) -> String {
    let places_in = |text: &str| LineEnds::of(&parse(text).unwrap_or_default()).0;
    let present = places_in(text);
    // The text is a block that strips its line end, or is in quotes.
    let headers = text.rmatch_indices("-\n").map(|(dash, _)| dash);
    let blocks = headers
        .filter(|dash| {
            text[..*dash]
                .trim_end_matches(char::is_numeric)
                .ends_with(['|', '>'])
        })
        .map(|dash| format!("{}{}", &text[..dash], &text[dash + 1..]));
    let quoted = text
        .strip_suffix("\"\n")
        .map(|open| format!("{open}\\n\"\n"));
    let is_right = |candidate: &String| {
        let places = places_in(candidate);
        let mut gained = places.difference(&present);
        gained
            .next()
            .is_some_and(|place| line_ends.0.contains(place))
    };
    let mut candidates = quoted.into_iter().chain(blocks);
    candidates.find(is_right).unwrap_or_else(|| text.to_owned())
}

/// The text of `object`, which is `text` without the annotation that names its `source`.
fn without_file_name(text: &str, source: &str, object: &Object) -> String {
    let entry = format!("{FILE_NAME}: '{source}'");
    let forms = [
        format!("  annotations:\n    {entry}\n"),
        format!("    {entry}\n"),
        format!(", annotations: {{{entry}}}"),
        format!("  annotations: {{{entry}}}\n"),
        format!(", {entry}"),
    ];
    let means_the_same = |candidate: &String| match parse(candidate) {
        Ok(Some(parsed)) => parsed.value == object.value,
        _ => false,
    };
    let mut candidates = forms.iter().map(|form| text.replacen(form, "", 1));
    let kept = candidates.find(means_the_same);
    kept.unwrap_or_else(|| kube_yaml::to_string(&object.value))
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

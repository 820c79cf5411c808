//! Where this run is writing secrets, for its other providers, each of which is another process.
//!
//! The saved state tells them only once a write is over, and only if they read it again. A
//! [note](run_notes) is there before the object changes. It has places and names, and no value.

use std::path::PathBuf;
use std::process;

use pulumi_provider::Context;
use serde_json::{Value as Json, json};

use super::run_notes;
use crate::model::marks::Places;
use crate::plan::saved_marks::Identity;
use crate::settings::Settings;

/// Within Pulumi's home folder.
const FOLDER: &str = "kubernetes-marks";
/// The subject of the one note that lists the Releases.
const RELEASES: &str = "releases";

pub(crate) fn note_places(cx: &Context, settings: &Settings, object: &Identity, places: &Places) {
    add(cx, settings, json!(object), json!(places));
}

pub(crate) fn places(cx: &Context, settings: &Settings, object: &Identity) -> Places {
    let parse = |line: &String| serde_json::from_str::<Places>(line).ok();
    let lines = lines(cx, settings, json!(object));
    lines.iter().filter_map(parse).flatten().collect()
}

/// Notes a Release that has secret values.
pub(crate) fn note_release(cx: &Context, settings: &Settings, id: &str) {
    add(cx, settings, json!(RELEASES), json!([process::id(), id]));
}

/// The ids of those that other processes have noted.
pub(crate) fn releases_of_others(cx: &Context, settings: &Settings) -> Vec<String> {
    let parse = |line: &String| serde_json::from_str::<(u32, String)>(line).ok();
    let lines = lines(cx, settings, json!(RELEASES));
    let entries = lines.iter().filter_map(parse);
    let others = entries.filter(|(writer, _)| *writer != process::id());
    others.map(|(_, id)| id).collect()
}

fn add(cx: &Context, settings: &Settings, subject: Json, entry: Json) {
    if let Some(path) = path(cx, settings, subject)
        && let Err(error) = run_notes::add_line(&path, &entry.to_string())
    {
        cx.debug(format!("Cannot write {}: {error}", path.display()));
    }
}

fn lines(cx: &Context, settings: &Settings, subject: Json) -> Vec<String> {
    let lines = path(cx, settings, subject).map(|it| run_notes::lines(&it));
    lines.unwrap_or_default()
}

fn path(cx: &Context, settings: &Settings, subject: Json) -> Option<PathBuf> {
    let subject = json!([cx.engine_address()?, subject]);
    run_notes::path(settings, FOLDER, &subject.to_string())
}

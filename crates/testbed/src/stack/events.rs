//! Steps and diagnostics, from the CLI's event log.

use std::collections::BTreeMap;

use serde_json::Value;

use super::json::parse_json;

/// What the engine did, or plans to do, to one resource.
#[derive(Clone, Debug)]
pub struct Step {
    /// `same`, `create`, `update`, `delete`, `replace`, `create-replacement`, `delete-replaced`,
    /// `read`, `import`, …
    ///
    /// For a refresh it is what was found: `same`, `update` or `delete`.
    pub op: String,
    pub urn: String,
    /// The resource's type token.
    pub token: String,
    /// The resource's name in the program.
    pub name: String,
    /// The kind of each change, such as `update` or `add-replace`, by property path.
    pub diff: BTreeMap<String, String>,
    /// The resource before the step, with `id`, `inputs` and `outputs`. Null if there was none.
    pub old: Value,
    /// The resource after the step.
    pub new: Value,
}

/// A message from the engine, the program or a plugin.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// `debug`, `info`, `info#err`, `warning` or `error`.
    pub severity: String,
    pub message: String,
    /// Empty unless it is about one resource.
    pub urn: String,
    /// Whether it is a status line, which the next one replaces.
    pub ephemeral: bool,
}

pub(super) fn parse(log: &str) -> (Vec<Step>, Vec<Diagnostic>) {
    let mut steps: Vec<Step> = Vec::new();
    let mut diagnostics = Vec::new();
    // The last line of a running command may be half written.
    for line in log
        .split_inclusive('\n')
        .filter(|line| line.ends_with('\n'))
    {
        let event = parse_json(line).expect("the event log holds JSON");
        if let Some(metadata) = event.pointer("/resourcePreEvent/metadata") {
            steps.push(step(metadata));
        } else if let Some(metadata) = event.pointer("/resOutputsEvent/metadata") {
            let finished = step(metadata);
            match steps.iter_mut().rfind(|begun| begun.urn == finished.urn) {
                Some(begun) if begun.op == "refresh" => *begun = finished,
                Some(begun) if begun.op == finished.op => begun.new = finished.new,
                _ => {}
            }
        } else if let Some(event) = event.get("diagnosticEvent") {
            diagnostics.push(Diagnostic {
                severity: text(&event["severity"]),
                message: text(&event["message"]).trim_end().to_owned(),
                urn: text(&event["urn"]),
                ephemeral: event["ephemeral"] == true,
            });
        }
    }
    (steps, diagnostics)
}

fn step(metadata: &Value) -> Step {
    let urn = text(&metadata["urn"]);
    let changes = metadata["detailedDiff"].as_object().into_iter().flatten();
    Step {
        op: text(&metadata["op"]),
        token: text(&metadata["type"]),
        name: urn.splitn(4, "::").last().unwrap_or_default().to_owned(),
        urn,
        diff: changes
            .map(|(path, change)| (path.clone(), text(&change["diffKind"])))
            .collect(),
        old: metadata["old"].clone(),
        new: metadata["new"].clone(),
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

//! One resource's state, and the calls that the engine makes to move it on.

use std::time::Duration;

use pulumi_provider::{
    Changes, CheckFailure, CheckRequest, CreateRequest, DeleteRequest, DiffRequest, DiffResponse,
    Error, PropertyPath, ReadRequest, Result, Segment, UpdateRequest, Urn,
};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{Plugin, block_on, exposed, to_json, to_map};

/// A resource as the engine holds it. Change the fields to set options, or to start from some other state.
#[derive(Clone)]
pub struct Resource {
    /// Serves the resource. Assign another to switch plugins.
    pub plugin: Plugin,
    pub urn: Urn,
    /// Empty while the resource does not exist.
    pub id: String,
    /// The stored inputs, as Check returned them.
    pub inputs: Json,
    /// The stored outputs.
    pub outputs: Json,
    /// Why the last create or update failed after it took effect. While there are any, `up` calls Update.
    pub init_errors: Vec<String>,
    /// The `ignoreChanges` option.
    pub ignore_changes: Vec<String>,
    /// The `customTimeouts` option, for every operation.
    pub timeout: Option<Duration>,
}

/// What the engine does with a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Create,
    Same,
    Update,
    Replace,
}

/// What an update did, or a preview predicts.
#[derive(Clone, Debug)]
pub struct Change {
    pub op: Op,
    /// Diff's answer. It is the default value for a create.
    pub diff: DiffResponse,
    /// The checked inputs.
    pub inputs: Json,
    pub outputs: Json,
}

impl Change {
    /// The paths in the detailed diff, sorted.
    pub fn paths(&self) -> Vec<&str> {
        self.diff
            .detailed_diff
            .iter()
            .flatten()
            .map(|(path, _)| path.as_str())
            .collect()
    }
}

impl Resource {
    pub(super) fn new(plugin: Plugin, urn: Urn) -> Self {
        let (inputs, outputs) = (json!({}), json!({}));
        Self {
            plugin,
            urn,
            id: String::new(),
            inputs,
            outputs,
            init_errors: vec![],
            ignore_changes: vec![],
            timeout: None,
        }
    }

    /// The same state and options under another plugin.
    pub fn under(&self, plugin: &Plugin) -> Self {
        Self {
            plugin: plugin.clone(),
            ..self.clone()
        }
    }

    /// The name of the object in the cluster.
    pub fn name(&self) -> String {
        exposed(&self.outputs)["metadata"]["name"]
            .as_str()
            .expect("outputs with a name")
            .to_owned()
    }

    /// Calls Check, and returns the checked inputs. Its failures are an error.
    pub fn check(&self, news: &Json) -> Result<Json> {
        let mut news = news.clone();
        for path in self.ignore_changes.iter().filter(|_| !self.id.is_empty()) {
            keep_old(
                PropertyPath::parse(path)?.segments(),
                &self.inputs,
                &mut news,
            );
        }
        self.check_against(&self.inputs, &news)
    }

    /// Calls Check and then Diff.
    pub fn diff(&self, news: &Json) -> Result<DiffResponse> {
        self.diff_checked(&self.check(news)?)
    }

    /// Makes the calls of `pulumi preview`.
    pub fn preview(&self, news: &Json) -> Result<Change> {
        self.clone().step(news, true)
    }

    /// Makes the calls of `pulumi up`, and stores the result. So it does after a failure that left the object there.
    pub fn up(&mut self, news: &Json) -> Result<Change> {
        self.step(news, false)
    }

    /// Makes the call of `pulumi refresh`, and returns whether the resource still exists.
    pub fn refresh(&mut self) -> Result<bool> {
        let (inputs, outputs) = (to_map(&self.inputs), to_map(&self.outputs));
        let request = ReadRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            outputs,
            inputs,
            timeout: self.timeout,
        };
        match block_on(self.plugin.client().read(request)) {
            Ok(read) if read.id.is_empty() => self.forget(),
            Ok(read) => {
                (self.id, self.outputs, self.init_errors) =
                    (read.id, to_json(read.outputs), Vec::new());
                self.inputs = read.inputs.map_or_else(|| self.inputs.take(), to_json);
            }
            Err(error) => {
                let inputs = error
                    .as_partial()
                    .map(|partial| to_json(partial.inputs.clone()));
                return Err(self.keep_partial(error, inputs.unwrap_or_default()));
            }
        }
        Ok(!self.id.is_empty())
    }

    /// Reads a resource by its id alone, as an import or `.get()` does, and returns whether it exists.
    pub fn import(&mut self, id: &str) -> Result<bool> {
        self.forget();
        self.id = id.to_owned();
        self.refresh()
    }

    /// Makes the call of `pulumi destroy`.
    pub fn destroy(&mut self) -> Result<()> {
        let (inputs, outputs) = (to_map(&self.inputs), to_map(&self.outputs));
        let request = DeleteRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            outputs,
            inputs,
            timeout: self.timeout,
        };
        block_on(self.plugin.client().delete(request))?;
        self.forget();
        Ok(())
    }

    fn step(&mut self, news: &Json, preview: bool) -> Result<Change> {
        let checked = self.check(news)?;
        let (op, diff) = if self.id.is_empty() {
            (Op::Create, DiffResponse::default())
        } else {
            let diff = self.diff_checked(&checked)?;
            (self.decide(&diff, &checked), diff)
        };
        match op {
            Op::Create => self.create(checked, preview)?,
            Op::Same => self.inputs = checked,
            Op::Update => self.update(checked, preview)?,
            Op::Replace => self.replace(news, diff.delete_before_replace, preview)?,
        }
        Ok(Change {
            op,
            diff,
            inputs: self.inputs.clone(),
            outputs: self.outputs.clone(),
        })
    }

    fn decide(&self, diff: &DiffResponse, checked: &Json) -> Op {
        let changed = diff.changes == Changes::Some
            || diff.changes == Changes::Unknown && *checked != self.inputs;
        match changed {
            true if diff.is_replacement() => Op::Replace,
            false if self.init_errors.is_empty() => Op::Same,
            _ => Op::Update,
        }
    }

    fn check_against(&self, olds: &Json, news: &Json) -> Result<Json> {
        // The same for both plugins, and different for a replacement.
        let random_seed = Sha256::digest(format!("{}{}", self.urn, self.id)).to_vec();
        let request = CheckRequest {
            urn: self.urn.clone(),
            olds: to_map(olds),
            news: to_map(news),
            random_seed,
            autonaming: None,
        };
        let checked = block_on(self.plugin.client().check(request))?;
        refuse(&checked.failures)?;
        Ok(to_json(checked.inputs))
    }

    fn diff_checked(&self, checked: &Json) -> Result<DiffResponse> {
        block_on(self.plugin.client().diff(DiffRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            old_outputs: to_map(&self.outputs),
            old_inputs: to_map(&self.inputs),
            news: to_map(checked),
            ignore_changes: self.ignore_changes.clone(),
        }))
    }

    fn create(&mut self, checked: Json, preview: bool) -> Result<()> {
        let request = CreateRequest {
            urn: self.urn.clone(),
            inputs: to_map(&checked),
            timeout: self.timeout,
            preview,
        };
        let created = block_on(self.plugin.client().create(request))
            .map_err(|error| self.keep_partial(error, checked.clone()))?;
        (self.id, self.inputs, self.outputs, self.init_errors) =
            (created.id, checked, to_json(created.outputs), Vec::new());
        Ok(())
    }

    fn update(&mut self, checked: Json, preview: bool) -> Result<()> {
        let request = UpdateRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            old_outputs: to_map(&self.outputs),
            old_inputs: to_map(&self.inputs),
            news: to_map(&checked),
            ignore_changes: self.ignore_changes.clone(),
            timeout: self.timeout,
            preview,
        };
        // After a partial update the engine keeps the old inputs, so that the next update sees the change again.
        let updated = block_on(self.plugin.client().update(request))
            .map_err(|error| self.keep_partial(error, self.inputs.clone()))?;
        (self.inputs, self.outputs, self.init_errors) =
            (checked, to_json(updated.outputs), Vec::new());
        Ok(())
    }

    fn replace(&mut self, news: &Json, delete_first: bool, preview: bool) -> Result<()> {
        let checked = self.check_against(&json!({}), news)?;
        let mut old = self.clone();
        if delete_first && !preview {
            self.destroy()?;
        }
        self.create(checked, preview)?;
        if !delete_first && !preview {
            old.destroy()?;
        }
        Ok(())
    }

    fn keep_partial(&mut self, error: Error, inputs: Json) -> Error {
        if let Some(partial) = error.as_partial() {
            (self.id, self.init_errors) = (partial.id.clone(), partial.reasons.clone());
            (self.inputs, self.outputs) = (inputs, to_json(partial.outputs.clone()));
        }
        error
    }

    fn forget(&mut self) {
        (self.id, self.inputs, self.outputs, self.init_errors) =
            (String::new(), json!({}), json!({}), Vec::new());
    }
}

/// An error with a line for each failure, if there are any.
pub(super) fn refuse(failures: &[CheckFailure]) -> Result<()> {
    let lines: Vec<String> = failures
        .iter()
        .map(|failure| format!("{}: {}", failure.property, failure.reason))
        .collect();
    if lines.is_empty() {
        Ok(())
    } else {
        Err(Error::new(lines.join("\n")))
    }
}

/// Copies the old value at a path over the new one, as the engine does for `ignoreChanges`.
fn keep_old(path: &[Segment], old: &Json, new: &mut Json) {
    match (path, new) {
        ([], new) => *new = old.clone(),
        ([Segment::Key(key)], Json::Object(members)) => match old.get(key) {
            Some(value) => drop(members.insert(key.clone(), value.clone())),
            None => drop(members.remove(key)),
        },
        ([segment, rest @ ..], Json::Object(members)) => {
            let chosen = members
                .iter_mut()
                .filter(|(key, _)| !matches!(segment, Segment::Key(name) if name != *key));
            chosen.for_each(|(key, member)| keep_old(rest, &old[key], member));
        }
        ([segment, rest @ ..], Json::Array(items)) => {
            let chosen = items
                .iter_mut()
                .enumerate()
                .filter(|(at, _)| !matches!(segment, Segment::Index(index) if index != at));
            chosen.for_each(|(at, item)| keep_old(rest, &old[at], item));
        }
        _ => {}
    }
}

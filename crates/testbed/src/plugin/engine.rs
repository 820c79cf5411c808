//! The engine's calls, to a plugin and for one of its resources.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use pulumi_provider::{
    Changes, CheckFailure, CheckRequest, CreateRequest, DeleteRequest, DiffRequest, DiffResponse,
    Error, InvokeRequest, Log, PropertyPath, ReadRequest, Result, Severity, UpdateRequest, Urn,
    Value, client,
};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::change::{Change, Op};
use super::ignore_changes::keep_old;
use super::process::{Process, block_on};
use super::values::{exposed, to_json, to_map, token};
use crate::which::Which;

/// A running plugin. Clones share the process, which ends with the last of them.
#[derive(Clone)]
pub struct Plugin(Arc<Process>);

impl Plugin {
    /// Starts a plugin and configures it. Panics if it refuses the configuration.
    #[track_caller]
    pub fn start(which: Which, kubeconfig: impl AsRef<Path>, config: Json) -> Self {
        let plugin = Self::launch(which, kubeconfig, |_| {});
        plugin.configure(config).expect("configure the plugin");
        plugin
    }

    /// Starts a plugin without configuring it. `adjust` may set variables or the working folder.
    ///
    /// It inherits only `PATH` and `TMPDIR`. Its home and working folder is [`Plugin::dir`].
    pub fn launch(
        which: Which,
        kubeconfig: impl AsRef<Path>,
        adjust: impl FnOnce(&mut Command),
    ) -> Self {
        let process = Process::start(&which.path(), kubeconfig.as_ref(), adjust);
        Self(Arc::new(process))
    }

    /// Calls Configure. Settings that are not strings are sent as JSON text, as the CLI and the
    /// SDKs send them.
    pub fn configure(&self, config: Json) -> Result<()> {
        let as_text = |value: Value| match value {
            Value::Bool(_) | Value::Number(_) | Value::Array(_) | Value::Object(_) => {
                value.to_json().to_string().into()
            }
            other => other,
        };
        let args = to_map(&config)
            .into_iter()
            .map(|(key, value)| (key, as_text(value)))
            .collect();
        block_on(self.client().configure("kubernetes", args))
    }

    /// A resource that does not exist yet.
    pub fn resource(&self, token: &str, name: &str) -> Resource {
        Resource::new(self.clone(), Urn::new("dev", "test", token, name))
    }

    /// A resource that does not exist yet, with the token for this object's `apiVersion` and
    /// `kind`.
    pub fn object(&self, name: &str, object: &Json) -> Resource {
        self.resource(&token(object), name)
    }

    /// As [`Plugin::object`], for the kind's Patch.
    pub fn patch(&self, name: &str, object: &Json) -> Resource {
        self.resource(&format!("{}Patch", token(object)), name)
    }

    /// Calls a function. Failures of its arguments are an error.
    pub fn invoke(&self, token: &str, args: &Json) -> Result<Json> {
        let reply = block_on(self.client().invoke(InvokeRequest {
            token: token.into(),
            args: to_map(args),
            preview: false,
        }))?;
        refuse(&reply.failures)?;
        Ok(to_json(reply.outputs))
    }

    /// Calls Cancel, as Ctrl-C does. Call it on a clone, from another thread.
    pub fn cancel(&self) {
        block_on(self.client().cancel()).expect("cancel");
    }

    /// Everything logged since the start, or since [`Plugin::clear_logs`].
    pub fn logs(&self) -> Vec<Log> {
        self.client().logs()
    }

    /// Forgets what has been logged.
    pub fn clear_logs(&self) {
        self.client().take_logs();
    }

    /// The warnings in [`Plugin::logs`].
    pub fn warnings(&self) -> Vec<String> {
        self.messages(|log| log.severity == Severity::Warning && !log.ephemeral)
    }

    /// The status lines in [`Plugin::logs`].
    pub fn statuses(&self) -> Vec<String> {
        self.messages(|log| log.ephemeral)
    }

    /// The protocol's client, for any other call. See [`block_on`].
    pub fn client(&self) -> &client::Plugin {
        &self.0.client
    }

    /// A temporary folder, which is the plugin's home and working folder.
    pub fn dir(&self) -> &Path {
        self.0.dir.path()
    }

    fn messages(&self, keep: impl FnMut(&Log) -> bool) -> Vec<String> {
        self.logs()
            .into_iter()
            .filter(keep)
            .map(|log| log.message)
            .collect()
    }
}

/// A resource as the engine holds it. Change the fields to set options, or to start from some other
/// state.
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
    /// Why the last create or update failed after it took effect. While there are any, `up` calls
    /// Update.
    pub init_errors: Vec<String>,
    /// The `ignoreChanges` option.
    pub ignore_changes: Vec<String>,
    /// The `customTimeouts` option, for every operation.
    pub timeout: Option<Duration>,
}

impl Resource {
    fn new(plugin: Plugin, urn: Urn) -> Self {
        Self {
            plugin,
            urn,
            id: String::new(),
            inputs: json!({}),
            outputs: json!({}),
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
        if self.exists() {
            for path in &self.ignore_changes {
                let path = PropertyPath::parse(path)?;
                keep_old(path.segments(), &self.inputs, &mut news);
            }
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

    /// Makes the calls of `pulumi up`, and stores the result. So it does after a failure that left
    /// the object there.
    pub fn up(&mut self, news: &Json) -> Result<Change> {
        self.step(news, false)
    }

    /// Makes the call of `pulumi refresh`, and returns whether the resource still exists.
    pub fn refresh(&mut self) -> Result<bool> {
        let request = ReadRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            outputs: to_map(&self.outputs),
            inputs: to_map(&self.inputs),
            timeout: self.timeout,
        };
        match block_on(self.plugin.client().read(request)) {
            Ok(read) if read.id.is_empty() => self.forget(),
            Ok(read) => {
                self.id = read.id;
                self.outputs = to_json(read.outputs);
                self.init_errors.clear();
                if let Some(inputs) = read.inputs {
                    self.inputs = to_json(inputs);
                }
            }
            Err(error) => {
                let inputs = error
                    .as_partial()
                    .map(|partial| to_json(partial.inputs.clone()));
                return Err(self.keep_partial(error, inputs.unwrap_or_default()));
            }
        }
        Ok(self.exists())
    }

    /// Reads a resource by its id alone, as an import or `.get()` does, and returns whether it
    /// exists.
    pub fn import(&mut self, id: &str) -> Result<bool> {
        self.forget();
        self.id = id.to_owned();
        self.refresh()
    }

    /// Makes the call of `pulumi destroy`.
    pub fn destroy(&mut self) -> Result<()> {
        let request = DeleteRequest {
            urn: self.urn.clone(),
            id: self.id.clone(),
            outputs: to_map(&self.outputs),
            inputs: to_map(&self.inputs),
            timeout: self.timeout,
        };
        block_on(self.plugin.client().delete(request))?;
        self.forget();
        Ok(())
    }

    fn exists(&self) -> bool {
        !self.id.is_empty()
    }

    fn step(&mut self, news: &Json, preview: bool) -> Result<Change> {
        let checked = self.check(news)?;
        let mut op = Op::Create;
        let mut diff = DiffResponse::default();
        if self.exists() {
            diff = self.diff_checked(&checked)?;
            op = self.decide(&diff, &checked);
        }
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
        let changed = match diff.changes {
            Changes::Some => true,
            Changes::None => false,
            Changes::Unknown => *checked != self.inputs,
        };
        if changed && diff.is_replacement() {
            Op::Replace
        } else if changed || !self.init_errors.is_empty() {
            Op::Update
        } else {
            Op::Same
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
        self.id = created.id;
        self.store(checked, to_json(created.outputs));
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
        // After a partial update the engine keeps the old inputs, so that the next update sees the
        // change again.
        let updated = block_on(self.plugin.client().update(request))
            .map_err(|error| self.keep_partial(error, self.inputs.clone()))?;
        self.store(checked, to_json(updated.outputs));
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
            self.id = partial.id.clone();
            self.store(inputs, to_json(partial.outputs.clone()));
            self.init_errors = partial.reasons.clone();
        }
        error
    }

    fn forget(&mut self) {
        self.id.clear();
        self.store(json!({}), json!({}));
    }

    fn store(&mut self, inputs: Json, outputs: Json) {
        self.inputs = inputs;
        self.outputs = outputs;
        self.init_errors.clear();
    }
}

/// An error with a line for each failure, if there are any.
fn refuse(failures: &[CheckFailure]) -> Result<()> {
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

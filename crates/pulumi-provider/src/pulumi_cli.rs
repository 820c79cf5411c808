//! Asks the Pulumi CLI about the project in the working folder.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use plugin_support::platform;
use plugin_support::process::{self, Cause, OutputLimit};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::engine_flags::StackChoice;
use crate::{Error, Map, Result, Urn, Value, notation};

/// How long stderr is still read once the CLI has ended.
const STDERR_WAIT: Duration = Duration::from_secs(2);

const ANOTHER_STACK: &str = "`pulumi stack export` gave another stack";

/// What `pulumi stack export` prints.
#[derive(Deserialize)]
pub(crate) struct Export<R> {
    deployment: Option<Deployment<R>>,
}

#[derive(Deserialize)]
struct Deployment<R> {
    resources: Option<Vec<R>>,
}

impl<R> Export<R> {
    pub fn resources(self) -> Vec<R> {
        let resources = self.deployment.and_then(|it| it.resources);
        resources.unwrap_or_default()
    }
}

/// A resource in a stack's saved state.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedResource {
    urn: String,
    /// Empty for a component.
    pub id: String,
    /// The URN of its parent.
    pub parent: String,
    /// The reference to its provider. Empty for a component.
    pub provider: String,
    delete: bool,
    external: bool,
    protect: bool,
    retain_on_delete: bool,
    inputs: Option<BTreeMap<String, IgnoredAny>>,
    outputs: Option<Box<RawValue>>,
}

impl SavedResource {
    /// The resources of the stack that `urn` is in, for which a provider has no other source.
    ///
    /// It runs `pulumi stack export`, which may take seconds and decrypts nothing.
    pub async fn in_stack_of(urn: &Urn) -> Result<Vec<Self>> {
        let resources = Self::export(urn, &[], |saved| saved == urn).await?;
        if resources.is_empty() {
            return Err(Error::new(ANOTHER_STACK));
        }
        Ok(resources)
    }

    /// As [`in_stack_of`](Self::in_stack_of), for a resource that may not be saved yet.
    pub async fn beside(urn: &Urn) -> Result<Vec<Self>> {
        Self::export(urn, &[], |saved| is_beside(saved, urn)).await
    }

    /// As [`beside`](Self::beside), with the secrets decrypted.
    pub async fn decrypted_beside(urn: &Urn) -> Result<Vec<Self>> {
        Self::export(urn, &["--show-secrets"], |saved| is_beside(saved, urn)).await
    }

    /// It is the right stack if any of its resources passes `is_sign`, or else if it has none.
    async fn export(
        urn: &Urn,
        more_flags: &[&str],
        is_sign: impl Fn(&Urn) -> bool,
    ) -> Result<Vec<Self>> {
        let mut is_empty = false;
        let mut failure = None;
        for stack in StackChoice::of_engine().flags_for(urn) {
            let mut flags = more_flags.to_vec();
            flags.extend(stack.as_deref());
            let export: Result<Export<Self>> = ask("stack export", &flags).await;
            match export.map(Export::resources) {
                Ok(resources) if resources.iter().any(|it| is_sign(&it.urn())) => {
                    return Ok(resources);
                }
                Ok(resources) => is_empty |= resources.is_empty(),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        if is_empty {
            return Ok(Vec::new());
        }
        Err(failure.unwrap_or_else(|| Error::new(ANOTHER_STACK)))
    }

    /// Its URN.
    pub fn urn(&self) -> Urn {
        self.urn.as_str().into()
    }

    /// Whether the program only reads it, with `get`.
    pub fn is_external(&self) -> bool {
        self.external
    }

    /// Whether the stack manages it, and has not replaced it.
    pub fn is_current(&self) -> bool {
        !(self.external || self.delete)
    }

    /// Whether it has the `protect` option.
    pub fn is_protected(&self) -> bool {
        self.protect
    }

    /// Whether a destroy would have its provider delete it.
    pub fn is_deletable(&self) -> bool {
        !(self.external || self.protect || self.retain_on_delete)
    }

    /// Its outputs as they are saved, with secrets encrypted. Null if they cannot be read.
    pub fn outputs(&self) -> Json {
        let text = self.outputs.as_deref().map_or("", RawValue::get);
        serde_json::from_str(text).unwrap_or_default()
    }

    /// Its outputs with a secret null in place of each secret. `None` if they have no secret.
    pub fn outputs_with_secrets(&self) -> Option<Map> {
        let text = self.outputs.as_deref()?.get();
        if !notation::may_hold_secret(text.as_bytes()) {
            return None;
        }
        match with_secrets_emptied(self.outputs()) {
            Value::Object(outputs) => Some(outputs),
            _ => None,
        }
    }

    /// The secrets in the outputs that repeat no input, such as a generated password. Each is its
    /// ciphertext, unless it comes from [`decrypted_beside`](Self::decrypted_beside).
    pub fn made_secrets(&self) -> Vec<Json> {
        let mut found = Vec::new();
        let is_input = |key: &str| self.inputs.as_ref().is_some_and(|it| it.contains_key(key));
        for (key, output) in self.outputs().as_object().into_iter().flatten() {
            if !is_input(key) && !key.starts_with("__") {
                collect_secrets(output, &mut found);
            }
        }
        found
    }
}

fn is_beside(one: &Urn, other: &Urn) -> bool {
    one.stack() == other.stack() && one.project() == other.project()
}

fn collect_secrets(saved: &Json, found: &mut Vec<Json>) {
    match saved {
        _ if is_saved_secret(saved) => {
            let decrypted = saved["plaintext"]
                .as_str()
                .map(serde_json::from_str::<Json>);
            let decrypted = decrypted.and_then(|parsed| parsed.ok());
            found.push(decrypted.unwrap_or_else(|| saved["ciphertext"].clone()));
        }
        Json::Array(items) => items.iter().for_each(|it| collect_secrets(it, found)),
        Json::Object(members) => members.values().for_each(|it| collect_secrets(it, found)),
        _ => {}
    }
}

/// Whether a value in an exported state is a secret.
pub fn is_saved_secret(saved: &Json) -> bool {
    saved[notation::SIGNATURE] == notation::SECRET
}

/// Whether a value in an exported state refers to a resource, which its key `urn` names.
pub fn is_saved_reference(saved: &Json) -> bool {
    saved[notation::SIGNATURE] == notation::RESOURCE
}

fn with_secrets_emptied(saved: Json) -> Value {
    match saved {
        _ if is_saved_secret(&saved) => Value::secret(Value::Null),
        Json::Array(items) => Value::Array(items.into_iter().map(with_secrets_emptied).collect()),
        Json::Object(members) => {
            let members = members.into_iter();
            members
                .map(|(key, it)| (key, with_secrets_emptied(it)))
                .collect()
        }
        scalar => scalar.into(),
    }
}

/// The folder in which the CLI keeps its plugins and logins.
pub fn pulumi_home() -> Result<PathBuf> {
    let named = env::var_os("PULUMI_HOME").filter(|root| !root.is_empty());
    let root = named.map(PathBuf::from);
    let root = root.or_else(|| Some(env::home_dir()?.join(".pulumi")));
    root.ok_or_else(|| Error::new("there is no home folder: set PULUMI_HOME"))
}

/// Runs the CLI, and reads the JSON that it prints.
pub(crate) async fn ask<T: DeserializeOwned>(subcommand: &str, flags: &[&str]) -> Result<T> {
    PulumiCommand::new(subcommand, flags).json().await
}

/// One command of the Pulumi CLI on `PATH`. It runs in the working folder, and asks no questions.
#[derive(Clone, Copy, Default)]
pub struct PulumiCommand<'a> {
    /// Such as `stack export`.
    pub subcommand: &'a str,
    /// They are quoted in errors, and other users of the machine see them. Put no secret here.
    pub flags: &'a [&'a str],
    /// What the command reads from its standard input.
    pub input: Option<&'a [u8]>,
    /// More environment variables.
    pub variables: &'a [(&'a str, &'a str)],
}

impl<'a> PulumiCommand<'a> {
    /// A command with no input.
    pub fn new(subcommand: &'a str, flags: &'a [&'a str]) -> Self {
        Self {
            subcommand,
            flags,
            ..Self::default()
        }
    }

    /// The JSON that the command prints, if it succeeds.
    pub async fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.stdout().await?).map_err(|error| self.failure(&error))
    }

    /// What the command prints, if it succeeds.
    pub async fn stdout(self) -> Result<Vec<u8>> {
        let output = self.output().await?;
        if !output.status.success() {
            return Err(self.failure(&String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }

    /// What the command prints and how it ends, even if it fails.
    pub async fn output(self) -> Result<std::process::Output> {
        let mut command = platform::command("pulumi");
        command
            .args(self.subcommand.split(' '))
            .arg("--non-interactive")
            .args(self.flags)
            .env("PULUMI_SKIP_UPDATE_CHECK", "true")
            .env("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION", "true")
            .envs(self.variables.iter().copied());
        let options = process::Options {
            label: self.subcommand,
            input: self.input,
            time_limit: None,
            output_limit: OutputLimit::FailAbove(usize::MAX),
            stderr_wait: STDERR_WAIT,
            cancel: None,
        };
        match process::run(&mut command, options).await {
            Ok(output) => Ok(std::process::Output {
                status: output.status,
                stdout: output.stdout,
                stderr: output.stderr,
            }),
            Err(failure) => Err(match failure.cause {
                Cause::Start(error) => {
                    self.failure(&format!("{error}. Is the Pulumi CLI on PATH?"))
                }
                cause => self.failure(&format!("it {cause}")),
            }),
        }
    }

    /// The error that says that this command failed, and why.
    pub fn failure(self, cause: &dyn std::fmt::Display) -> Error {
        let (subcommand, flags) = (self.subcommand, self.flags.join(" "));
        Error::new(format!("`pulumi {subcommand} {flags}` failed: {cause}"))
    }
}

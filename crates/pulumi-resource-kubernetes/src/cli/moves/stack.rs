//! One stack, through the Pulumi CLI. No secret is ever asked for in plain text.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use plugin_support::platform::restrict_to_user;
use pulumi_provider::{Error, PulumiCommand, Result, pulumi_home};
use serde_json::Value as Json;

use crate::model::json::items;

/// The folder of the backups, in Pulumi's home.
const BACKUPS: &str = "kubernetes-moves";

/// It is the default, which a variable in the user's environment can change.
const HIDE_SECRETS: &str = "--show-secrets=false";

pub(super) struct Stack {
    /// The flag that names it, unless it is the selected one.
    flag: Option<String>,
}

/// A stack's state.
pub(super) struct Export {
    text: Vec<u8>,
    pub json: Json,
}

impl Stack {
    pub fn new(name: Option<&str>) -> Self {
        Self {
            flag: name.map(|name| format!("--stack={name}")),
        }
    }

    fn flags<'a>(&'a self, others: &[&'a str]) -> Vec<&'a str> {
        let stack = self.flag.as_deref();
        others.iter().copied().chain(stack).collect()
    }

    pub async fn export(&self) -> Result<Export> {
        let flags = self.flags(&[HIDE_SECRETS]);
        let command = PulumiCommand::new("stack export", &flags);
        let text = command.stdout().await?;
        let json = parse(&text).ok_or_else(|| command.failure(&"it printed no state"))?;
        Ok(Export { text, json })
    }

    /// A preview of the whole program, with a step for each of its resources.
    pub async fn preview(&self) -> Result<Json> {
        let flags = self.flags(&["--json", "--show-sames", "--refresh=false", HIDE_SECRETS]);
        let command = PulumiCommand {
            variables: &[("PULUMI_ENABLE_STREAMING_JSON_PREVIEW", "false")],
            ..PulumiCommand::new("preview", &flags)
        };
        let output = command.output().await?;
        let preview = parse(&output.stdout).unwrap_or_default();
        let steps = items(&preview["steps"]);
        // The delete of a protected resource fails a preview. Deletes come once the program is over.
        let has_deletes = steps.iter().any(|step| step["op"] == "delete");
        if has_deletes || (output.status.success() && !steps.is_empty()) {
            return Ok(preview);
        }
        let diagnostics = items(&preview["diagnostics"]).iter();
        let errors = diagnostics.filter(|it| it["severity"] == "error");
        let mut said = String::from_iter(errors.filter_map(|it| it["message"].as_str()));
        said += &String::from_utf8_lossy(&output.stderr);
        Err(command.failure(&said.trim()))
    }

    /// The CLI checks the state's integrity first, and refuses one that is cut short.
    pub async fn import(&self, state: &Json) -> Result<()> {
        let flags = self.flags(&[]);
        let text = state.to_string();
        let command = PulumiCommand {
            input: Some(text.as_bytes()),
            ..PulumiCommand::new("stack import", &flags)
        };
        command.stdout().await.map(drop)
    }
}

impl Export {
    /// Saves it in a new file that only this user can read.
    pub fn back_up(&self) -> Result<PathBuf> {
        let folder = pulumi_home()?.join(BACKUPS);
        let save = || -> io::Result<PathBuf> {
            fs::create_dir_all(&folder)?;
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            let mut file = tempfile::Builder::new()
                .prefix(&format!("{now}-"))
                .suffix(".json")
                .tempfile_in(&folder)?;
            restrict_to_user(file.path())?;
            file.write_all(&self.text)?;
            file.as_file().sync_all()?;
            Ok(file.keep()?.1)
        };
        save().map_err(|error| {
            Error::new(format!(
                "nothing was moved, since no backup could be saved in {}: {error}",
                folder.display()
            ))
        })
    }
}

/// A CRD's schema may nest deeper than the parser allows by default.
fn parse(text: &[u8]) -> Option<Json> {
    let mut parser = serde_json::Deserializer::from_slice(text);
    parser.disable_recursion_limit();
    parser.into_iter().next()?.ok()
}

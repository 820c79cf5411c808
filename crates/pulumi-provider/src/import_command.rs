//! The `pulumi import` that started this process, and the stack that it works on.
//!
//! The CLI tells a plugin neither its stack nor its flags, so they are read from its command
//! line. Everything about the stack is asked of a second CLI.

use std::collections::BTreeMap;
use std::env;
use std::sync::LazyLock;

use serde_json::json;

use crate::engine_flags::{Flags, StackChoice};
use crate::platform::{parent_arguments_at_any_cost, parent_id};
use crate::pulumi_cli::{self, Export};
use crate::stack_config::ConfigEntry;
use crate::{PulumiCommand, Result, SavedResource};

/// What the user asked of `pulumi import`.
#[derive(Debug, PartialEq)]
pub struct ImportCommand {
    /// The converter that `--from` names.
    pub converter: Option<String>,
    /// Whether `--preview-only` was given.
    pub is_preview_only: bool,
    /// Whether the CLI will print code for the imported resources, as it does by default.
    pub generates_code: bool,
    /// Whether `--out` names a file, which the CLI empties even if it generates no code.
    pub has_out_file: bool,
    /// Whether the imported resources are protected, as they are by default.
    pub protects: bool,
    choice: StackChoice,
    arguments: Vec<String>,
}

impl ImportCommand {
    /// `None` if the parent process is no such command, or its command line cannot be read.
    pub fn of_engine() -> Option<&'static Self> {
        static COMMAND: LazyLock<Option<ImportCommand>> = LazyLock::new(|| {
            let variable = |name: &str| env::var(name).ok();
            ImportCommand::parse(&parent_arguments_at_any_cost(), &variable)
        });
        COMMAND.as_ref()
    }

    fn parse(arguments: &[String], variable: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        let flags = Flags::new(arguments, variable);
        if flags.verb()? != "import" {
            return None;
        }
        Some(Self {
            converter: flags.text("from", None),
            is_preview_only: flags.switch("preview-only").unwrap_or(false),
            generates_code: flags.switch("generate-code").unwrap_or(true),
            has_out_file: flags.text("out", Some('o')).is_some(),
            protects: flags.switch("protect").unwrap_or(true),
            choice: flags.stack_choice(),
            arguments: arguments.to_vec(),
        })
    }

    /// A text that the converter and the providers of this command agree on, and no other running
    /// command does. It holds the command line, so store only a digest of it.
    pub fn identity(&self) -> String {
        format!("{} {:?}", parent_id(), self.arguments)
    }

    /// The resources that the stack has already.
    pub async fn resources(&self) -> Result<Vec<SavedResource>> {
        let flags = Vec::from_iter(self.choice.stack.as_deref());
        let export: Export<SavedResource> = pulumi_cli::ask("stack export", &flags).await?;
        Ok(export.resources())
    }

    /// The stack's configuration, by keys such as `project:name`, with its secrets decrypted.
    pub async fn config(&self) -> Result<BTreeMap<String, String>> {
        let mut entries = self.config_entries(&["--json"]).await?;
        // To decrypt may take a passphrase, which a stack without secrets need not ask for.
        if entries.values().any(|entry| entry.value.is_none()) {
            entries = self.config_entries(&["--json", "--show-secrets"]).await?;
        }
        let with_value = |(key, entry): (String, ConfigEntry)| Some((key, entry.value?));
        Ok(entries.into_iter().filter_map(with_value).collect())
    }

    /// Adds secrets to the stack's configuration, by keys that it lacks, such as `project:name`.
    /// No value is put on a command line.
    pub async fn add_secrets(&self, secrets: &BTreeMap<String, String>) -> Result<()> {
        if secrets.is_empty() {
            return Ok(());
        }
        let entry = |(key, value)| (key, json!({"value": value, "secret": true}));
        let entries: BTreeMap<_, _> = secrets.iter().map(entry).collect();
        let json = serde_json::to_string(&entries)?;
        let all_at_once = PulumiCommand {
            subcommand: "config set-all",
            flags: &self.config_flags(&[]),
            input: None,
            variables: &[("PULUMI_OPTION_JSON", &json)],
        };
        all_at_once.stdout().await?;

        // An older CLI ignores that variable, and takes a process for each secret.
        let present = self.config_entries(&["--json"]).await?;
        for (key, value) in secrets {
            if present.contains_key(key) {
                continue;
            }
            // The CLI takes one line break off the end.
            let line = format!("{value}\n");
            let one = PulumiCommand {
                subcommand: "config set",
                flags: &self.config_flags(&["--secret", key]),
                input: Some(line.as_bytes()),
                variables: &[],
            };
            one.stdout().await?;
        }
        Ok(())
    }

    async fn config_entries(&self, flags: &[&str]) -> Result<BTreeMap<String, ConfigEntry>> {
        pulumi_cli::ask("config", &self.config_flags(flags)).await
    }

    fn config_flags<'a>(&'a self, others: &[&'a str]) -> Vec<&'a str> {
        let mut flags = others.to_vec();
        flags.extend(self.choice.stack.as_deref());
        flags.extend(self.choice.config_file.as_deref());
        flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<ImportCommand> {
        let arguments: Vec<_> = line.split(' ').map(String::from).collect();
        ImportCommand::parse(&arguments, &|_| None)
    }

    #[test]
    fn only_an_import_counts() {
        for line in ["up --from x", "up -m import", "-- import"] {
            assert_eq!(parse(line), None, "{line}");
        }
        let converter = |line| parse(line).unwrap().converter;
        assert_eq!(converter("-C infra import --from x").unwrap(), "x");
        assert_eq!(converter("import a b -- --from x"), None);
    }

    #[test]
    fn the_stack_is_read_as_the_cli_reads_it() {
        for flags in [
            "--stack prod",
            "--stack=prod",
            "-s prod",
            "-sprod",
            "-s=prod",
            "-ys prod --skip-preview",
            "-s dev -s prod -- -s other",
        ] {
            let command = parse(&format!("import --from x {flags}")).unwrap();
            assert_eq!(
                command.choice.stack.as_deref(),
                Some("--stack=prod"),
                "{flags}"
            );
        }
    }

    #[test]
    fn switches_have_their_defaults_and_variables() {
        let plain = parse("import --from=x --output json").unwrap();
        assert!(plain.generates_code && !plain.is_preview_only && !plain.has_out_file);
        let full = parse("import --from x --generate-code=false --preview-only -o a").unwrap();
        assert!(!full.generates_code && full.is_preview_only && full.has_out_file);

        let arguments = ["import".to_owned(), "--from=x".to_owned()];
        let variable = |name: &str| (name == "PULUMI_OPTION_PREVIEW_ONLY").then(|| "1".to_owned());
        let command = ImportCommand::parse(&arguments, &variable).unwrap();
        assert!(command.is_preview_only);
    }
}

//! The secrets in a stack's configuration. The engine gives a provider only its own settings.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::engine_flags::StackChoice;
use crate::{Error, Result, Urn, pulumi_cli};

/// What `pulumi config --json` prints for one key.
#[derive(Deserialize)]
pub(crate) struct ConfigEntry {
    /// Absent for a secret that is not shown.
    pub value: Option<String>,
    #[serde(default)]
    secret: bool,
}

/// The secrets in the configuration of the stack that `urn` is in, whose keys are `wanted`. A key
/// is such as `project:name`. A value with a secret anywhere in it comes whole, as JSON.
///
/// It runs `pulumi config`, and once more to decrypt if there is any such secret.
pub async fn config_secrets(urn: &Urn, wanted: fn(&str) -> bool) -> Result<Vec<String>> {
    let choice = StackChoice::of_engine();
    if choice.has_lost_config_file() {
        return Err(Error::new(
            "the file of `--config-file` cannot be found from the program's folder: give its \
             absolute path",
        ));
    }
    let mut failure = None;
    for stack in choice.flags_for(urn) {
        let mut flags = vec!["--json"];
        flags.extend(stack.as_deref());
        flags.extend(choice.config_file.as_deref());
        match secret_entries(&flags, wanted).await {
            Ok(entries) if entries.is_empty() => return Ok(Vec::new()),
            Ok(_) => {
                flags.push("--show-secrets");
                let entries = secret_entries(&flags, wanted).await?;
                return Ok(entries.into_iter().filter_map(|it| it.value).collect());
            }
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    failure.map_or(Ok(Vec::new()), Err)
}

async fn secret_entries(flags: &[&str], wanted: fn(&str) -> bool) -> Result<Vec<ConfigEntry>> {
    let mut entries: BTreeMap<String, ConfigEntry> = pulumi_cli::ask("config", flags).await?;
    entries.retain(|key, entry| entry.secret && wanted(key));
    Ok(entries.into_values().collect())
}

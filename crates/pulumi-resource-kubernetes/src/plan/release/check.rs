//! Check of a Release, up to the point where its chart is needed. `version.rs` does the rest.

use std::path::Path;

use pulumi_provider::{Map, Result, Value};

use super::{import, quirks};
use crate::model::inputs::Inputs;
use crate::model::release::{self, CHECKSUM, FLAGS, TAKE_OWNERSHIP, TEXTS, is_on, text};
use crate::model::values::keep_secrecy;
use crate::plan::naming::Naming;

const REPOSITORY_TEXTS: [&str; 6] = [
    "caFile", "certFile", "keyFile", "password", "repo", "username",
];

/// The inputs that decide which chart is loaded.
const CHART_INPUTS: [&str; 7] = [
    "chart",
    "version",
    "devel",
    "repositoryOpts",
    "verify",
    "keyring",
    "dependencyUpdate",
];

pub(crate) struct Facts<'a> {
    /// What the program declares.
    pub declared: &'a Map,
    /// Its values files and its values, merged.
    pub values: Value,
    /// The stored inputs, which are empty for a new Release.
    pub old: &'a Map,
    pub naming: Naming<'a>,
    /// The provider's namespace. Without a usable kubeconfig it may have none.
    pub default_namespace: Option<&'a str>,
    /// The user's home folder, which holds the default keyring.
    pub home: Option<&'a Path>,
}

pub(crate) struct Plan {
    pub inputs: Map,
    /// Whether it is known which chart is meant. If so, its version is still to be pinned.
    pub is_chart_known: bool,
    pub warnings: Vec<String>,
}

pub(crate) fn check(facts: Facts<'_>) -> Result<Plan> {
    let mut inputs = over_defaults(&Inputs::new(facts.declared))?;
    // This makes a list secret as a whole if anything in it is.
    let values = keep_secrecy(facts.values.clone(), &facts.values);
    inputs.insert("values".into(), values);

    let old_text = |key: &str| match text(facts.old, key) {
        "" => None,
        _ => facts.old.get(key).cloned(),
    };
    let name = old_text("name").unwrap_or_else(|| facts.naming.random_name().into());
    fill_if_empty(&mut inputs, "name", name);

    let namespace = match facts.default_namespace {
        Some(namespace) => namespace.into(),
        // With no usable kubeconfig there is no default, and a guess would replace the release.
        None => old_text("namespace").unwrap_or("default".into()),
    };
    fill_if_empty(&mut inputs, "namespace", namespace);

    if is_on(facts.declared, "verify")
        && let Some(home) = facts.home
    {
        let keyring = home.join(".gnupg/pubring.gpg");
        fill_if_empty(
            &mut inputs,
            "keyring",
            keyring.to_string_lossy().as_ref().into(),
        );
    }

    let is_unknown = |key: &&str| inputs.get(*key).is_some_and(Value::contains_unknown);
    let is_chart_known = !CHART_INPUTS.iter().any(is_unknown);
    if !facts.old.is_empty() {
        // The checksum of a local chart takes its place.
        inputs.insert(CHECKSUM.into(), release::NOT_LOCAL.into());
    }
    if !is_chart_known {
        fill_if_empty(&mut inputs, "version", Value::Unknown);
        if release::checksum(facts.old).is_some() {
            inputs.insert(CHECKSUM.into(), Value::Unknown);
        }
    }

    let mut warnings = Vec::new();
    if is_on(facts.declared, "allowNullValues") {
        warnings
            .push("`allowNullValues` has no effect: null values are always passed to Helm.".into());
    }
    let is_told = is_on(&inputs, "resetValues") || is_on(&inputs, "reuseValues");
    let has_only_old_values = release::has_values(facts.old) && !release::has_values(&inputs);
    if import::is_first_use(facts.old, &inputs) && has_only_old_values && !is_told {
        warnings.push(quirks::KEEPS_VALUES.into());
    }
    Ok(Plan {
        inputs,
        is_chart_known,
        warnings,
    })
}

/// The default inputs with the program's laid over them, all but the values.
fn over_defaults(declared: &Inputs<'_>) -> Result<Map> {
    let mut inputs = release::default_inputs();
    if declared
        .get("skipAwait")
        .and_then(|skip| skip.value.as_bool())
        == Some(true)
    {
        inputs.insert("timeout".into(), 0.into());
    }
    let others = [TAKE_OWNERSHIP, "timeout", "maxHistory"];
    for key in FLAGS.into_iter().chain(TEXTS).chain(others) {
        if let Some(input) = declared.get(key)
            && (input.value.is_unknown() || is_stored(declared, key)?)
        {
            inputs.insert(key.into(), input.value.clone());
        }
    }
    if let Some(input) = declared.get("repositoryOpts") {
        let options = if input.value.is_unknown() {
            Value::Unknown
        } else {
            repository_options(&declared.object("repositoryOpts")?)
        };
        inputs.insert(
            "repositoryOpts".into(),
            options.secret_if(input.value.is_secret()),
        );
    }
    Ok(inputs)
}

/// Whether a known input takes the place of its default. Fails if it has the wrong type.
fn is_stored(declared: &Inputs<'_>, key: &str) -> Result<bool> {
    match key {
        "timeout" => return Ok(declared.count(key)? > 0),
        TAKE_OWNERSHIP => return declared.flag(key),
        "maxHistory" => {
            declared.count(key)?;
        }
        _ if TEXTS.contains(&key) => {
            declared.text(key)?;
        }
        _ => {
            declared.flag(key)?;
        }
    }
    Ok(true)
}

fn repository_options(declared: &Inputs<'_>) -> Value {
    let member = |key| {
        let value = match declared.get(key) {
            Some(input) => input.value.clone(),
            None => "".into(),
        };
        let is_password = key == "password" && value.as_str() != Some("");
        (key, value.secret_if(is_password))
    };
    REPOSITORY_TEXTS.into_iter().map(member).collect()
}

fn fill_if_empty(inputs: &mut Map, key: &str, default: Value) {
    if inputs[key].as_str() == Some("") {
        inputs.insert(key.into(), default);
    }
}

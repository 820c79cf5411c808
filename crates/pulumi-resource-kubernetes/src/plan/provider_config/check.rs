//! CheckConfig: strict mode, the options that exclude each other, and misspelt keys.

use pulumi_provider::{CheckFailure, Map, Value};

use crate::settings::{
    ALWAYS_RENDER, CLUSTER, CONTEXT, KUBECONFIG, NAMESPACE, RENDER_DIRECTORY, RUN_HELM_HOOKS,
    STRICT_MODE, Settings, key_meant_by, misspelt_keys,
};

pub(crate) struct Facts<'a> {
    /// The provider resource's name.
    pub name: &'a str,
    /// Its arguments, some of which may not be known yet.
    pub arguments: &'a Map,
    /// The arguments in the state. A new provider has none.
    pub old_arguments: &'a Map,
    /// The new arguments as settings, where one that is not known yet counts as not given.
    pub settings: &'a Settings,
}

pub(crate) struct Plan {
    pub failures: Vec<CheckFailure>,
    pub warnings: Vec<String>,
}

pub(crate) fn check(facts: &Facts<'_>) -> Plan {
    let mut failures = check_strict_mode(facts);
    if failures.is_empty() {
        failures = check_render_options(facts);
    }
    failures.extend(check_misspelt_keys(facts));
    failures.extend(check_doubtful_switches(facts));
    Plan {
        failures,
        warnings: misspelt_keys(facts.settings),
    }
}

impl Facts<'_> {
    fn is_unknown(&self, key: &str) -> bool {
        self.arguments.get(key).is_some_and(Value::contains_unknown)
    }

    /// Whether the provider is in the state, and this argument is as it was there.
    fn was_deployed_with(&self, key: &str) -> bool {
        !self.old_arguments.is_empty() && self.old_arguments.get(key) == self.arguments.get(key)
    }
}

/// With one of these off by mistake, a run succeeds without its guard or its hooks. A value that
/// the stack was deployed with stays a warning, since an unchanged program must not change.
fn check_doubtful_switches(facts: &Facts<'_>) -> Vec<CheckFailure> {
    let settings = facts.settings;
    let switches = [
        (STRICT_MODE.key(), settings.is_doubtful(&STRICT_MODE)),
        (RUN_HELM_HOOKS.key(), settings.is_doubtful(&RUN_HELM_HOOKS)),
    ];
    let mut failures = Vec::new();
    for (key, is_doubtful) in switches {
        if is_doubtful && !facts.was_deployed_with(key) {
            let reason =
                format!("`{key}` would count as false. Write `true` or `false`, in lower case.");
            failures.push(CheckFailure::new(key, reason));
        }
    }
    failures
}

/// A misspelt key that says where objects go would send them elsewhere. One that the state has
/// stays a warning, since the objects are there already.
fn check_misspelt_keys(facts: &Facts<'_>) -> Vec<CheckFailure> {
    let targets = [
        KUBECONFIG.key(),
        CONTEXT.key(),
        CLUSTER.key(),
        NAMESPACE.key(),
        RENDER_DIRECTORY.key(),
        STRICT_MODE.key(),
    ];
    let mut failures = Vec::new();
    for given in facts.arguments.keys() {
        if let Some(meant) = key_meant_by(given)
            && targets.contains(&meant)
            && !facts.arguments.contains_key(meant)
            && !facts.old_arguments.contains_key(given)
        {
            let reason = format!(
                "is not a setting. Without `{meant}` the objects could go elsewhere, so rename or \
                 remove it."
            );
            failures.push(CheckFailure::new(given.as_str(), reason));
        }
    }
    failures
}

fn check_strict_mode(facts: &Facts<'_>) -> Vec<CheckFailure> {
    if !facts.settings.get(&STRICT_MODE) {
        return Vec::new();
    }
    if facts.name == "default" || facts.name.starts_with("default_") {
        let reason = "strict mode prohibits default provider: give every Kubernetes resource a \
                      `provider` option";
        return vec![CheckFailure::new("", reason)];
    }
    let mut failures = Vec::new();
    for required in [&KUBECONFIG, &CONTEXT] {
        let key = required.key();
        if facts.settings.get(required).is_none() && !facts.is_unknown(key) {
            let reason = format!("strict mode requires Provider {key:?} argument");
            failures.push(CheckFailure::new(key, reason));
        }
    }
    failures
}

fn check_render_options(facts: &Facts<'_>) -> Vec<CheckFailure> {
    let settings = facts.settings;
    let directory_key = RENDER_DIRECTORY.key();
    let mut failures = Vec::new();
    if settings.get(&RENDER_DIRECTORY).is_none() {
        if settings.get(&ALWAYS_RENDER) && !facts.is_unknown(directory_key) {
            let key = ALWAYS_RENDER.key();
            let reason = format!("{key:?} requires {directory_key:?} to be set");
            failures.push(CheckFailure::new(key, reason));
        }
        return failures;
    }
    for excluded in [&CLUSTER, &CONTEXT, &KUBECONFIG] {
        let key = excluded.key();
        let Some(given) = settings.get(excluded) else {
            continue;
        };
        // The SDKs copy the variable into the arguments of every explicit provider.
        if key == KUBECONFIG.key() && settings.environment.get("KUBECONFIG") == Some(&given) {
            continue;
        }
        let reason = format!("{key:?} arg is not compatible with {directory_key:?} arg");
        failures.push(CheckFailure::new(key, reason));
    }
    failures
}

//! Where a setting comes from: the provider's arguments, the stack's configuration, or the environment.

use std::collections::BTreeMap;
use std::env;

use pulumi_provider::{Map, Value};

/// The settings of one provider, as text. SDKs send booleans, numbers and objects both as such and as JSON.
#[derive(Clone, Default)]
pub(crate) struct Source {
    args: BTreeMap<String, String>,
    /// The stack's `kubernetes:` keys, which the engine passes to explicit providers too.
    stack: BTreeMap<String, String>,
}

impl Source {
    pub fn new(args: &Map) -> Self {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_json().to_string(), str::to_owned);
        let given = args.iter().filter(|(_, value)| !value.is_null());
        let stack = env::var("PULUMI_CONFIG").ok().and_then(|json| serde_json::from_str(&json).ok());
        Self { args: given.map(|(key, value)| (key.clone(), text(value))).collect(), stack: stack.unwrap_or_default() }
    }

    /// An argument that is not empty.
    pub fn arg(&self, name: &str) -> Option<&str> {
        self.args.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    /// A switch of the official provider. Only `true` turns it on, and any argument overrides the variable.
    pub fn switch(&self, name: &str, variable: &str) -> Option<bool> {
        self.args.get(name).cloned().or_else(|| env::var(variable).ok()).map(|text| text == "true")
    }

    /// An option of our own, such as `deleteOnlyIfEmpty`, whose variable is `PULUMI_K8S_DELETE_ONLY_IF_EMPTY`.
    ///
    /// Published SDKs have no argument for it, so the stack's key counts for explicit providers too.
    pub fn text(&self, name: &str) -> Option<String> {
        let given = self.args.get(name).or_else(|| self.stack.get(name)).cloned();
        given.or_else(|| env::var(variable_for(name)).ok()).filter(|text| !text.is_empty())
    }

    /// A switch of our own, which is off by default.
    pub fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text == "true")
    }
}

fn variable_for(name: &str) -> String {
    let letters =
        name.chars().flat_map(|c| c.is_ascii_uppercase().then_some('_').into_iter().chain([c.to_ascii_uppercase()]));
    "PULUMI_K8S_".chars().chain(letters).collect()
}

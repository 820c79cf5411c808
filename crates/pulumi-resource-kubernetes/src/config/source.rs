//! Where a setting comes from: the provider's arguments, the stack's configuration, or the environment.

use std::collections::BTreeMap;

use kube_engine::kubeconfig::{Environment, Overrides};
use pulumi_provider::{Context, Error, Map, Result, Value};
use serde_json::Value as Json;

/// The settings of one provider, as text. SDKs send booleans, numbers and objects both as such and as JSON.
#[derive(Clone)]
pub(crate) struct Source {
    args: BTreeMap<String, String>,
    /// The stack's `kubernetes:` keys, which the engine passes to explicit providers too.
    stack: BTreeMap<String, String>,
    pub(super) environment: Environment,
}

impl Source {
    /// An argument that is not known yet counts as unset.
    pub fn new(args: &Map) -> Self {
        let environment = Environment::of_process();
        let text = |value: &Value| {
            value
                .as_str()
                .map_or_else(|| value.to_json().to_string(), str::to_owned)
        };
        let given = args
            .iter()
            .filter(|(_, value)| !value.is_null() && !value.contains_unknown());
        let stack = environment
            .get("PULUMI_CONFIG")
            .and_then(|json| serde_json::from_str(json).ok());
        let args = given
            .map(|(key, value)| (key.clone(), text(value)))
            .collect();
        Self {
            args,
            stack: stack.unwrap_or_default(),
            environment,
        }
    }

    /// An argument that is not empty.
    pub fn arg(&self, name: &str) -> Option<&str> {
        self.args
            .get(name)
            .map(String::as_str)
            .filter(|text| !text.is_empty())
    }

    /// A key of the stack's configuration, whatever the arguments say.
    pub(super) fn stack_key(&self, name: &str) -> Option<&str> {
        self.stack.get(name).map(String::as_str)
    }

    /// An argument that holds an object. It is null when unset.
    pub fn object(&self, name: &str) -> Result<Json> {
        let parsed = self
            .arg(name)
            .map_or(Ok(Json::Null), serde_json::from_str::<Json>);
        let object = parsed
            .ok()
            .filter(|json| json.is_object() || json.is_null());
        object.ok_or_else(|| {
            Error::new(format!(
                "`{name}` must be a JSON object, with its settings as keys"
            ))
        })
    }

    /// A switch of the official provider. Only `true` turns it on, and any argument overrides the variable.
    pub(super) fn switch(&self, cx: &Context, name: &str, variable: Option<&str>) -> Option<bool> {
        let from_variable = || {
            variable
                .and_then(|variable| Some((variable, self.environment.variables.get(variable)?)))
        };
        let (origin, text) = self
            .args
            .get(name)
            .map(|text| (name, text))
            .or_else(from_variable)?;
        Some(is_on(cx, origin, text))
    }

    /// An option of our own, such as `deleteOnlyIfEmpty`, whose variable is `PULUMI_K8S_DELETE_ONLY_IF_EMPTY`.
    ///
    /// Published SDKs have no argument for it, so the stack's key counts for explicit providers too.
    pub fn text(&self, name: &str) -> Option<String> {
        let given = self
            .args
            .get(name)
            .or_else(|| self.stack.get(name))
            .map(String::as_str);
        given
            .or_else(|| self.environment.get(&variable_for(name)))
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
    }

    /// A switch of our own, which is off by default.
    pub fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(|text| text == "true")
    }

    /// The arguments that take the place of a kubeconfig's own choices.
    pub(super) fn overrides(&self) -> Overrides {
        let arg = |name| self.arg(name).map(str::to_owned);
        Overrides {
            context: arg("context"),
            cluster: arg("cluster"),
            namespace: arg("namespace"),
        }
    }
}

/// Reads a switch, and warns of a value whose author may have meant `true`.
pub(super) fn is_on(cx: &Context, origin: &str, text: &str) -> bool {
    if !matches!(text, "true" | "false") {
        cx.warning(format!(
            "`{origin}` is {text:?}, which counts as false. Write `true` or `false`, in lower case."
        ));
    }
    text == "true"
}

fn variable_for(name: &str) -> String {
    let letters = name.chars().flat_map(|c| {
        c.is_ascii_uppercase()
            .then_some('_')
            .into_iter()
            .chain([c.to_ascii_uppercase()])
    });
    "PULUMI_K8S_".chars().chain(letters).collect()
}

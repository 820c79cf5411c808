//! Custom rules for whole kinds: the user's own, and those bundled for well-known operators.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_types::Object;
use kube_types::object::group_of;
use serde_json::Value;

use super::rule::Rule;
use crate::ready::custom::CustomRule;

const PRESETS: &str = include_str!("presets.yaml");
/// The name that the core group has in a key.
const CORE_GROUP: &str = "core";

/// Rules by `group/Kind`.
#[derive(Clone, Debug, Default)]
pub struct CustomRules(BTreeMap<String, Arc<CustomRule>>);

impl CustomRules {
    /// Adds the rules in a map from `group/Kind`, or a core kind's name, to `{ready, failed}`.
    /// Later rules win.
    pub fn add(&mut self, rules: &Value) -> Result<(), String> {
        let example = "such as cert-manager.io/Certificate";
        let Some(rules) = rules.as_object() else {
            return Err(format!("expected a map from kinds, {example}, to rules"));
        };
        for (key, rule) in rules {
            let (group, kind) = key.split_once('/').unwrap_or((CORE_GROUP, key));
            let is_kind = kind.starts_with(char::is_uppercase) && !kind.contains(['/', '.']);
            if group.is_empty() || !is_kind {
                return Err(format!(
                    "{key:?} should be a group and a kind with no version, {example}"
                ));
            }
            let rule = CustomRule::parse(rule).map_err(|reason| format!("{key}: {reason}"))?;
            self.0.insert(format!("{group}/{kind}"), Arc::new(rule));
        }
        Ok(())
    }

    /// Adds the bundled rules for one operator, such as `cert-manager`.
    pub fn add_preset(&mut self, name: &str) -> Result<(), String> {
        let presets = kube_yaml::document(PRESETS).map_err(|error| error.to_string())?;
        if let Some(rules) = presets.get(name) {
            return self.add(rules);
        }
        let all = presets.as_object().into_iter().flatten();
        let known: Vec<&str> = all.map(|(name, _)| name.as_str()).collect();
        Err(format!(
            "there is no preset {name:?}. Choose from {}",
            known.join(", ")
        ))
    }

    /// The rule for the object's kind.
    pub fn find(&self, object: &Value) -> Option<Rule> {
        let group = match group_of(object.api_version()) {
            "" => CORE_GROUP,
            group => group,
        };
        let rule = self.0.get(&format!("{group}/{}", object.kind()))?;
        Some(Rule::custom(rule.clone()))
    }
}

//! Rules that users write, and those bundled for well-known operators.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_types::Object;
use kube_types::object::group_of;
use serde_json::Value;

use super::case::Case;
use super::verdict::{describe_condition, is_stale};
use super::{Expression, Gravity, Problem, Rule, Verdict, items, text};

const PRESETS: &str = include_str!("presets.yaml");

/// Expressions that say when an object is ready, and when it has failed.
#[derive(Clone, Debug)]
pub struct CustomRule {
    ready: Vec<Expression>,
    failed: Vec<Expression>,
    description: Option<String>,
}

impl CustomRule {
    /// A rule that is met when all of `ready` hold, and that never fails.
    pub fn waiting_for(ready: Vec<Expression>) -> Self {
        Self {
            ready,
            failed: Vec::new(),
            description: None,
        }
    }

    fn parse(rule: &Value) -> Result<Self, String> {
        let fields = rule
            .as_object()
            .ok_or("expected a map with `ready`, and perhaps `failed`")?;
        if let Some(key) = fields
            .keys()
            .find(|key| !matches!(key.as_str(), "ready" | "failed" | "description"))
        {
            return Err(format!(
                "`{key}` is not one of `ready`, `failed` and `description`"
            ));
        }
        let expressions = |key: &str| -> Result<Vec<Expression>, String> {
            let sources = match &rule[key] {
                Value::Null => &[],
                Value::Array(list) => list.as_slice(),
                single => std::slice::from_ref(single),
            };
            let parse = |source: &Value| Expression::parse(source.as_str().ok_or("expected text")?);
            sources
                .iter()
                .map(parse)
                .collect::<Result<_, _>>()
                .map_err(|reason| format!("`{key}`: {reason}"))
        };
        let ready = expressions("ready")?;
        if ready.is_empty() {
            return Err("`ready` needs at least one condition, such as condition=Ready".to_owned());
        }
        Ok(Self {
            ready,
            failed: expressions("failed")?,
            description: rule["description"].as_str().map(str::to_owned),
        })
    }

    pub(super) fn judge(&self, case: &Case) -> Verdict {
        let object = case.object;
        let mut failures = self
            .failed
            .iter()
            .map(|expression| (expression, expression.read(object)));
        let failure =
            failures.find(|(_, reading)| reading.holds && case.is_current(reading.reporter));
        let mut readings = self
            .ready
            .iter()
            .map(|expression| (expression, expression.read(object)));
        let verdict = match (
            failure,
            readings.find(|(_, reading)| !reading.holds),
            &self.description,
        ) {
            (Some((expression, reading)), ..) => {
                Verdict::failed(format!("it matches {expression}: {}", reading.seen))
            }
            (None, None, _) => return Verdict::ready(),
            (None, Some(_), Some(description)) => {
                Verdict::waiting(format!("waiting for {description}"))
            }
            (None, Some((expression, reading)), None) => {
                Verdict::waiting(format!("waiting for {expression}: {}", reading.seen))
            }
        };
        let others: Vec<_> = complaints(object)
            .into_iter()
            .filter(|it| !verdict.summary.contains(it))
            .collect();
        verdict.with(
            others
                .into_iter()
                .map(|complaint| Problem::new(Gravity::Routine, complaint)),
        )
    }
}

/// What the object's status says is amiss, in the places where controllers usually say so.
fn complaints(object: &Value) -> Vec<String> {
    let status = &object["status"];
    let nested = ["parents", "listeners"]
        .into_iter()
        .flat_map(|list| items(&status[list]));
    let conditions = std::iter::once(status)
        .chain(nested)
        .flat_map(|holder| items(&holder["conditions"]));
    let is_amiss = |it: &&Value| {
        it["status"] != "True" && !text(&it["message"]).is_empty() && !is_stale(object, it)
    };
    let mut found: Vec<String> = conditions
        .filter(is_amiss)
        .map(describe_condition)
        .collect();
    // Argo CD keeps its verdicts outside the conditions.
    for (part, field) in [
        ("sync", "status"),
        ("health", "status"),
        ("operationState", "message"),
    ] {
        found.extend(
            status[part][field]
                .as_str()
                .map(|value| format!("{part}: {value}")),
        );
    }
    found
}

/// Rules by kind.
#[derive(Clone, Debug, Default)]
pub struct CustomRules(BTreeMap<String, Arc<CustomRule>>);

impl CustomRules {
    /// Adds the rules in a map from `group/Kind`, or a core kind's name, to `{ready, failed}`. Later rules win.
    pub fn add(&mut self, rules: &Value) -> Result<(), String> {
        let example = "such as cert-manager.io/Certificate";
        for (key, rule) in rules
            .as_object()
            .ok_or(format!("expected a map from kinds, {example}, to rules"))?
        {
            let (group, kind) = key.split_once('/').unwrap_or(("core", key));
            if group.is_empty()
                || !kind.starts_with(char::is_uppercase)
                || kind.contains(['/', '.'])
            {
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
        self.add(presets.get(name).ok_or_else(|| {
            let known: Vec<&str> = presets
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| name.as_str())
                .collect();
            format!(
                "there is no preset {name:?}. Choose from {}",
                known.join(", ")
            )
        })?)
    }

    /// The rule for the object's kind.
    pub fn find(&self, object: &Value) -> Option<Rule> {
        let group = Some(group_of(object.api_version()))
            .filter(|group| !group.is_empty())
            .unwrap_or("core");
        self.0
            .get(&format!("{group}/{}", object.kind()))
            .cloned()
            .map(Rule::custom)
    }
}

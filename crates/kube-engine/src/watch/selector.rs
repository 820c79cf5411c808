//! Label selectors.

use std::fmt;

use serde_json::Value;

use crate::json::{items, text};

/// Requirements that must all hold. With none, it selects everything.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    /// With no values, any will do.
    values: Vec<String>,
    negated: bool,
}

impl Requirement {
    /// Reads one item of `matchExpressions`.
    fn of_expression(expression: &Value) -> Self {
        let values = items(&expression["values"])
            .iter()
            .filter_map(Value::as_str);
        Self {
            key: text(&expression["key"]).to_owned(),
            values: values.map(str::to_owned).collect(),
            negated: matches!(text(&expression["operator"]), "NotIn" | "DoesNotExist"),
        }
    }

    fn holds(&self, labels: &Value) -> bool {
        let is_there = match labels[&self.key].as_str() {
            Some(label) => self.values.is_empty() || self.values.iter().any(|value| value == label),
            None => false,
        };
        if self.negated { !is_there } else { is_there }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match self.values.as_slice() {
            [] if self.negated => write!(f, "!{key}"),
            [] => write!(f, "{key}"),
            values if self.negated => write!(f, "{key} notin ({})", values.join(",")),
            [value] => write!(f, "{key}={value}"),
            values => write!(f, "{key} in ({})", values.join(",")),
        }
    }
}

impl Selector {
    /// Reads a plain map of labels, such as a Service's selector.
    pub fn of_labels(labels: &Value) -> Self {
        let mut requirements = Vec::new();
        for (key, value) in labels.as_object().into_iter().flatten() {
            requirements.push(Requirement {
                key: key.clone(),
                values: vec![text(value).to_owned()],
                negated: false,
            });
        }
        Self(requirements)
    }

    /// Reads `matchLabels` and `matchExpressions`.
    pub fn of(selector: &Value) -> Self {
        let Self(mut requirements) = Self::of_labels(&selector["matchLabels"]);
        for expression in items(&selector["matchExpressions"]) {
            requirements.push(Requirement::of_expression(expression));
        }
        Self(requirements)
    }

    /// Whether it has no requirement.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it selects an object with these labels.
    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|requirement| requirement.holds(labels))
    }
}

/// The notation of the API and of kubectl.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clauses: Vec<_> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&clauses.join(","))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_operator_matches_and_prints_as_kubernetes_has_it() {
        let selector = Selector::of(&json!({"matchLabels": {"app": "web"}, "matchExpressions": [
            {"key": "tier", "operator": "In", "values": ["a", "b"]},
            {"key": "track", "operator": "NotIn", "values": ["canary"]},
            {"key": "team", "operator": "Exists"},
            {"key": "old", "operator": "DoesNotExist"},
        ]}));
        assert_eq!(
            selector.to_string(),
            "app=web,tier in (a,b),track notin (canary),team,!old"
        );
        let good = json!({"app": "web", "tier": "b", "team": ""});
        assert!(selector.matches(&good));
        for (key, value) in [
            ("app", json!("db")),
            ("tier", json!("c")),
            ("track", json!("canary")),
            ("team", json!(null)),
            ("old", json!("")),
        ] {
            let mut labels = good.clone();
            labels[key] = value;
            assert!(!selector.matches(&labels), "{key}");
        }
    }
}

//! Label selectors.

use std::fmt;

use serde_json::Value;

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

impl Selector {
    /// Reads a plain map of labels, such as a Service's selector.
    pub fn of_labels(labels: &Value) -> Self {
        let requirement = |(key, value): (&String, &Value)| Requirement {
            key: key.clone(),
            values: vec![value.as_str().unwrap_or_default().to_owned()],
            negated: false,
        };
        Self(
            labels
                .as_object()
                .into_iter()
                .flatten()
                .map(requirement)
                .collect(),
        )
    }

    /// Reads `matchLabels` and `matchExpressions`.
    pub fn of(selector: &Value) -> Self {
        let mut all = Self::of_labels(&selector["matchLabels"]);
        for expression in selector["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten()
        {
            let values = expression["values"].as_array().into_iter().flatten();
            all.0.push(Requirement {
                key: expression["key"].as_str().unwrap_or_default().to_owned(),
                values: values
                    .filter_map(Value::as_str)
                    .map(str::to_owned)
                    .collect(),
                negated: matches!(
                    expression["operator"].as_str(),
                    Some("NotIn" | "DoesNotExist")
                ),
            });
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(
            |Requirement {
                 key,
                 values,
                 negated,
             }| {
                let label = labels[key].as_str();
                label.is_some_and(|label| {
                    values.is_empty() || values.iter().any(|value| value == label)
                }) != *negated
            },
        )
    }
}

/// The notation of the API and of kubectl.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clause = |Requirement {
                          key,
                          values,
                          negated,
                      }: &Requirement| match (values.as_slice(), negated) {
            ([], false) => key.clone(),
            ([], true) => format!("!{key}"),
            ([value], false) => format!("{key}={value}"),
            (_, false) => format!("{key} in ({})", values.join(",")),
            (_, true) => format!("{key} notin ({})", values.join(",")),
        };
        f.write_str(&self.0.iter().map(clause).collect::<Vec<_>>().join(","))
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

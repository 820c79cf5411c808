//! One custom rule: how it is written, and how it judges an object.

use serde_json::Value;

use super::expression::Expression;
use crate::json::{items, text};
use crate::ready::conditions::{describe_condition, is_stale};
use crate::ready::context::Context;
use crate::ready::verdict::{Problem, Severity, State, Verdict};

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

    /// Reads `{ready, failed, description}`.
    pub(in crate::ready) fn parse(rule: &Value) -> Result<Self, String> {
        let Some(fields) = rule.as_object() else {
            return Err("expected a map with `ready`, and perhaps `failed`".to_owned());
        };
        for key in fields.keys() {
            if !matches!(key.as_str(), "ready" | "failed" | "description") {
                return Err(format!(
                    "`{key}` is not one of `ready`, `failed` and `description`"
                ));
            }
        }
        let expressions =
            |key| parse_expressions(&rule[key]).map_err(|reason| format!("`{key}`: {reason}"));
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

    pub(in crate::ready) fn judge(&self, cx: &Context) -> Verdict {
        let verdict = self.apply_expressions(cx);
        if verdict.state == State::Ready {
            return verdict;
        }
        let mut remarks = status_complaints(cx.object);
        remarks.retain(|remark| !verdict.summary.contains(remark));
        verdict.with(
            remarks
                .into_iter()
                .map(|remark| Problem::new(Severity::Routine, remark)),
        )
    }

    fn apply_expressions(&self, cx: &Context) -> Verdict {
        for expression in &self.failed {
            let evaluation = expression.evaluate(cx.object);
            if evaluation.holds && cx.is_current(evaluation.report) {
                return Verdict::failed(format!("it matches {expression}: {}", evaluation.seen));
            }
        }
        for expression in &self.ready {
            let evaluation = expression.evaluate(cx.object);
            if !evaluation.holds {
                return Verdict::waiting(match &self.description {
                    Some(description) => format!("waiting for {description}"),
                    None => format!("waiting for {expression}: {}", evaluation.seen),
                });
            }
        }
        Verdict::ready()
    }
}

/// Reads nothing, one expression, or a list of them.
fn parse_expressions(value: &Value) -> Result<Vec<Expression>, String> {
    let sources = match value {
        Value::Null => &[],
        Value::Array(list) => list.as_slice(),
        single => std::slice::from_ref(single),
    };
    let parse = |source: &Value| Expression::parse(source.as_str().ok_or("expected text")?);
    sources.iter().map(parse).collect()
}

/// What the object's status says is amiss, in the places where controllers usually say so.
fn status_complaints(object: &Value) -> Vec<String> {
    let status = &object["status"];
    // The Gateway API keeps conditions for each parent and each listener.
    let mut holders = vec![status];
    holders.extend(items(&status["parents"]));
    holders.extend(items(&status["listeners"]));

    let mut complaints = Vec::new();
    for holder in holders {
        for condition in items(&holder["conditions"]) {
            let has_message = !text(&condition["message"]).is_empty();
            if condition["status"] != "True" && has_message && !is_stale(object, condition) {
                complaints.push(describe_condition(condition));
            }
        }
    }
    // Argo CD keeps its verdicts outside the conditions.
    for (part, field) in [
        ("sync", "status"),
        ("health", "status"),
        ("operationState", "message"),
    ] {
        if let Some(value) = status[part][field].as_str() {
            complaints.push(format!("{part}: {value}"));
        }
    }
    complaints
}

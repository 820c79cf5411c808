//! What a rule concludes.

use serde_json::Value;

use super::{Crash, items, text};

/// How an object stands, in words for its user. No text here quotes a container's output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// The conclusion.
    pub state: State,
    /// How far it has come, such as `1 of 3 replicas available`.
    pub summary: String,
    /// What is in the way. On a ready object, what is worth a warning.
    pub problems: Vec<Problem>,
}

/// Whether waiting is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// There is nothing more to wait for.
    Ready,
    /// It may yet become ready.
    Waiting,
    /// It will not become ready unless someone changes something.
    Failed,
}

/// One cause, however many pods it affects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// How bad it is.
    pub gravity: Gravity,
    /// One line.
    pub text: String,
    /// A container whose log may say more.
    pub crash: Option<Crash>,
}

/// How bad a [`Problem`] is, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// Every rollout passes through this. It matters only if the time runs out.
    Routine,
    /// Something is wrong around the pods, such as no room or no quota.
    Obstacle,
    /// A container fails and is being retried, as after a pull error or a crash.
    Failing,
    /// It cannot heal.
    Final,
}

impl Verdict {
    pub(super) fn ready() -> Self {
        Self {
            state: State::Ready,
            summary: "ready".to_owned(),
            problems: Vec::new(),
        }
    }

    pub(super) fn ready_but(warning: impl Into<String>) -> Self {
        Self::ready().with([Problem::obstacle(warning)])
    }

    pub(super) fn waiting(summary: impl Into<String>) -> Self {
        Self {
            state: State::Waiting,
            summary: summary.into(),
            problems: Vec::new(),
        }
    }

    pub(super) fn failed(summary: impl Into<String>) -> Self {
        Self {
            state: State::Failed,
            summary: summary.into(),
            problems: Vec::new(),
        }
    }

    /// Adds problems, keeping the gravest first. A final one fails an object that is waiting.
    pub(super) fn with(mut self, problems: impl IntoIterator<Item = Problem>) -> Self {
        for problem in problems {
            if !self.problems.iter().any(|known| known.text == problem.text) {
                self.problems.push(problem);
            }
        }
        self.problems
            .sort_by_key(|problem| std::cmp::Reverse(problem.gravity));
        if self.state == State::Waiting && self.has(Gravity::Final) {
            self.state = State::Failed;
        }
        self
    }

    pub(super) fn has(&self, gravity: Gravity) -> bool {
        self.problems
            .iter()
            .any(|problem| problem.gravity == gravity)
    }
}

impl Problem {
    pub(super) fn new(gravity: Gravity, text: impl Into<String>) -> Self {
        Self {
            gravity,
            text: text.into(),
            crash: None,
        }
    }

    pub(super) fn obstacle(text: impl Into<String>) -> Self {
        Self::new(Gravity::Obstacle, text)
    }

    /// The same problem, in a place where it does not decide the outcome.
    pub(super) fn at_most(self, gravity: Gravity) -> Self {
        Self {
            gravity: self.gravity.min(gravity),
            ..self
        }
    }
}

/// The condition of a type in `status.conditions`, or null.
pub(super) fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == kind)
        .unwrap_or(&Value::Null)
}

/// Whether the object has a condition of this type that is true.
pub(super) fn holds(object: &Value, kind: &str) -> bool {
    condition(object, kind)["status"] == "True"
}

/// `Reason: message` for a condition, an event or a container's state.
pub(super) fn reason_and_message(source: &Value) -> String {
    let parts = [text(&source["reason"]), text(&source["message"]).trim()];
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(": ")
}

/// `Type=Status (Reason: message)`.
pub(super) fn describe_condition(condition: &Value) -> String {
    let head = format!(
        "{}={}",
        text(&condition["type"]),
        text(&condition["status"])
    );
    match reason_and_message(condition) {
        detail if detail.is_empty() => head,
        detail => format!("{head} ({detail})"),
    }
}

/// Whether `reporter`, a status or a condition, says that it was written for an earlier generation of the object.
pub(super) fn is_stale(object: &Value, reporter: &Value) -> bool {
    let observed = reporter["observedGeneration"]
        .as_i64()
        .or(object["status"]["observedGeneration"].as_i64());
    observed
        .zip(object["metadata"]["generation"].as_i64())
        .is_some_and(|(observed, current)| observed < current)
}

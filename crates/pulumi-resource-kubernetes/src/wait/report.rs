//! Verdicts as status lines, warnings and the reasons of a failure.

use kube_engine::ready::{Ending, Gravity, Limits, State, Verdict};
use kube_types::Object;
use pulumi_provider::Context;
use serde_json::Value;

const MOST_PROBLEMS: usize = 10;
const LONGEST_LINE: usize = 600;

#[derive(Clone, Copy)]
pub(super) enum Activity {
    Readiness,
    Deletion,
}

/// The line on the resource's row.
pub(super) struct Status<'a> {
    cx: &'a Context,
    line: String,
    verdict: Verdict,
}

impl<'a> Status<'a> {
    pub fn new(cx: &'a Context) -> Self {
        let verdict = Verdict {
            state: State::Waiting,
            summary: "nothing is known yet".into(),
            problems: Vec::new(),
        };
        Self {
            cx,
            line: String::new(),
            verdict,
        }
    }

    pub fn show(&mut self, verdict: &Verdict) {
        self.verdict = verdict.clone();
        if verdict.state != State::Waiting {
            return;
        }
        let line = match verdict
            .problems
            .first()
            .filter(|problem| problem.gravity > Gravity::Routine)
        {
            Some(problem) => format!("{}; {}", verdict.summary, problem.text),
            None => verdict.summary.clone(),
        };
        if line != self.line {
            self.cx.status(printable(self.cx, &line));
            self.line = line;
        }
    }

    /// Clears the line, and returns the last verdict.
    pub fn finish(self) -> Verdict {
        if !self.line.is_empty() {
            self.cx.status("");
        }
        self.verdict
    }
}

pub(super) fn warn_about(cx: &Context, object: &Value, verdict: &Verdict) {
    for problem in &verdict.problems {
        cx.warning(printable(
            cx,
            &format!("{}: {}", title(object), problem.text),
        ));
    }
}

/// Why a wait did not succeed. An `ending` of `None` is an interrupt.
pub(super) fn reason(
    cx: &Context,
    activity: Activity,
    object: &Value,
    ending: Option<Ending>,
    limits: Limits,
    verdict: &Verdict,
) -> String {
    let (title, total) = (title(object), limits.total.as_secs());
    let headline = match (activity, ending) {
        (Activity::Readiness, None) => format!("the wait for {title} was cancelled"),
        (Activity::Readiness, Some(Ending::TimedOut)) => {
            format!("{title} timed out after {total}s waiting to be ready")
        }
        (Activity::Readiness, Some(Ending::OutOfGrace)) => {
            let grace = limits.grace.unwrap_or_default().as_secs();
            format!("{title} has had failing containers for {grace}s (errorGraceSeconds)")
        }
        (Activity::Readiness, Some(_)) => format!("{title} failed"),
        (Activity::Deletion, None) => format!("the wait for {title} to be deleted was cancelled"),
        (Activity::Deletion, Some(Ending::TimedOut)) => {
            format!("{title} timed out after {total}s waiting to be deleted")
        }
        (Activity::Deletion, Some(_)) => format!("{title} may not be gone yet"),
    };
    account(cx, &headline, verdict)
}

pub(super) fn unhealthy(cx: &Context, object: &Value, verdict: &Verdict) -> String {
    let state = if verdict.state == State::Failed {
        "has failed"
    } else {
        "is not ready"
    };
    account(cx, &format!("{} {state}", title(object)), verdict)
}

fn account(cx: &Context, headline: &str, verdict: &Verdict) -> String {
    let mut lines = vec![printable(cx, &format!("{headline}: {}", verdict.summary))];
    lines.extend(
        verdict
            .problems
            .iter()
            .take(MOST_PROBLEMS)
            .map(|it| format!("  - {}", printable(cx, &it.text))),
    );
    if verdict.problems.len() > MOST_PROBLEMS {
        lines.push(format!(
            "  - and {} more",
            verdict.problems.len() - MOST_PROBLEMS
        ));
    }
    lines.join("\n")
}

fn title(object: &Value) -> String {
    format!("{} {}", object.kind(), object.qualified_name())
}

/// Text from the cluster as one bounded line that cannot steer the terminal or Pulumi's colouring.
///
/// Secrets are masked first, since a cut or altered one would no longer be recognised.
pub(super) fn printable(cx: &Context, text: &str) -> String {
    let masked = cx.redact(text).replace("<{%", "<{ %");
    let mut characters = masked.chars().map(|character| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    });
    let line: String = characters.by_ref().take(LONGEST_LINE).collect();
    if characters.next().is_some() {
        line + "…"
    } else {
        line
    }
}

//! Who left a revision pending.
//!
//! A killed Helm leaves its revision pending, which blocks every later upgrade. Each revision that
//! this crate starts is labelled with its number and time limit, so that an abandoned one can be
//! told from one in progress. The number matters because Helm copies labels to later revisions,
//! whoever makes them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

pub(super) const ATTEMPT: &str = "pulumi.com/attempt";

/// Who left a revision pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pending {
    /// We did, and its time limit has passed.
    Abandoned,
    /// We did, and it has this long left.
    Running(Duration),
    /// Something else did.
    Foreign,
}

/// The label `pulumi.com/attempt=<revision>-<deadline in seconds since 1970>`.
pub(super) fn attempt_label(revision: u64, timeout: Duration) -> String {
    format!(
        "{ATTEMPT}={revision}-{}",
        now().saturating_add(timeout).as_secs()
    )
}

fn now() -> Duration {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
}

/// Judges the record of a revision that Helm has not finished.
pub fn judge(record: &Value) -> Pending {
    let status = label(record, "status");
    if !status.starts_with("pending-") && status != "uninstalling" {
        return Pending::Foreign;
    }
    deadline(record).map_or(Pending::Foreign, until)
}

/// Judges a pending rollback by the record before it. An `atomic` upgrade that fails starts one,
/// which has `timeout` again, and the labels of the revision that it returns to.
pub fn judge_rollback(before: &Value, timeout: Duration) -> Pending {
    match deadline(before) {
        Some(deadline) if label(before, "status") == "failed" => {
            until(deadline.saturating_add(timeout))
        }
        _ => Pending::Foreign,
    }
}

/// When the revision's time is up, if this crate started it.
fn deadline(record: &Value) -> Option<Duration> {
    let (revision, deadline) = label(record, ATTEMPT).split_once('-')?;
    if revision != label(record, "version") {
        return None;
    }
    deadline.parse().ok().map(Duration::from_secs)
}

fn until(deadline: Duration) -> Pending {
    match deadline.checked_sub(now()) {
        Some(time_left) => Pending::Running(time_left),
        None => Pending::Abandoned,
    }
}

fn label<'a>(record: &'a Value, key: &str) -> &'a str {
    let labels = &record["metadata"]["labels"];
    labels[key].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_own_expired_attempt_is_abandoned() {
        let of = |attempt: &str, status: &str| {
            let labels = json!({ATTEMPT: attempt, "version": "3", "status": status});
            judge(&json!({"metadata": {"labels": labels}}))
        };
        assert_eq!(of("3-1000", "pending-upgrade"), Pending::Abandoned);
        assert!(matches!(
            of("3-99999999999", "pending-upgrade"),
            Pending::Running(_)
        ));
        assert_eq!(of("2-1000", "pending-upgrade"), Pending::Foreign);
        assert_eq!(of("", "pending-install"), Pending::Foreign);
        assert_eq!(of("3-1000", "deployed"), Pending::Foreign);
    }
}

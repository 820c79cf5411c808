//! Who left a revision pending.
//!
//! A killed Helm leaves its revision pending, which blocks every later upgrade. Each revision that
//! this crate starts is labelled with its number and time limit, so that an abandoned one can be
//! told from one in progress. The number matters because Helm copies labels to later revisions,
//! whoever makes them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::Value;

const ATTEMPT: &str = "pulumi.com/attempt";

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

/// Judges the record of a pending revision.
pub fn judge(record: &Value) -> Pending {
    let label = |key: &str| {
        record["metadata"]["labels"][key]
            .as_str()
            .unwrap_or_default()
    };
    let Some((revision, deadline)) = label(ATTEMPT).split_once('-') else {
        return Pending::Foreign;
    };
    let Ok(deadline) = deadline.parse().map(Duration::from_secs) else {
        return Pending::Foreign;
    };
    if revision != label("version") || !label("status").starts_with("pending-") {
        return Pending::Foreign;
    }
    match deadline.checked_sub(now()) {
        Some(time_left) => Pending::Running(time_left),
        None => Pending::Abandoned,
    }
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

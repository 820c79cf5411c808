//! The clock of a wait: its time limit, and the grace period of failing containers.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::verdict::{Severity, State, Verdict};

/// Longer limits are cut to this, which no clock overflows on.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);
/// How often a verdict is renewed when nothing changes.
pub(super) const TICK: Duration = Duration::from_secs(1);
/// For this long, a verdict that still waits for details is not reported.
const QUIET_START: Duration = Duration::from_secs(1);

/// A source of verdicts about one object.
pub trait Progress: Send {
    /// The verdict as things stand.
    fn verdict(&mut self) -> Verdict;

    /// Whether the last verdict was reached without something that has been asked for.
    fn is_provisional(&self) -> bool;

    /// Completes when the verdict may have changed. It is safe to cancel.
    fn changed(&mut self) -> impl Future<Output = ()> + Send;
}

/// How long to wait.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In all.
    pub total: Duration,
    /// While containers keep failing, if less than that.
    pub grace: Option<Duration>,
}

/// Why a wait is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The goal was reached.
    Ready,
    /// The failure is final.
    Failed,
    /// Containers failed for the whole grace period.
    OutOfGrace,
    /// The time limit passed.
    TimedOut,
}

/// Follows `progress` to its end, and reports each verdict that differs from the one before.
pub async fn supervise(
    progress: &mut impl Progress,
    limits: Limits,
    mut report: impl FnMut(&Verdict),
) -> Ending {
    let began = Instant::now();
    let deadline = began + limits.total.min(FOREVER);
    let mut grace_ends = None;
    let mut reported = None;
    loop {
        let verdict = progress.verdict();
        let now = Instant::now();
        if !verdict.has(Severity::Failing) {
            grace_ends = None;
        } else if grace_ends.is_none() {
            grace_ends = limits.grace.map(|grace| now + grace.min(FOREVER));
        }
        let ending = match verdict.state {
            State::Ready => Some(Ending::Ready),
            State::Failed => Some(Ending::Failed),
            State::Waiting if grace_ends.is_some_and(|end| end <= now) => Some(Ending::OutOfGrace),
            State::Waiting if deadline <= now => Some(Ending::TimedOut),
            State::Waiting => None,
        };
        let is_worth_telling =
            ending.is_some() || !progress.is_provisional() || now > began + QUIET_START;
        if is_worth_telling && reported.as_ref() != Some(&verdict) {
            report(&verdict);
            reported = Some(verdict);
        }
        if let Some(ending) = ending {
            return ending;
        }
        let next_limit = grace_ends.unwrap_or(deadline).min(deadline);
        tokio::select! {
            () = progress.changed() => {}
            () = sleep_until(next_limit) => {}
        }
    }
}

//! The clock of a wait: its time limit, and the grace period of failing containers.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::{Gravity, State, Verdict};

/// Longer limits are cut to this, which no clock overflows on.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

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
    let (mut failing_since, mut reported) = (None, None);
    loop {
        let (verdict, now) = (progress.verdict(), Instant::now());
        failing_since = verdict
            .has(Gravity::Failing)
            .then(|| failing_since.unwrap_or(now));
        let grace_ends = failing_since
            .zip(limits.grace)
            .map(|(since, grace)| since + grace.min(FOREVER));
        let ending = match verdict.state {
            State::Ready => Some(Ending::Ready),
            State::Failed => Some(Ending::Failed),
            State::Waiting if grace_ends.is_some_and(|end| end <= now) => Some(Ending::OutOfGrace),
            State::Waiting => (deadline <= now).then_some(Ending::TimedOut),
        };
        let is_worth_telling =
            ending.is_some() || !progress.is_provisional() || now > began + Duration::from_secs(1);
        if is_worth_telling && reported.as_ref() != Some(&verdict) {
            report(&verdict);
            reported = Some(verdict);
        }
        if let Some(ending) = ending {
            return ending;
        }
        tokio::select! {
            () = progress.changed() => {}
            () = sleep_until(grace_ends.unwrap_or(deadline).min(deadline)) => {}
        }
    }
}

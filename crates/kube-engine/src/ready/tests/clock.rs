use tokio::time::{Instant, sleep_until};

use super::*;
use crate::ready::{Ending, Limits, Problem, Progress, Severity, supervise};

/// Verdicts, each with the second at which it comes to hold. It also wakes every second, as a busy
/// watch would.
struct Script(Instant, Vec<(u64, Verdict)>);

impl Progress for Script {
    fn verdict(&mut self) -> Verdict {
        self.1
            .iter()
            .rfind(|(second, _)| *second <= self.0.elapsed().as_secs())
            .unwrap()
            .1
            .clone()
    }

    fn is_provisional(&self) -> bool {
        false
    }

    async fn changed(&mut self) {
        sleep_until(self.0 + Duration::from_secs(self.0.elapsed().as_secs() + 1)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_at_the_first_of_outcome_grace_and_limit() {
    let waiting = || Verdict::waiting("");
    let with = |severity| waiting().with([Problem::new(severity, "")]);
    let failing = || with(Severity::Failing);
    for (script, total, grace, expected) in [
        (vec![(0, Verdict::ready())], 0, None, (Ending::Ready, 0, 1)),
        (vec![(0, waiting())], 0, None, (Ending::TimedOut, 0, 1)),
        (vec![(0, waiting())], 600, None, (Ending::TimedOut, 600, 1)),
        (
            vec![(0, waiting()), (7, with(Severity::Final))],
            u64::MAX,
            None,
            (Ending::Failed, 7, 2),
        ),
        (
            vec![(0, failing()), (500, Verdict::ready())],
            600,
            None,
            (Ending::Ready, 500, 2),
        ),
        (
            vec![(0, waiting()), (10, failing())],
            600,
            Some(30),
            (Ending::OutOfGrace, 40, 2),
        ),
        (
            vec![(0, failing()), (20, waiting()), (25, failing())],
            600,
            Some(30),
            (Ending::OutOfGrace, 55, 3),
        ),
        (
            vec![(0, with(Severity::Obstacle))],
            600,
            Some(30),
            (Ending::TimedOut, 600, 1),
        ),
        (
            vec![(0, failing())],
            20,
            Some(u64::MAX),
            (Ending::TimedOut, 20, 1),
        ),
    ] {
        let mut script = Script(Instant::now(), script);
        let mut reports = 0;
        let limits = Limits {
            total: Duration::from_secs(total),
            grace: grace.map(Duration::from_secs),
        };
        let ending = supervise(&mut script, limits, |_| reports += 1).await;
        assert_eq!((ending, script.0.elapsed().as_secs(), reports), expected);
    }
}

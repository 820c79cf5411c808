//! Whether, and when, a failed request is sent again.

use std::time::Duration;

use tokio::time::Instant;

use crate::error::{Error, Failure, FailureKind, Result, Status};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A plain 500 is also how the server rejects some malformed objects, so it gets only a few tries.
const INTERNAL_ERROR_RETRIES: u32 = 3;
/// A dry run changes nothing, so it cannot be waiting for a webhook that the same run is about to start.
const DRY_RUN_WEBHOOK_LIMIT: Duration = Duration::from_secs(10);

/// A failed attempt.
pub(crate) struct Setback {
    pub error: Error,
    /// Whether the request may have left this machine.
    pub sent: bool,
}

impl Setback {
    pub fn sent(error: impl Into<Error>) -> Self {
        Self {
            error: error.into(),
            sent: true,
        }
    }

    pub fn unsent(error: impl Into<Error>) -> Self {
        Self {
            error: error.into(),
            sent: false,
        }
    }

    fn may_have_taken_effect(&self) -> bool {
        match &self.error {
            Error::Api(status) if status.code == 503 => !status.from_api_server,
            Error::Api(status) => {
                status.code >= 500 && !status.is_unready_webhook() && !is_final(status)
            }
            _ => self.sent,
        }
    }
}

/// Server errors that say what is wrong with the request.
fn is_final(status: &Status) -> bool {
    let causes = [
        "failed to create typed",
        "request is too large",
        "larger than max",
        "denied the request",
    ];
    status.code == 501 || causes.iter().any(|cause| status.message.contains(cause))
}

fn is_absence(kind: FailureKind) -> bool {
    matches!(
        kind,
        FailureKind::Dns | FailureKind::Refused | FailureKind::NoRoute
    )
}

/// The retries of one request.
pub(crate) struct Retry {
    began: Instant,
    deadline: Instant,
    patience: Duration,
    repeatable: bool,
    dry_run: bool,
    retries: u32,
    internal_errors: u32,
    absent_since: Option<Instant>,
    /// Whether an attempt has failed for another reason than that nothing is at the address.
    was_there: bool,
    previous: Option<Error>,
}

impl Retry {
    pub fn new(deadline: Instant, patience: Duration, repeatable: bool, dry_run: bool) -> Self {
        let began = Instant::now();
        Self {
            began,
            deadline,
            patience,
            repeatable,
            dry_run,
            retries: 0,
            internal_errors: 0,
            absent_since: None,
            was_there: false,
            previous: None,
        }
    }

    /// How long to wait before the next attempt, or the error to give up with.
    pub fn pause_after(&mut self, setback: &Setback) -> Result<Duration> {
        let error = &setback.error;
        if !self.repeatable && setback.may_have_taken_effect() {
            return Err(Error::ReplyLost(Box::new(error.clone())));
        }
        // An attempt that the deadline cut short before it was sent says less than the one before it.
        let previous = self.previous.replace(error.clone());
        if let Some(previous) =
            previous.filter(|_| !setback.sent && Instant::now() >= self.deadline)
        {
            return Err(self.conclusion(previous));
        }
        let asked = Duration::from_secs(
            error
                .status()
                .and_then(|status| status.retry_after)
                .unwrap_or(0)
                .min(3600),
        );
        let backoff = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << self.retries.min(10)));
        let pause = asked + backoff.mul_f64(0.5 + fastrand::f64() / 2.0);
        self.retries += 1;
        // An attempt that starts at the very end could only time out, which would hide the real cause.
        let in_time = Instant::now() + pause + FIRST_PAUSE * 5 < self.deadline;
        if in_time && self.is_worth_retrying(error) {
            Ok(pause)
        } else {
            Err(self.conclusion(error.clone()))
        }
    }

    /// Callers take an absent server for a deleted one. One that goes away while we try may just be restarting.
    fn conclusion(&self, last: Error) -> Error {
        match last {
            Error::Connection(failure) if self.was_there && is_absence(failure.kind) => {
                Failure::new(
                    FailureKind::Reset,
                    format!("{}, after failing in other ways", failure.message),
                )
                .into()
            }
            other => other,
        }
    }

    fn is_worth_retrying(&mut self, error: &Error) -> bool {
        if error.failure_kind().is_some_and(is_absence) {
            return self.absent_since.get_or_insert_with(Instant::now).elapsed() < self.patience;
        }
        self.absent_since = None;
        self.was_there = true;
        match error.status() {
            Some(status) if status.is_unready_webhook() => {
                !self.dry_run || self.began.elapsed() < DRY_RUN_WEBHOOK_LIMIT
            }
            Some(status) if is_final(status) => false,
            Some(status)
                if status.code == 500
                    && status.retry_after.is_none()
                    && !status.message.contains("etcd") =>
            {
                self.internal_errors += 1;
                self.internal_errors <= INTERNAL_ERROR_RETRIES
            }
            _ => error.is_transient(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(code: u16, message: &str) -> Setback {
        let status = Status {
            code,
            message: message.to_owned(),
            from_api_server: true,
            ..Status::default()
        };
        Setback::sent(Error::Api(Box::new(status)))
    }

    fn retry(repeatable: bool) -> Retry {
        Retry::new(
            Instant::now() + Duration::from_secs(600),
            Duration::from_secs(600),
            repeatable,
            false,
        )
    }

    fn verdict(repeatable: bool, setback: &Setback) -> &'static str {
        match retry(repeatable).pause_after(setback) {
            Ok(_) => "retry",
            Err(Error::ReplyLost(_)) => "lost",
            Err(_) => "fail",
        }
    }

    #[test]
    fn a_post_is_repeated_only_when_it_cannot_have_taken_effect() {
        let failure = |kind| Failure::new(kind, "");
        for (setback, others, post) in [
            (refusal(429, ""), "retry", "retry"),
            (refusal(503, ""), "retry", "retry"),
            (
                refusal(500, "failed calling webhook \"a\""),
                "retry",
                "retry",
            ),
            (
                refusal(500, "etcdserver: request timed out"),
                "retry",
                "lost",
            ),
            (refusal(504, ""), "retry", "lost"),
            (
                refusal(500, "failed to create typed patch object"),
                "fail",
                "fail",
            ),
            (refusal(422, ""), "fail", "fail"),
            (refusal(401, ""), "fail", "fail"),
            (Setback::sent(failure(FailureKind::Reset)), "retry", "lost"),
            (
                Setback::unsent(failure(FailureKind::Reset)),
                "retry",
                "retry",
            ),
            (
                Setback::unsent(failure(FailureKind::Refused)),
                "retry",
                "retry",
            ),
            (Setback::unsent(failure(FailureKind::Tls)), "fail", "fail"),
        ] {
            assert_eq!(
                (verdict(true, &setback), verdict(false, &setback)),
                (others, post),
                "{:?}",
                setback.error
            );
        }
    }

    #[test]
    fn retry_after_is_honoured_unless_it_passes_the_deadline() {
        let asking = |seconds| {
            Setback::sent(Error::Api(Box::new(Status {
                code: 429,
                retry_after: Some(seconds),
                ..Status::default()
            })))
        };
        assert!(retry(true).pause_after(&asking(20)).unwrap() > Duration::from_secs(20));
        assert_eq!(
            retry(true)
                .pause_after(&asking(u64::MAX))
                .unwrap_err()
                .code(),
            Some(429)
        );
    }

    #[test]
    fn a_server_that_goes_away_between_attempts_is_not_reported_absent() {
        for kind in [FailureKind::Dns, FailureKind::Refused, FailureKind::NoRoute] {
            let ending = |earlier: &[Setback]| {
                let mut retry = Retry {
                    patience: Duration::ZERO,
                    ..retry(true)
                };
                assert!(
                    earlier
                        .iter()
                        .all(|setback| retry.pause_after(setback).is_ok())
                );
                retry
                    .pause_after(&Setback::unsent(Failure::new(kind, "")))
                    .unwrap_err()
                    .failure_kind()
            };
            assert_eq!(ending(&[]), Some(kind));
            assert_eq!(
                ending(&[refusal(503, "shutting down")]),
                Some(FailureKind::Reset)
            );
        }
    }

    #[test]
    fn an_unexplained_internal_error_gets_few_tries() {
        let mut retry = retry(true);
        assert_eq!(
            (0..9)
                .take_while(|_| retry.pause_after(&refusal(500, "odd")).is_ok())
                .count(),
            3
        );
    }
}

//! The layer that reports each attempt at a request, as one `tracing` event.
//!
//! An event holds the method, the path, the status code and our own fixed words. It quotes no
//! header, no body and no message of the server, which can repeat the object that was sent.
//!
//! The text is made by `Display`, so nothing is formatted unless a subscriber asks for it.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use plugin_support::url;

use super::call::Call;
use crate::elapsed::Elapsed;
use crate::error::{Error, FailureKind};

/// The only parts of a query that are shown. Others can hold label values and continue tokens.
const SHOWN_PARAMETERS: [&str; 3] = ["watch=true", "dryRun=All", "force=true"];

/// What follows a failed attempt.
pub(super) enum Next {
    /// Another attempt at once, with new credentials.
    LogInAgain,
    /// Another attempt after this pause.
    RetryIn(Duration),
    /// The request ends with this error.
    GiveUp(Error),
}

pub(super) fn success(call: &Call, status: StatusCode, took: Duration) {
    tracing::debug!(
        "{}: {} in {}",
        RequestLine(call),
        status.as_u16(),
        Elapsed(took)
    );
}

pub(super) fn failure(call: &Call, error: &Error, took: Duration, next: &Next) {
    tracing::debug!(
        "{}: {} in {}{}",
        RequestLine(call),
        Outcome(error),
        Elapsed(took),
        Sequel { error, next }
    );
}

/// Such as `GET /api/v1/pods?watch=true`.
struct RequestLine<'a>(&'a Call);

impl fmt::Display for RequestLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Call { method, target, .. } = self.0;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        // A name may be secret, and the redactor would not know it in percent-encoding.
        write!(f, "{method} {}", url::decode(path))?;
        let mut separator = '?';
        for parameter in query.split('&') {
            if SHOWN_PARAMETERS.contains(&parameter) {
                write!(f, "{separator}{parameter}")?;
                separator = '&';
            }
        }
        Ok(())
    }
}

/// Such as `429` or `connection refused`.
struct Outcome<'a>(&'a Error);

impl fmt::Display for Outcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Error::Api(status) => write!(f, "{}", status.code),
            Error::Connection(failure) => f.write_str(failure.kind.summary()),
            Error::ReplyLost(cause) => Outcome(cause).fmt(f),
            Error::InvalidRequest(_) => f.write_str("invalid request"),
            Error::InvalidReply(_) => f.write_str("unusable reply"),
        }
    }
}

/// Such as `, retrying in 1 s because the server is throttling`.
struct Sequel<'a> {
    error: &'a Error,
    next: &'a Next,
}

impl fmt::Display for Sequel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.next {
            Next::LogInAgain => f.write_str(", retrying because the credentials were refused"),
            Next::RetryIn(pause) => {
                let reason = reason_to_retry(self.error);
                write!(f, ", retrying in {} because {reason}", Elapsed(*pause))
            }
            Next::GiveUp(Error::ReplyLost(_)) => {
                f.write_str(", not retrying because it may have taken effect")
            }
            Next::GiveUp(error) if error.is_transient() => f.write_str(", giving up"),
            Next::GiveUp(_) => Ok(()),
        }
    }
}

fn reason_to_retry(error: &Error) -> &'static str {
    match error {
        Error::Api(status) if status.code == 429 => "the server is throttling",
        Error::Api(status) if status.is_unready_webhook() => "a webhook is not answering",
        Error::Api(status) if status.is_quota_conflict => "a ResourceQuota was busy",
        Error::Api(status) if status.code == 403 => "the server may be restarting",
        Error::Api(status) if !status.from_api_server => "a gateway answered for the API server",
        Error::Api(status) if status.code == 503 => "the server is unavailable",
        Error::Api(_) => "the server's error may pass",
        _ if error
            .failure_kind()
            .is_some_and(FailureKind::means_absent_server) =>
        {
            "the server may be restarting"
        }
        _ => "the network's failure may pass",
    }
}

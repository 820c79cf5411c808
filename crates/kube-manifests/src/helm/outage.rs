//! Tells a repository that does not answer from one that refuses, by the text of Helm's complaint.

use crate::error::{Error, ErrorKind};

/// What Go says when no reply comes.
const SILENCES: [&str; 9] = [
    "dial tcp",
    "i/o timeout",
    "connection reset by peer",
    "TLS handshake timeout",
    "context deadline exceeded",
    "Client.Timeout",
    "server closed idle connection",
    "\": EOF",
    "unexpected EOF",
];

/// The statuses by which a server, or a proxy in front of it, says that it is out of order.
const BREAKDOWNS: [(u16, &str); 4] = [
    (500, "Internal Server Error"),
    (502, "Bad Gateway"),
    (503, "Service Unavailable"),
    (504, "Gateway Timeout"),
];

/// The error for a download that failed with this complaint.
pub(super) fn error(complaint: &str) -> Error {
    let is_silent = SILENCES.iter().any(|text| complaint.contains(text));
    let is_broken = BREAKDOWNS.iter().any(|(code, name)| {
        complaint.contains(&format!("{code} {name}"))
            || complaint.contains(&format!("status code {code}"))
    });
    if is_silent || is_broken {
        return Error::of_kind(ErrorKind::NoAnswer, complaint);
    }
    Error::new(complaint)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_and_a_missing_chart_are_answers() {
        for complaint in [
            r#"Get "http://a/index.yaml": dial tcp: lookup a: no such host"#,
            r#"Get "http://a/index.yaml": EOF"#,
            "failed to fetch http://a/index.yaml : 503 Service Unavailable",
            r#"GET "https://a/v2/b/manifests/1": response status code 502: Bad Gateway"#,
        ] {
            assert_eq!(error(complaint).kind(), ErrorKind::NoAnswer, "{complaint}");
        }
        for complaint in [
            "failed to fetch http://a:503/index.yaml : 401 Unauthorized",
            "failed to fetch http://a/b-1.500.0.tgz : 404 Not Found",
            "failed to fetch http://a/index.yaml : 429 Too Many Requests",
            r#"Get "https://a": tls: failed to verify certificate: x509: unknown authority"#,
            r#"chart "b" version "2.0.0" not found in http://a repository"#,
        ] {
            assert_eq!(error(complaint).kind(), ErrorKind::Other, "{complaint}");
        }
    }
}

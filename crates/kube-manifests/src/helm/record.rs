//! The Secret or ConfigMap in which Helm records a revision.
//!
//! A killed Helm leaves its revision pending, which blocks every later upgrade. Each revision that this crate
//! starts is labelled with its number and time limit, so that an abandoned one can be told from one in progress.
//! The number matters because Helm copies labels to later revisions, whoever makes them.

use std::io::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use super::Revision;
use crate::error::{Context, fail};
use crate::{Error, Result, files};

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

/// The name of a revision's record.
pub fn name(revision: &Revision) -> String {
    format!("sh.helm.release.v1.{}.v{}", revision.name, revision.number)
}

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
pub fn pending(record: &Value) -> Pending {
    let label = |key: &str| {
        record["metadata"]["labels"][key]
            .as_str()
            .unwrap_or_default()
    };
    let attempt = label(ATTEMPT)
        .split_once('-')
        .filter(|(revision, _)| *revision == label("version"));
    match attempt
        .and_then(|(_, deadline)| deadline.parse().ok())
        .map(Duration::from_secs)
    {
        Some(deadline) if label("status").starts_with("pending-") => deadline
            .checked_sub(now())
            .map_or(Pending::Abandoned, Pending::Running),
        _ => Pending::Foreign,
    }
}

/// Rewrites a record so that its revision has failed.
pub fn mark_failed(record: &mut Value) -> Result<()> {
    // Helm encodes the release in base64, and a Secret does so again.
    let layers = if record["kind"] == "Secret" { 2 } else { 1 };
    let mut bytes = record["data"]["release"]
        .as_str()
        .unwrap_or_default()
        .as_bytes()
        .to_vec();
    for _ in 0..layers {
        bytes = STANDARD
            .decode(bytes)
            .context("the release's record is damaged")?;
    }
    let json = files::read_bounded(flate2::read::GzDecoder::new(&bytes[..]))
        .context("the release's record is damaged")?;
    let mut release = kube_yaml::document(&String::from_utf8_lossy(&json))
        .context("the release's record is damaged")?;
    if !release["info"].is_object() {
        fail!("the release's record is damaged: it has no status");
    }
    release["info"]["status"] = "failed".into();
    release["info"]["description"] = "Abandoned by an interrupted Pulumi run".into();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    let zipped = gzip
        .write_all(release.to_string().as_bytes())
        .and_then(|()| gzip.finish())
        .map_err(Error::new)?;
    record["data"]["release"] = (1..layers)
        .fold(STANDARD.encode(zipped), |text, _| STANDARD.encode(text))
        .into();
    record["metadata"]["labels"]["status"] = "failed".into();
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_own_expired_attempt_is_abandoned() {
        let judge = |attempt: &str, status: &str| {
            pending(
                &json!({"metadata": {"labels": {ATTEMPT: attempt, "version": "3", "status": status}}}),
            )
        };
        assert_eq!(judge("3-1000", "pending-upgrade"), Pending::Abandoned);
        assert!(matches!(
            judge("3-99999999999", "pending-upgrade"),
            Pending::Running(_)
        ));
        assert_eq!(judge("2-1000", "pending-upgrade"), Pending::Foreign);
        assert_eq!(judge("", "pending-install"), Pending::Foreign);
        assert_eq!(judge("3-1000", "deployed"), Pending::Foreign);
    }
}

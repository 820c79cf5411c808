//! The Secret or ConfigMap in which Helm records a revision.
//!
//! A killed Helm leaves its revision pending, which blocks every later upgrade. Each revision that
//! this crate starts is labelled with its number and time limit, so that an abandoned one can be
//! told from one in progress. The number matters because Helm copies labels to later revisions,
//! whoever makes them.

use std::io::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::revision::Revision;
use crate::error::{Context, fail};
use crate::{Error, Result, files};

const ATTEMPT: &str = "pulumi.com/attempt";
const DAMAGED: &str = "the release's record is damaged";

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
pub fn pending(record: &Value) -> Pending {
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

/// Rewrites a record so that its revision has failed.
pub fn mark_failed(record: &mut Value) -> Result<()> {
    let mut release = read_release(record).context(DAMAGED)?;
    if !release["info"].is_object() {
        fail!("{DAMAGED}: it has no status");
    }
    release["info"]["status"] = "failed".into();
    release["info"]["description"] = "Abandoned by an interrupted Pulumi run".into();
    write_release(record, &release)?;
    record["metadata"]["labels"]["status"] = "failed".into();
    Ok(())
}

/// Helm stores a release as JSON, in gzip, in base64. A Secret adds base64 of its own.
fn read_release(record: &Value) -> Result<Value> {
    let stored = record["data"]["release"].as_str().unwrap_or_default();
    let mut zipped = STANDARD.decode(stored).map_err(Error::new)?;
    if record["kind"] == "Secret" {
        zipped = STANDARD.decode(zipped).map_err(Error::new)?;
    }
    let json = files::read_bounded(GzDecoder::new(&zipped[..]))?;
    kube_yaml::document(&String::from_utf8_lossy(&json)).map_err(Error::new)
}

fn write_release(record: &mut Value, release: &Value) -> Result<()> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    gzip.write_all(release.to_string().as_bytes())
        .map_err(Error::new)?;
    let mut stored = STANDARD.encode(gzip.finish().map_err(Error::new)?);
    if record["kind"] == "Secret" {
        stored = STANDARD.encode(stored);
    }
    record["data"]["release"] = stored.into();
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_our_own_expired_attempt_is_abandoned() {
        let judge = |attempt: &str, status: &str| {
            let labels = json!({ATTEMPT: attempt, "version": "3", "status": status});
            pending(&json!({"metadata": {"labels": labels}}))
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

//! Why a Diff came out as it did, for `pulumi up --debug`.

use std::fmt::Display;

use crate::plan::effect::Change;

/// How many edits of one resource get a line.
const MOST_EDITS: usize = 50;

/// A line for each edit, and one for the verdict. Those that replace come first.
pub(super) fn diff<P: Display>(changes: &[Change<P>], verdict: impl Display) {
    if !tracing::enabled!(tracing::Level::DEBUG) {
        return;
    }
    let mut changes: Vec<_> = changes.iter().collect();
    changes.sort_by_key(|change| (!change.replaces(), !change.has_effect()));
    for change in changes.iter().take(MOST_EDITS) {
        tracing::debug!("Diff: {change}");
    }
    if changes.len() > MOST_EDITS {
        tracing::debug!("Diff: and {} more edits", changes.len() - MOST_EDITS);
    }
    tracing::debug!("Diff: {verdict}");
}

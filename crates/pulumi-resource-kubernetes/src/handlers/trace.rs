//! Why a Diff came out as it did, for `pulumi up --debug`.

use std::fmt::Display;

use pulumi_provider::DiffRequest;

use crate::model::document::{Document, Secrets};
use crate::model::place::describe_place;
use crate::plan::effect::Change;

/// How many edits of one resource get a line.
const MOST_EDITS: usize = 50;

/// The trace of one Diff.
pub(super) struct DiffTrace {
    /// The secret parts of each set of properties that is compared.
    secrets: [Secrets; 3],
}

impl DiffTrace {
    /// `None` unless the user has asked for the trace.
    pub fn start(request: &DiffRequest) -> Option<Self> {
        if !tracing::enabled!(tracing::Level::DEBUG) {
            return None;
        }
        let compared = [&request.old_outputs, &request.old_inputs, &request.news];
        let secrets = compared.map(|properties| Document::from(properties.clone()).secrets);
        Some(Self { secrets })
    }

    /// Emits a line for each edit, and one for the verdict. Edits that replace come first.
    pub fn finish<P: Display>(self, changes: &[Change<P>], verdict: impl Display) {
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| (!change.replaces(), !change.has_effect()));
        for change in changes.iter().take(MOST_EDITS) {
            let place = describe_place(&change.path.to_string(), &self.secrets);
            tracing::debug!("Diff: {place} {}", change.explanation());
        }
        if changes.len() > MOST_EDITS {
            tracing::debug!("Diff: and {} more edits", changes.len() - MOST_EDITS);
        }
        tracing::debug!("Diff: {verdict}");
    }
}

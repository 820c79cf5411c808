//! What Check has to say about a resource's inputs.

use pulumi_provider::CheckFailure;

#[derive(Debug, Default)]
pub(super) struct Report {
    /// Any of these stops the run.
    pub failures: Vec<CheckFailure>,
    /// These were left out. They stop a write.
    pub unknown_fields: Vec<CheckFailure>,
    pub warnings: Vec<String>,
}

impl Report {
    pub fn fail(&mut self, property: impl ToString, reason: impl Into<String>) {
        self.failures.push(CheckFailure::new(property, reason));
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }
}

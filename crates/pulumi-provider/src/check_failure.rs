//! What Check finds wrong with an input.

/// One thing that is wrong with an input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CheckFailure {
    /// The property's path, or empty for the inputs as a whole.
    pub property: String,
    /// What is wrong, and what to do.
    pub reason: String,
}

impl CheckFailure {
    /// A failure of the property at a path.
    pub fn new(property: impl ToString, reason: impl Into<String>) -> Self {
        Self {
            property: property.to_string(),
            reason: reason.into(),
        }
    }
}

//! The provider's part in the commands that a person types: `install` and `doctor`.

pub(crate) mod doctor;
pub(crate) mod helm;
mod needs;
pub(crate) mod versions;

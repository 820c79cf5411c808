//! Why a schema cannot be made.

/// Why a schema cannot be made. The message names the cause and, where there is one, the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

/// The result of making a schema.
pub type Result<T> = std::result::Result<T, Error>;

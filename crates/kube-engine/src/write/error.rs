//! Why a write did not happen.

use super::conflict::Conflict;
use crate::error::Error;

/// How often a write that is tied to one version of an object starts over because the object
/// changed.
pub(super) const ATTEMPTS: usize = 10;

/// Why a write did not happen.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Request(#[from] Error),
    #[error("other managers own fields that the write would change")]
    Conflicts(Vec<Conflict>),
    #[error("the object no longer exists")]
    Gone,
    #[error("something else changed the object during each of {ATTEMPTS} attempts")]
    Contended,
}

//! CheckConfig and DiffConfig: the provider resource itself.
//!
//! Replacing a provider replaces all its resources, so only a move to another cluster may do it.

pub(crate) mod check;
pub(crate) mod cluster_move;
pub(crate) mod diff;

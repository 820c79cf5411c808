//! The provider's configuration: checking it, comparing two, and the cluster that it names.

mod check;
mod client;
mod diff;
mod identity;
mod options;
mod session;
mod source;
mod unreachable;

pub(crate) use check::check;
pub(crate) use diff::Comparisons;
pub(crate) use options::Options;
pub(crate) use session::Session;
pub(crate) use source::Source;

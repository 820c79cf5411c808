//! The provider's configuration, and the cluster that it names.

mod options;
mod session;
mod source;

pub(crate) use options::Options;
pub(crate) use session::Session;

//! TLS that accepts the certificates which Go's does.

mod certificate;
mod curves;
mod ending;
mod identity;
mod long_name;
mod names;
mod session;
mod verifier;

pub(crate) use identity::Identity;
pub(super) use session::{Protocol, Tls};

//! Kubeconfigs, read as kubectl reads them, and the one [`Connection`] that they resolve to.
//!
//! No error quotes a kubeconfig's text or a credential in it.

mod address;
mod endpoint;
mod entry;
mod environment;
mod exec;
mod load;
mod proxy;
mod resolve;
mod user;

pub(crate) use address::Address;
pub(crate) use endpoint::Endpoint;
pub(crate) use entry::{Entry, Material};
pub use environment::{Environment, Show};
pub(crate) use exec::Exec;
pub(crate) use proxy::{Proxy, ProxyScheme};
pub use resolve::{Connection, Kubeconfig, Overrides};
pub(crate) use user::{AuthMethod, User};

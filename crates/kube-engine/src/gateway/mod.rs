//! A server on loopback through which another program, such as Helm, reaches a cluster.
//!
//! The program needs no credentials but the gateway's token. A handler sees each request, and
//! answers it or passes it to [`relay`].

pub mod discovery;
mod message;
mod relay;
mod server;

pub use message::{Answer, Asked, ObjectAddress};
pub use relay::{relay, relay_watch};
pub use server::Gateway;

//! Connections to one server: HTTP/2 where it is offered, shared by many requests, and pooled
//! HTTP/1.1 otherwise.

mod body;
mod dial;
mod exchange;
mod pool;
mod proxy;
mod tcp;
mod tls;

pub(crate) use body::{check_size, parse_json};
pub(crate) use exchange::{FailedAttempt, Response, Transport};
pub(crate) use pool::Lane;
pub(crate) use tls::Identity;

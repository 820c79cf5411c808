//! The plugin as a gRPC server.

mod dispatch;
mod process;
mod session;

pub(crate) use process::{run, runtime};

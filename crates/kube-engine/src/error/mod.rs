//! What can go wrong between us and an API server, told apart so that each cause gets its own
//! remedy.

mod failure;
mod request;
mod status;

pub use failure::{Failure, FailureKind};
pub use request::{Error, Result};
pub use status::{Cause, Status};

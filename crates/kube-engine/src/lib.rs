//! One Kubernetes cluster: how to reach it, what it serves, and what is written to and read from it.
//!
//! Start from a [`Cluster`]. Objects are plain JSON. The crate knows nothing of Pulumi.

mod cluster;
mod credentials;
mod discovery;
mod error;
pub mod kubeconfig;
mod limits;
pub mod ready;
mod request;
mod response;
mod retry;
mod transport;
mod watch;
pub mod write;

pub use cluster::{Cluster, Settings, Version};
pub use discovery::{Resource, Served};
pub use error::{Cause, Error, Failure, FailureKind, Result, Status};
pub use request::{PatchKind, Request};
pub use response::{Lines, Reply};
pub use watch::Selector;

//! One Kubernetes cluster: how to reach it, what it serves, and what is written to and read from
//! it.
//!
//! Start from a [`Cluster`]. Objects are plain JSON. The crate knows nothing of Pulumi.
//!
//! A module uses only those listed below it.
//!
//! | Module | Job |
//! |---|---|
//! | [`gateway`] | Letting another program reach the cluster through us |
//! | [`ready`] | Whether an object is ready or gone, and if not, why |
//! | [`mod@write`] | Creating, applying, merging and deleting one object |
//! | `cluster` | The handle that joins the modules below |
//! | `watch` | Current copies of objects, from shared watches |
//! | `discovery` | The server's version, and the kinds that it serves |
//! | `request` | The path and the options of one request |
//! | `client` | Sending a request: authenticate, limit, redirect, diagnose, retry, warn, trace |
//! | `credentials` | Tokens and certificates, from files, plugins and OIDC |
//! | `transport` | TCP, proxies, TLS and pooled connections |
//! | [`kubeconfig`] | Finding, merging and resolving kubeconfigs |
//! | `error`, `resource`, `elapsed`, `json`, `percent` | Plain data and helpers |

mod client;
mod cluster;
mod credentials;
mod discovery;
mod elapsed;
mod error;
pub mod gateway;
mod json;
pub mod kubeconfig;
mod percent;
pub mod ready;
mod request;
mod resource;
mod transport;
mod watch;
pub mod write;

pub use client::{Lines, Reply, Settings, reporting_retries};
pub use cluster::Cluster;
pub use discovery::{Served, Version};
pub use error::{Cause, Error, Failure, FailureKind, Result, Status};
pub use request::{PatchKind, Request};
pub use resource::Resource;
pub use watch::Selector;

//! Kubernetes objects from files, URLs, Kustomize and Helm, in dependency order.
//!
//! Each source yields a [`Manifest`]. Helm and Kustomize are the real programs, found by
//! [`Programs`]; values and credentials reach them by pipe or private file, never in arguments.
//! The crate knows nothing of Pulumi and never talks to a cluster itself.

mod error;
pub mod files;
mod go_glob;
pub mod helm;
pub mod kustomize;
mod manifest;
mod object;
mod order;
pub mod patterns;
mod platform;
mod process;
mod programs;
mod reference;
mod scratch;
mod slots;

pub use error::{Error, ErrorKind, Result};
pub use manifest::Manifest;
pub use object::{Id, Object, Origin};
pub use order::{Ordered, order};
pub use platform::create_private_directory;
pub use programs::{Program, Programs};
pub use reference::{Pins, Reference};

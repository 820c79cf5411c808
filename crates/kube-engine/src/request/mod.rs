//! Describing one request to the API server: its path, its query and its body.

mod builder;
pub(crate) mod path;

pub use builder::{PatchKind, Request};

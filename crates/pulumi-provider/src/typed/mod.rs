//! The typed layer: a provider whose schema, Check, Diff and previews come from plain Rust types.

mod diff;
mod lifecycle;
mod package;
mod schema;
mod traits;

pub use package::Package;
pub use traits::{ComponentResource, Function, Resource, State};

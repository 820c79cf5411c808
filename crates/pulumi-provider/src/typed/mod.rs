//! The typed layer: a provider whose schema, Check, Diff and previews come from plain Rust types.

mod component;
mod diff;
mod function;
mod lifecycle;
mod outputs;
mod package;
mod schema;
mod stored;
mod traits;

pub use package::Package;
pub use traits::{ComponentResource, Function, Resource, State};

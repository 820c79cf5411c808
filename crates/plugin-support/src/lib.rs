//! Plumbing that more than one crate needs.
#![warn(missing_docs)]

mod form_set;
pub mod listing;
#[cfg(feature = "process")]
pub mod open_files;
#[cfg(feature = "process")]
pub mod platform;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "roots")]
pub mod roots;
pub mod secret;
pub mod spelling;
pub mod url;

pub use form_set::FormSet;

/// The string that stands for a value that is not known yet, wherever values are plain JSON.
///
/// It is the one that Pulumi's protocol uses, so no real input can be mistaken for it.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

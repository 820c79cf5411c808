//! What a server says about itself: its version, and the kinds that it serves.

mod documents;
mod kinds;
mod served;
mod version;

pub(crate) use kinds::{Discovery, IfDown};
pub use served::Served;
pub use version::Version;

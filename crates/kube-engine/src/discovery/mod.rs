//! What a server says about itself: its version, and the kinds that it serves.

mod kinds;
mod version;

pub(crate) use kinds::Discovery;
pub use kinds::Served;
pub use version::Version;

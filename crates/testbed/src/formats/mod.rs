//! What each release stored, as recorded under `formats/<version>`. See `docs/formats.md`.
//!
//! `cargo xtask record` writes the recordings, and tests open them.

mod format;
mod objects;
mod project;
mod recording;

pub use format::Format;
pub use objects::{find_again, written_objects};
pub use project::CargoProject;
pub use recording::{FIRST_EDITION, Recording, SECOND_EDITION};

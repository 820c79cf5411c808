//! The provider's part in the commands that a person types: `install`, `doctor` and `move`.

pub(crate) mod doctor;
pub(crate) mod moves;
mod needs;
pub(crate) mod programs;
pub(crate) mod versions;

//! Facts about Kubernetes kinds, and the decisions that follow from them alone: the normal form of an
//! object, what a live object says about a declared one, who owns which field, and what cannot change in place.
//!
//! Objects are plain JSON. This crate does no I/O and knows nothing of Pulumi.

pub mod drift;
pub mod fields;
pub mod immutable;
mod items;
pub mod kinds;
pub mod merge;
pub mod normalise;
pub mod object;
pub mod pairing;
pub mod path;
pub mod quantity;
pub mod table;

pub use object::{Object, UNKNOWN, is_unknown};

//! Check of an object or a Patch: from what the program declares to the inputs that the stack
//! stores.
//!
//! - `object.rs` takes the steps in order. Start there.
//! - `fields.rs` normalises the object, and says what is wrong with its fields.
//! - `annotations.rs` says what is wrong with its annotations.
//! - `report.rs` holds what they find.

mod annotations;
mod fields;
mod object;
mod report;

pub(crate) use fields::{keep_unknown_fields, unknown_field, unknown_fields};
pub(crate) use object::{Facts, Plan, check};

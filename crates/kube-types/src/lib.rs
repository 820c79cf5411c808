//! Facts about Kubernetes kinds, and the decisions that follow from them alone. Objects are plain
//! JSON. This crate does no I/O and knows nothing of Pulumi.
//!
//! A *declared* object is what a program asks for. A *live* one is what the API server holds.
//!
//! | Module | The question that it answers |
//! |---|---|
//! | [`normalise`] | What is left of a declared object once the API server has parsed it? |
//! | [`drift`] | Where does the live object differ from the declared one? |
//! | [`admission`] | What did the server make of our own write? |
//! | [`additions`] | What must an update send, to keep what others added to an atomic value? |
//! | [`hidden_edits`] | Which additions to an atomic value are drift after all? |
//! | [`json_patch`] | How is a change sent to an object whose version never stands still? |
//! | [`merge`] | What should the live object become under client-side apply? |
//! | [`pairing`] | Which live list item is this declared one? |
//! | [`fields`] | Who owns this field? |
//! | [`table`] | What type has this field of a built-in kind? |
//! | [`kinds`] | Is this kind built in, namespaced, or obsolete? |
//! | [`names`] | What does a `generateName` become? |
//! | [`strategy`] | Which undeclared fields of a workload must an update clear, or leave? |

pub mod additions;
pub mod admission;
pub mod drift;
pub mod fields;
mod generated;
pub mod hidden_edits;
mod items;
pub mod json_patch;
pub mod kinds;
pub mod merge;
pub mod names;
pub mod normalise;
pub mod object;
pub mod pairing;
pub mod path;
pub mod quantity;
mod scalar;
pub mod strategy;
pub mod table;

pub use object::{Object, UNKNOWN, is_unknown};
pub use scalar::is_whole_number;

//! Check and Diff together, from a program to a plan, with no cluster.
//!
//! `differences.rs`, `releases.rs` and `providers.rs` have a test for each row of
//! `docs/differences.md` that Check or Diff decides. Each is named after its row.

mod differences;
mod edits;
mod providers;
mod releases;
mod scenario;

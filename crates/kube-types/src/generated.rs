//! The text that `cargo xtask codegen` writes from the Go types of Kubernetes.
//!
//! After a comment come the `kind` lines, which `kinds` reads, and then the `type` lines, which
//! `table` reads.

const TABLE: &str = include_str!("generated/types.txt");

/// The `kind` lines, less their first word.
pub(crate) fn kind_lines() -> impl Iterator<Item = &'static str> {
    TABLE
        .lines()
        .skip(1)
        .map_while(|line| line.strip_prefix("kind "))
}

/// The `type` lines, less their first word.
pub(crate) fn type_lines() -> impl Iterator<Item = &'static str> {
    TABLE.lines().filter_map(|line| line.strip_prefix("type "))
}

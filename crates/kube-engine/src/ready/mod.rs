//! Whether an object is ready or gone, and if not, why.
//!
//! A [`Rule`] is a pure function from the object and its neighbours to a [`Verdict`]. A [`Wait`] feeds it from shared
//! watches, [`assess`] from one look, and [`supervise`] adds the clock.

mod case;
mod custom;
mod deletion;
mod events;
mod expression;
mod logs;
mod pods;
mod rules;
mod supervise;
#[cfg(test)]
mod tests;
mod verdict;
mod wait;

pub use case::Goal;
pub use custom::{CustomRule, CustomRules};
pub use deletion::Deletion;
pub use expression::Expression;
pub use logs::{Crash, Log};
pub use rules::Rule;
pub use supervise::{Ending, Limits, Progress, supervise};
pub use verdict::{Gravity, Problem, State, Verdict};
pub use wait::{Wait, assess};

/// The items of a list. Anything else has none.
fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string. Anything else is empty.
fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

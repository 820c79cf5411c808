//! Rules that are made of expressions, as users write them.

mod expression;
mod rule;

pub use expression::Expression;
pub use rule::CustomRule;

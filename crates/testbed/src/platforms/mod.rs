//! Imitations of what managed platforms do to a cluster, and the parts that they are made of.

mod controller;
mod webhook;

pub use controller::Controller;
pub use webhook::{Admission, Webhook};

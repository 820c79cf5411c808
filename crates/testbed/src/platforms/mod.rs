//! Imitations of what managed platforms do to a cluster, and the parts that they are made of.

mod controller;
mod platform;
mod profile;
mod webhook;

pub use controller::Controller;
pub use platform::Platform;
pub use profile::Profile;
pub use webhook::{Admission, Webhook};

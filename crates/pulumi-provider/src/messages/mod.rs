//! The requests and responses of [`Provider`](crate::Provider).

mod component;
mod resource;

pub use component::*;
pub use resource::*;

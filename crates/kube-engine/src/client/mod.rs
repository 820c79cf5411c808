//! Sending a request to the API server. Each concern is a layer in a file of its own, and
//! `stack.rs` puts the layers in order.

mod authenticate;
mod call;
mod limit;
mod lines;
mod reply;
mod retry;
mod route;
mod settings;
mod stack;
mod trace;
mod warn;

pub(crate) use call::Call;
pub use lines::Lines;
pub use reply::Reply;
pub use settings::Settings;
pub(crate) use stack::Client;

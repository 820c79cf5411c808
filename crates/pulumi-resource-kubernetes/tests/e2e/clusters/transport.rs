//! Connections, certificates and logins.

mod certificates;
mod front;
mod identity;
mod load;
mod logins;
mod replies;

//! Where objects go: a cluster or a render directory. It knows none of Pulumi's requests.
//!
//! [`Backend`] is chosen once, when the provider is configured. Whether its cluster answers is
//! found out later, on first need, so that a preview with no change makes no request.

mod abandoned;
mod adopted_secrets;
mod choice;
mod client;
pub(crate) mod cluster;
mod connection;
mod declared;
mod deleting;
pub(crate) mod helm_records;
mod identity;
pub(crate) mod imports;
mod keepers;
mod landmarks;
mod lull;
mod memos;
mod openapi;
mod operations;
mod render;
mod run_notes;
mod saved_state;
mod scopes;
mod stack_secrets;
mod unreachable;
mod wait;
mod whereabouts;
pub(crate) mod written_secrets;

pub(crate) use abandoned::{abandon, is_abandoned};
pub(crate) use adopted_secrets::{AdoptedSecrets, CONVERTER, is_adoption};
pub(crate) use choice::{Backend, Reading};
pub(crate) use client::environment;
pub(crate) use connection::{Connection, Live};
pub(crate) use declared::id_of;
pub(crate) use identity::Candidate;
pub(crate) use landmarks::user_info;
pub(crate) use lull::Running;
pub(crate) use memos::Memo;
pub(crate) use openapi::OpenApi;
pub(crate) use operations::{Create, Delete, Update};
pub(crate) use saved_state::{SavedState, Summary};
pub(crate) use scopes::Scopes;
pub(crate) use stack_secrets::StackSecrets;
pub(crate) use wait::{Onlooker, Standing, Waiter};

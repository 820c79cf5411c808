//! What resources are made of: tokens, ids, documents and stored state. It knows no setting.

pub(crate) mod annotation_copies;
pub(crate) mod compact;
pub(crate) mod document;
pub(crate) mod inputs;
pub(crate) mod integers;
pub(crate) mod json;
pub(crate) mod known_secrets;
pub(crate) mod managers;
pub(crate) mod marks;
pub(crate) mod masking;
pub(crate) mod members;
pub(crate) mod nulls;
pub(crate) mod parent;
pub(crate) mod password_names;
pub(crate) mod place;
pub(crate) mod release;
pub(crate) mod scope;
pub(crate) mod secrecy;
pub(crate) mod secret_items;
pub(crate) mod secret_keys;
pub(crate) mod stand_ins;
pub(crate) mod state;
pub(crate) mod suspects;
pub(crate) mod token;
pub(crate) mod values;
pub(crate) mod writers;

//! The layer that says who is asking, and logs in again when the server does not believe it.

use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::request::Builder;

use crate::credentials::{Credential, Credentials};
use crate::error::Error;
use crate::kubeconfig::User;

/// Adds the headers that name the user.
pub(super) fn add_headers(mut request: Builder, credential: &Credential, user: &User) -> Builder {
    if let Some(authorization) = &credential.authorization {
        request = request.header(AUTHORIZATION, authorization);
    }
    for (name, value) in &user.impersonation {
        request = request.header(name, value);
    }
    request
}

/// The one new login that a request may have.
pub(super) struct Renewal<'a> {
    credentials: &'a Credentials,
    is_spent: bool,
}

impl<'a> Renewal<'a> {
    pub fn new(credentials: &'a Credentials) -> Self {
        Self {
            credentials,
            is_spent: false,
        }
    }

    /// Whether to send the request again with new credentials. A 401 comes before any write, so
    /// this is safe for a POST too.
    pub async fn is_due(&mut self, error: &Error, used: &Arc<Credential>) -> bool {
        if error.code() != Some(401) || self.is_spent {
            return false;
        }
        self.credentials.note_refusal(used).await;
        self.is_spent = self.credentials.can_change();
        self.is_spent
    }
}

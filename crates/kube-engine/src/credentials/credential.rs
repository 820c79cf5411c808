//! What proves to a server who we are.

use http::HeaderValue;
use jiff::Timestamp;

use crate::error::{Failure, FailureKind};
use crate::transport::Identity;

/// It has no `Debug`, so that it cannot be logged.
pub(crate) struct Credential {
    pub authorization: Option<HeaderValue>,
    pub identity: Option<Identity>,
    pub(super) expires: Option<Timestamp>,
}

pub(super) fn has_passed(expiry: Option<Timestamp>) -> bool {
    expiry.is_some_and(|expiry| expiry <= Timestamp::now())
}

/// The value of an `Authorization` header.
pub(super) fn authorization(scheme: &str, secret: &str) -> Result<HeaderValue, Failure> {
    let secret = secret.trim();
    match HeaderValue::try_from(format!("{scheme} {secret}")) {
        Ok(mut value) if !secret.is_empty() => {
            value.set_sensitive(true);
            Ok(value)
        }
        _ => Err(Failure::new(
            FailureKind::Credentials,
            "the token is empty or spans lines",
        )),
    }
}

//! The credentials to send now: tokens and certificates from a kubeconfig, a file, a plugin or an
//! OIDC issuer.

mod cache;
mod credential;
mod exec;
mod oidc;

pub(crate) use cache::Credentials;
pub(crate) use credential::Credential;

//! Certificates and keys in PEM form.

use std::sync::Arc;

use rustls::InconsistentKeys;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SigningKey};

use super::curves::P521Key;
use crate::error::{Failure, FailureKind};

/// A client certificate and its key.
#[derive(Clone)]
pub(crate) struct Identity(pub(super) Arc<CertifiedKey>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}

impl Identity {
    pub fn from_pem(certificate: &[u8], key: &[u8]) -> Result<Self, Failure> {
        let bad = |problem| Failure::new(FailureKind::Credentials, problem);
        let chain = certificates(certificate)
            .ok_or_else(|| bad("the client certificate is not in PEM form"))?;
        let key = PrivateKeyDer::from_pem_slice(key)
            .map_err(|_| bad("the client key is not an unencrypted PEM key"))?;
        let key = signing_key(&key).ok_or_else(|| {
            bad(
                "the client key must be RSA of 2048 to 4096 bits, ECDSA P-256, P-384 or P-521, or \
                 Ed25519",
            )
        })?;
        let certified = CertifiedKey::new(chain, key);
        // Any other error only says that rustls cannot parse the certificate, as with X.509 v1.
        // The server can.
        if certified.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
            return Err(bad(
                "the client key does not belong to the client certificate",
            ));
        }
        Ok(Self(Arc::new(certified)))
    }
}

fn signing_key(der: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    match ring::sign::any_supported_type(der) {
        Ok(key) => Some(key),
        Err(_) => Some(Arc::new(P521Key::from_der(der.secret_der())?)),
    }
}

pub(super) fn certificates(pem: &[u8]) -> Option<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_slice_iter(pem)
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .filter(|found| !found.is_empty())
}

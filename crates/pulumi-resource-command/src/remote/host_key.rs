//! Checks that a machine is the one that the program means.

use std::sync::{Arc, Once};

use pulumi_provider::prelude::*;
use russh::keys::{Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate};
use russh::{Preferred, client};

/// The first key in `text`. Options or a host's name may come before it, as they do in
/// `ssh-keyscan`'s output.
fn public_key(text: &str) -> Option<PublicKey> {
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    words
        .windows(2)
        .find_map(|pair| PublicKey::from_openssh(&pair.join(" ")).ok())
}

/// Checks the key that a machine presents.
#[derive(Clone)]
pub struct Verifier {
    expected: Option<PublicKey>,
    cx: Context,
    property: String,
    warned: Arc<Once>,
}

impl Verifier {
    /// `property` is the connection that `host_key` belongs to, for messages.
    pub fn new(cx: &Context, host_key: Option<&str>, property: &str) -> Result<Self> {
        let expected = host_key.and_then(public_key);
        if host_key.is_some() && expected.is_none() {
            return Err(Error::new(format!(
                "{property}.hostKey is not a public key such as `ssh-ed25519 AAAA...`"
            )));
        }
        Ok(Self {
            expected,
            cx: cx.clone(),
            property: property.into(),
            warned: Arc::new(Once::new()),
        })
    }

    /// A machine has keys of several kinds, so ask for the kind that we can check.
    pub fn algorithms(&self) -> Preferred {
        let mut preferred = Preferred::default();
        match self.expected.as_ref().map(PublicKey::algorithm) {
            Some(Algorithm::Rsa { .. }) => preferred
                .key
                .to_mut()
                .retain(|it| matches!(it, Algorithm::Rsa { .. })),
            Some(algorithm) => preferred.key = vec![algorithm].into(),
            None => {}
        }
        preferred
    }
}

impl client::Handler for Verifier {
    type Error = Error;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = presented else {
            return Ok(false);
        };
        let property = &self.property;
        let fingerprint = key.fingerprint(HashAlg::Sha256);
        match &self.expected {
            Some(expected) if expected.key_data() == key.key_data() => {}
            Some(_) => {
                return Err(Error::new(format!(
                    "the host's key is {fingerprint}, which is not {property}.hostKey. Either the \
                     key has changed or this is another machine"
                )));
            }
            None => {
                let advice = format!(
                    "If {fingerprint} is right, set {property}.hostKey to \"{}\"",
                    key.to_openssh()?
                );
                self.warned.call_once(|| {
                    self.cx
                        .warning(format!("the host's key was not verified. {advice}"))
                });
            }
        }
        Ok(true)
    }
}

//! Names for the objects that a program leaves unnamed.

use kube_types::Object;
use pulumi_provider::{Autonaming, Error, Result};
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::settings::AUTONAMED;

/// What a name is made from.
#[derive(Clone)]
pub(crate) struct Naming<'a> {
    /// The resource's name in the program.
    pub resource_name: &'a str,
    /// The engine's random seed, which is the same in a preview and its update.
    pub seed: Vec<u8>,
    /// The stack's policy, if it has one.
    pub policy: Option<&'a Autonaming>,
}

impl<'a> Naming<'a> {
    /// Names `new` if it has no name. It keeps the generated name of `old`, the stored inputs.
    pub fn assign(&self, new: &mut Json, old: Option<&Json>) -> Result<()> {
        // Metadata that is not known yet is a string, and may turn out to hold a name.
        if !new.name().is_empty() || new["metadata"].is_string() {
            return Ok(());
        }
        let name = match old {
            Some(old) if AUTONAMED.on(old) => old.name().to_owned(),
            // Diff sees that the name has gone, and the replacement is checked with no `old`.
            Some(_) => return Ok(()),
            None if !new.meta("generateName").is_empty() => return Ok(()),
            None => self.fresh_name()?,
        };
        new.put(&["metadata", "name"], name);
        new.put(&["metadata", "annotations", AUTONAMED.annotation()], "true");
        Ok(())
    }

    /// The name that the stack's policy asks for.
    pub fn proposed_name(&self) -> Option<&'a str> {
        match self.policy? {
            Autonaming::Propose(name) | Autonaming::Enforce(name) => Some(name),
            Autonaming::Disable => None,
        }
    }

    /// The resource's name and eight hex digits.
    pub fn random_name(&self) -> String {
        format!("{}-{}", self.resource_name, suffix(&self.seed))
    }

    fn fresh_name(&self) -> Result<String> {
        if self.policy == Some(&Autonaming::Disable) {
            return Err(Error::new(
                "autonaming is disabled for this stack: set `.metadata.name`",
            ));
        }
        Ok(match self.proposed_name() {
            Some(name) => name.to_owned(),
            None => self.random_name(),
        })
    }
}

/// The digits are drawn as Pulumi's own providers draw them, so a saved plan holds under either.
fn suffix(seed: &[u8]) -> String {
    let mut stream = ChaCha12Rng::from_seed(Sha256::digest(seed).into());
    stream.fill_bytes(&mut [0; 32]);
    (0..8)
        .map(|_| format!("{:x}", stream.next_u64() % 16))
        .collect()
}

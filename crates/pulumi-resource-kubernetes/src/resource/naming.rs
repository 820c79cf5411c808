//! Names for the objects that a program leaves unnamed.

use kube_types::Object;
use pulumi_provider::{Autonaming, Error, Result, Urn};
use rand_chacha::ChaCha12Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

pub(super) const AUTONAMED: &str = "pulumi.com/autonamed";

pub(super) fn is_autonamed(object: &Json) -> bool {
    object.annotation(AUTONAMED) == Some("true")
}

/// Gives `new` the generated name of `old`, or a fresh one if there is no `old`.
pub(super) fn assign(
    new: &mut Json,
    old: Option<&Json>,
    urn: &Urn,
    seed: &[u8],
    policy: Option<&Autonaming>,
) -> Result<()> {
    let name = match (old, policy) {
        _ if !new.name().is_empty() || new["metadata"].is_string() => return Ok(()),
        (Some(old), _) if is_autonamed(old) => old.name().to_owned(),
        (Some(_), _) => return Ok(()),
        _ if !new.meta("generateName").is_empty() => return Ok(()),
        (None, None) => format!("{}-{}", urn.name(), suffix(seed)),
        (None, Some(Autonaming::Propose(name) | Autonaming::Enforce(name))) => name.clone(),
        (None, Some(Autonaming::Disable)) => {
            return Err(Error::new(
                "autonaming is disabled for this stack: set `.metadata.name`",
            ));
        }
    };
    new.put(&["metadata", "name"], name);
    new.put(&["metadata", "annotations", AUTONAMED], "true");
    Ok(())
}

/// Eight hex digits, drawn from the seed as Pulumi's own providers draw them, so that a saved plan holds under either.
pub(crate) fn suffix(seed: &[u8]) -> String {
    if seed.is_empty() {
        return format!("{:08x}", fastrand::u32(..));
    }
    let mut stream = ChaCha12Rng::from_seed(Sha256::digest(seed).into());
    stream.fill_bytes(&mut [0; 32]);
    (0..8)
        .map(|_| format!("{:x}", stream.next_u64() % 16))
        .collect()
}

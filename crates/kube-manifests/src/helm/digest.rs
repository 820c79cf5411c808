//! Checksums.

use sha2::{Digest, Sha256};

/// In hex.
pub(super) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

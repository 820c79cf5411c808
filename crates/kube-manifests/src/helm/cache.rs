//! Downloaded charts, stored by digest, for when their repository does not answer.
//!
//! `blobs/<digest>.tgz` is an archive, and `refs/<digest of a key>` names the blob of one pinned
//! chart. Files appear by rename and blobs are checked when read, so runs can share the cache
//! without a lock.

use std::fs;
use std::path::Path;

use super::digest::sha256;
use crate::scratch::write_atomically;

/// The archive stored under `key`, unless it is missing or damaged.
pub(super) fn get(cache: &Path, key: &str) -> Option<Vec<u8>> {
    let digest = fs::read_to_string(cache.join("refs").join(sha256(key))).ok()?;
    fs::read(cache.join("blobs").join(format!("{digest}.tgz")))
        .ok()
        .filter(|archive| sha256(archive) == digest)
}

pub(super) fn put(cache: &Path, key: &str, archive: &[u8]) -> std::io::Result<()> {
    let digest = sha256(archive);
    write_atomically(&cache.join("blobs").join(format!("{digest}.tgz")), archive)?;
    write_atomically(&cache.join("refs").join(sha256(key)), digest.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_writers_never_show_a_partial_archive_and_damage_is_a_miss() {
        let cache = tempfile::tempdir().unwrap();
        let archive = vec![7; 20_000];
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..10 {
                        put(cache.path(), "key", &archive).unwrap();
                        assert_eq!(get(cache.path(), "key").as_ref(), Some(&archive));
                    }
                });
            }
        });
        fs::write(
            cache.path().join(format!("blobs/{}.tgz", sha256(&archive))),
            "damaged",
        )
        .unwrap();
        assert_eq!(get(cache.path(), "key"), None);
    }
}

//! Decoding what a server sends. No body is ever logged or quoted, since it can hold a Secret.

use std::io::Read;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// The largest reply, or line of a stream, that is read.
const MAX_BYTES: usize = 512 << 20;

pub(crate) fn check_size(bytes: &[u8]) -> Result<()> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::InvalidReply(format!(
            "the server's reply is larger than {} MiB",
            MAX_BYTES >> 20
        )));
    }
    Ok(())
}

pub(crate) fn parse_json(body: &[u8]) -> Result<Value> {
    let unusable =
        |why: &str| Error::InvalidReply(format!("the server's reply is not usable: {why}"));
    if !body.trim_ascii_start().starts_with(b"{") {
        return Err(unusable("it is not JSON. Check the `server` address"));
    }
    // The quick reader stops at a depth that a CRD can pass; the other goes deeper and words the
    // error.
    serde_json::from_slice(body).or_else(|_| {
        kube_yaml::document(&String::from_utf8_lossy(body))
            .map_err(|error| unusable(&error.to_string()))
    })
}

/// Whether `body` is the start of a JSON object, without its end.
pub(super) fn is_unfinished_json(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"{")
        && serde_json::from_slice::<&RawValue>(body).is_err_and(|error| error.is_eof())
}

pub(super) fn gunzip(compressed: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    flate2::read::MultiGzDecoder::new(compressed)
        .take(MAX_BYTES as u64 + 1)
        .read_to_end(&mut plain)
        .map_err(|error| {
            Error::InvalidReply(format!(
                "the server's reply cannot be decompressed: {error}"
            ))
        })?;
    check_size(&plain)?;
    Ok(plain)
}

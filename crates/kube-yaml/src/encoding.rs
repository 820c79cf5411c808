//! From the bytes of a file to its text.

use crate::error::Error;

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, as PowerShell saves it.
pub fn decode(bytes: Vec<u8>) -> Result<String, Error> {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) => return Ok(text),
        Err(error) => error.into_bytes(),
    };
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let fault = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
    let reason = "the text is not UTF-8 or UTF-16; save the file as UTF-8";
    Err(Error::after(&text[..fault], 0, reason))
}

//! The forms that a secret takes in other text. A [`FormSet`](crate::FormSet) finds them there.
//!
//! Masking a message and marking a rendered field both rest on this.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// A shorter text occurs everywhere, so it counts only where it stands alone.
pub const SHORTEST_WORD: usize = 3;

/// From this length a text is unlikely to be part of an innocent word.
pub const DISTINCTIVE: usize = 8;

/// The ways in which programs and templates write a whole secret. A blank one has none.
pub fn forms(secret: &str) -> Vec<String> {
    let plain = secret.trim();
    if plain.is_empty() {
        return Vec::new();
    }
    let in_json = escape_for_json(plain);
    let in_json_by_go = in_json
        .replace('<', "\\u003c")
        .replace('>', "\\u003e")
        .replace('&', "\\u0026");
    let in_single_quoted_yaml = plain.replace('\'', "''");
    let in_url = utf8_percent_encode(plain, ESCAPED_IN_URLS).to_string();
    let mut forms = vec![
        plain.to_owned(),
        in_json,
        in_json_by_go,
        in_single_quoted_yaml,
        in_url.replace("%20", "+"),
        in_url,
        STANDARD.encode(secret),
        STANDARD_NO_PAD.encode(secret),
    ];
    // The secret may be base64 itself, which a template decodes.
    forms.extend(decode_base64(plain).filter(|decoded| decoded.len() >= DISTINCTIVE));
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// The lines of a secret that could give it away. Templates indent text, and programs log it, line
/// by line.
pub fn lines(secret: &str) -> impl Iterator<Item = &str> {
    let trimmed = secret.lines().map(str::trim);
    trimmed.filter(|line| line.len() >= SHORTEST_WORD)
}

/// The text behind base64, which may have any padding, or be broken into lines.
pub fn decode_base64(encoded: &str) -> Option<String> {
    use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new()
            .with_decode_allow_trailing_bits(true)
            .with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let unbroken = encoded.replace(['\r', '\n'], "");
    let bytes = LENIENT.decode(unbroken.trim_end_matches('=')).ok()?;
    String::from_utf8(bytes).ok()
}

fn escape_for_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

//! Splits a text into documents.

use serde_json::Value;

use crate::document::Document;
use crate::error::Error;
use crate::json;
use crate::limits::{MAX_BYTES, Room};
use crate::reader::{Reader, Reading};

/// The documents of a manifest, as `kubectl apply -f` sees them. Empty ones are left out.
///
/// A text that starts with `{` may be a stream of JSON objects. Otherwise every line that starts
/// with `---` separates two documents, and anchors do not reach across it.
pub fn documents(text: &str) -> Result<Vec<Document>, Error> {
    read(text, Reading::Manifest, Room::FOR_A_FILE)
}

/// As [`documents`], for a manifest that Helm has installed. Where Go stops reading a document
/// without a word, as after `...`, the rest of it is dropped and is no error.
pub fn documents_as_go_cuts_them(text: &str) -> Result<Vec<Document>, Error> {
    read(text, Reading::Installed, Room::UNLIMITED)
}

/// The documents of a file that Go programs hand to their YAML library whole: Helm values, a
/// `Chart.yaml`, a kubeconfig. Empty ones are left out.
///
/// Unlike in a manifest, content may follow `---` on its line, and a block scalar that ends the
/// text without a line break does not gain one.
pub fn settings(text: &str) -> Result<Vec<Document>, Error> {
    read(text, Reading::Settings, Room::FOR_A_FILE)
}

/// The first of the [`settings`] documents, which is the one Go programs use. Null if there is
/// none. A server's reply is read so too, and may hold any number of values.
pub fn document(text: &str) -> Result<Value, Error> {
    Ok(read(text, Reading::Settings, Room::UNLIMITED)?
        .into_iter()
        .next()
        .map_or(Value::Null, |document| document.value))
}

fn read(text: &str, reading: Reading, room: Room) -> Result<Vec<Document>, Error> {
    if text.len() > MAX_BYTES {
        let mebibytes = MAX_BYTES >> 20;
        let reason = format!("the text is longer than the limit of {mebibytes} MiB");
        return Err(Error::new(1, 1, reason));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    refuse_nul(text)?;
    let yaml = |text| match reading {
        Reading::Settings => Reader::new(reading, room).read(text, 0),
        Reading::Manifest | Reading::Installed => manifest(text, Reader::new(reading, room)),
    };
    if !text.trim_start().starts_with('{') {
        return yaml(text).map_err(|error| error.with_hint(text));
    }
    let json_error = match json::documents(text, room) {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    // If it is neither, the reader that got further had the right idea.
    yaml(text).map_err(|yaml_error| {
        std::cmp::max_by_key(json_error, yaml_error, |error| (error.line, error.column))
    })
}

/// A NUL is the sign of UTF-16 without a byte order mark.
fn refuse_nul(text: &str) -> Result<(), Error> {
    let Some((before, _)) = text.split_once('\0') else {
        return Ok(());
    };
    let reason = "a NUL character; save the file as UTF-8 text";
    Err(Error::after(before, 0, reason))
}

fn manifest(text: &str, mut reader: Reader) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    for (part, lines_before) in parts(text)? {
        documents.extend(reader.read(part, lines_before)?);
    }
    Ok(documents)
}

/// The text between separators, each with the number of lines ahead of it.
fn parts(text: &str) -> Result<Vec<(&str, usize)>, Error> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut lines_before = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if let Some(rest) = line.strip_prefix("---").map(str::trim) {
            if !rest.is_empty() && !rest.starts_with('#') {
                return Err(Error::new(
                    index + 1,
                    4,
                    "invalid Yaml document separator: only a comment may follow `---`",
                ));
            }
            parts.push((&text[start..end], lines_before));
            start = end + line.len();
            lines_before = index + 1;
        }
        end += line.len();
    }
    parts.push((&text[start..], lines_before));
    Ok(parts)
}

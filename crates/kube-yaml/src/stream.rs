//! Splits a text into documents.

use serde_json::Value;

use crate::document::Document;
use crate::error::Error;
use crate::json;
use crate::limits::MAX_BYTES;
use crate::tree::Reader;

/// The documents of a manifest, as `kubectl apply -f` sees them. Empty ones are left out.
///
/// A text that starts with `{` may be a stream of JSON objects. Otherwise every line that starts
/// with `---` separates two documents, and anchors do not reach across it.
pub fn documents(text: &str) -> Result<Vec<Document>, Error> {
    read_json_or(text, manifest)
}

/// The documents of a file that Go programs hand to their YAML library whole: Helm values, a
/// `Chart.yaml`, a kubeconfig. Empty ones are left out.
///
/// Unlike in a manifest, content may follow `---` on its line, and a block scalar that ends the
/// text without a line break does not gain one.
pub fn settings(text: &str) -> Result<Vec<Document>, Error> {
    read_json_or(text, |text| Reader::for_settings().read(text, 0))
}

/// The first of the [`settings`] documents, which is the one Go programs use. Null if there is
/// none.
pub fn document(text: &str) -> Result<Value, Error> {
    Ok(settings(text)?
        .into_iter()
        .next()
        .map_or(Value::Null, |document| document.value))
}

fn read_json_or(
    text: &str,
    yaml: fn(&str) -> Result<Vec<Document>, Error>,
) -> Result<Vec<Document>, Error> {
    if text.len() > MAX_BYTES {
        let mebibytes = MAX_BYTES >> 20;
        let reason = format!("the text is longer than the limit of {mebibytes} MiB");
        return Err(Error::new(1, 1, reason));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    refuse_nul(text)?;
    if !text.trim_start().starts_with('{') {
        return yaml(text).map_err(|error| error.with_hint(text));
    }
    let json_error = match json::documents(text) {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    // If it is neither, the reader that got further had the right idea.
    yaml(text).map_err(|yaml_error| {
        std::cmp::max_by_key(json_error, yaml_error, |error| (error.line, error.column))
    })
}

/// The parser would take a NUL for the end of the text.
fn refuse_nul(text: &str) -> Result<(), Error> {
    let Some((before, _)) = text.split_once('\0') else {
        return Ok(());
    };
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    Err(Error::new(
        before.matches('\n').count() + 1,
        column,
        "a NUL character; save the file as UTF-8 text",
    ))
}

fn manifest(text: &str) -> Result<Vec<Document>, Error> {
    let mut reader = Reader::for_manifest();
    let mut documents = Vec::new();
    for (part, lines_before) in parts(text)? {
        let found = reader.read(part, lines_before)?;
        if let Some(second) = found.get(1) {
            return Err(Error::new(
                second.line,
                1,
                "kubectl would ignore this document; put a `---` line before it",
            ));
        }
        documents.extend(found);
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

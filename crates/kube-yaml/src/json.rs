//! JSON: reading a stream of values, and writing one that a YAML reader takes the same way.

use serde_json::Value;

use crate::document::Document;
use crate::error::{Error, too_deep};
use crate::limits::{MAX_DEPTH, Room};
use crate::scalar::{Scalar, whole_as_integer};

/// JSON that means the same when read as YAML, which refuses some raw characters and takes others
/// for line breaks.
pub fn to_json_string(value: &Value) -> String {
    let json = value.to_string();
    if !json.contains(is_unsafe_in_yaml) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe_in_yaml(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

fn is_unsafe_in_yaml(c: char) -> bool {
    matches!(
        c,
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}

pub(crate) fn documents(text: &str, room: Room) -> Result<Vec<Document>, Error> {
    let mut documents = outline(text, room)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    let values = reader
        .into_iter::<Value>()
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| syntax(&error))?;
    if values.len() != documents.len() {
        return Err(Error::new(
            1,
            1,
            "only objects may follow one another in a JSON stream",
        ));
    }
    for (document, value) in documents.iter_mut().zip(values) {
        document.value = value;
        make_whole_numbers_integers(&mut document.value);
    }
    Ok(documents)
}

fn syntax(error: &serde_json::Error) -> Error {
    let message = if error.is_data() {
        "unexpected value".to_owned()
    } else {
        error.to_string()
    };
    let reason = message.split(" at line ").next().unwrap_or_default();
    Error::new(
        error.line(),
        error.column().max(1),
        format!("invalid JSON: {reason}"),
    )
}

/// Bounds the depth and the size, and finds each document's lines. The values are left null.
fn outline(text: &str, mut room: Room) -> Result<Vec<Document>, Error> {
    let mut documents: Vec<Document> = Vec::new();
    let mut line = 1;
    let mut line_start = 0;
    let mut depth: usize = 0;
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let mut length = 1;
        let taken = match byte {
            b'{' => room.take_map(),
            b'[' | b',' | b':' => room.take_value(),
            _ => Ok(()),
        };
        taken.map_err(|reason| Error::new(line, at - line_start + 1, reason))?;
        match byte {
            b'\n' => {
                line += 1;
                line_start = at + 1;
            }
            b'"' => length = string_length(&text.as_bytes()[at..]),
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(Error::new(line, at - line_start + 1, too_deep()));
            }
            b'{' | b'[' => {
                if depth == 0 {
                    documents.push(Document {
                        value: Value::Null,
                        line,
                        inexact_numbers: Vec::new(),
                    });
                }
                depth += 1;
            }
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'0'..=b'9' => {
                length = text[at..]
                    .bytes()
                    .take_while(|byte| b"0123456789.eE+-".contains(byte))
                    .count();
                let number = &text[at..at + length];
                if Scalar::plain(number).is_inexact(number)
                    && let Some(document) = documents.last_mut()
                {
                    document.inexact_numbers.push(line);
                }
            }
            _ => {}
        }
        at += length;
    }
    Ok(documents)
}

/// The length of the string that `bytes` starts with, quotes included.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => break,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    at + 1
}

fn make_whole_numbers_integers(value: &mut Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            *value = whole_as_integer(number.as_f64().unwrap_or_default())
        }
        Value::Array(list) => list.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(map) => map.values_mut().for_each(make_whole_numbers_integers),
        _ => {}
    }
}

//! How the API server reads and writes values that have no parts.

use std::ops::Range;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::quantity::Quantity;
use crate::table::Shape;

/// The magnitudes that Go's JSON encoder writes without an exponent.
const WRITTEN_IN_FULL: Range<f64> = 1e-6..1e21;

/// What the server writes back for a value, or `None` if the value does not fit the shape.
pub(crate) fn normal_form(value: &Value, shape: Shape) -> Option<Value> {
    match (shape, value) {
        (Shape::Any, _)
        | (Shape::String | Shape::IntOrString, Value::String(_))
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Float, Value::Number(_)) => Some(value.clone()),
        (Shape::Int | Shape::IntOrString, _) if is_whole_number(value) => Some(value.clone()),
        (Shape::Bytes, Value::String(text)) => {
            Some(BASE64_STANDARD.encode(decode_base64(text)?).into())
        }
        (Shape::Quantity, _) => {
            let text = quantity_text(value)?;
            Some(Quantity::parse(&text)?.canonical().into())
        }
        (Shape::Time, Value::String(text)) => in_utc(text, "%Y-%m-%dT%H:%M:%SZ"),
        (Shape::MicroTime, Value::String(text)) => in_utc(text, "%Y-%m-%dT%H:%M:%S%.6fZ"),
        _ => None,
    }
}

/// Whether the value is a number without a fraction, as both `1` and `1.0` are.
pub fn is_whole_number(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number.fract() == 0.0)
}

fn in_utc(time: &str, format: &str) -> Option<Value> {
    let instant: jiff::Timestamp = time.parse().ok()?;
    Some(instant.strftime(format).to_string().into())
}

/// Whether both are quantities, and the server would store the first as the second.
pub(crate) fn quantity_is_stored_as(declared: &Value, live: &Value) -> bool {
    let (Some(declared), Some(live)) = (quantity_text(declared), quantity_text(live)) else {
        return false;
    };
    match (Quantity::parse(&declared), Quantity::parse(&live)) {
        (Some(declared), Some(live)) => declared.is_stored_as(&live),
        _ => false,
    }
}

/// A quantity may be given as a number, which then reads as Go prints it in JSON.
fn quantity_text(value: &Value) -> Option<String> {
    let Some(number) = value.as_f64() else {
        return value.as_str().map(str::to_owned);
    };
    if number == 0.0 || WRITTEN_IN_FULL.contains(&number.abs()) {
        Some(number.to_string())
    } else {
        Some(format!("{number:e}"))
    }
}

/// Decodes base64 as Go does, which allows line breaks and stray bits at the end.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireCanonical);
    const LENIENT: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG);
    LENIENT.decode(text.replace(['\r', '\n'], "")).ok()
}

//! What a scalar means: null, boolean, number or string.

use std::fmt::{Display, LowerExp};
use std::ops::Range;

use base64::Engine as _;
use serde_json::Value;

/// The powers of ten for which Go's `%g` writes no exponent.
const WRITTEN_IN_FULL: Range<i32> = -4..6;

/// A resolved scalar. Unlike JSON, it can hold a float that is not finite.
#[derive(Clone, Debug)]
pub(crate) enum Scalar {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
}

impl Scalar {
    /// Resolves an unquoted scalar without a tag.
    pub(crate) fn plain(text: &str) -> Self {
        Self::other_than_text(text).unwrap_or_else(|| Self::Text(text.to_owned()))
    }

    /// As [`Self::plain`], but `None` for a string, which saves a copy.
    pub(crate) fn other_than_text(text: &str) -> Option<Self> {
        Some(match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False"
            | "FALSE" => Self::Bool(false),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            _ => number(text)?,
        })
    }

    /// Resolves a scalar that carries the standard tag `!!<tag>`.
    pub(crate) fn tagged(tag: &str, text: &str) -> Result<Self, String> {
        match (tag, Self::plain(text)) {
            ("binary", _) => {
                let bytes = base64::engine::general_purpose::STANDARD
                    .decode(text.replace(['\r', '\n'], ""));
                let bytes = bytes.map_err(|_| "the !!binary value is not base64".to_owned())?;
                Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            ("float", Self::Int(int)) => Ok(Self::Float(int as f64)),
            ("null", it @ Self::Null)
            | ("bool", it @ Self::Bool(_))
            | ("int", it @ Self::Int(_))
            | ("float", it @ Self::Float(_)) => Ok(it),
            ("null" | "bool" | "int" | "float", _) => {
                Err(format!("the value does not fit its tag !!{tag}"))
            }
            _ => Ok(Self::Text(text.to_owned())),
        }
    }

    pub(crate) fn into_value(self) -> Result<Value, &'static str> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(int) => {
                serde_json::Number::from_i128(int).map_or(Value::from(int as f64), Value::Number)
            }
            Self::Float(float) if float.is_finite() => whole_as_integer(float),
            Self::Float(_) => {
                return Err("JSON has no infinity or NaN; quote the value to make it a string");
            }
            Self::Text(text) => text.into(),
        })
    }

    pub(crate) fn into_key(self) -> Result<String, &'static str> {
        Ok(match self {
            Self::Null => return Err("a key is null; quote it to make it a string"),
            Self::Bool(flag) => flag.to_string(),
            Self::Int(int) if i64::try_from(int).is_ok() => int.to_string(),
            Self::Int(_) => {
                return Err("a key is too large a number; quote it to make it a string");
            }
            Self::Float(float) => float_key(float as f32),
            Self::Text(text) => text,
        })
    }

    /// Whether `text`, which resolved to this scalar, is an integer that changes as a 64-bit float.
    pub(crate) fn is_inexact(&self, text: &str) -> bool {
        match *self {
            Self::Int(int) => int as f64 as i128 != int,
            Self::Float(float) => {
                let digits = text.trim_start_matches(['+', '-', '0']).replace('_', "");
                let is_integer =
                    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
                is_integer && format!("{:.0}", float.abs()) != digits
            }
            _ => false,
        }
    }
}

/// `1e3` is the integer 1000, as it is once kubectl has turned it into JSON.
pub(crate) fn whole_as_integer(float: f64) -> Value {
    if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
        (float as i64).into()
    } else {
        float.into()
    }
}

fn number(text: &str) -> Option<Scalar> {
    match text.as_bytes().first()? {
        b'.' if underscores_separate_digits(text) => float(&text.replace('_', "")),
        b'+' | b'-' | b'0'..=b'9' => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
        _ => None,
    }
}

fn underscores_separate_digits(text: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit();
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit))
}

fn integer(text: &str) -> Option<Scalar> {
    // Go's reader also takes the sign of a binary number after its prefix.
    if let Some(int) = text
        .strip_prefix("0b")
        .and_then(|digits| i64::from_str_radix(digits, 2).ok())
    {
        return Some(Scalar::Int(int.into()));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let int = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    // Only a number without a sign may be beyond the range of `i64`.
    let has_sign = unsigned.len() != text.len();
    if has_sign && i64::try_from(int).is_err() {
        return None;
    }
    Some(Scalar::Int(int))
}

/// A number out of range, such as the short hash `1234e567`, stays a string.
fn float(text: &str) -> Option<Scalar> {
    text.parse::<f64>()
        .ok()
        .filter(|float| float.is_finite())
        .map(Scalar::Float)
}

fn float_key(float: f32) -> String {
    match float {
        f32::INFINITY => ".inf".to_owned(),
        f32::NEG_INFINITY => "-.inf".to_owned(),
        _ if float.is_nan() => ".nan".to_owned(),
        _ => go_float_text(float),
    }
}

/// A finite float as Go's `%g` prints it.
pub(crate) fn go_float_text(float: impl Display + LowerExp) -> String {
    let scientific = format!("{float:e}");
    if let Some((mantissa, exponent)) = scientific.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
        && !WRITTEN_IN_FULL.contains(&exponent)
    {
        return format!("{mantissa}e{exponent:+03}");
    }
    float.to_string()
}

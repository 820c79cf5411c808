//! Property values from Rust values, and as text for a developer.

use std::fmt;

use crate::value::MASK;
use crate::{Archive, Asset, Map, Output, ResourceRef, Value};

macro_rules! value_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Value {
                $convert(source)
            }
        }
    )*};
}

value_from! {
    bool => Value::Bool,
    f64 => Value::Number,
    i32 => |number| Value::Number(f64::from(number)),
    i64 => |number| Value::Number(number as f64),
    String => Value::String,
    &str => |text: &str| Value::String(text.to_owned()),
    Vec<Value> => Value::Array,
    Map => Value::Object,
    Asset => |asset| Value::Asset(Box::new(asset)),
    Archive => |archive| Value::Archive(Box::new(archive)),
    ResourceRef => |reference| Value::Resource(Box::new(reference)),
    Output => |output| Value::Output(Box::new(output)),
}

impl<K: Into<String>> FromIterator<(K, Value)> for Value {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(members: I) -> Value {
        Value::Object(
            members
                .into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect(),
        )
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Value {
        Value::Array(items.into_iter().map(Into::into).collect())
    }
}

/// Builds a [`Map`](crate::Map). A value is an object in braces, or any expression that converts to
/// a [`Value`].
///
/// ```
/// use pulumi_provider::{Value, properties};
///
/// let inputs = properties! {
///     "metadata": { "name": "web" },
///     "ports": [80, 443],
///     "token": Value::secret("x"),
/// };
/// assert_eq!(inputs["metadata"].get("name"), Some(&"web".into()));
/// ```
#[macro_export]
macro_rules! properties {
    (@into $map:ident) => {};
    (@into $map:ident $key:literal : { $($inner:tt)* } $(, $($rest:tt)*)?) => {
        $crate::properties!(@into $map $key: $crate::properties!($($inner)*) $(, $($rest)*)?);
    };
    (@into $map:ident $key:literal : $value:expr $(, $($rest:tt)*)?) => {
        $map.insert($key.into(), $crate::Value::from($value));
        $crate::properties!(@into $map $($($rest)*)?);
    };
    () => { $crate::Map::new() };
    ($key:literal : $($rest:tt)+) => {{
        let mut map = $crate::Map::new();
        $crate::properties!(@into map $key: $($rest)+);
        map
    }};
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("null"),
            Value::Bool(flag) => write!(f, "{flag}"),
            Value::Number(number) => write!(f, "{number}"),
            Value::String(text) => text.fmt(f),
            Value::Array(items) => items.fmt(f),
            Value::Object(map) => map.fmt(f),
            Value::Secret(_) => f.write_str(MASK),
            Value::Unknown => f.write_str("[unknown]"),
            Value::Asset(asset) => asset.fmt(f),
            Value::Archive(archive) => archive.fmt(f),
            Value::Resource(reference) => reference.fmt(f),
            Value::Output(output) => output.fmt(f),
        }
    }
}

//! Property values. Secrecy and not being known yet are part of the type, so no code can forget them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Archive, Asset, Urn};

/// The properties of a resource, or of an object inside one.
pub type Map = BTreeMap<String, Value>;

/// How deeply arrays and objects may nest in a request. Deeper ones are refused.
pub const MAX_DEPTH: usize = 512;

/// The string that stands for [`Value::Unknown`] on the wire and in JSON.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/// What is printed in place of a secret.
pub(crate) const MASK: &str = "[secret]";

/// A property value. Its `Debug` form never shows a secret.
///
/// The `as_*` methods and [`get`](Value::get) look through secrets:
///
/// ```
/// use pulumi_provider::Value;
///
/// let login = Value::from_iter([("password", Value::secret("hunter2"))]);
/// assert_eq!(login.get("password").and_then(Value::as_str), Some("hunter2"));
/// assert_eq!(format!("{login:?}"), r#"{"password": [secret]}"#);
/// ```
#[derive(Clone, Default, PartialEq)]
pub enum Value {
    /// An explicit null, which differs from an absent key.
    #[default]
    Null,
    /// A boolean.
    Bool(bool),
    /// A number. Integers are exact up to 2^53.
    Number(f64),
    /// A string.
    String(String),
    /// A list.
    Array(Vec<Value>),
    /// An object or a map.
    Object(Map),
    /// A value that the engine stores encrypted.
    Secret(Box<Value>),
    /// In a preview, a value of any type that is not known yet.
    Unknown,
    /// A file's worth of data.
    Asset(Box<Asset>),
    /// A tree of files.
    Archive(Box<Archive>),
    /// A reference to another resource.
    Resource(Box<ResourceRef>),
    /// A value with the resources that it came from. Only a component's inputs hold these.
    Output(Box<Output>),
}

/// A reference to a resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceRef {
    /// The resource's URN.
    pub urn: Urn,
    /// Its id: `None` for a component, and empty while it is not known.
    pub id: Option<String>,
    /// The version of its package, or empty.
    pub package_version: String,
}

/// A value and the resources that it depends on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    /// The value, which may be secret or unknown.
    pub value: Value,
    /// The resources that it came from.
    pub dependencies: Vec<Urn>,
}

impl Value {
    /// Marks a value secret, unless it already is.
    pub fn secret(value: impl Into<Value>) -> Value {
        match value.into() {
            secret @ Value::Secret(_) => secret,
            plain => Value::Secret(Box::new(plain)),
        }
    }

    /// Marks this value secret when `secret` is true.
    #[must_use]
    pub fn secret_if(self, secret: bool) -> Value {
        if secret { Value::secret(self) } else { self }
    }

    /// The value inside any secret and output wrappers at the top. Wrappers deeper down stay.
    pub fn exposed(&self) -> &Value {
        match self {
            Value::Secret(inner) => inner.exposed(),
            Value::Output(output) => output.value.exposed(),
            plain => plain,
        }
    }

    /// Like [`exposed`](Value::exposed), for changing the value in place.
    pub fn exposed_mut(&mut self) -> &mut Value {
        match self {
            Value::Secret(inner) => inner.exposed_mut(),
            Value::Output(output) => output.value.exposed_mut(),
            plain => plain,
        }
    }

    /// This value with every secret and output wrapper removed, at any depth.
    #[must_use]
    pub fn into_plain(self) -> Value {
        match self {
            Value::Secret(inner) => inner.into_plain(),
            Value::Output(output) => output.value.into_plain(),
            Value::Array(items) => Value::Array(items.into_iter().map(Value::into_plain).collect()),
            Value::Object(map) => map
                .into_iter()
                .map(|(key, value)| (key, value.into_plain()))
                .collect(),
            plain => plain,
        }
    }

    /// Replaces each output value, at any depth, with what it holds. Adds what they depended on to `dependencies`.
    pub fn take_dependencies(&mut self, dependencies: &mut BTreeSet<Urn>) {
        match self {
            Value::Output(output) => {
                dependencies.extend(output.dependencies.drain(..));
                *self = std::mem::take(&mut output.value);
                self.take_dependencies(dependencies);
            }
            Value::Secret(inner) => inner.take_dependencies(dependencies),
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| item.take_dependencies(dependencies)),
            Value::Object(map) => map
                .values_mut()
                .for_each(|value| value.take_dependencies(dependencies)),
            _ => {}
        }
    }

    /// Whether this value as a whole is secret.
    pub fn is_secret(&self) -> bool {
        match self {
            Value::Output(output) => output.value.is_secret(),
            other => matches!(other, Value::Secret(_)),
        }
    }

    /// Whether this value as a whole is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.exposed(), Value::Unknown)
    }

    /// Whether this value is null.
    pub fn is_null(&self) -> bool {
        matches!(self.exposed(), Value::Null)
    }

    /// Whether this value or anything in it is secret.
    pub fn contains_secret(&self) -> bool {
        self.any(&|value| matches!(value, Value::Secret(_)))
    }

    /// Whether this value or anything in it is unknown.
    pub fn contains_unknown(&self) -> bool {
        self.any(&|value| matches!(value, Value::Unknown))
    }

    fn any(&self, test: &impl Fn(&Value) -> bool) -> bool {
        test(self)
            || match self {
                Value::Secret(inner) => inner.any(test),
                Value::Output(output) => output.value.any(test),
                Value::Array(items) => items.iter().any(|item| item.any(test)),
                Value::Object(map) => map.values().any(|value| value.any(test)),
                _ => false,
            }
    }

    /// The member `key`, if this is an object that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self.exposed() {
            Some(*flag)
        } else {
            None
        }
    }

    /// The number, if this is one.
    pub fn as_f64(&self) -> Option<f64> {
        if let Value::Number(number) = self.exposed() {
            Some(*number)
        } else {
            None
        }
    }

    /// The number, if this is a whole one that fits.
    pub fn as_i64(&self) -> Option<i64> {
        let fits = |number: &f64| {
            number.fract() == 0.0 && (i64::MIN as f64..i64::MAX as f64).contains(number)
        };
        self.as_f64().filter(fits).map(|number| number as i64)
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Value::String(text) = self.exposed() {
            Some(text)
        } else {
            None
        }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Value]> {
        if let Value::Array(items) = self.exposed() {
            Some(items)
        } else {
            None
        }
    }

    /// The members, if this is an object.
    pub fn as_object(&self) -> Option<&Map> {
        if let Value::Object(map) = self.exposed() {
            Some(map)
        } else {
            None
        }
    }

    /// The members, if this is an object, for changing them in place.
    pub fn as_object_mut(&mut self) -> Option<&mut Map> {
        if let Value::Object(map) = self.exposed_mut() {
            Some(map)
        } else {
            None
        }
    }

    /// What sort of value this is, for an error message: "a string", "an object".
    pub fn describe(&self) -> &'static str {
        match self {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
            Value::Unknown => "an unknown value",
            Value::Asset(_) => "an asset",
            Value::Archive(_) => "an archive",
            Value::Resource(_) => "a resource",
            Value::Secret(_) | Value::Output(_) => self.exposed().describe(),
        }
    }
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

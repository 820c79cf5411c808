//! Property values, and the error of a call.
//!
//! Secrecy and not being known yet are part of a value's type, so no code can forget them.
//!
//! These types share a file because they refer to each other: an archive holds values, an error may
//! hold a resource's outputs, and reading a value may fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value as Json;

use crate::{CheckFailure, Urn};

/// The properties of a resource, or of an object inside one.
pub type Map = BTreeMap<String, Value>;

/// How deeply arrays and objects may nest in a request. Deeper ones are refused.
pub const MAX_DEPTH: usize = 512;

/// The string that stands for [`Value::Unknown`] on the wire and in JSON.
pub const UNKNOWN: &str = plugin_support::UNKNOWN;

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

/// A file's worth of data. Compare assets by hash: old inputs, and all of a diff, carry nothing
/// else.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Asset {
    /// The SHA-256 of the contents in hex, or empty if nobody has computed it.
    pub hash: String,
    /// Where the contents are.
    pub source: AssetSource,
}

/// Where an [`Asset`]'s contents are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum AssetSource {
    /// The engine sent only the hash, or the asset is an empty text.
    #[default]
    Omitted,
    /// The contents themselves.
    Text(String),
    /// A local file.
    Path(String),
    /// A URL.
    Uri(String),
}

/// A tree of files. Compare archives by hash: old inputs, and all of a diff, carry nothing else.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Archive {
    /// The engine's hash of the contents, or empty if it has not computed one.
    pub hash: String,
    /// Where the contents are.
    pub source: ArchiveSource,
}

/// Where an [`Archive`]'s contents are.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ArchiveSource {
    /// The engine sent only the hash.
    #[default]
    Omitted,
    /// Assets and archives by name.
    Assets(Map),
    /// A local directory or archive file.
    Path(String),
    /// The URL of an archive file.
    Uri(String),
}

/// The conversions behind [`Value`]'s methods for JSON. `json.rs` implements them.
pub(crate) trait JsonForm: Sized {
    fn write_json(&self, secrets: Secrets) -> Json;

    fn read_wire_json(json: Json) -> Result<Self>;
}

/// How secrets are written in JSON.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Secrets {
    Exposed,
    Marked,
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

    /// Replaces each output value, at any depth, with what it holds. Adds what they depended on to
    /// `dependencies`.
    pub fn take_dependencies(&mut self, dependencies: &mut BTreeSet<Urn>) {
        match self {
            Value::Output(output) => {
                dependencies.extend(output.dependencies.drain(..));
                *self = std::mem::take(&mut output.value);
                self.take_dependencies(dependencies);
            }
            Value::Secret(inner) => inner.take_dependencies(dependencies),
            Value::Array(items) => {
                for item in items {
                    item.take_dependencies(dependencies);
                }
            }
            Value::Object(map) => {
                for member in map.values_mut() {
                    member.take_dependencies(dependencies);
                }
            }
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
        match self.exposed() {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    /// The number, if this is one.
    pub fn as_f64(&self) -> Option<f64> {
        match self.exposed() {
            Value::Number(number) => Some(*number),
            _ => None,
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
        match self.exposed() {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    /// The items, if this is an array.
    pub fn as_array(&self) -> Option<&[Value]> {
        match self.exposed() {
            Value::Array(items) => Some(items),
            _ => None,
        }
    }

    /// The members, if this is an object.
    pub fn as_object(&self) -> Option<&Map> {
        match self.exposed() {
            Value::Object(map) => Some(map),
            _ => None,
        }
    }

    /// The members, if this is an object, for changing them in place.
    pub fn as_object_mut(&mut self) -> Option<&mut Map> {
        match self.exposed_mut() {
            Value::Object(map) => Some(map),
            _ => None,
        }
    }

    /// Plain JSON, with **secrets exposed** and whole numbers written without `.0`.
    ///
    /// An unknown becomes the string [`UNKNOWN`]. Assets, archives and references take their wire
    /// form.
    pub fn to_json(&self) -> Json {
        self.write_json(Secrets::Exposed)
    }

    /// JSON in the engine's own notation, which keeps secrets marked, though **not encrypted**.
    pub fn to_wire_json(&self) -> Json {
        self.write_json(Secrets::Marked)
    }

    /// Reads the engine's own notation, in which signed objects are secrets, assets and so on.
    pub fn from_wire_json(json: Json) -> Result<Value> {
        Self::read_wire_json(json)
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

/// The result of a provider's method.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed call. `?` makes one from any standard error, causes included.
///
/// ```
/// use pulumi_provider::{Error, Result};
///
/// fn port(text: &str) -> Result<u16> {
///     text.parse().map_err(|error| Error::from(error).context("reading the port"))
/// }
/// assert_eq!(
///     port("x").unwrap_err().to_string(),
///     "reading the port: invalid digit found in string"
/// );
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    message: String,
    kind: ErrorKind,
}

/// What an [`Error`] tells the engine.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operation failed.
    Failed,
    /// The request was wrong, in these properties if any are listed, and nothing changed.
    InvalidArgument(Vec<CheckFailure>),
    /// The provider does not offer this.
    Unimplemented,
    /// The resource exists but is not as it should be.
    Partial(Box<Partial>),
}

/// A resource that exists although its operation failed. The engine stores it, and updates it on
/// the next run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial {
    /// Its id, which must not be empty.
    pub id: String,
    /// The outputs to store.
    pub outputs: Map,
    /// The inputs to store. The engine uses them only after a read.
    pub inputs: Map,
    /// What went wrong. This is what the user sees.
    pub reasons: Vec<String>,
}

impl Error {
    /// A plain failure.
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::Failed,
        }
    }

    /// A wrong request.
    pub fn invalid_argument(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::InvalidArgument(Vec::new()),
        }
    }

    /// Wrong inputs, each with its path.
    pub fn invalid_properties(failures: Vec<CheckFailure>) -> Self {
        let line = |failure: &CheckFailure| match failure.property.as_str() {
            "" => failure.reason.clone(),
            property => format!("{property}: {}", failure.reason),
        };
        let message = failures.iter().map(line).collect::<Vec<_>>().join("\n");
        Self {
            message,
            kind: ErrorKind::InvalidArgument(failures),
        }
    }

    /// Something that the provider does not offer.
    pub fn unimplemented(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            kind: ErrorKind::Unimplemented,
        }
    }

    /// A failure that leaves a resource behind.
    pub fn partial(partial: Partial) -> Self {
        Self {
            message: partial.reasons.join("; "),
            kind: ErrorKind::Partial(Box::new(partial)),
        }
    }

    /// Puts what was being done in front of the message.
    #[must_use]
    pub fn context(mut self, doing: impl fmt::Display) -> Self {
        self.message = format!("{doing}: {}", self.message);
        if let ErrorKind::Partial(partial) = &mut self.kind {
            for reason in &mut partial.reasons {
                *reason = format!("{doing}: {reason}");
            }
        }
        self
    }

    /// The message.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What this error tells the engine.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }

    /// The resource that was left behind, if any.
    pub fn as_partial(&self) -> Option<&Partial> {
        if let ErrorKind::Partial(partial) = &self.kind {
            Some(partial)
        } else {
            None
        }
    }

    /// Rewrites every text that the user would see.
    pub(crate) fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        self.message = rewrite(&self.message);
        match &mut self.kind {
            ErrorKind::InvalidArgument(failures) => {
                for failure in failures {
                    failure.reason = rewrite(&failure.reason);
                }
            }
            ErrorKind::Partial(partial) => {
                for reason in &mut partial.reasons {
                    *reason = rewrite(reason);
                }
            }
            ErrorKind::Failed | ErrorKind::Unimplemented => {}
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self {
            message,
            kind: ErrorKind::Failed,
        }
    }
}

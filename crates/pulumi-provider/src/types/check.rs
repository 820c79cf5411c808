//! Checks values against shapes, fills in defaults and marks secrets.

use plugin_support::spelling;

use super::shape::{Field, Shape};
use crate::{CheckFailure, Error, Map, Properties, PropertyPath, Result, Value};

/// What to do about a property that the type does not declare.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extra {
    /// It is a mistake in the program.
    Refuse,
    /// It belongs to someone else, as in stored state and in configuration.
    Ignore,
}

struct Checker {
    extra: Extra,
    failures: Vec<CheckFailure>,
}

/// Brings `map` into the form that is stored, and lists all that is wrong with it. An unknown
/// passes for any type.
pub(crate) fn check(fields: &[Field], map: &mut Map, extra: Extra) -> Vec<CheckFailure> {
    let mut checker = Checker {
        extra,
        failures: Vec::new(),
    };
    checker.object(fields, map, &PropertyPath::root(), false);
    checker.failures
}

/// Reads fully known properties.
pub(crate) fn decode<T: Properties>(map: &Map) -> Result<T> {
    let mut map = map.clone();
    let failures = check(&T::fields(), &mut map, Extra::Ignore);
    if !failures.is_empty() {
        return Err(Error::invalid_properties(failures));
    }
    let unknown = || Error::invalid_argument("a value is unknown outside a preview");
    let object = Value::Object(map);
    if object.contains_unknown() {
        Err(unknown())
    } else {
        T::from_value(&object).ok_or_else(unknown)
    }
}

impl Checker {
    fn object(&mut self, fields: &[Field], map: &mut Map, path: &PropertyPath, secret: bool) {
        if self.extra == Extra::Refuse {
            self.refuse_undeclared(fields, map, path);
        }
        for field in fields {
            let mut value = match map.remove(field.name) {
                Some(given) if !given.is_null() => given,
                _ => field.default.clone(),
            };
            if !value.is_null() {
                self.value(&field.shape, &mut value, &path.key(field.name), secret);
                map.insert(field.name.into(), value);
            } else if !field.shape.is_optional() {
                self.fail(&path.key(field.name), "this property is required");
            }
        }
    }

    fn refuse_undeclared(&mut self, fields: &[Field], map: &Map, path: &PropertyPath) {
        let is_top_level = path.segments().is_empty();
        for (key, value) in map {
            let is_declared = fields.iter().any(|field| field.name == key);
            // The engine and the SDKs add these.
            let is_reserved = key.starts_with("__") || (is_top_level && key == "version");
            if !is_declared && !is_reserved && !value.is_null() {
                self.fail(&path.key(key), no_such_property(key, fields));
            }
        }
    }

    fn fail(&mut self, path: &PropertyPath, reason: impl Into<String>) {
        self.failures.push(CheckFailure::new(path, reason));
    }

    fn value(
        &mut self,
        shape: &Shape,
        value: &mut Value,
        path: &PropertyPath,
        within_secret: bool,
    ) {
        if shape.is_optional() && value.is_null() {
            return;
        }
        if shape.is_secret() && !within_secret && !value.is_secret() {
            *value = Value::secret(std::mem::take(value));
        }
        let secret = within_secret || value.is_secret();
        match (shape.bare(), value.exposed_mut()) {
            (Shape::Object(_, fields), Value::Object(map)) => {
                self.object(&fields(), map, path, secret)
            }
            (Shape::Array(item), Value::Array(items)) => {
                for (index, value) in items.iter_mut().enumerate() {
                    self.value(item, value, &path.index(index), secret);
                }
            }
            (Shape::Map(item), Value::Object(map)) => {
                for (key, value) in map {
                    self.value(item, value, &path.key(key), secret);
                }
            }
            (shape, value) if fits(shape, value) => {}
            (shape, value) => self.fail(path, mismatch(shape, value)),
        }
    }
}

fn fits(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Integer(min, max), Value::Number(_)) => value
            .as_i64()
            .is_some_and(|number| (*min..=*max).contains(&number)),
        (Shape::Enum(_, variants), Value::String(text)) => {
            variants.iter().any(|variant| variant.value == text)
        }
        (Shape::Any, _)
        | (_, Value::Unknown)
        | (Shape::Bool, Value::Bool(_))
        | (Shape::Number, Value::Number(_))
        | (Shape::String, Value::String(_))
        | (Shape::Asset | Shape::AssetOrArchive, Value::Asset(_))
        | (Shape::Archive | Shape::AssetOrArchive, Value::Archive(_)) => true,
        _ => false,
    }
}

/// Never quotes the value, which may be secret.
fn mismatch(shape: &Shape, value: &Value) -> String {
    let expected = match shape {
        Shape::Integer(min, max) => return format!("expected a whole number from {min} to {max}"),
        Shape::Enum(_, variants) => {
            let values: Vec<_> = variants.iter().map(|variant| variant.value).collect();
            return format!("expected one of: {}", values.join(", "));
        }
        Shape::Bool => "a boolean",
        Shape::Number => "a number",
        Shape::String => "a string",
        Shape::Asset => "an asset",
        Shape::Archive => "an archive",
        Shape::AssetOrArchive => "an asset or an archive",
        Shape::Array(_) => "an array",
        _ => "an object",
    };
    format!("expected {expected}, not {}", value.describe())
}

fn no_such_property(key: &str, fields: &[Field]) -> String {
    match spelling::nearest(key, fields.iter().map(|field| field.name)) {
        Some(name) => format!("there is no such property; did you mean `{name}`?"),
        None => "there is no such property; is the SDK newer than the provider?".into(),
    }
}

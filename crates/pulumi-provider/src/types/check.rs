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

/// Brings `map` into the form that is stored, and lists all that is wrong with it. An unknown passes for any type.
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
        let declared = |key: &str| fields.iter().any(|field| field.name == key);
        // The engine and the SDKs add these.
        let reserved =
            |key: &str| key.starts_with("__") || (key == "version" && path.segments().is_empty());
        for (key, value) in map.iter().filter(|_| self.extra == Extra::Refuse) {
            if !declared(key) && !reserved(key) && !value.is_null() {
                self.failures.push(CheckFailure::new(
                    path.key(key),
                    no_such_property(key, fields),
                ));
            }
        }
        for field in fields {
            let given = map.remove(field.name).filter(|value| !value.is_null());
            match given.or_else(|| (!field.default.is_null()).then(|| field.default.clone())) {
                Some(mut value) => {
                    self.value(&field.shape, &mut value, &path.key(field.name), secret);
                    map.insert(field.name.into(), value);
                }
                None if field.shape.is_optional() => {}
                None => self.failures.push(CheckFailure::new(
                    path.key(field.name),
                    "this property is required",
                )),
            }
        }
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
                items
                    .iter_mut()
                    .enumerate()
                    .for_each(|(at, value)| self.value(item, value, &path.index(at), secret));
            }
            (Shape::Map(item), Value::Object(map)) => {
                map.iter_mut()
                    .for_each(|(key, value)| self.value(item, value, &path.key(key), secret));
            }
            (shape, value) if fits(shape, value) => {}
            (shape, value) => self
                .failures
                .push(CheckFailure::new(path, mismatch(shape, value))),
        }
    }
}

fn fits(shape: &Shape, value: &Value) -> bool {
    match (shape, value) {
        (Shape::Integer(min, max), Value::Number(_)) => {
            value.as_i64().is_some_and(|it| (*min..=*max).contains(&it))
        }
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

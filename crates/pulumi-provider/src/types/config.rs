//! A provider's typed configuration.

use super::check::{Extra, check};
use super::secrecy::KnownSecrets;
use super::shape::{Field, Shape};
use crate::{CheckFailure, Map, Value};

/// The configuration that a package was given, checked against its type.
#[derive(Default)]
pub(crate) struct Config {
    fields: Vec<Field>,
    values: Map,
}

impl Config {
    /// Stack configuration arrives as strings, with anything that is not one written as JSON.
    pub(crate) fn read(
        package: &str,
        fields: &[Field],
        mut values: Map,
    ) -> (Self, Vec<CheckFailure>) {
        for field in fields {
            let is_text = matches!(field.shape.bare(), Shape::String | Shape::Enum(..));
            if !is_text
                && let Some(value) = values.get_mut(field.name)
                && let Some(parsed) = value.as_str().and_then(parse_json)
            {
                *value.exposed_mut() = parsed;
            }
        }
        let mut failures = check(fields, &mut values, Extra::Ignore);
        for failure in &mut failures {
            let key = &failure.property;
            if fields.iter().any(|field| field.name == key) {
                failure.reason += &format!("; set it with `pulumi config set {package}:{key}`");
            }
        }
        let fields = fields.to_vec();
        (Self { fields, values }, failures)
    }

    pub(crate) fn values(&self) -> &Map {
        &self.values
    }

    /// The secrets that every call is given.
    pub(crate) fn secrets(&self) -> KnownSecrets {
        let secrets = KnownSecrets::default();
        secrets.learn(&self.fields, &self.values);
        secrets
    }
}

fn parse_json(text: &str) -> Option<Value> {
    Value::from_wire_json(serde_json::from_str(text).ok()?).ok()
}

//! A provider's typed configuration.

use super::check::{Extra, check};
use super::secrecy::Taint;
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
        for field in fields
            .iter()
            .filter(|field| !matches!(field.shape.bare(), Shape::String | Shape::Enum(..)))
        {
            let Some(value) = values.get_mut(field.name).map(Value::exposed_mut) else {
                continue;
            };
            let parsed = value
                .as_str()
                .and_then(|text| serde_json::from_str(text).ok());
            if let Some(parsed) = parsed.and_then(|json| Value::from_wire_json(json).ok()) {
                *value = parsed;
            }
        }
        let mut failures = check(fields, &mut values, Extra::Ignore);
        for failure in failures
            .iter_mut()
            .filter(|it| fields.iter().any(|field| field.name == it.property))
        {
            failure.reason += &format!(
                "; set it with `pulumi config set {package}:{}`",
                failure.property
            );
        }
        (
            Self {
                fields: fields.to_vec(),
                values,
            },
            failures,
        )
    }

    pub(crate) fn values(&self) -> &Map {
        &self.values
    }

    /// The secrets that every call is given.
    pub(crate) fn taint(&self) -> Taint {
        let taint = Taint::default();
        taint.learn(&self.fields, &self.values);
        taint
    }
}

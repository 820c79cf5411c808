//! Carries secrecy from what a call was given to what it returns.

use super::shape::{Field, Shape};
use crate::redact::Redactor;
use crate::{Map, Value};

/// The secrets that one call was given.
#[derive(Default)]
pub(crate) struct Taint(Redactor);

impl Taint {
    pub(crate) fn learn(&self, fields: &[Field], map: &Map) {
        for (key, value) in map {
            let shape = fields.iter().find(|field| field.name == key).map_or(&Shape::Any, |field| &field.shape);
            match (shape.bare(), value.as_object()) {
                (Shape::Object(_, inner), Some(members)) if !value.is_secret() => self.learn(&inner(), members),
                // Where a type that is always secret names its own secrets, the rest (a user, a port) are common words.
                (Shape::Object(_, inner), Some(members)) if shape.is_secret() && declares_secrets(&inner()) => {
                    self.learn(&inner(), members);
                }
                _ => self.0.learn_from(value, shape.is_secret()),
            }
        }
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.0.occurs_in(text)
    }

    /// Whether a secret's text is in a part of `value` that would be stored unencrypted.
    pub(crate) fn shows_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_in(text),
            Value::Array(items) => items.iter().any(|item| self.shows_in(item)),
            Value::Object(map) => map.iter().any(|(key, value)| self.is_in(key) || self.shows_in(value)),
            Value::Asset(_) | Value::Archive(_) => self.shows_in(&value.to_json().into()),
            _ => false,
        }
    }

    /// Marks each output that quotes a secret, or has the name of an input with a secret in it.
    pub(super) fn mark(&self, outputs: &mut Map, inputs: &Map) {
        for (key, output) in outputs {
            match inputs.get(key).filter(|input| input.contains_secret()) {
                Some(input) if input == output => {}
                Some(input) if input.clone().into_plain() == *output => *output = input.clone(),
                Some(_) => *output = Value::secret(std::mem::take(output)),
                None if self.shows_in(output) => *output = Value::secret(std::mem::take(output)),
                None => {}
            }
        }
    }
}

/// Marks the properties whose type is secret, which a plan or a stack's configuration may hold as plain values.
pub(super) fn mark_declared(fields: &[Field], map: &mut Map) {
    for field in fields.iter().filter(|field| field.shape.is_secret()) {
        map.entry(field.name.into()).and_modify(|value| *value = Value::secret(std::mem::take(value)));
    }
}

fn declares_secrets(fields: &[Field]) -> bool {
    fields.iter().any(|field| field.shape.is_secret())
}

//! Checks a custom resource against its CRD's schema, with no cluster.
//!
//! It finds only what is certain: wrong types, missing fields, values outside an enum, and fields that the schema
//! lacks. Formats, bounds and rules are left to the API server.

use kube_types::is_unknown;
use kube_types::path::{Path, Step};
use serde_json::Value;

use crate::openapi::{EMBEDDED, INT_OR_STRING, Node, OBJECT_META, Object, PRESERVE};

/// One thing that the API server would refuse or drop. It never quotes the value, which may be secret.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    /// What is wrong, as a predicate of the path: "should be a string".
    pub problem: String,
}

/// Checks an object against a version's `openAPIV3Schema`. A patch may leave out required fields.
pub fn against(schema: &Value, object: &Value, is_patch: bool) -> Vec<Finding> {
    with_definitions(&Object::new(), schema, object, is_patch)
}

pub(crate) fn with_definitions(
    definitions: &Object,
    schema: &Value,
    object: &Value,
    is_patch: bool,
) -> Vec<Finding> {
    let mut checker = Checker {
        definitions,
        is_patch,
        path: Path::default(),
        findings: Vec::new(),
    };
    if let Value::Object(members) = object {
        checker.object(schema, members, schema.flag(PRESERVE));
    }
    checker.findings
}

struct Checker<'a> {
    definitions: &'a Object,
    is_patch: bool,
    path: Path,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    /// `open` says that the list around the value keeps unknown fields.
    fn value(&mut self, schema: &Value, value: &Value, open: bool) {
        let schema = match schema.target() {
            // The API server has its own idea of metadata.
            Some(OBJECT_META) => return,
            Some(name) => self.definitions.get(name).unwrap_or(&Value::Null),
            None => schema,
        };
        if value.is_null() || is_unknown(value) {
            return;
        }
        if let Some(expected) = misfit(schema, value) {
            return self.report(format!("should be {expected}"));
        }
        let open = open || schema.flag(PRESERVE) || schema.type_name().is_empty();
        match (value, schema["enum"].as_array()) {
            (Value::Object(members), _) => self.object(schema, members, open),
            (Value::Array(items), _) => {
                for (at, item) in items.iter().enumerate() {
                    self.at(Step::Index(at), |checker| {
                        checker.value(&schema["items"], item, open)
                    });
                }
            }
            (_, Some(allowed))
                if !allowed.is_empty() && !allowed.iter().any(|one| is_same(one, value)) =>
            {
                self.report(format!(
                    "should be one of {}",
                    allowed
                        .iter()
                        .map(Value::to_string)
                        .collect::<Vec<_>>()
                        .join(", ")
                ));
            }
            _ => {}
        }
    }

    fn object(&mut self, schema: &Value, members: &Object, open: bool) {
        let is_root = self.path.0.is_empty();
        let is_resource = is_root || schema.flag(EMBEDDED);
        let is_given = |key: &str| is_resource && ["apiVersion", "kind", "metadata"].contains(&key);
        for (key, value) in members
            .iter()
            .filter(|(key, value)| !is_given(key) && !value.is_null())
        {
            self.at(Step::Key(key.clone()), |checker| match schema["properties"]
                .get(key)
                .or(schema.element())
            {
                Some(property) => checker.value(property, value, false),
                None if open || schema.flag("additionalProperties") => {}
                None => checker.report(unknown_field(schema, key)),
            });
        }
        let is_missing = |key: &&str| {
            let property = &schema["properties"][key];
            members.get(*key).is_none_or(Value::is_null)
                && property["default"].is_null()
                && !property.flag("nullable")
        };
        // A controller writes `status`.
        let is_ours = |key: &&str| !(is_given(key) || is_root && *key == "status");
        let is_whole = !self.is_patch;
        for key in schema
            .required()
            .filter(|_| is_whole)
            .filter(is_missing)
            .filter(is_ours)
        {
            self.at(Step::Key(key.to_owned()), |checker| {
                checker.report("is required".into())
            });
        }
    }

    fn at(&mut self, step: Step, visit: impl FnOnce(&mut Self)) {
        self.path.0.push(step);
        visit(self);
        self.path.0.pop();
    }

    fn report(&mut self, problem: String) {
        self.findings.push(Finding {
            path: self.path.clone(),
            problem,
        });
    }
}

/// What the schema wants, if the value is of another type.
fn misfit(schema: &Value, value: &Value) -> Option<&'static str> {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let (fits, expected) = match schema.type_name() {
        _ if schema.flag(INT_OR_STRING) => {
            (is_whole || value.is_string(), "a whole number or a string")
        }
        "string" => (value.is_string(), "a string"),
        "integer" => (is_whole, "a whole number"),
        "number" => (value.is_number(), "a number"),
        "boolean" => (value.is_boolean(), "true or false"),
        "array" => (value.is_array(), "a list"),
        "object" => (value.is_object(), "a map"),
        _ => return None,
    };
    (!fits).then_some(expected)
}

fn is_same(a: &Value, b: &Value) -> bool {
    a == b || a.is_number() && a.as_f64() == b.as_f64()
}

fn unknown_field(schema: &Value, key: &str) -> String {
    let distances = schema.properties().map(|(name, _)| {
        (
            strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()),
            name,
        )
    });
    let nearest = distances
        .min()
        .filter(|(distance, _)| *distance <= key.len().div_ceil(4));
    let advice = nearest
        .map(|(_, name)| format!("; did you mean `{name}`?"))
        .unwrap_or_default();
    format!("is not in the CRD, so it would be pruned{advice}")
}

//! The package schema, from which Pulumi generates SDKs.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::types::check::{Extra, check};
use crate::types::shape::{Field, Shape, TypeInfo};
use crate::{Error, Map, Result};

/// Collects the named types that properties refer to.
pub(super) struct Schema<'a> {
    package: &'a str,
    pub(super) types: BTreeMap<String, Json>,
    rust_names: BTreeMap<String, &'static str>,
}

impl<'a> Schema<'a> {
    pub(super) fn new(package: &'a str) -> Self {
        Self {
            package,
            types: BTreeMap::new(),
            rust_names: BTreeMap::new(),
        }
    }

    /// A resource, whose outputs are its inputs and what it computes, or a component, whose outputs are its own.
    pub(super) fn resource(
        &mut self,
        info: TypeInfo,
        inputs: &[Field],
        outputs: &[Field],
        component: bool,
    ) -> Result<Json> {
        let all: Vec<Field> = inputs
            .iter()
            .filter(|_| !component)
            .chain(outputs)
            .cloned()
            .collect();
        if let Some(field) = all
            .iter()
            .find(|field| field.name == "urn" || (field.name == "id" && !component))
        {
            let (owner, name) = (info.rust_name, field.name);
            return Err(Error::new(format!(
                "{owner}: Pulumi reserves the property name `{name}`; rename the field"
            )));
        }
        let mut spec = self.object(&all, false)?;
        let mut inputs = self.object(inputs, true)?;
        spec["inputProperties"] = inputs["properties"].take();
        spec["requiredInputs"] = inputs["required"].take();
        if component {
            spec["isComponent"] = true.into();
        }
        Ok(described(spec, info.docs, info.deprecated))
    }

    pub(super) fn function(
        &mut self,
        info: TypeInfo,
        inputs: &[Field],
        outputs: &[Field],
    ) -> Result<Json> {
        let mut spec = json!({"inputs": self.object(inputs, true)?});
        if !outputs.is_empty() {
            spec["outputs"] = self.object(outputs, false)?;
        }
        Ok(described(spec, info.docs, info.deprecated))
    }

    /// A property with a default may be left out of inputs, and is always among outputs.
    pub(super) fn object(&mut self, fields: &[Field], is_input: bool) -> Result<Json> {
        let (mut properties, mut required) = (BTreeMap::new(), BTreeMap::new());
        for field in fields {
            let mut spec = described(self.type_of(&field.shape)?, field.docs, field.deprecated);
            let defaults = is_input && !field.default.is_null();
            if defaults {
                if let Some(failure) =
                    check(std::slice::from_ref(field), &mut Map::new(), Extra::Ignore).first()
                {
                    return Err(Error::new(format!(
                        "the default of `{}` does not fit: {}",
                        field.name, failure.reason
                    )));
                }
                spec["default"] = field.default.to_json();
            }
            if field.shape.is_secret() {
                spec["secret"] = true.into();
            }
            if is_input && field.replace_on_change {
                spec["willReplaceOnChanges"] = true.into();
            }
            properties.insert(field.name, spec);
            required.insert(field.name, !field.shape.is_optional() && !defaults);
        }
        required.retain(|_, required| *required);
        Ok(
            json!({"type": "object", "properties": properties, "required": required.keys().collect::<Vec<_>>()}),
        )
    }

    fn type_of(&mut self, shape: &Shape) -> Result<Json> {
        Ok(match shape {
            Shape::Bool => json!({"type": "boolean"}),
            Shape::Integer(..) => json!({"type": "integer"}),
            Shape::Number => json!({"type": "number"}),
            Shape::String => json!({"type": "string"}),
            Shape::Any => json!({"$ref": "pulumi.json#/Any"}),
            Shape::Asset | Shape::AssetOrArchive => json!({"$ref": "pulumi.json#/Asset"}),
            Shape::Archive => json!({"$ref": "pulumi.json#/Archive"}),
            Shape::Array(item) => json!({"type": "array", "items": self.type_of(item)?}),
            Shape::Map(item) => {
                json!({"type": "object", "additionalProperties": self.type_of(item)?})
            }
            Shape::Optional(inner) | Shape::Secret(inner) => self.type_of(inner)?,
            Shape::Object(info, fields) => {
                self.named(info, |schema| schema.object(&fields(), true))?
            }
            Shape::Enum(info, variants) => {
                let values = variants
                    .iter()
                    .map(|it| described(json!({"name": it.name, "value": it.value}), it.docs, ""));
                self.named(info, |_| {
                    Ok(json!({"type": "string", "enum": values.collect::<Json>()}))
                })?
            }
        })
    }

    fn named(
        &mut self,
        info: &TypeInfo,
        define: impl FnOnce(&mut Self) -> Result<Json>,
    ) -> Result<Json> {
        let token = info.token(self.package);
        match self.rust_names.insert(token.clone(), info.rust_name) {
            None => {
                let spec = described(define(self)?, info.docs, "");
                self.types.insert(token.clone(), spec);
            }
            Some(other) if other != info.rust_name => {
                return Err(clash(&token, other, info.rust_name));
            }
            Some(_) => {}
        }
        Ok(json!({"$ref": format!("#/types/{}", token.replace('/', "%2F"))}))
    }
}

pub(super) fn clash(token: &str, first: &str, second: &str) -> Error {
    Error::new(format!(
        "{first} and {second} are both {token}; give one `#[pulumi(name = \"...\")]`"
    ))
}

fn described(mut spec: Json, docs: &str, deprecated: &str) -> Json {
    for (key, text) in [("description", docs), ("deprecationMessage", deprecated)] {
        if !text.is_empty() {
            spec[key] = text.into();
        }
    }
    spec
}

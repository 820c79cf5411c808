//! The type of a property, as a package schema writes it.

use serde_json::{Value, json};

use super::index::{Entry, Role, Variant};
use super::scope::{BASE, Package};
use super::special::Special;
use crate::openapi::{INT_OR_STRING, Node, object};

/// The type of the property of `owner` that the cluster calls `name`, and `node` describes.
pub(super) fn property_type(
    package: &Package,
    owner: &Entry,
    name: &str,
    node: &Value,
    variant: Variant,
) -> Value {
    if owner.role != Role::Type
        && let Some(gvk) = owner.node.gvk()
    {
        match name {
            "apiVersion" => return json!({"type": "string", "const": gvk.api_version()}),
            "kind" => return json!({"type": "string", "const": gvk.kind}),
            _ => {}
        }
    }
    match (owner.group.as_str(), owner.member.as_str(), name) {
        ("core", "ServiceSpec", "type") if !package.is_extension() => {
            let named = json!({"$ref": "#/types/kubernetes:core/v1:ServiceSpecType"});
            json!({"oneOf": [string(), named]})
        }
        ("core", "Secret", "data" | "stringData") => {
            json!({"type": "object", "additionalProperties": string(), "secret": true})
        }
        _ => node_type(package, owner, node, variant),
    }
}

fn node_type(package: &Package, owner: &Entry, node: &Value, variant: Variant) -> Value {
    if let Some(definition) = node.target() {
        return definition_type(package, definition, variant);
    }
    if node.flag(INT_OR_STRING) {
        return int_or_string();
    }
    let element_type = |variant| match node.element() {
        Some(element) => node_type(package, owner, element, variant),
        None => builtin("Any"),
    };
    match node.type_name() {
        name @ ("string" | "integer" | "number" | "boolean") => object([("type", name.into())]),
        "array" => list(element_type(variant)),
        // A map's values are replaced whole, so they are never the Patch variant.
        "object" => map(element_type(Variant::Whole)),
        _ if owner.built_in => builtin("Json"),
        _ => builtin("Any"),
    }
}

fn definition_type(package: &Package, definition: &str, variant: Variant) -> Value {
    if let Some(special) = Special::of(definition) {
        return special_type(package, definition, special);
    }
    if let Some(entry) = package.index.get(definition) {
        return reference(package, entry, variant);
    }
    match package.index.definitions.get(definition) {
        // An object whose properties cannot be named.
        Some(node) if node.type_name() == "object" => map(builtin("Any")),
        _ => builtin("Any"),
    }
}

fn special_type(package: &Package, definition: &str, special: Special) -> Value {
    let schema_or = |other: Value| {
        let (schema, _) = definition.rsplit_once("Or").unwrap_or((definition, ""));
        json!({"oneOf": [definition_type(package, schema, Variant::Whole), other]})
    };
    match special {
        Special::Text => string(),
        Special::IntOrString => int_or_string(),
        Special::Json => builtin("Json"),
        Special::SchemaOrBool => schema_or(json!({"type": "boolean"})),
        Special::SchemaOrList => schema_or(list(builtin("Json"))),
        Special::SchemaOrStrings => schema_or(list(string())),
    }
}

fn reference(package: &Package, entry: &Entry, wanted: Variant) -> Value {
    let variant = if entry.has(wanted) {
        wanted
    } else {
        Variant::Whole
    };
    let location = match package.base_version {
        Some(version) if entry.is_meta() => {
            let token = entry.type_token(BASE, variant).replace('/', "%2F");
            format!("/{BASE}/v{version}/schema.json#/types/{token}")
        }
        _ => format!("#/types/{}", entry.type_token(package.name, variant)),
    };
    object([("$ref", location.into())])
}

/// One of Pulumi's own types.
fn builtin(name: &str) -> Value {
    json!({"$ref": format!("pulumi.json#/{name}")})
}

fn string() -> Value {
    json!({"type": "string"})
}

fn int_or_string() -> Value {
    json!({"oneOf": [{"type": "integer"}, {"type": "string"}]})
}

fn list(items: Value) -> Value {
    object([("type", "array".into()), ("items", items)])
}

fn map(values: Value) -> Value {
    object([("type", "object".into()), ("additionalProperties", values)])
}

//! A CustomResourceDefinition, and the definitions that it gives.

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::flatten::set_resource_fields;
use crate::names::capitalised;
use crate::openapi::{
    EMBEDDED, GVK, LIST_META, Node, OBJECT_META, PRESERVE, RESOURCE_FIELDS, reference, split,
};

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];

/// What a CustomResourceDefinition says about its kind.
#[derive(Clone, Debug)]
pub struct Crd {
    /// Where it was found, for messages.
    pub(super) origin: String,
    pub(super) group: String,
    pub(super) kind: String,
    pub(super) list_kind: String,
    pub(super) namespaced: bool,
    /// Each served version and its schema.
    pub(super) versions: Vec<(String, Value)>,
}

impl Crd {
    /// Reads one, of `apiextensions.k8s.io/v1` or `v1beta1`. An error gives the origin and the path
    /// of what is wrong.
    pub fn parse(object: Value, origin: &str) -> Result<Self> {
        let name = object["metadata"]["name"]
            .as_str()
            .map(|name| format!(" {name}"))
            .unwrap_or_default();
        Self::read(object, origin)
            .map_err(|problem| Error(format!("{origin}: in the CRD{name}, {problem}")))
    }

    fn read(mut object: Value, origin: &str) -> Result<Self> {
        let mut spec = object.get_mut("spec").map(Value::take).unwrap_or_default();
        let group = read_group(&spec["group"])?;
        let kind = read_label(&spec["names"]["kind"], "spec.names.kind", "Widget")?;
        let list_kind = match &spec["names"]["listKind"] {
            Value::Null => format!("{kind}List"),
            given => read_label(given, "spec.names.listKind", "WidgetList")?,
        };
        let versions = read_served_versions(&mut spec)?;
        Ok(Self {
            origin: origin.to_owned(),
            group,
            kind,
            list_kind,
            namespaced: spec["scope"] != "Cluster",
            versions,
        })
    }

    /// The name of the definition of a kind in this group: the group reversed, the version and the
    /// kind.
    pub(super) fn definition(&self, version: &str, kind: &str) -> String {
        let reversed: Vec<&str> = self.group.rsplit('.').collect();
        format!("{}.{version}.{}", reversed.join("."), capitalised(kind))
    }

    /// The definitions of one version: the kind's, with its objects still inline, and its list's.
    pub(super) fn definitions(&self, version: &str, mut schema: Value) -> [(String, Value); 2] {
        let gvk = |kind| json!([{"group": self.group, "version": version, "kind": kind}]);
        let name = self.definition(version, &self.kind);
        schema[GVK] = gvk(&self.kind);
        let mut list = json!({
            "type": "object",
            "description": format!("A list of {} objects.", self.kind),
            "properties": {"items": {"type": "array", "items": reference(&name)}},
            "required": ["items"],
            GVK: gvk(&self.list_kind),
        });
        set_resource_fields(&mut list, LIST_META);
        complete_root(&mut schema);
        [
            (name, schema),
            (self.definition(version, &self.list_kind), list),
        ]
    }
}

/// Mends a definition in a cluster's own document, which has no fields for a custom kind that
/// accepts any.
pub(crate) fn complete_custom_kind(definition: &str, node: &mut Value) {
    let (Some(gvk), Some((_, _, name))) = (node.gvk(), split(definition)) else {
        return;
    };
    let accepts_any_field = node.properties().next().is_none() || node.flag(PRESERVE);
    if name == gvk.kind && accepts_any_field {
        node[PRESERVE] = true.into();
        complete_root(node);
    }
}

/// Gives a kind's own definition the fields that a CRD may leave out.
fn complete_root(root: &mut Value) {
    set_resource_fields(root, OBJECT_META);
    if root.flag(PRESERVE) {
        for field in ["spec", "status"] {
            if root["properties"][field].is_null() {
                root["properties"][field] = json!({PRESERVE: true});
            }
        }
    }
    // The SDKs fill in `apiVersion` and `kind`, and the provider can name an object.
    root["required"] = root
        .required()
        .filter(|field| !RESOURCE_FIELDS.contains(field))
        .collect();
    if let Value::Object(members) = root {
        members.remove(EMBEDDED);
    }
}

/// Each served version's name and schema, which are taken out of `spec`.
fn read_served_versions(spec: &mut Value) -> Result<Vec<(String, Value)>> {
    let listed = match spec["versions"].take() {
        Value::Array(listed) if !listed.is_empty() => listed,
        // A `v1beta1` CRD may name a single version.
        _ if spec["version"].is_string() => vec![json!({"name": spec["version"]})],
        _ => return Err(Error("spec.versions must list at least one version".into())),
    };
    let mut versions = Vec::new();
    for (index, mut version) in listed.into_iter().enumerate() {
        if version["served"] == false {
            continue;
        }
        let path = format!("spec.versions[{index}]");
        let name = read_label(&version["name"], &format!("{path}.name"), "v1")?;
        let mut schema = match version.pointer_mut("/schema/openAPIV3Schema") {
            Some(own) => own.take(),
            // A `v1beta1` CRD may have one schema for all versions.
            None => spec["validation"]["openAPIV3Schema"].clone(),
        };
        if schema.is_null() {
            schema = json!({PRESERVE: true});
        }
        check_schema(&schema)
            .map_err(|problem| Error(format!("{path}.schema.openAPIV3Schema{problem}")))?;
        versions.push((name, schema));
    }
    Ok(versions)
}

fn read_group(value: &Value) -> Result<String> {
    let wanted = "a lower-case domain with a dot, such as example.com";
    read_name(value, "spec.group", is_group, wanted)
}

fn read_label(value: &Value, path: &str, example: &str) -> Result<String> {
    read_name(value, path, is_label, &format!("a name such as {example}"))
}

fn read_name(
    value: &Value,
    path: &str,
    is_legal: fn(&str) -> bool,
    wanted: &str,
) -> Result<String> {
    match value {
        Value::String(name) if is_legal(name) => Ok(name.clone()),
        Value::Null => Err(Error(format!("{path} is missing; it must be {wanted}"))),
        _ => Err(Error(format!("{path} must be {wanted}"))),
    }
}

fn is_label(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

fn is_group(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && part
                .chars()
                .all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
    };
    name.contains('.') && name.split('.').all(is_part)
}

/// Finds what would make the API server refuse a schema, and us misread it. The error starts with
/// the path to it.
fn check_schema(node: &Value) -> std::result::Result<(), String> {
    let Value::Object(members) = node else {
        return Err(" must be a map".into());
    };
    for (key, value) in members.iter().filter(|(_, value)| !value.is_null()) {
        let outcome = match (key.as_str(), value) {
            ("type", _) if !TYPES.contains(&node.type_name()) && *value != "" => {
                Err(format!(" must be one of {}", TYPES.join(", ")))
            }
            ("$ref", _) => Err(" is not allowed in a CRD; write the schema in place".into()),
            ("properties", Value::Object(properties)) => {
                properties.iter().try_for_each(|(name, node)| {
                    check_schema(node).map_err(|problem| format!(".{name}{problem}"))
                })
            }
            ("additionalProperties", Value::Bool(_)) => Ok(()),
            ("properties" | "items" | "additionalProperties", _) => check_schema(value),
            ("required", Value::Array(names)) if names.iter().all(Value::is_string) => Ok(()),
            ("required", _) => Err(" must be a list of names".into()),
            _ => Ok(()),
        };
        outcome.map_err(|problem| format!(".{key}{problem}"))?;
    }
    Ok(())
}

//! A CustomResourceDefinition, and the definitions that it gives.

use serde_json::{Value, json};

use crate::flatten::identify;
use crate::names::capitalised;
use crate::openapi::{GVK, LIST_META, Node, OBJECT_META, PRESERVE, reference, split};
use crate::{Error, Result};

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
    /// Reads one, of `apiextensions.k8s.io/v1` or `v1beta1`. An error gives the origin and the path of what is wrong.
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
        let group = name(
            &spec["group"],
            "spec.group",
            is_group,
            "a lower-case domain with a dot, such as example.com",
        )?;
        let kind = name(
            &spec["names"]["kind"],
            "spec.names.kind",
            is_label,
            "a name such as Widget",
        )?;
        let list_kind = match &spec["names"]["listKind"] {
            Value::Null => format!("{kind}List"),
            given => name(
                given,
                "spec.names.listKind",
                is_label,
                "a name such as WidgetList",
            )?,
        };
        let listed = match spec["versions"].take() {
            Value::Array(listed) if !listed.is_empty() => listed,
            _ if spec["version"].is_string() => vec![json!({"name": spec["version"]})],
            _ => return Err(Error("spec.versions must list at least one version".into())),
        };
        let mut versions = Vec::new();
        for (at, mut version) in listed
            .into_iter()
            .enumerate()
            .filter(|(_, version)| version["served"] != false)
        {
            let name = name(
                &version["name"],
                &format!("spec.versions[{at}].name"),
                is_label,
                "a name such as v1",
            )?;
            let own = version
                .pointer_mut("/schema/openAPIV3Schema")
                .map(Value::take);
            let schema = own.or_else(|| spec.pointer("/validation/openAPIV3Schema").cloned());
            let schema = schema
                .filter(|schema| !schema.is_null())
                .unwrap_or_else(|| json!({PRESERVE: true}));
            check(&schema).map_err(|problem| {
                Error(format!(
                    "spec.versions[{at}].schema.openAPIV3Schema{problem}"
                ))
            })?;
            versions.push((name, schema));
        }
        Ok(Self {
            origin: origin.to_owned(),
            group,
            kind,
            list_kind,
            namespaced: spec["scope"] != "Cluster",
            versions,
        })
    }

    /// The name of the definition of a kind in this group: the group reversed, the version and the kind.
    pub(super) fn definition(&self, version: &str, kind: &str) -> String {
        format!(
            "{}.{version}.{}",
            self.group.rsplit('.').collect::<Vec<_>>().join("."),
            capitalised(kind)
        )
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
        identify(&mut list, LIST_META);
        complete(&mut schema);
        [
            (name, schema),
            (self.definition(version, &self.list_kind), list),
        ]
    }
}

/// Mends a definition in a cluster's own document, which has no fields for a custom kind that accepts any.
pub(crate) fn complete_custom_kind((name, mut node): (String, Value)) -> (String, Value) {
    let is_bare = node.properties().next().is_none() || node.flag(PRESERVE);
    if is_bare
        && node
            .gvk()
            .is_some_and(|gvk| split(&name).is_some_and(|(_, _, name)| name == gvk.kind))
    {
        node[PRESERVE] = true.into();
        complete(&mut node);
    }
    (name, node)
}

fn complete(root: &mut Value) {
    identify(root, OBJECT_META);
    if root.flag(PRESERVE) {
        for field in ["spec", "status"] {
            if root["properties"][field].is_null() {
                root["properties"][field] = json!({PRESERVE: true});
            }
        }
    }
    // The SDKs fill in the first two, and the provider can name an object.
    root["required"] = root
        .required()
        .filter(|field| !["apiVersion", "kind", "metadata"].contains(field))
        .collect();
    root.as_object_mut()
        .map(|members| members.remove(crate::openapi::EMBEDDED));
}

fn name(value: &Value, path: &str, is_legal: fn(&str) -> bool, wanted: &str) -> Result<String> {
    let legal = value.as_str().filter(|name| is_legal(name));
    legal.map(str::to_owned).ok_or_else(|| match value {
        Value::Null => Error(format!("{path} is missing; it must be {wanted}")),
        _ => Error(format!("{path} must be {wanted}")),
    })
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

/// Finds what would make the API server refuse a schema, and us misread it. The error starts with the path to it.
fn check(node: &Value) -> std::result::Result<(), String> {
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
                    check(node).map_err(|problem| format!(".{name}{problem}"))
                })
            }
            ("additionalProperties", Value::Bool(_)) => Ok(()),
            ("properties" | "items" | "additionalProperties", _) => check(value),
            ("required", _)
                if !value
                    .as_array()
                    .is_some_and(|names| names.iter().all(Value::is_string)) =>
            {
                Err(" must be a list of names".into())
            }
            _ => Ok(()),
        };
        outcome.map_err(|problem| format!(".{key}{problem}"))?;
    }
    Ok(())
}

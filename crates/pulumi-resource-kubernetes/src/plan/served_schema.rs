//! What a cluster's OpenAPI v3 document says of the fields of one kind.

use kube_types::Object;
use kube_types::object::group_of;
use kube_types::path::{Path, Step};
use plugin_support::spelling;
use serde_json::Value as Json;

const REFERENCE_PREFIX: &str = "#/components/schemas/";

pub(crate) struct ServedSchema<'a> {
    definitions: &'a Json,
    root: &'a Json,
}

pub(crate) type UnknownField<'a> = (Path, Option<&'a str>);

/// What a schema says of a place in an object.
enum Place<'a> {
    Declared(&'a Json),
    /// The server keeps whatever is there.
    FreeForm,
    Unknown,
}

impl<'a> ServedSchema<'a> {
    /// The schema of an object's kind, among the `components.schemas` of its API version.
    pub fn find(definitions: &'a Json, object: &Json) -> Option<Self> {
        let api_version = object.api_version();
        let names_kind = |it: &Json| {
            it["kind"] == object.kind()
                && it["group"] == group_of(api_version)
                && it["version"].as_str() == api_version.rsplit('/').next()
        };
        let defines_kind = |definition: &&Json| {
            let kinds = definition["x-kubernetes-group-version-kind"].as_array();
            kinds.is_some_and(|kinds| kinds.iter().any(names_kind))
        };
        let root = definitions.as_object()?.values().find(defines_kind)?;
        Some(Self { definitions, root })
    }

    pub fn declares(&self, path: &Path) -> bool {
        matches!(self.place(&path.0), Place::Declared(_))
    }

    /// Whether the server stores a null at this path. An apply with any other null is refused.
    pub fn keeps_null(&self, path: &Path) -> bool {
        match self.place(&path.0) {
            Place::Declared(schema) => schema["nullable"] == true,
            Place::FreeForm => true,
            Place::Unknown => false,
        }
    }

    /// The fields of an object that the kind lacks, each with any similar one that it has.
    pub fn unknown_fields(&self, object: &Json) -> Vec<UnknownField<'a>> {
        let mut found = Vec::new();
        self.collect_unknown(self.root, object, &mut Path::default(), &mut found);
        found
    }

    fn collect_unknown(
        &self,
        schema: &'a Json,
        value: &Json,
        path: &mut Path,
        found: &mut Vec<UnknownField<'a>>,
    ) {
        let steps: Vec<_> = match value {
            Json::Object(members) => members.keys().cloned().map(Step::Key).collect(),
            Json::Array(items) => (0..items.len()).map(Step::Index).collect(),
            _ => return,
        };
        for step in steps {
            let inner = step.find(value).unwrap_or(&Json::Null);
            path.within(step.clone(), |path| {
                match (self.step(schema, &step), &step) {
                    (Place::Declared(schema), _) => {
                        self.collect_unknown(schema, inner, path, found);
                    }
                    (Place::Unknown, Step::Key(key)) => {
                        let fields = self.resolve(schema)["properties"].as_object();
                        let names = fields.into_iter().flatten().map(|(name, _)| name.as_str());
                        found.push((path.clone(), spelling::nearest(key, names)));
                    }
                    _ => {}
                }
            });
        }
    }

    fn place(&self, steps: &[Step]) -> Place<'a> {
        let mut place = Place::Declared(self.root);
        for step in steps {
            if let Place::Declared(schema) = place {
                place = self.step(schema, step);
            }
        }
        place
    }

    fn step(&self, schema: &'a Json, step: &Step) -> Place<'a> {
        let schema = self.resolve(schema);
        let inner = match step {
            Step::Index(_) => &schema["items"],
            Step::Key(key) => schema["properties"]
                .get(key)
                .unwrap_or(&schema["additionalProperties"]),
        };
        if inner.is_object() {
            Place::Declared(inner)
        } else if schema["x-kubernetes-preserve-unknown-fields"] == true {
            Place::FreeForm
        } else {
            Place::Unknown
        }
    }

    /// A reference with a description of its own stands in an `allOf`.
    fn resolve(&self, schema: &'a Json) -> &'a Json {
        let reference = schema.get("$ref").unwrap_or(&schema["allOf"][0]["$ref"]);
        match reference
            .as_str()
            .and_then(|it| it.strip_prefix(REFERENCE_PREFIX))
        {
            Some(name) => &self.definitions[name],
            None => schema,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_place_is_declared_free_form_or_unknown() {
        let definitions = json!({
            "Thing": {
                "x-kubernetes-group-version-kind": [{"group": "a.test", "version": "v1", "kind": "Thing"}],
                "properties": {
                    "apiVersion": {}, "kind": {},
                    "spec": {"allOf": [{"$ref": "#/components/schemas/Spec"}]},
                },
            },
            "Spec": {"properties": {
                "owner": {"type": "string"},
                "limit": {"type": "integer", "nullable": true},
                "labels": {"additionalProperties": {"type": "string"}},
                "values": {"x-kubernetes-preserve-unknown-fields": true},
            }},
        });
        let spec = json!({"ownre": 1, "values": {"ownre": 1}});
        let thing = json!({"apiVersion": "a.test/v1", "kind": "Thing", "spec": spec});
        let schema = ServedSchema::find(&definitions, &thing).unwrap();
        let cases: [(&[&str], bool, bool); 5] = [
            (&["spec", "owner"], true, false),
            (&["spec", "limit"], true, true),
            (&["spec", "labels", "a"], true, false),
            (&["spec", "values", "a", "b"], false, true),
            (&["spec", "other", "a"], false, false),
        ];
        for (keys, is_declared, keeps_null) in cases {
            let path = Path::of(keys);
            let found = (schema.declares(&path), schema.keeps_null(&path));
            assert_eq!(found, (is_declared, keeps_null), "{path}");
        }
        let misspelt = Path::of(&["spec", "ownre"]);
        assert_eq!(schema.unknown_fields(&thing), [(misspelt, Some("owner"))]);
    }
}

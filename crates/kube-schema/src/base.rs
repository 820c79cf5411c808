//! The `kubernetes` package: the built-in kinds and the provider's own resources.

use std::collections::HashMap;

use flate2::read::DeflateDecoder;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::flatten::flatten;
use crate::openapi::{Node, Object, object};
use crate::package::{BASE, Index, Package, languages};
use crate::{Error, Result, check_version};

/// What the published SDK declares. `cargo xtask codegen` writes it.
#[derive(Deserialize)]
pub(crate) struct Facts {
    pub definitions: Object,
    config: Object,
    resources: Object,
    types: Object,
}

impl Facts {
    /// Opens the embedded facts. Nothing keeps them, since few processes ever need them.
    pub fn open() -> Self {
        serde_json::from_str(&Self::text()).expect("the generator wrote it")
    }

    /// The named definitions and all that they refer to. The others are not parsed.
    pub fn definitions_for(mut names: Vec<String>) -> Object {
        #[derive(Deserialize)]
        struct Unparsed<'a> {
            #[serde(borrow)]
            definitions: HashMap<&'a str, &'a RawValue>,
        }
        let (text, mut found) = (Self::text(), Object::new());
        let Unparsed { mut definitions } =
            serde_json::from_str(&text).expect("the generator wrote it");
        while let Some(name) = names.pop() {
            if let Some(raw) = definitions.remove(&*name) {
                let node: Value = serde_json::from_str(raw.get()).expect("it is JSON");
                let targets = node
                    .properties()
                    .filter_map(|(_, node)| node.element().unwrap_or(node).target());
                names.extend(targets.map(str::to_owned));
                found.insert(name, node);
            }
        }
        found
    }

    fn text() -> String {
        let compressed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.deflate"));
        std::io::read_to_string(DeflateDecoder::new(compressed)).expect("the build compressed it")
    }
}

/// The schema of the kinds in the published SDKs, reported as `version`. It has no descriptions of their fields.
pub fn base_schema(version: &str) -> Value {
    let mut facts = Facts::open();
    let definitions = std::mem::take(&mut facts.definitions);
    // The published SDKs implement these members themselves, so a schema for new SDKs does not have them.
    let [types, resources]: [Object; 2] =
        serde_json::from_str(include_str!("overlays.json")).expect("it is JSON");
    facts.types.extend(types);
    facts.resources.extend(resources);
    schema(&definitions, facts, version)
}

/// The schema of the kinds in an OpenAPI v2 document, such as a cluster serves, with their descriptions.
pub fn schema_from_openapi(mut document: Value, version: &str) -> Result<Value> {
    check_version(version)?;
    if document.get("openapi").is_some() {
        return Err(Error(
            "this is OpenAPI v3; give the v2 document, from `kubectl get --raw /openapi/v2`".into(),
        ));
    }
    let definitions = match document.get_mut("definitions").map(Value::take) {
        Some(Value::Object(definitions))
            if definitions.values().any(|node| node.gvk().is_some()) =>
        {
            definitions
        }
        _ => {
            return Err(Error(
                "this defines no Kubernetes kind; `kubectl get --raw /openapi/v2` prints a document that does".into(),
            ));
        }
    };
    let definitions = definitions
        .into_iter()
        .filter(|(_, node)| node.is_object())
        .map(crate::extension::complete_custom_kind);
    Ok(schema(
        &flatten(definitions.collect()),
        Facts::open(),
        version,
    ))
}

fn schema(definitions: &Object, mut own: Facts, version: &str) -> Value {
    let package = Package {
        name: BASE,
        base_version: None,
        cluster_scoped: &[],
        index: Index::new(definitions, false),
    };
    let (mut types, mut resources): (Object, Object) = (
        package.types(false).chain(package.types(true)).collect(),
        package.resources(),
    );
    for (_, repository) in own
        .types
        .iter_mut()
        .filter(|(token, _)| token.ends_with(":RepositoryOpts"))
    {
        repository["properties"]["password"]["secret"] = true.into();
    }
    own.config["kubeconfig"]["language"] = json!({"csharp": {"name": "KubeConfig"}});
    let service_types = ["ExternalName", "ClusterIP", "NodePort", "LoadBalancer"]
        .map(|value| json!({"value": value}));
    types.insert(
        "kubernetes:core/v1:ServiceSpecType".into(),
        json!({"type": "string", "enum": service_types}),
    );
    types.extend(own.types);
    resources.extend(own.resources);

    let mut variables = own.config.clone();
    // The stack's configuration has no defaults from the environment: the provider applies those itself.
    variables
        .values_mut()
        .filter_map(Value::as_object_mut)
        .for_each(|variable| drop(variable.remove("defaultInfo")));
    object([
        ("name", BASE.into()),
        ("displayName", "Kubernetes".into()),
        ("version", version.into()),
        (
            "description",
            "Creates and manages Kubernetes resources.".into(),
        ),
        ("license", "Apache-2.0".into()),
        ("config", object([("variables", variables.into())])),
        (
            "provider",
            object([
                ("type", "object".into()),
                ("inputProperties", own.config.into()),
            ]),
        ),
        ("types", types.into()),
        ("resources", resources.into()),
        ("language", languages(&package)),
    ])
}

//! An extension's package schema, as JSON text.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::openapi::{Object, object};
use crate::package::{self, BASE, Package, Variant};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Schema<'a> {
    name: &'a str,
    version: &'a str,
    description: &'a str,
    dependencies: Value,
    extension_parameterization: Value,
    types: BTreeMap<String, Box<RawValue>>,
    resources: Object,
    language: Value,
}

pub(super) fn write(package: &Package, version: &str, parameter: &[u8]) -> String {
    let base = json!({"name": BASE, "version": package.base_version});
    let parameter = BASE64_STANDARD.encode(parameter);
    let schema = Schema {
        name: package.name,
        version,
        description: "Typed Kubernetes custom resources.",
        dependencies: json!([base]),
        extension_parameterization: object([
            ("baseProvider", base),
            ("parameter", parameter.into()),
        ]),
        types: all_types_as_text(package),
        resources: package::resources(package),
        language: package::languages(package),
    };
    serde_json::to_string(&schema).expect("every key is a string")
}

/// The types are most of the work, so two threads share them.
fn all_types_as_text(package: &Package) -> BTreeMap<String, Box<RawValue>> {
    thread::scope(|scope| {
        let patches = scope.spawn(|| types_as_text(package, Variant::Patch));
        let wholes = types_as_text(package, Variant::Whole);
        let patches = patches.join().unwrap_or_else(|panic| resume_unwind(panic));
        wholes.into_iter().chain(patches).collect()
    })
}

/// Each type is written out at once, since a tree of them all would be many times their text.
fn types_as_text(package: &Package, variant: Variant) -> Vec<(String, Box<RawValue>)> {
    let as_text = |described| to_raw_value(&described).expect("every key is a string");
    package::types(package, variant)
        .map(|(token, described)| (token, as_text(described)))
        .collect()
}

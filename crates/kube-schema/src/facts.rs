//! What the published SDK declares, as `cargo xtask codegen` records it.

use std::collections::HashMap;

use flate2::read::DeflateDecoder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::openapi::{Node, Object};

#[derive(Deserialize)]
pub(crate) struct Facts {
    /// The built-in kinds, as OpenAPI definitions.
    pub definitions: Object,
    /// The provider's settings, as in a package schema.
    pub config: Object,
    /// The provider's own resources, such as Helm's.
    pub resources: Object,
    /// The types that those resources and settings use.
    pub types: Object,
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
        let text = Self::text();
        let mut unparsed: Unparsed = serde_json::from_str(&text).expect("the generator wrote it");
        let mut found = Object::new();
        while let Some(name) = names.pop() {
            let Some(raw) = unparsed.definitions.remove(name.as_str()) else {
                continue;
            };
            let definition: Value = serde_json::from_str(raw.get()).expect("it is JSON");
            for (_, property) in definition.properties() {
                if let Some(target) = property.element().unwrap_or(property).target() {
                    names.push(target.to_owned());
                }
            }
            found.insert(name, definition);
        }
        found
    }

    fn text() -> String {
        let compressed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/sdk.deflate"));
        std::io::read_to_string(DeflateDecoder::new(compressed)).expect("the build compressed it")
    }
}

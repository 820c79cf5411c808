//! Warns, with no cluster, about a custom resource that does not fit its CRD.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use kube_schema::validate::{self, Finding};
use kube_types::object::contains_unknown;
use parking_lot::Mutex;
use pulumi_provider::{Context, Map, Value};
use serde_json::Value as Json;

use super::extensions::Extensions;
use crate::model::document::Document;
use crate::model::managers::Role;

/// The schemas of the CRDs that the program has declared so far, by `apiVersion` and kind.
#[derive(Default)]
pub(crate) struct Reviewer(Mutex<HashMap<(String, String), Arc<Schema>>>);

/// Most declared kinds are never used, and text takes a tenth of the memory.
struct Schema {
    text: String,
    parsed: OnceLock<Option<Json>>,
}

/// What is wrong with an object, and who says so.
struct Review {
    source: String,
    findings: Vec<Finding>,
}

impl Reviewer {
    /// Learns from a CRD, or checks an object whose CRD is known.
    pub fn review(&self, cx: &Context, extensions: &Extensions, inputs: &Map, role: Role) {
        let text = |key| inputs.get(key).and_then(Value::as_str).unwrap_or_default();
        let api_version = text("apiVersion");
        let kind = text("kind");
        // Most resources have no CRD here, so the inputs are copied only on need.
        let object = || Document::from(inputs.clone()).json;
        let is_crd = api_version == "apiextensions.k8s.io/v1" && kind == "CustomResourceDefinition";
        if is_crd && role == Role::Owner {
            return self.learn(&object());
        }

        let is_partial = role == Role::Patch;
        let declared = self
            .0
            .lock()
            .get(&(api_version.into(), kind.into()))
            .cloned();
        // The stack's own CRD overrules an extension's.
        let review = match declared {
            Some(schema) => schema.review(&object(), is_partial),
            None => {
                let defining = extensions
                    .all()
                    .into_iter()
                    .filter(|it| it.defines(api_version, kind));
                let reviews = defining.filter_map(|extension| {
                    Some(Review {
                        source: format!("the package {}", extension.name()),
                        findings: extension.validate(&object(), is_partial)?,
                    })
                });
                // The state may have brought an older copy of the CRD than the program has.
                reviews.min_by_key(|review| review.findings.len())
            }
        };
        let Some(Review { source, findings }) = review else {
            return;
        };
        for Finding { path, problem } in findings {
            cx.warning(format!("According to {source}, `{path}` {problem}"));
        }
    }

    fn learn(&self, crd: &Json) {
        let spec = &crd["spec"];
        let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
        else {
            return;
        };
        // The server does not prune by the schemas of such a CRD.
        if spec["preserveUnknownFields"] == true {
            return;
        }
        for version in spec["versions"].as_array().into_iter().flatten() {
            let schema = &version["schema"]["openAPIV3Schema"];
            if !schema.is_object() || contains_unknown(schema) {
                continue;
            }
            let api_version = format!("{group}/{}", version["name"].as_str().unwrap_or_default());
            let schema = Schema {
                text: schema.to_string(),
                parsed: OnceLock::new(),
            };
            self.0
                .lock()
                .insert((api_version, kind.to_owned()), Arc::new(schema));
        }
    }
}

impl Schema {
    fn review(&self, object: &Json, is_partial: bool) -> Option<Review> {
        let parsed = self
            .parsed
            .get_or_init(|| kube_yaml::document(&self.text).ok());
        Some(Review {
            source: "the stack's CRD".to_owned(),
            findings: validate::against(parsed.as_ref()?, object, is_partial),
        })
    }
}

//! Warns, with no cluster, about a custom resource that does not fit its CRD.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use kube_schema::validate::{self, Finding};
use kube_types::Object;
use kube_types::object::contains_unknown;
use pulumi_provider::{CheckRequest, Context, Value};
use serde_json::Value as Json;

use super::Packages;
use crate::resource::document::Document;
use crate::resource::token::is_patch;

/// The schemas of the CRDs that the program has declared so far, by `apiVersion` and kind.
#[derive(Default)]
pub(super) struct DeclaredCrds(Mutex<HashMap<(String, String), Arc<Schema>>>);

/// Most declared kinds are never used, and text takes a tenth of the memory.
struct Schema {
    text: String,
    parsed: OnceLock<Option<Json>>,
}

impl Packages {
    /// Learns from a CRD, or checks an object whose CRD is known. The stack's own CRD overrules an extension's.
    pub fn review(&self, cx: &Context, request: &CheckRequest) {
        let text = |key| {
            request
                .news
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        let (api_version, kind) = (text("apiVersion"), text("kind"));
        let object = || Document::from(request.news.clone()).json;
        let is_patch = is_patch(&request.urn, &serde_json::json!({"kind": kind}));
        if (api_version, kind) == ("apiextensions.k8s.io/v1", "CustomResourceDefinition")
            && !is_patch
        {
            return self.declared.learn(object());
        }
        let verdict = match self.declared.find(api_version, kind) {
            Some(schema) => schema
                .check(&object(), is_patch)
                .map(|found| ("the stack's CRD".to_owned(), found)),
            None => {
                let extensions = self
                    .extensions()
                    .into_iter()
                    .filter(|it| it.defines(api_version, kind));
                // The state may have brought an older copy of the CRD than the program has.
                let verdicts =
                    extensions.filter_map(|it| Some((it.validate(&object(), is_patch)?, it)));
                let kindest = verdicts.min_by_key(|(found, _)| found.len());
                kindest
                    .map(|(found, extension)| (format!("the package {}", extension.name()), found))
            }
        };
        let Some((source, findings)) = verdict else {
            return;
        };
        for Finding { path, problem } in findings {
            cx.warning(format!("According to {source}, `{path}` {problem}"));
        }
    }
}

impl DeclaredCrds {
    fn learn(&self, mut crd: Json) {
        let spec = crd.take_at(&["spec"]).unwrap_or_default();
        let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str())
        else {
            return;
        };
        for version in spec["versions"].as_array().into_iter().flatten() {
            let schema = &version["schema"]["openAPIV3Schema"];
            // Nothing is certain about a schema that is partly unknown, or that the server does not prune by.
            if !schema.is_object()
                || contains_unknown(schema)
                || spec["preserveUnknownFields"] == true
            {
                continue;
            }
            let key = (
                format!("{group}/{}", version["name"].as_str().unwrap_or_default()),
                kind.to_owned(),
            );
            let schema = Arc::new(Schema {
                text: schema.to_string(),
                parsed: OnceLock::new(),
            });
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(key, schema);
        }
    }

    fn find(&self, api_version: &str, kind: &str) -> Option<Arc<Schema>> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&(api_version.into(), kind.into()))
            .cloned()
    }
}

impl Schema {
    fn check(&self, object: &Json, is_patch: bool) -> Option<Vec<Finding>> {
        let parsed = self
            .parsed
            .get_or_init(|| kube_yaml::document(&self.text).ok());
        Some(validate::against(parsed.as_ref()?, object, is_patch))
    }
}

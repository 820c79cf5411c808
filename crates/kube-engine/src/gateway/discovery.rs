//! Answering a program's discovery from what we know, so that it need not ask the cluster.

use serde_json::{Value, json};

use super::message::{Answer, Asked, JSON};
use crate::discovery::{Served, Version};
use crate::resource::Resource;

const AGGREGATED: &str = "as=APIGroupDiscoveryList";

/// The answer to `/version`.
pub fn version(version: &Version) -> Answer {
    Answer::json(&json!({
        "major": version.major.to_string(),
        "minor": version.minor_text,
        "gitVersion": version.git_version,
    }))
}

/// Whether it asks for all the kinds of the core group, or of the other groups, in one document.
pub fn is_survey(asked: &Asked) -> bool {
    matches!(asked.path(), "/api" | "/apis") && asked.accept.contains(AGGREGATED)
}

/// The answer to a request that [`is_survey`].
pub fn survey(asked: &Asked, served: &Served) -> Answer {
    let wants_core = asked.path() == "/api";
    let mut groups: Vec<(&str, Vec<Value>)> = Vec::new();
    for api_version in &served.api_versions {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        if group.is_empty() != wants_core {
            continue;
        }
        let described = describe_version(served, api_version, version);
        match groups.iter_mut().find(|(name, _)| *name == group) {
            Some((_, versions)) => versions.push(described),
            None => groups.push((group, vec![described])),
        }
    }
    let items: Vec<_> = groups
        .into_iter()
        .map(|(name, versions)| json!({"metadata": {"name": name}, "versions": versions}))
        .collect();

    // The two versions of the document have one form, and older clients know only the beta.
    let version = if asked.accept.contains("v=v2;") {
        "v2"
    } else {
        "v2beta1"
    };
    let document = json!({
        "apiVersion": format!("apidiscovery.k8s.io/{version}"),
        "kind": "APIGroupDiscoveryList",
        "items": items,
    });
    let content_type = format!("{JSON};g=apidiscovery.k8s.io;v={version};{AGGREGATED}");
    Answer::document(200, &content_type, &document)
}

fn describe_version(served: &Served, api_version: &str, version: &str) -> Value {
    // A client takes a resource named `deployments/scale` for the subresource that it is.
    let all = served.resources.iter().chain(&served.subresources);
    let resources: Vec<_> = all
        .filter(|resource| resource.api_version == api_version)
        .map(describe_resource)
        .collect();
    let is_broken = served.broken.iter().any(|(name, _)| name == api_version);
    let freshness = if is_broken { "Stale" } else { "Current" };
    json!({"version": version, "resources": resources, "freshness": freshness})
}

fn describe_resource(resource: &Resource) -> Value {
    let scope = if resource.namespaced {
        "Namespaced"
    } else {
        "Cluster"
    };
    json!({"resource": resource.plural, "responseKind": {"kind": resource.kind}, "scope": scope})
}

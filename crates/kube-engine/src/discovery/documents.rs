//! Reading the documents in which a server describes its API.

use serde_json::Value;

use crate::error::{Error, Result, Status};
use crate::json::{items, text};
use crate::resource::Resource;

/// Asks for every group with its kinds in one document. An old server sends a plain list instead.
pub(super) const AGGREGATED: &str = "\
    application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,\
    application/json";

/// One resource in the server's description of a group-version.
#[derive(Clone)]
pub(super) struct Entry {
    pub resource: Resource,
    pub listable: bool,
}

impl Entry {
    /// Such as `deployments/scale`.
    pub fn is_subresource(&self) -> bool {
        self.resource.plural.contains('/')
    }
}

/// A group-version, and its resources or why they are not known.
pub(super) type Described = (String, Result<Vec<Entry>>);

/// Reads an `APIGroupList`.
pub(super) fn read_api_versions(list: &Value) -> Vec<String> {
    let mut all = Vec::new();
    for group in items(&list["groups"]) {
        let preferred = std::iter::once(&group["preferredVersion"]);
        for version in preferred.chain(items(&group["versions"])) {
            if let Some(name) = version["groupVersion"].as_str()
                && !all.iter().any(|seen| seen == name)
            {
                all.push(name.to_owned());
            }
        }
    }
    all
}

/// Reads an `APIResourceList`.
pub(super) fn read_entries(api_version: &str, list: &Value) -> Result<Vec<Entry>> {
    let Some(resources) = list.get("resources") else {
        return Err(Error::InvalidReply(format!(
            "the server's description of {api_version} lists no resources"
        )));
    };
    let read = |item: &Value| {
        let kind = item["kind"].as_str()?;
        let plural = item["name"].as_str()?;
        Some(Entry {
            resource: Resource::new(api_version, kind, plural, item["namespaced"] == true),
            listable: is_listable(item),
        })
    };
    Ok(items(resources).iter().filter_map(read).collect())
}

/// Reads an `APIGroupDiscoveryList`. `None` if it is another document.
pub(super) fn read_aggregated(list: &Value) -> Option<Vec<Described>> {
    if list["kind"] != "APIGroupDiscoveryList" {
        return None;
    }
    let mut all = Vec::new();
    for group in items(&list["items"]) {
        for version in items(&group["versions"]) {
            let group_name = text(&group["metadata"]["name"]);
            let api_version = format!("{group_name}/{}", text(&version["version"]));
            let entries = read_aggregated_version(&api_version, version);
            all.push((api_version, entries));
        }
    }
    Some(all)
}

fn read_aggregated_version(api_version: &str, version: &Value) -> Result<Vec<Entry>> {
    if version["freshness"] == "Stale" {
        return Err(Error::Api(Box::new(Status {
            code: 503,
            message: "the API server cannot reach the service behind it".to_owned(),
            from_api_server: true,
            ..Status::default()
        })));
    }
    let mut entries = Vec::new();
    for resource in items(&version["resources"]) {
        let namespaced = resource["scope"] == "Namespaced";
        let mut add = |item: &Value, plural: &str| {
            let kind = text(&item["responseKind"]["kind"]);
            if !kind.is_empty() {
                entries.push(Entry {
                    resource: Resource::new(api_version, kind, plural, namespaced),
                    listable: is_listable(item),
                });
            }
        };
        let plural = text(&resource["resource"]);
        add(resource, plural);
        for part in items(&resource["subresources"]) {
            add(part, &format!("{plural}/{}", text(&part["subresource"])));
        }
    }
    Ok(entries)
}

fn is_listable(item: &Value) -> bool {
    items(&item["verbs"]).iter().any(|verb| verb == "list")
}

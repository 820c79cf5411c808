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

/// Where a kind is served. Of two resources with one kind kubectl takes the later, which for
/// OpenShift's Template is the one that stores it.
pub(super) fn find(entries: &[Entry], kind: &str) -> Option<Resource> {
    let whole = entries.iter().filter(|entry| !entry.is_subresource());
    let candidates = whole.filter(|entry| entry.resource.kind == kind);
    // This gives the last of the best. One that cannot be listed stores nothing.
    let entry = candidates.max_by_key(|entry| entry.listable)?;
    Some(entry.resource.clone())
}

/// Reads an `APIGroupList`.
pub(super) fn read_api_versions(list: &Value) -> Result<Vec<String>> {
    let Some(groups) = list.get("groups") else {
        return Err(Error::InvalidReply(
            "the server's description of its API lists no groups".to_owned(),
        ));
    };
    Ok(items(groups).iter().flat_map(read_group).collect())
}

/// Reads an `APIGroup`. The preferred version comes first.
pub(super) fn read_group(group: &Value) -> Vec<String> {
    let mut all = Vec::new();
    let preferred = std::iter::once(&group["preferredVersion"]);
    for version in preferred.chain(items(&group["versions"])) {
        if let Some(name) = version["groupVersion"].as_str()
            && !all.iter().any(|seen| seen == name)
        {
            all.push(name.to_owned());
        }
    }
    all
}

/// Reads an `APIResourceList`.
pub(super) fn read_entries(api_version: &str, list: &Value) -> Result<Vec<Entry>> {
    let resources = &list["resources"];
    if list.get("resources").is_none() && list["kind"] != "APIResourceList" {
        return Err(Error::InvalidReply(format!(
            "the server's description of {api_version} lists no resources"
        )));
    }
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
            let version_name = text(&version["version"]);
            let api_version = match text(&group["metadata"]["name"]) {
                "" => version_name.to_owned(),
                group_name => format!("{group_name}/{version_name}"),
            };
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
            is_api_down: true,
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn of_two_resources_with_one_kind_the_later_that_stores_is_taken() {
        let resource = |name, verb| json!({"name": name, "kind": "Template", "verbs": [verb]});
        for resources in [
            [resource("processed", "create"), resource("stored", "list")],
            [resource("stored", "list"), resource("processed", "create")],
            [resource("older", "list"), resource("stored", "list")],
            [resource("stored", "list"), resource("stored/copy", "list")],
        ] {
            let entries = read_entries("a/v1", &json!({"resources": resources})).unwrap();
            assert_eq!(find(&entries, "Template").unwrap().plural, "stored");
        }
    }
}

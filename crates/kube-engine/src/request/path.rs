//! Where the API serves an object.

use crate::error::{Error, Result};
use crate::percent::escape;
use crate::resource::Resource;

/// One step of a path. The server decodes before it splits, so escaping cannot make a `/` safe.
pub(super) fn segment(what: &str, text: &str) -> Result<String> {
    if matches!(text, "" | "." | "..") || text.contains(['/', '%']) {
        let rule = "it may not be empty, `.` or `..`, or contain `/` or `%`";
        return Err(Error::InvalidRequest(format!(
            "{text:?} is not a valid {what}: {rule}"
        )));
    }
    Ok(escape(text))
}

/// Such as `/api/v1` or `/apis/apps/v1`.
pub(crate) fn api_root(api_version: &str) -> Result<String> {
    let Some((group, version)) = api_version.split_once('/') else {
        return Ok(format!("/api/{}", segment("API version", api_version)?));
    };
    let group = segment("API group", group)?;
    let version = segment("API version", version)?;
    Ok(format!("/apis/{group}/{version}"))
}

/// The objects of a kind in one namespace or, if none is named, in all.
pub(super) fn collection_path(resource: &Resource, namespace: Option<&str>) -> Result<String> {
    let root = api_root(&resource.api_version)?;
    let plural = segment("resource", &resource.plural)?;
    let namespace = namespace.unwrap_or_default();
    if !resource.namespaced || namespace.is_empty() {
        return Ok(format!("{root}/{plural}"));
    }
    let namespace = segment("namespace", namespace)?;
    Ok(format!("{root}/namespaces/{namespace}/{plural}"))
}

/// The collection that holds one object. If no namespace is named, it is in `default`.
pub(crate) fn parent_path(resource: &Resource, namespace: Option<&str>) -> Result<String> {
    match namespace {
        None | Some("") => collection_path(resource, Some("default")),
        named => collection_path(resource, named),
    }
}

pub(crate) fn object_path(
    resource: &Resource,
    namespace: Option<&str>,
    name: &str,
) -> Result<String> {
    let parent = parent_path(resource, namespace)?;
    let name = segment("name", name)?;
    Ok(format!("{parent}/{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_step_of_the_path() {
        let roles = Resource::new("rbac.authorization.k8s.io/v1", "Role", "roles", true);
        assert_eq!(
            object_path(&roles, None, "a:b?c#d é").unwrap(),
            "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles/a%3Ab%3Fc%23d%20%C3%A9"
        );
        for name in ["", ".", "..", "a/status", "a%2Fb"] {
            assert!(object_path(&roles, Some("web"), name).is_err(), "{name}");
        }
        assert!(object_path(&roles, Some(".."), "a").is_err());
        assert!(api_root("apps/v1/deployments").is_err());
    }

    #[test]
    fn namespaces_apply_only_to_namespaced_kinds() {
        let path = |namespaced, namespace| {
            collection_path(&Resource::new("v1", "K", "ks", namespaced), namespace)
        };
        assert_eq!(path(false, Some("web")).unwrap(), "/api/v1/ks");
        assert_eq!(path(true, Some("")).unwrap(), "/api/v1/ks");
        assert_eq!(
            path(true, Some("web")).unwrap(),
            "/api/v1/namespaces/web/ks"
        );
    }
}

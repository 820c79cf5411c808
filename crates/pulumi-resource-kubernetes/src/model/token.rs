//! Type tokens and ids.

use pulumi_provider::{Error, Result, Urn};

const RELEASE: &str = "kubernetes:helm.sh/v3:Release";
pub(crate) const CONFIG_MAP: &str = "kubernetes:core/v1:ConfigMap";

/// What the id of a Chart's hook step ends in. No ConfigMap's name can.
pub(crate) const HOOK_STEP_SUFFIX: &str = ":hooks";

/// The three sorts of resource, each of which has a handler.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ResourceType {
    /// A whole Kubernetes object.
    Object,
    /// Some fields of an object that somebody else made.
    Patch,
    /// A Helm release.
    Release,
}

impl ResourceType {
    /// The token alone does not tell a Patch, since the object's `kind` may itself end in `Patch`.
    pub fn of(urn: &Urn, kind: &str) -> Self {
        let token = urn.type_token();
        if token == RELEASE {
            return Self::Release;
        }
        let name = token.rsplit(':').next().unwrap_or_default();
        if name.strip_suffix("Patch") == Some(kind) {
            return Self::Patch;
        }
        Self::Object
    }
}

/// What a token such as `kubernetes:apps/v1:Deployment` names. Its package does not matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Token<'a> {
    pub api_version: &'a str,
    /// The kind, or the kind and `Patch`.
    pub name: &'a str,
}

impl<'a> Token<'a> {
    pub fn parse(token: &'a str) -> Result<Self> {
        match token.split(':').collect::<Vec<_>>()[..] {
            [_package, "core/v1" | "v1", name] => Ok(Self {
                api_version: "v1",
                name,
            }),
            [_package, api_version, name] if api_version.contains('/') => {
                Ok(Self { api_version, name })
            }
            _ => Err(Error::new(format!(
                "apiVersion does not have both a group and a version in the type {token:?}. \
                 Write it as group/version, or core/v1 for the core group"
            ))),
        }
    }
}

/// The token of the resource for an object.
pub(crate) fn token_of(api_version: &str, kind: &str) -> String {
    match api_version {
        "v1" => format!("kubernetes:core/v1:{kind}"),
        _ => format!("kubernetes:{api_version}:{kind}"),
    }
}

/// The error for a type such as `ConfigMapList`.
pub(crate) fn list_cannot_be_created(kind: &str) -> Error {
    Error::new(format!(
        "a {kind} cannot be created directly: declare each item as a resource"
    ))
}

/// The id of a resource's object. Only a hook step has another id than its object.
pub(crate) fn object_id<'a>(urn: &Urn, id: &'a str) -> &'a str {
    match id.strip_suffix(HOOK_STEP_SUFFIX) {
        Some(object_id) if urn.type_token() == CONFIG_MAP => object_id,
        _ => id,
    }
}

/// The namespace, which may be empty, and the name in an object's id.
pub(crate) fn split_id(id: &str) -> (&str, &str) {
    let mut parts = id.split('/');
    let first = parts.next().unwrap_or_default();
    match parts.next() {
        Some(name) => (first, name),
        None => ("", first),
    }
}

#[cfg(test)]
mod tests {
    use kube_types::Object;
    use serde_json::{Value as Json, json};

    use super::*;

    fn is_patch(urn: &Urn, object: &Json) -> bool {
        ResourceType::of(urn, object.kind()) == ResourceType::Patch
    }

    #[test]
    fn a_patch_is_told_from_a_kind_that_ends_in_patch() {
        for (token, kind, patch) in [
            ("a.test/v1:HotPatch", "Hot", true),
            ("a.test/v1:HotPatch", "HotPatch", false),
        ] {
            let urn = Urn::new("dev", "shop", &format!("kubernetes:{token}"), "x");
            assert_eq!(is_patch(&urn, &json!({"kind": kind})), patch);
        }
    }

    #[test]
    fn a_token_needs_a_group_and_a_version() {
        assert_eq!(
            Token::parse("kubernetes:core/v1:Pod").unwrap(),
            Token {
                api_version: "v1",
                name: "Pod"
            }
        );
        assert!(Token::parse("kubernetes:apps:Deployment").is_err());
    }
}

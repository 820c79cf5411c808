//! Type tokens and ids.

use kube_types::Object;
use pulumi_provider::{Error, Result, Urn};
use serde_json::Value as Json;

/// What a token such as `kubernetes:apps/v1:Deployment` names. Its package does not matter.
#[derive(Debug, PartialEq)]
pub(crate) struct Token<'a> {
    pub api_version: &'a str,
    /// The kind, or the kind and `Patch`.
    pub name: &'a str,
}

impl<'a> Token<'a> {
    pub fn parse(token: &'a str) -> Result<Self> {
        match token.split(':').collect::<Vec<_>>()[..] {
            [_, "core/v1" | "v1", name] => Ok(Self {
                api_version: "v1",
                name,
            }),
            [_, api_version, name] if api_version.contains('/') => Ok(Self { api_version, name }),
            _ => Err(Error::new(format!(
                "apiVersion does not have both a group and a version in the type {token:?}. \
                 Write it as group/version, or core/v1 for the core group"
            ))),
        }
    }
}

/// Whether a resource manages some fields of an object, and not the object. A kind may itself end in `Patch`.
pub(crate) fn is_patch(urn: &Urn, object: &Json) -> bool {
    let name = urn.type_token().rsplit(':').next().unwrap_or_default();
    name.strip_suffix("Patch") == Some(object.kind())
}

/// The namespace, which may be empty, and the name in an id.
pub(crate) fn split_id(id: &str) -> (&str, &str) {
    let mut parts = id.split('/');
    let first = parts.next().unwrap_or_default();
    parts.next().map_or(("", first), |name| (first, name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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

//! What a request's path is about.

use plugin_support::url;

/// The parts of a path. Those that it lacks are empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Place<'a> {
    /// `api` or `apis`.
    pub root: &'a str,
    pub group: &'a str,
    pub version: &'a str,
    pub namespace: &'a str,
    pub plural: &'a str,
    /// Decoded.
    pub name: String,
    pub subresource: &'a str,
}

impl<'a> Place<'a> {
    /// Reads a path, which may have a query.
    pub fn of(target: &'a str) -> Self {
        let path = target.split('?').next().unwrap_or_default();
        let mut steps = path.split('/').skip(1);
        let mut next = || steps.next().unwrap_or_default();
        let root = next();
        let group = match root {
            "api" => "",
            "apis" => next(),
            _ => return Self::default(),
        };
        let version = next();
        let (namespace, plural, name, subresource) = match [next(), next(), next()] {
            ["namespaces", name, part @ ("" | "status" | "finalize")] => {
                ("", "namespaces", name, part)
            }
            ["namespaces", namespace, plural] => (namespace, plural, next(), next()),
            [plural, name, part] => ("", plural, name, part),
        };
        Self {
            root,
            group,
            version,
            namespace,
            plural,
            name: url::decode(name),
            subresource,
        }
    }

    /// Such as `v1` or `apps/v1`.
    pub fn api_version(&self) -> String {
        match self.group {
            "" => self.version.to_owned(),
            group => format!("{group}/{}", self.version),
        }
    }

    /// Such as `/apis/apps/v1`.
    pub fn version_path(&self) -> String {
        format!("/{}/{}", self.root, self.api_version())
    }

    /// Such as `/apis/apps/v1/namespaces/shop/deployments`.
    pub fn collection_path(&self) -> String {
        let version = self.version_path();
        match self.namespace {
            "" => format!("{version}/{}", self.plural),
            namespace => format!("{version}/namespaces/{namespace}/{}", self.plural),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_down_to_its_subresource() {
        for (target, expected) in [
            ("/version", "||||"),
            ("/apis/apps/v1?timeout=1s", "apps/v1||||"),
            ("/api/v1/namespaces", "v1||namespaces||"),
            ("/api/v1/namespaces/a", "v1||namespaces|a|"),
            ("/api/v1/namespaces/a/status", "v1||namespaces|a|status"),
            ("/api/v1/namespaces/a/pods?watch=true", "v1|a|pods||"),
            ("/api/v1/namespaces/a/pods/b/log", "v1|a|pods|b|log"),
            ("/apis/x.io/v2/roles/a%3Ab", "x.io/v2||roles|a:b|"),
        ] {
            let it = Place::of(target);
            let version = it.api_version();
            let parts = [&*version, it.namespace, it.plural, &it.name, it.subresource];
            assert_eq!(parts.join("|"), expected);
        }
    }
}

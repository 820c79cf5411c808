//! What the user types after `--extension`.

use std::path::Path;

use kube_schema::Extension;
use plugin_support::url::Url;

const KEYS: [&str; 9] = [
    "name",
    "version",
    "crd-manifest",
    "crd-chart",
    "crd-chart-repo",
    "crd-chart-version",
    "crd-chart-values",
    "crd-cluster",
    "crd-cluster-context",
];
const REPEATABLE_KEYS: [&str; 2] = ["crd-manifest", "crd-cluster"];

const EXAMPLE: &str = r#"--extension "name=gateway crd-manifest=crds.yaml""#;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Arguments {
    pub name: String,
    pub version: String,
    /// Files, directories, globs and URLs.
    pub manifests: Vec<String>,
    pub chart: Option<Chart>,
    /// The API groups, or the names, of CRDs to read from the cluster.
    pub in_cluster: Vec<String>,
    pub context: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Chart {
    pub chart: String,
    pub repository: Option<String>,
    pub version: Option<String>,
    pub values_file: Option<String>,
}

impl Arguments {
    pub fn parse(words: &[String]) -> Result<Self, String> {
        let pairs = pairs(words)?;
        let all = |key: &str| -> Vec<String> {
            pairs
                .iter()
                .filter(|(given, _)| *given == key)
                .map(|(_, value)| (*value).to_owned())
                .collect()
        };
        let one = |key: &str| all(key).pop();
        for source in ["crd-chart", "crd-cluster"]
            .into_iter()
            .filter(|source| one(source).is_none())
        {
            if let Some((key, _)) = pairs.iter().find(|(key, _)| key.starts_with(source)) {
                return Err(format!(
                    "`{key}` has no effect without `{source}`: add that, or remove it"
                ));
            }
        }
        let manifests = all("crd-manifest");
        let default_name = manifests
            .first()
            .and_then(|first| stem(first))
            .unwrap_or("crds");
        let arguments = Self {
            name: one("name").unwrap_or_else(|| default_name.to_owned()),
            version: one("version").unwrap_or_else(|| "1.0.0".to_owned()),
            manifests,
            chart: one("crd-chart").map(|chart| Chart {
                chart,
                repository: one("crd-chart-repo"),
                version: one("crd-chart-version"),
                values_file: one("crd-chart-values"),
            }),
            in_cluster: all("crd-cluster"),
            context: one("crd-cluster-context"),
        };
        if arguments.manifests.is_empty()
            && arguments.chart.is_none()
            && arguments.in_cluster.is_empty()
        {
            return Err(format!(
                "say where the CRDs are, with crd-manifest, crd-chart or crd-cluster, as in \
                 {EXAMPLE}"
            ));
        }
        Extension::check_identity(&arguments.name, &arguments.version)
            .map_err(|error| error.to_string())?;
        Ok(arguments)
    }
}

/// An error quotes no value, since a URL may hold a password.
fn pairs(words: &[String]) -> Result<Vec<(&str, &str)>, String> {
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    for (position, word) in (1..).zip(words) {
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let Some((key, value)) = word.split_once('=').filter(|(key, _)| is_key(key)) else {
            return Err(format!(
                "argument {position} is not of the form key=value, as in {EXAMPLE}"
            ));
        };
        if !KEYS.contains(&key) {
            return Err(format!(
                "there is no argument `{key}`; choose from {}",
                KEYS.join(", ")
            ));
        }
        if value.is_empty() {
            return Err(format!("`{key}` needs a value right after the `=`"));
        }
        if !REPEATABLE_KEYS.contains(&key) && pairs.iter().any(|(earlier, _)| *earlier == key) {
            return Err(format!("`{key}` is given twice; keep one"));
        }
        pairs.push((key, value));
    }
    Ok(pairs)
}

/// The name of a file, directory or URL without its extension. A glob or a bare host has none.
fn stem(location: &str) -> Option<&str> {
    let path = Url::parse(location).map_or(location, |url| url.path());
    Path::new(path)
        .file_stem()?
        .to_str()
        .filter(|stem| !stem.contains(['*', '?', '[']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments, String> {
        Arguments::parse(
            &line
                .split_whitespace()
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn the_name_comes_from_the_first_manifest() {
        for (line, name) in [
            (
                "crd-manifest=deploy/gateway-api.yaml crd-manifest=b.yaml",
                "gateway-api",
            ),
            ("crd-manifest=config/bases/", "bases"),
            (
                "crd-manifest=https://me:pw@example.test/v1/argo.yaml?ref=a/b",
                "argo",
            ),
            ("crd-manifest=https://me:pw@example.test", "crds"),
            ("crd-manifest=deploy/*.yaml", "crds"),
            ("crd-manifest=.", "crds"),
            ("crd-cluster=cert-manager.io", "crds"),
            ("crd-manifest=a.b.yaml name=shop", "shop"),
        ] {
            let arguments = parse(line).unwrap();
            assert_eq!(
                (&*arguments.name, &*arguments.version),
                (name, "1.0.0"),
                "{line}"
            );
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (line, cause) in [
            ("", "say where the CRDs are"),
            (
                "name=a crds.yaml",
                "argument 2 is not of the form key=value",
            ),
            ("https://me:hunter2@example.test/?a=b", "argument 1 is not"),
            (
                "crd-manifests=a.yaml",
                "no argument `crd-manifests`; choose from name, version, crd-manifest",
            ),
            ("crd-manifest=", "`crd-manifest` needs a value"),
            ("name=a name=b", "`name` is given twice"),
            (
                "crd-manifest=a.yaml crd-chart-version=1.0.0",
                "no effect without `crd-chart`",
            ),
            (
                "crd-manifest=cert-manager.crds.yaml",
                r#""cert-manager.crds" cannot name a package; give name="#,
            ),
            (
                "crd-manifest=a.yaml name=kubernetes",
                "cannot name a package",
            ),
            ("crd-manifest=a.yaml version=v1.0", "three numbers"),
        ] {
            let error = parse(line).unwrap_err();
            assert!(
                error.contains(cause) && !error.contains("hunter2"),
                "{line}: {error}"
            );
        }
    }

    #[test]
    fn mutated_arguments_give_a_legal_package_or_advice() {
        let line = b"version=1.2.3 crd-manifest=https://example.test/a.yaml?b crd-chart=./c crd-chart-values=v.yaml";
        let (mut rng, mut accepted) = (fastrand::Rng::with_seed(7), 0);
        for _ in 0..5000 {
            let mut bytes = line.to_vec();
            for _ in 0..rng.usize(1..5) {
                bytes[rng.usize(..line.len())] = if rng.bool() {
                    rng.u8(..)
                } else {
                    line[rng.usize(..line.len())]
                };
            }
            match parse(&String::from_utf8_lossy(&bytes)) {
                Ok(arguments) => {
                    Extension::check_identity(&arguments.name, &arguments.version).unwrap();
                    accepted += 1;
                }
                Err(error) => {
                    let advice = [
                        "as in",
                        "choose from",
                        "give name=",
                        "remove it",
                        "needs a value",
                        "keep one",
                    ];
                    assert!(advice.iter().any(|words| error.contains(words)), "{error}");
                }
            }
        }
        assert!(accepted > 100, "{accepted}");
    }
}

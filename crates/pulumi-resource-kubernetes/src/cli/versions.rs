//! Standing in for the official plugin: which of its releases we serve, and what users should know.

use std::sync::LazyLock;

use kube_schema::SDK_VERSION;
use pulumi_provider::{Context, Fit, Map, Value, Version, installed_version};

use crate::settings::UPSERT_EXISTING_OBJECTS;

/// The release of the official provider whose behaviour we match.
static MATCHED: LazyLock<Version> = LazyLock::new(|| {
    SDK_VERSION
        .parse()
        .expect("SDK_VERSION is a semantic version")
});

/// What `uninstall` ends with.
pub(crate) const WAY_BACK: &str = "Now run `pulumi refresh` in each stack that has CRDs, or a \
    Chart with hooks. It restores the state that the official provider expects, and writes nothing \
    to the cluster.";

/// The version that we were installed as, or else the one that we match.
pub(crate) fn installed() -> &'static str {
    static INSTALLED: LazyLock<Option<String>> =
        LazyLock::new(|| installed_version("kubernetes").map(|version| version.to_string()));
    INSTALLED.as_deref().unwrap_or(SDK_VERSION)
}

/// Whether we can take the place of an official release.
pub(crate) fn fit(wanted: &Version) -> Fit {
    let ours = format!("this plugin behaves as {}.{}", MATCHED.major, MATCHED.minor);
    match (wanted.major, wanted.minor) {
        (..=3, _) => Fit::Refuse(format!(
            "{ours}, whose defaults and state differ. Upgrade the SDK to 4.x and run `pulumi up` \
             with the official plugin first"
        )),
        (5.., _) => Fit::Refuse(format!(
            "{ours}, and does not know what the next major version changed"
        )),
        (4, ..29) => Fit::Warn(format!(
            "releases before 4.29 took over an object that already existed, but {ours}, where \
             creating one fails. Set `kubernetes:upsertExistingObjects` to true to keep the old \
             behaviour"
        )),
        (4, minor) if minor > MATCHED.minor => Fit::Warn(format!(
            "{ours}, so options added since then have no effect"
        )),
        (4, _) => Fit::Good,
    }
}

/// Warns about the SDK that a provider's arguments came from.
///
/// When the plugin is found on `PATH`, it serves versions that no `install` has seen.
pub(crate) fn warn_about_sdk(cx: &Context, arguments: &Map) {
    let version = arguments
        .get("version")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let Ok(sdk) = Version::parse(version.trim_start_matches('v')) else {
        return;
    };
    // The warning about an older 4.x is advice to set this option.
    let is_older_minor = sdk.major == MATCHED.major && sdk < *MATCHED;
    if is_older_minor && arguments.contains_key(UPSERT_EXISTING_OBJECTS.key()) {
        return;
    }
    if let Fit::Warn(reason) | Fit::Refuse(reason) = fit(&sdk) {
        cx.warning(format!("the SDK is {sdk}: {reason}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warnings(config: serde_json::Value) -> String {
        let cx = Context::detached();
        warn_about_sdk(&cx, Value::from(config).as_object().unwrap());
        cx.logs().into_iter().map(|log| log.message).collect()
    }

    #[test]
    fn each_range_of_releases_gets_its_own_warning() {
        for (version, expected) in [
            ("3.30.2", "Upgrade the SDK"),
            ("4.28.9", "upsertExistingObjects"),
            ("v4.35.0-alpha.1", "added since"),
            ("5.0.0", "next major"),
        ] {
            assert!(
                warnings(serde_json::json!({"version": version})).contains(expected),
                "{version}"
            );
        }
        for version in ["4.29.0", "4.34.2", "4.34.9", ""] {
            assert_eq!(warnings(serde_json::json!({"version": version})), "");
        }
    }

    #[test]
    fn choosing_how_to_treat_existing_objects_ends_that_warning_alone() {
        assert_eq!(
            warnings(serde_json::json!({"version": "4.18.0", "upsertExistingObjects": "false"})),
            ""
        );
        assert_ne!(
            warnings(serde_json::json!({"version": "4.40.0", "upsertExistingObjects": "false"})),
            ""
        );
    }
}

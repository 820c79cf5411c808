//! Standing in for the official plugin: which of its releases we serve, and what their users should know.

use std::sync::LazyLock;

use pulumi_provider::{Context, Fit, Map, Value, Version, installed_version};

use crate::provider::VERSION;

static MATCHED: LazyLock<Version> =
    LazyLock::new(|| VERSION.parse().expect("VERSION is a semantic version"));

/// The version that we were installed as, or else the one that we match.
pub fn version() -> &'static str {
    static INSTALLED: LazyLock<Option<String>> =
        LazyLock::new(|| installed_version("kubernetes").map(|it| it.to_string()));
    INSTALLED.as_deref().unwrap_or(VERSION)
}

/// Whether we can take the place of an official release.
pub fn fit(wanted: &Version) -> Fit {
    let ours = format!("this plugin behaves as {}.{}", MATCHED.major, MATCHED.minor);
    match (wanted.major, wanted.minor) {
        (..=3, _) => Fit::Refuse(format!(
            "{ours}, whose defaults and state differ. Upgrade the SDK to 4.x and run `pulumi up` with the official \
             plugin first"
        )),
        (5.., _) => Fit::Refuse(format!(
            "{ours}, and does not know what the next major version changed"
        )),
        (_, ..29) => Fit::Warn(format!(
            "releases before 4.29 took over an object that already existed, but {ours}, where creating one fails. \
             Set `kubernetes:upsertExistingObjects` to true to keep the old behaviour"
        )),
        (_, minor) if minor > MATCHED.minor => Fit::Warn(format!(
            "{ours}, so options added since then have no effect"
        )),
        _ => Fit::Good,
    }
}

/// Warns about the SDK that a provider's configuration came from. On `PATH` we serve versions that no `install` saw.
pub fn warn_about_sdk(cx: &Context, config: &Map) {
    let asked = config.get("version").and_then(Value::as_str);
    let Some(sdk) = asked.and_then(|text| Version::parse(text.trim_start_matches('v')).ok()) else {
        return;
    };
    let has_chosen = sdk.major == MATCHED.major
        && sdk < *MATCHED
        && config.contains_key("upsertExistingObjects");
    match fit(&sdk) {
        Fit::Warn(reason) | Fit::Refuse(reason) if !has_chosen => {
            cx.warning(format!("the SDK is {sdk}: {reason}"))
        }
        _ => {}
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

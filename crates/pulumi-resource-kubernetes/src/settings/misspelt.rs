//! Warnings about a key or an annotation that is nearly the name of a setting.
//!
//! A name that is close to none passes in silence: it may belong to a newer release or another
//! tool.

use std::collections::BTreeSet;

use plugin_support::spelling::nearest;
use serde_json::Value as Json;

use super::lookup::Settings;
use super::table::{OFFICIAL_ANNOTATIONS, OUR_OWN, all_rows};

const DOMAIN: &str = "pulumi.com";

/// A warning for each misspelt argument of the provider and `kubernetes:` key of the stack.
pub(crate) fn misspelt_keys(settings: &Settings) -> Vec<String> {
    let top_level = settings.arguments.keys().chain(settings.stack.keys());
    let mut warnings = BTreeSet::new();
    for key in top_level {
        warnings.extend(check_key(key, nearest_top_level_key(key)));
    }
    for key in settings.members.keys() {
        warnings.extend(check_key(key, nearest_member(key).as_deref()));
    }
    warnings.into_iter().collect()
}

/// A warning for each misspelt `pulumi.com/` annotation of an object.
pub(crate) fn misspelt_annotations(object: &Json) -> Vec<String> {
    let Some(annotations) = object["metadata"]["annotations"].as_object() else {
        return Vec::new();
    };
    let check = |given: &String| {
        let meant = nearest_annotation(given)?;
        Some(warning(given, &format!("{DOMAIN}/{meant}")))
    };
    annotations.keys().filter_map(check).collect()
}

fn check_key(given: &str, nearest: Option<&str>) -> Option<String> {
    let meant = nearest.filter(|nearest| *nearest != given)?;
    Some(warning(
        &format!("kubernetes:{given}"),
        &format!("kubernetes:{meant}"),
    ))
}

fn warning(given: &str, meant: &str) -> String {
    format!("`{given}` is not a setting, and has no effect. Did you mean `{meant}`?")
}

fn nearest_top_level_key(given: &str) -> Option<&'static str> {
    let keys = all_rows().filter_map(|row| row.key()?.split('.').next());
    nearest(given, keys)
}

/// `given` is of the form `object.member`.
fn nearest_member(given: &str) -> Option<String> {
    let (object, member) = given.split_once('.')?;
    let members = all_rows().filter_map(|row| row.option?.strip_prefix(object)?.strip_prefix('.'));
    Some(format!("{object}.{}", nearest(member, members)?))
}

/// The name after `pulumi.com/` that was meant, unless `given` is right or is not Pulumi's.
fn nearest_annotation(given: &str) -> Option<&'static str> {
    let (domain, name) = given.split_once('/')?;
    let is_for_pulumi = domain == "pulumi" || nearest(domain, [DOMAIN]).is_some();
    if !is_for_pulumi || all_rows().any(|row| row.annotation == Some(given)) {
        return None;
    }
    // The provider's own bookkeeping is nothing to suggest.
    let for_users = OUR_OWN.iter().chain(OFFICIAL_ANNOTATIONS);
    let names = for_users.filter_map(|row| row.annotation?.rsplit('/').next());
    nearest(name, names)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn suggestions(warnings: &[String]) -> Vec<&str> {
        let names = warnings.iter().map(|text| text.rsplit('`').nth(1).unwrap());
        names.collect()
    }

    #[test]
    fn a_key_that_is_close_to_a_real_one_gets_the_right_name() {
        for (arguments, expected) in [
            (
                json!({"compactStat": "true"}),
                &["kubernetes:compactState"][..],
            ),
            (json!({"kubeConfig": "a"}), &["kubernetes:kubeconfig"]),
            (
                json!({"enable_server_side_apply": "false"}),
                &["kubernetes:enableServerSideApply"],
            ),
            (
                json!({"kubeClientSettings": {"qsp": 1, "burst": 1}}),
                &["kubernetes:kubeClientSettings.qps"],
            ),
            (json!({"version": "4.34.2", "pluginDownloadURL": "a"}), &[]),
            (
                json!({"context": "a", "enableDryRun": "true", "somethingNew": 1}),
                &[],
            ),
        ] {
            let warnings = misspelt_keys(&Settings::for_test(arguments.clone(), &[]));
            assert_eq!(suggestions(&warnings), expected, "{arguments}");
        }
    }

    #[test]
    fn a_stack_key_is_reported_once_and_for_explicit_providers_too() {
        let stack = [("PULUMI_CONFIG", r#"{"awaitall": "true"}"#)];
        for arguments in [json!({}), json!({"awaitall": "true"})] {
            let warnings = misspelt_keys(&Settings::for_test(arguments, &stack));
            assert_eq!(suggestions(&warnings), ["kubernetes:awaitAll"]);
        }
    }

    #[test]
    fn an_annotation_that_is_close_to_a_real_one_gets_the_right_name() {
        for (given, expected) in [
            ("pulumi.com/skipawait", &["pulumi.com/skipAwait"][..]),
            ("pulumi.com/skipWait", &["pulumi.com/skipAwait"]),
            ("pulumi.com/timeout-seconds", &["pulumi.com/timeoutSeconds"]),
            ("pulumi.io/patchForce", &["pulumi.com/patchForce"]),
            ("pulumi.com/initialApiVersion", &[]),
            ("pulumi.com/reconciliation-request", &[]),
            ("pulumi.com/claims", &[]),
            ("example.com/skipAwait", &[]),
        ] {
            let object = json!({"metadata": {"annotations": {given: "true"}}});
            let warnings = misspelt_annotations(&object);
            assert_eq!(suggestions(&warnings), expected, "{given}");
        }
    }

    #[test]
    fn no_real_name_gets_a_warning() {
        for row in all_rows() {
            if let Some(name) = row.annotation {
                assert_eq!(nearest_annotation(name), None);
            }
            let arguments = match row.key().map(|key| (key, key.split_once('.'))) {
                Some((_, Some((object, member)))) => json!({object: {member: "1"}}),
                Some((key, None)) => json!({key: "1"}),
                None => continue,
            };
            let warnings = misspelt_keys(&Settings::for_test(arguments, &[]));
            assert!(warnings.is_empty(), "{warnings:?}");
        }
    }
}

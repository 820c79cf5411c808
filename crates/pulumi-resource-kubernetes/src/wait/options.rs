//! The stack's settings for waits.

use std::time::Duration;

use kube_engine::ready::CustomRules;
use serde_json::Value;

const USUAL_LOG_LINES: usize = 20;
const MOST_LOG_LINES: usize = 200;

/// How waits behave where an object's annotations say nothing.
#[derive(Clone, Debug)]
pub struct Options {
    /// Whether kinds with no rule get the generic one.
    pub(super) all: bool,
    pub(super) rules: CustomRules,
    pub(super) grace: Option<Duration>,
    pub(super) log_lines: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            all: false,
            rules: CustomRules::default(),
            grace: None,
            log_lines: USUAL_LOG_LINES,
        }
    }
}

impl Options {
    /// Reads the settings. `lookup` gives the text of one.
    pub fn read(lookup: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let mut options = Self::default();
        let mut with = |key: &str, apply: fn(&mut Self, &str) -> Result<(), String>| {
            let Some(text) = lookup(key).filter(|text| !text.trim().is_empty()) else {
                return Ok(());
            };
            apply(&mut options, &text).map_err(|reason| format!("kubernetes:{key}: {reason}"))
        };
        with("awaitAll", |options, text| {
            options.all = text == "true";
            Ok(())
        })?;
        with("errorGraceSeconds", |options, text| {
            parse_seconds(text).map(|grace| options.grace = Some(grace))
        })?;
        with("crashLogLines", |options, text| {
            parse_log_lines(text).map(|lines| options.log_lines = lines)
        })?;
        with("readinessPresets", |options, text| {
            let names = serde_json::from_str::<Vec<String>>(text);
            let names = names
                .unwrap_or_else(|_| text.split(',').map(|name| name.trim().to_owned()).collect());
            names
                .iter()
                .try_for_each(|name| options.rules.add_preset(name))
        })?;
        with("readinessRules", |options, text| {
            let rules: Value = kube_yaml::document(text).map_err(|error| error.to_string())?;
            options.rules.add(&rules)
        })?;
        Ok(options)
    }
}

pub(super) fn parse_seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim()
        .parse()
        .map_err(|_| format!("{text:?} is not a whole number of seconds, such as 60"))?;
    Ok(Duration::from_secs(seconds))
}

pub(super) fn parse_log_lines(text: &str) -> Result<usize, String> {
    let lines = text
        .trim()
        .parse()
        .ok()
        .filter(|&lines| lines <= MOST_LOG_LINES);
    lines.ok_or_else(|| format!("{text:?} is not a number of lines from 0 to {MOST_LOG_LINES}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(key: &str, text: &str) -> Result<Options, String> {
        Options::read(|asked| (asked == key).then(|| text.to_owned()))
    }

    #[test]
    fn presets_are_off_until_named_in_a_list_or_with_commas() {
        let certificate = json!({"apiVersion": "cert-manager.io/v1", "kind": "Certificate"});
        assert!(read("", "").unwrap().rules.find(&certificate).is_none());
        for text in [
            "cert-manager",
            "argo-cd, cert-manager",
            r#"["gateway-api","cert-manager"]"#,
        ] {
            assert!(
                read("readinessPresets", text)
                    .unwrap()
                    .rules
                    .find(&certificate)
                    .is_some(),
                "{text}"
            );
        }
    }

    #[test]
    fn a_wrong_setting_is_named_with_its_remedy() {
        for (key, text, remedy) in [
            (
                "readinessPresets",
                "certmanager",
                "Choose from argo-cd, cert-manager, gateway-api, prometheus-operator",
            ),
            (
                "readinessRules",
                r#"{"a.io/v1/B": {"ready": "condition=A"}}"#,
                "with no version",
            ),
            (
                "readinessRules",
                r#"{"a.io/B": {"redy": "condition=A"}}"#,
                "`redy` is not one of",
            ),
            (
                "readinessRules",
                r#"{"a.io/B": {"ready": []}}"#,
                "at least one condition",
            ),
            ("errorGraceSeconds", "1m", "whole number of seconds"),
            ("crashLogLines", "-1", "from 0 to 200"),
        ] {
            let error = read(key, text).unwrap_err();
            assert!(error.contains(key) && error.contains(remedy), "{error}");
        }
    }
}

//! Finding a setting's value.
//!
//! The first of these places that has the setting wins:
//!
//! 1. the annotation on the object
//! 2. the provider's argument
//! 3. the stack's key
//! 4. the variable
//! 5. the default, which may depend on the SDK's version

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use kube_engine::kubeconfig::Environment;
use pulumi_provider::{Error, Map, Result, Value, Version, installed_version};
use serde_json::Value as Json;

use super::row::{Row, Setting};
use super::table::{ENABLE_DRY_RUN, SERVER_SIDE_APPLY, all_rows};
use super::types::Parse;

type Texts = BTreeMap<String, String>;

/// The settings of one provider.
///
/// All are kept as text, since SDKs send booleans, numbers and objects both as such and as JSON.
pub(crate) struct Settings {
    pub(super) arguments: Texts,
    /// The members of the arguments that are objects, under names such as `kubeClientSettings.qps`.
    pub(super) members: Texts,
    /// The stack's `kubernetes:` keys. The engine passes them to explicit providers too.
    pub(super) stack: Texts,
    pub environment: Environment,
    /// The release of the official provider that the program asks for, if that is known.
    sdk: Option<Version>,
}

/// A setting's text, and the name under which it was given.
struct Given<'a> {
    name: &'static str,
    text: &'a str,
}

impl Settings {
    /// An argument that is not known yet counts as not given.
    pub fn new(arguments: &Map, environment: Environment) -> Self {
        let arguments: Texts = arguments
            .iter()
            .filter(|(_, value)| !value.is_null() && !value.contains_unknown())
            .map(|(name, value)| (name.clone(), text_of(value)))
            .collect();
        let stack = environment
            .get("PULUMI_CONFIG")
            .and_then(|json| serde_json::from_str(json).ok());
        let named = arguments.get("version");
        let named = named.and_then(|text| Version::parse(text.trim_start_matches('v')).ok());
        Self {
            sdk: named.or_else(|| installed_version("kubernetes")),
            members: members(&arguments),
            arguments,
            stack: stack.unwrap_or_default(),
            environment,
        }
    }

    pub fn pulumi_home(&self) -> Option<PathBuf> {
        match self.environment.get("PULUMI_HOME") {
            Some(home) => Some(home.into()),
            None => Some(self.environment.home.as_ref()?.join(".pulumi")),
        }
    }

    /// The setting's value for the provider as a whole.
    pub fn get<T: Parse>(&self, setting: &Setting<T>) -> T {
        let given = self.find(&setting.row).map(|given| given.text);
        setting.parse_or_default(given.or_else(|| self.default_of_version_3(&setting.row)))
    }

    /// Whether a preview sends each create to the server as a dry run.
    pub fn previews_creates(&self) -> bool {
        self.get(&SERVER_SIDE_APPLY) || (self.version_3().is_some() && self.get(&ENABLE_DRY_RUN))
    }

    fn version_3(&self) -> Option<&Version> {
        self.sdk.as_ref().filter(|sdk| sdk.major == 3)
    }

    /// Of the 3.x releases, only 3.22.0 applied on the server without being asked.
    fn default_of_version_3(&self, row: &Row) -> Option<&'static str> {
        let sdk = self.version_3()?;
        let is_off =
            row.option == SERVER_SIDE_APPLY.row.option && (sdk.minor, sdk.patch) != (22, 0);
        is_off.then_some("false")
    }

    /// The setting's value for one object, whose annotation wins.
    pub fn get_for<T: Parse>(&self, setting: &Setting<T>, object: &Json) -> T {
        match setting.row.annotation_on(object).map(T::parse) {
            Some(Ok(annotated)) => annotated,
            _ => self.get(setting),
        }
    }

    /// The setting's value as if its variable were not set.
    pub fn get_without_variable<T: Parse>(&self, setting: &Setting<T>) -> T {
        let row = Row {
            variable: None,
            ..setting.row
        };
        self.get(&Setting::new(row))
    }

    /// Whether a switch is given as something other than `true` or `false`.
    pub fn is_doubtful<T>(&self, setting: &Setting<T>) -> bool {
        let given = self.find(&setting.row);
        given.is_some_and(|given| doubt_about(&setting.row, given.text).is_some())
    }

    /// Fails on the first setting that cannot be parsed. Gives warnings about the doubtful ones.
    pub fn validate(&self) -> Result<Vec<String>> {
        for name in object_options() {
            if parse_object(&self.arguments, name).is_none() {
                return Err(Error::new(format!(
                    "`{name}` must be a JSON object, with its settings as keys"
                )));
            }
        }
        let mut warnings = Vec::new();
        for row in all_rows() {
            let Some(Given { name, text }) = self.find(row) else {
                continue;
            };
            // A setting of ours goes by its key, even where the variable gave it.
            let key = row.stack_key.unwrap_or(name);
            let origin = if key == name {
                String::new()
            } else {
                format!(" (from {name})")
            };
            if let Err(reason) = (row.validate)(text) {
                return Err(Error::new(match row.stack_key {
                    Some(_) => format!("kubernetes:{key}{origin}: {reason}"),
                    None => format!("invalid value specified for {name}: {reason}"),
                }));
            }
            if let Some(doubt) = doubt_about(row, text) {
                warnings.push(format!("`{key}`{origin} {doubt}"));
            }
        }
        Ok(warnings)
    }

    fn find(&self, row: &Row) -> Option<Given<'_>> {
        let is_member = row.option.is_some_and(|option| option.contains('.'));
        let arguments = if is_member {
            &self.members
        } else {
            &self.arguments
        };
        let places = [
            (row.key(), arguments),
            (row.stack_key, &self.stack),
            (row.variable, &self.environment.variables),
        ];
        let given = places.into_iter().find_map(|(name, texts)| {
            let name = name?;
            let text = row.usual_spelling(texts.get(name)?);
            Some(Given { name, text })
        })?;
        if asks_for_default(row, given.text) {
            return None;
        }
        Some(given)
    }
}

/// An annotation whose text cannot be parsed.
pub(crate) struct InvalidAnnotation {
    pub name: &'static str,
    pub reason: String,
}

/// The annotations of an object that cannot be parsed. One that is not known yet passes.
pub(crate) fn invalid_annotations(object: &Json) -> Vec<InvalidAnnotation> {
    let invalid = |row: &Row| {
        let name = row.annotation?;
        let reason = (row.validate)(row.annotation_on(object)?).err()?;
        Some(InvalidAnnotation { name, reason })
    };
    all_rows().filter_map(invalid).collect()
}

/// A warning for each switch among an object's annotations that is neither `true` nor `false`.
pub(crate) fn doubtful_annotations(object: &Json) -> Vec<String> {
    let warning = |row: &Row| {
        let doubt = doubt_about(row, row.annotation_on(object)?)?;
        Some(format!("`{}` {doubt}", row.annotation?))
    };
    all_rows().filter_map(warning).collect()
}

/// Whoever wrote `True` or `1` for a switch probably meant to turn it on.
fn doubt_about(row: &Row, text: &str) -> Option<String> {
    if !row.is_switch || text == "true" || text == "false" {
        return None;
    }
    let effect = if row.is_optional {
        "does not count as true"
    } else {
        "counts as false"
    };
    Some(format!(
        "is {text:?}, which {effect}. Write `true` or `false`, in lower case."
    ))
}

/// An empty text asks for the default. But the official provider takes an empty switch for false.
fn asks_for_default(row: &Row, text: &str) -> bool {
    if row.stack_key.is_some() {
        return text.trim().is_empty();
    }
    text.is_empty() && !row.is_switch
}

fn text_of(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.to_json().to_string(),
    }
}

/// The options that are objects with settings in them, such as `kubeClientSettings`.
fn object_options() -> BTreeSet<&'static str> {
    all_rows()
        .filter_map(|row| row.option?.split_once('.'))
        .map(|(object, _member)| object)
        .collect()
}

/// An argument as an object, which is empty if it is not given. `None` if it is something else.
fn parse_object(arguments: &Texts, name: &str) -> Option<serde_json::Map<String, Json>> {
    let Some(text) = arguments.get(name).filter(|text| !text.is_empty()) else {
        return Some(serde_json::Map::new());
    };
    let object_or_null: Option<_> = serde_json::from_str(text).ok()?;
    Some(object_or_null.unwrap_or_default())
}

fn members(arguments: &Texts) -> Texts {
    let mut members = Texts::new();
    for object in object_options() {
        for (key, value) in parse_object(arguments, object).unwrap_or_default() {
            if !value.is_null() && value != "" {
                members.insert(format!("{object}.{key}"), text_of(&value.into()));
            }
        }
    }
    members
}

#[cfg(test)]
impl Settings {
    /// Settings with these arguments and variables, and nothing from the process.
    pub fn for_test(arguments: Json, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter();
        let environment = Environment {
            variables: variables
                .map(|(name, text)| (name.to_string(), text.to_string()))
                .collect(),
            ..Environment::default()
        };
        let arguments = Value::from_wire_json(arguments).unwrap();
        Self::new(arguments.as_object().unwrap(), environment)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::settings::table::*;

    #[test]
    fn each_place_wins_over_those_after_it() {
        for (annotation, argument, stack, variable, expected) in [
            (Some("1"), Some("2"), Some("3"), Some("4"), 1),
            (None, Some("2"), Some("3"), Some("4"), 2),
            (None, None, Some("3"), Some("4"), 3),
            (None, None, None, Some("4"), 4),
            (None, None, None, None, 20),
            (None, Some(""), Some("3"), Some("4"), 20),
            (Some(kube_types::UNKNOWN), None, Some("3"), None, 3),
        ] {
            let stack = stack.map(|text| json!({"crashLogLines": text}).to_string());
            let variables = [
                ("PULUMI_CONFIG", stack.as_deref().unwrap_or("")),
                ("PULUMI_K8S_CRASH_LOG_LINES", variable.unwrap_or("")),
            ];
            let settings = Settings::for_test(json!({"crashLogLines": argument}), &variables);
            let object =
                json!({"metadata": {"annotations": {"pulumi.com/crashLogLines": annotation}}});
            assert_eq!(settings.get_for(&CRASH_LOG_LINES, &object).0, expected);
        }
    }

    #[test]
    fn an_explicit_provider_does_not_take_official_options_from_the_stack() {
        let stack = r#"{"context": "production", "compactState": "true"}"#;
        let settings = Settings::for_test(json!({}), &[("PULUMI_CONFIG", stack)]);
        assert_eq!(settings.get(&CONTEXT), None);
        assert_eq!(settings.get(&COMPACT_STATE), Some(true));
    }

    #[test]
    fn a_switch_that_is_not_exactly_true_is_false_with_a_warning() {
        for (given, is_on, warnings) in [
            (json!(null), true, 0),
            (json!(true), true, 0),
            (json!("false"), false, 0),
            (json!("True"), false, 1),
            (json!(""), false, 1),
        ] {
            let settings = Settings::for_test(json!({"enableServerSideApply": given}), &[]);
            assert_eq!(settings.get(&SERVER_SIDE_APPLY), is_on, "{given}");
            assert_eq!(settings.validate().unwrap().len(), warnings, "{given}");
        }
    }

    #[test]
    fn some_switches_may_be_written_in_any_case() {
        for (given, is_on, warnings) in [("True", true, 0), ("FALSE", false, 0), ("1", false, 1)] {
            let settings = Settings::for_test(json!({"enableSecretMutable": given}), &[]);
            assert_eq!(settings.get(&SECRET_MUTABLE), is_on, "{given}");
            assert_eq!(settings.validate().unwrap().len(), warnings, "{given}");
        }
        let annotations = json!({"pulumi.com/deleteOnlyIfEmpty": "TRUE"});
        let object = json!({"metadata": {"annotations": annotations}});
        let protected = DELETE_ONLY_IF_EMPTY.on(&object);
        assert!(matches!(protected, crate::settings::Protected::Everything));
    }

    #[test]
    fn version_3_applies_on_the_client_unless_it_is_told_otherwise() {
        let variable = [("PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY", "true")];
        for (version, option, variables, on_server, previews_creates) in [
            ("3.24.2", "", &[][..], false, false),
            ("v3.30.2", "", &[], false, false),
            ("3.24.2", "enableServerSideApply", &[], true, true),
            ("3.24.2", "", &variable, true, true),
            ("3.24.2", "enableDryRun", &[], false, true),
            ("3.24.2", "enableReplaceCRD", &[], false, false),
            ("3.22.0", "", &[], true, true),
            ("4.0.0", "", &[], true, true),
        ] {
            let arguments = json!({"version": version, option: "true"});
            let settings = Settings::for_test(arguments, variables);
            let found = (
                settings.get(&SERVER_SIDE_APPLY),
                settings.previews_creates(),
            );
            assert_eq!(found, (on_server, previews_creates), "{version} {option}");
        }
        let arguments =
            json!({"version": "4.0.0", "enableServerSideApply": false, "enableDryRun": true});
        assert!(!Settings::for_test(arguments, &[]).previews_creates());
    }

    #[test]
    fn a_bad_value_names_the_place_that_it_came_from() {
        let validated = |name, text| Settings::for_test(json!({}), &[(name, text)]).validate();
        let warnings = validated("PULUMI_K8S_AWAIT_ALL", "1").unwrap();
        assert!(warnings[0].starts_with("`awaitAll` (from PULUMI_K8S_AWAIT_ALL) is \"1\""));
        let error = validated("PULUMI_K8S_CRASH_LOG_LINES", "many").unwrap_err();
        assert!(
            error
                .message()
                .contains("(from PULUMI_K8S_CRASH_LOG_LINES)")
        );

        for (text, warnings) in [
            ("yes", 1),
            ("true", 0),
            ("false", 0),
            (kube_types::UNKNOWN, 0),
        ] {
            let annotations = json!({"pulumi.com/deleteOnlyIfEmpty": text});
            let object = json!({"metadata": {"annotations": annotations}});
            assert_eq!(doubtful_annotations(&object).len(), warnings, "{text}");
        }
    }

    #[test]
    fn a_member_is_read_from_an_object_or_from_its_json() {
        let variables = [("PULUMI_K8S_CLIENT_QPS", "7")];
        for (given, with_variable, without) in [
            (json!({"qps": 2}), Some(2.0), Some(2.0)),
            (json!(r#"{"qps": "0.5"}"#), Some(0.5), Some(0.5)),
            (json!({"burst": 1}), Some(7.0), None),
        ] {
            let settings = Settings::for_test(json!({"kubeClientSettings": given}), &variables);
            assert_eq!(settings.get(&CLIENT_QPS), with_variable);
            assert_eq!(settings.get_without_variable(&CLIENT_QPS), without);
        }
    }
}

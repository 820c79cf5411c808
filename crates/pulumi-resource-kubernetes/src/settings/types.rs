//! The types that a setting can have, and how each is read from text.

use std::path::PathBuf;
use std::time::Duration;

use kube_engine::ready::{CustomRules, Expression};
use serde_json::Value as Json;

const MOST_LOG_LINES: usize = 200;

pub(crate) trait Parse: Default {
    /// What the docs call the type.
    const NAME: &'static str;
    const IS_SWITCH: bool = false;
    /// Whether leaving it out means something of its own.
    const IS_OPTIONAL: bool = false;

    /// The error says what is wrong, and what would be right.
    fn parse(text: &str) -> Result<Self, String>;
}

/// A setting with no default.
impl<T: Parse> Parse for Option<T> {
    const NAME: &'static str = T::NAME;
    const IS_SWITCH: bool = T::IS_SWITCH;
    const IS_OPTIONAL: bool = true;

    fn parse(text: &str) -> Result<Self, String> {
        T::parse(text).map(Some)
    }
}

impl Parse for bool {
    const NAME: &'static str = "switch";
    const IS_SWITCH: bool = true;

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text == "true")
    }
}

/// Which of the objects in a Namespace, or of a CRD, stop its delete.
#[derive(Default)]
pub(crate) enum Protected {
    Nothing,
    /// Those that another person, tool or stack deployed.
    #[default]
    Deployed,
    Everything,
}

impl Parse for Protected {
    const NAME: &'static str = "switch";
    const IS_SWITCH: bool = true;
    const IS_OPTIONAL: bool = true;

    /// A misspelt value must not lift the protection.
    fn parse(text: &str) -> Result<Self, String> {
        Ok(match text {
            "true" => Self::Everything,
            "false" => Self::Nothing,
            _ => Self::Deployed,
        })
    }
}

/// A switch that `1`, or `true` in any case, turns on.
#[derive(Default)]
pub(crate) struct LooseSwitch(pub bool);

impl Parse for LooseSwitch {
    const NAME: &'static str = "`true` or `1`";

    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self(text == "1" || text.eq_ignore_ascii_case("true")))
    }
}

impl Parse for String {
    const NAME: &'static str = "text";

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

impl Parse for PathBuf {
    const NAME: &'static str = "path";

    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.into())
    }
}

impl Parse for f64 {
    const NAME: &'static str = "number";

    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(number),
            _ => Err("it must be a number".to_owned()),
        }
    }
}

impl Parse for Duration {
    const NAME: &'static str = "seconds";

    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(seconds) => Ok(Duration::from_secs(seconds)),
            Err(_) => Err(format!(
                "{text:?} is not a whole number of seconds, such as 60"
            )),
        }
    }
}

/// Seconds as the official provider reads them: a negative number means no time at all.
#[derive(Default)]
pub(crate) struct TimeLimit(pub Duration);

impl Parse for TimeLimit {
    const NAME: &'static str = "seconds";

    fn parse(text: &str) -> Result<Self, String> {
        match text.parse::<i64>() {
            Ok(seconds) => Ok(Self(Duration::from_secs(seconds.try_into().unwrap_or(0)))),
            Err(_) => Err(format!("{text:?} is not a whole number of seconds")),
        }
    }
}

#[derive(Default)]
pub(crate) struct LogLines(pub usize);

impl Parse for LogLines {
    const NAME: &'static str = "number";

    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().parse() {
            Ok(lines @ ..=MOST_LOG_LINES) => Ok(Self(lines)),
            _ => Err(format!(
                "{text:?} is not a number of lines from 0 to {MOST_LOG_LINES}"
            )),
        }
    }
}

/// Names with commas between them.
#[derive(Default)]
pub(crate) struct Names(pub Vec<String>);

impl Parse for Names {
    const NAME: &'static str = "names, with commas";

    fn parse(text: &str) -> Result<Self, String> {
        let names = text.split(',').map(|name| name.trim().to_owned());
        Ok(Self(names.collect()))
    }
}

/// The names of bundled readiness rules, as a JSON list or with commas between them.
#[derive(Default)]
pub(crate) struct Presets(pub Vec<String>);

impl Parse for Presets {
    const NAME: &'static str = "list";

    fn parse(text: &str) -> Result<Self, String> {
        let names = match serde_json::from_str(text) {
            Ok(list) => list,
            Err(_) => Names::parse(text)?.0,
        };
        for name in &names {
            CustomRules::default().add_preset(name)?;
        }
        Ok(Self(names))
    }
}

/// Readiness rules by kind, in YAML or JSON.
#[derive(Default)]
pub(crate) struct Rules(pub Json);

impl Parse for Rules {
    const NAME: &'static str = "map";

    fn parse(text: &str) -> Result<Self, String> {
        let rules = kube_yaml::document(text).map_err(|error| error.to_string())?;
        CustomRules::default().add(&rules)?;
        Ok(Self(rules))
    }
}

/// What must hold for an object to be ready. An empty text has none.
#[derive(Default)]
pub(crate) struct Conditions(pub Vec<Expression>);

impl Parse for Conditions {
    const NAME: &'static str = "expressions";

    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        Expression::parse_list(text).map(Self)
    }
}

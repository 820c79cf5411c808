//! The language of `waitFor` and of custom rules: `condition=Type[=Status]` and
//! `jsonpath={path}[=value]`.

use std::fmt;

use kube_types::Object;
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::json::{items, text};
use crate::ready::conditions::{describe_condition, is_stale};

const MAX_LENGTH: usize = 2048;
/// The path parser backtracks, so its time grows steeply with the depth of brackets.
const MAX_NESTING: usize = 8;

/// A test of an object.
#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    Condition {
        kind: String,
        status: String,
    },
    Path {
        path: JsonPath,
        value: Option<String>,
    },
}

/// How an object fares against an expression.
pub(in crate::ready) struct Evaluation<'a> {
    pub holds: bool,
    /// What was seen, in words.
    pub seen: String,
    /// The condition or status that the evaluation rests on.
    pub report: &'a Value,
}

impl Expression {
    /// Reads one expression, or a JSON array of them.
    pub fn parse_list(source: &str) -> Result<Vec<Self>, String> {
        match serde_json::from_str::<Vec<String>>(source) {
            Ok(list) if list.is_empty() => Err("the list needs at least one condition".to_owned()),
            Ok(list) => list.iter().map(|source| Self::parse(source)).collect(),
            Err(error) if source.trim_start().starts_with('[') => Err(format!(
                "it starts like a list, but is not a JSON array of strings: {error}"
            )),
            Err(_) => Ok(vec![Self::parse(source)?]),
        }
    }

    /// Reads one expression.
    pub fn parse(source: &str) -> Result<Self, String> {
        // A YAML block scalar ends in a line break.
        let source = source.trim_start().trim_end_matches(['\r', '\n']);
        if source.len() > MAX_LENGTH {
            return Err(format!(
                "an expression may be at most {MAX_LENGTH} bytes long"
            ));
        }
        let test = match source.split_once('=') {
            Some(("condition", rest)) => parse_condition(rest),
            Some(("jsonpath", rest)) => parse_path(rest),
            _ => Err("expected a \"jsonpath=\" or \"condition=\" prefix".to_owned()),
        };
        Ok(Self {
            source: source.to_owned(),
            test: test.map_err(|reason| format!("{source:?}: {reason}"))?,
        })
    }

    pub(in crate::ready) fn evaluate<'a>(&self, object: &'a Value) -> Evaluation<'a> {
        let evaluation = match &self.test {
            Test::Condition { kind, status } => evaluate_condition(object, kind, status),
            Test::Path { path, value } => evaluate_path(object, path, value.as_deref()),
        };
        if is_stale(object, evaluation.report) {
            return Evaluation {
                holds: false,
                seen: "its controller has yet to see the change".to_owned(),
                ..evaluation
            };
        }
        evaluation
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

fn parse_condition(rest: &str) -> Result<Test, String> {
    match rest.split_once('=').unwrap_or((rest, "True")) {
        ("", _) => Err("name a condition, as in condition=Ready".to_owned()),
        (_, "") => Err("give a status after the \"=\", as in condition=Ready=True".to_owned()),
        (kind, status) => Ok(Test::Condition {
            kind: kind.trim().to_owned(),
            status: status.trim().to_owned(),
        }),
    }
}

fn parse_path(rest: &str) -> Result<Test, String> {
    if rest.starts_with(['\'', '"']) {
        return Err("omit shell quotes around the path".to_owned());
    }
    let unwrapped = "the path must be wrapped in brackets, as in jsonpath={.status.phase}=Running";
    let inside = rest.trim_start().strip_prefix('{').ok_or(unwrapped)?;
    let end = closing_brace(inside)?.ok_or(unwrapped)?;
    let path = inside[..end].trim();
    let after_brace = inside[end + 1..].trim_start();
    let value = match after_brace.strip_prefix('=') {
        Some("") => return Err("the \"=\" requires a value after it".to_owned()),
        Some(value) => Some(value.to_owned()),
        None if after_brace.is_empty() => None,
        None => return Err("the format should be {.path}=value".to_owned()),
    };
    let rooted = if path.starts_with('$') {
        path.to_owned()
    } else {
        format!("${path}")
    };
    let path = JsonPath::parse(&rooted).map_err(|error| {
        format!(
            "the path is not JSONPath (RFC 9535): {error}. Write a key with a dot or a dash as \
             ['a.b']"
        )
    })?;
    Ok(Test::Path { path, value })
}

/// The position of the first `}` outside a quoted string.
fn closing_brace(path: &str) -> Result<Option<usize>, String> {
    let mut quote = None;
    let mut escaped = false;
    let mut depth = 0_usize;
    for (position, character) in path.char_indices() {
        match (quote, character) {
            _ if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | '[') if depth == MAX_NESTING => {
                return Err(format!("brackets may be nested at most {MAX_NESTING} deep"));
            }
            (None, '(' | '[') => depth += 1,
            (None, ')' | ']') => depth = depth.saturating_sub(1),
            (None, '}') => return Ok(Some(position)),
            (None, _) => {}
        }
    }
    Ok(None)
}

fn evaluate_condition<'a>(object: &'a Value, kind: &str, status: &str) -> Evaluation<'a> {
    let conditions = items(&object["status"]["conditions"]);
    if let Some(found) = conditions
        .iter()
        .find(|it| text(&it["type"]).eq_ignore_ascii_case(kind))
    {
        let holds = text(&found["status"]).eq_ignore_ascii_case(status);
        return Evaluation {
            holds,
            seen: format!("found {}", describe_condition(found)),
            report: found,
        };
    }
    let kinds: Vec<_> = conditions.iter().map(|it| text(&it["type"])).collect();
    let kinds = kinds.join(", ");
    let seen = if kinds.is_empty() {
        "it has no .status.conditions".to_owned()
    } else {
        format!("its conditions are {kinds}")
    };
    Evaluation {
        holds: false,
        seen,
        report: &object["status"],
    }
}

fn evaluate_path<'a>(object: &'a Value, path: &JsonPath, wanted: Option<&str>) -> Evaluation<'a> {
    let (holds, seen) = match (path.query(object).first(), wanted) {
        (None, _) => (false, "the path selects nothing".to_owned()),
        (Some(_), None) => (true, "the path selects something".to_owned()),
        (Some(Value::Array(_) | Value::Object(_)), _) => {
            (false, "the path selects a non-primitive value".to_owned())
        }
        (Some(scalar), Some(wanted)) => {
            let found = match scalar {
                Value::String(found) => found.clone(),
                Value::Null => "<nil>".to_owned(),
                other => other.to_string(),
            };
            let seen = if object.is_secret() {
                "found a value".to_owned()
            } else {
                format!("found {found:?}")
            };
            (found == wanted, seen)
        }
    };
    Evaluation {
        holds,
        seen,
        report: &object["status"],
    }
}

//! A position in an object, by key and list index.

use std::fmt;

use serde_json::Value;

/// From a map or a list to one of its parts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Prints as `a.b[0]["c.d"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// A path of keys alone.
    pub fn of(keys: &[&str]) -> Self {
        Self(
            keys.iter()
                .map(|key| Step::Key((*key).to_owned()))
                .collect(),
        )
    }

    /// The value at this path.
    pub fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, step| step.find(value))
    }

    pub fn starts_with(&self, ancestor: &Path) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// Runs `visit` with the path one step longer.
    pub fn within<T>(&mut self, step: Step, visit: impl FnOnce(&mut Path) -> T) -> T {
        self.0.push(step);
        let result = visit(self);
        self.0.pop();
        result
    }

    /// Whether this path is at or below `field`, as the API server's validation errors write it:
    /// `a.b[0].c[key]`.
    pub fn is_within_reported(&self, field: &str) -> bool {
        let mut rest = field;
        for step in &self.0 {
            let after = match step {
                Step::Key(key) => strip_reported_step(rest, key),
                Step::Index(index) => strip_reported_step(rest, &index.to_string()),
            };
            match after {
                Some("") => return true,
                Some(after) if after.starts_with(['.', '[']) => rest = after,
                _ => return false,
            }
        }
        false
    }
}

/// What follows `[step]`, `.step` or `step` at the start of a reported field.
fn strip_reported_step<'a>(field: &'a str, step: &str) -> Option<&'a str> {
    if let Some(rest) = field.strip_prefix('[')
        && let Some(rest) = rest.strip_prefix(step)
        && let Some(rest) = rest.strip_prefix(']')
    {
        return Some(rest);
    }
    field.strip_prefix('.').unwrap_or(field).strip_prefix(step)
}

impl Step {
    pub fn find<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        match self {
            Step::Key(key) => parent.get(key),
            Step::Index(index) => parent.get(index),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Key(key) if key.is_empty() || key.contains(['.', '"', '[', ']']) => {
                    write!(f, "[\"{}\"]", key.replace('"', "\\\""))?;
                }
                Step::Key(key) if position == 0 => f.write_str(key)?,
                Step::Key(key) => write!(f, ".{key}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Path {
        let mut path = Path::of(&["spec", "containers"]);
        path.0.extend([
            Step::Index(1),
            Step::Key("limits".into()),
            Step::Key("example.test/gpu".into()),
        ]);
        path
    }

    #[test]
    fn keys_with_punctuation_are_quoted() {
        assert_eq!(
            sample().to_string(),
            r#"spec.containers[1].limits["example.test/gpu"]"#
        );
        assert_eq!(
            Path::of(&["a-b", "say \"hi\""]).to_string(),
            r#"a-b["say \"hi\""]"#
        );
    }

    #[test]
    fn reported_fields_cover_what_is_below_them() {
        for (field, within) in [
            ("spec", true),
            ("spec.containers[1]", true),
            ("spec.containers[1].limits[example.test/gpu]", true),
            ("spec.containers[10]", false),
            ("spec.container", false),
            ("specs", false),
            ("spec.containers[1].limits[example.test/gpu].deeper", false),
        ] {
            assert_eq!(sample().is_within_reported(field), within, "{field}");
        }
    }
}

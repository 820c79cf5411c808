//! Property paths, as in `ignoreChanges` and detailed diffs.

use std::fmt;

use crate::{Error, Map, Result, Value};

/// One step of a [`PropertyPath`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A member of an object.
    Key(String),
    /// An item of an array.
    Index(usize),
    /// Every member or item.
    Wildcard,
}

/// The way to a property: `spec.ports[0].name`, `labels["app.kubernetes.io/name"]`,
/// `rules[*].host`.
///
/// ```
/// use pulumi_provider::PropertyPath;
///
/// let changed = PropertyPath::root().key("rules").index(2).key("x-y");
/// assert_eq!(changed.to_string(), r#"rules[2]["x-y"]"#);
/// assert!(PropertyPath::parse("rules[*]").unwrap().covers(&changed));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PropertyPath(Vec<Segment>);

impl PropertyPath {
    /// The empty path.
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads a path as the engine does.
    pub fn parse(text: &str) -> Result<Self> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, after) = next_segment(rest, segments.is_empty()).map_err(|problem| {
                Error::invalid_argument(format!("the property path `{text}` {problem}"))
            })?;
            segments.push(segment);
            rest = after;
        }
        Ok(Self(segments))
    }

    /// This path, continued to a member.
    #[must_use]
    pub fn key(&self, key: impl Into<String>) -> Self {
        self.0
            .iter()
            .cloned()
            .chain([Segment::Key(key.into())])
            .collect()
    }

    /// This path, continued to an item.
    #[must_use]
    pub fn index(&self, index: usize) -> Self {
        self.0
            .iter()
            .cloned()
            .chain([Segment::Index(index)])
            .collect()
    }

    /// Adds a step in place.
    pub fn push(&mut self, segment: Segment) {
        self.0.push(segment);
    }

    /// Removes the last step.
    pub fn pop(&mut self) -> Option<Segment> {
        self.0.pop()
    }

    /// The steps.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// Whether `other` is this path or lies beneath it, given this path's wildcards.
    pub fn covers(&self, other: &PropertyPath) -> bool {
        self.0.len() <= other.0.len()
            && self
                .0
                .iter()
                .zip(&other.0)
                .all(|(ours, theirs)| *ours == Segment::Wildcard || ours == theirs)
    }

    /// The value at this path, looking through secrets on the way. A wildcard finds nothing.
    pub fn get<'a>(&self, properties: &'a Map) -> Option<&'a Value> {
        let (Segment::Key(first), rest) = self.0.split_first()? else {
            return None;
        };
        rest.iter()
            .try_fold(properties.get(first)?, |value, segment| match segment {
                Segment::Key(key) => value.get(key),
                Segment::Index(index) => value.as_array()?.get(*index),
                Segment::Wildcard => None,
            })
    }
}

fn next_segment(text: &str, first: bool) -> Result<(Segment, &str), &'static str> {
    let text = match text.strip_prefix('.') {
        Some(_) if first => return Err("starts with a dot"),
        Some(rest) if rest.is_empty() || rest.starts_with('.') => {
            return Err("has a dot with no name after it");
        }
        Some(rest) => rest,
        None => text,
    };
    let key = |name: &str| {
        if name == "*" {
            Segment::Wildcard
        } else {
            Segment::Key(name.to_owned())
        }
    };
    if let Some(quoted) = text.strip_prefix("[\"") {
        let closing = quoted
            .match_indices('"')
            .map(|(at, _)| at)
            .find(|at| !quoted[..*at].ends_with('\\'));
        let end = closing.ok_or("lacks a closing quote")?;
        let rest = quoted[end + 1..]
            .strip_prefix(']')
            .ok_or("lacks a `]` after a quoted name")?;
        return Ok((key(&quoted[..end].replace("\\\"", "\"")), rest));
    }
    if let Some(bracketed) = text.strip_prefix('[') {
        return match bracketed.split_once(']').ok_or("lacks a closing `]`")? {
            ("*", rest) => Ok((Segment::Wildcard, rest)),
            (index, rest) => {
                let index = index
                    .parse()
                    .map_err(|_| "has brackets that hold neither an index nor a quoted name")?;
                Ok((Segment::Index(index), rest))
            }
        };
    }
    let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
    Ok((key(name), rest))
}

impl FromIterator<Segment> for PropertyPath {
    fn from_iter<I: IntoIterator<Item = Segment>>(segments: I) -> Self {
        Self(segments.into_iter().collect())
    }
}

impl fmt::Display for PropertyPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_word = |key: &str| {
            !key.is_empty() && key.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
        };
        // In quotes a last backslash would escape the closing one, and the notation has no escape
        // for it.
        let is_bare =
            |key: &str| is_word(key) || (key.ends_with('\\') && !key.contains(['.', '[']));
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Key(key) if is_bare(key) && position == 0 => f.write_str(key)?,
                Segment::Key(key) if is_bare(key) => write!(f, ".{key}")?,
                Segment::Key(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Wildcard => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_prints_in_one_form() {
        for (text, printed) in [
            ("a.b", "a.b"),
            ("a[0].b", "a[0].b"),
            ("a.[0]", "a[0]"),
            ("a-b.c", r#"["a-b"].c"#),
            (r#"a["b"]"#, "a.b"),
            (r#"["x.y/z"]["q\"]"]"#, r#"["x.y/z"]["q\"]"]"#),
            (r#"*.a[*]["*"]"#, "[*].a[*][*]"),
            (r#"a[""]"#, r#"a[""]"#),
            (r"a.b\.c", r"a.b\.c"),
        ] {
            assert_eq!(PropertyPath::parse(text).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn a_malformed_path_is_named() {
        for text in [
            ".a", "a.", "a..b", "a[", "a[b]", "a[-1]", "a[\"b", "a[\"b\"c",
        ] {
            assert!(
                PropertyPath::parse(text)
                    .unwrap_err()
                    .message()
                    .contains(text)
            );
        }
    }

    #[test]
    fn a_path_covers_what_is_beneath_it() {
        let covers = |a, b| {
            PropertyPath::parse(a)
                .unwrap()
                .covers(&PropertyPath::parse(b).unwrap())
        };
        assert!(
            covers("a", "a")
                && covers("a", "a[1].b")
                && covers("a[*].b", "a[1].b.c")
                && covers("*", "z")
        );
        assert!(
            !covers("a.b", "a")
                && !covers("a", "ab")
                && !covers("a[0]", "a[1]")
                && !covers("a.b", "a.*")
        );
    }

    #[test]
    fn printed_paths_parse_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut path = PropertyPath::root();
            for _ in 0..rng.usize(1..5) {
                let key: String = (0..rng.usize(..5))
                    .filter_map(|_| rng.choice(['a', '0', '.', '[', ']', '"', 'é']))
                    .collect();
                path = if rng.bool() {
                    path.key(key)
                } else {
                    path.index(rng.usize(..20))
                };
            }
            assert_eq!(PropertyPath::parse(&path.to_string()).unwrap(), path);
        }
    }
}

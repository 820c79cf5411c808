//! Resource names.

use std::fmt;

/// A resource's unique name: `urn:pulumi:<stack>::<project>::<parent type>$<type>::<name>`.
///
/// A part that is missing reads as empty.
///
/// ```
/// use pulumi_provider::Urn;
///
/// let urn = Urn::from("urn:pulumi:dev::shop::my:index:App$file:index:File::a::b");
/// assert_eq!((urn.stack(), urn.project()), ("dev", "shop"));
/// assert_eq!((urn.type_token(), urn.name()), ("file:index:File", "a::b"));
/// ```
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Urn(String);

impl Urn {
    /// The URN with these parts. The type may be qualified by its ancestors'.
    pub fn new(stack: &str, project: &str, type_token: &str, name: &str) -> Self {
        Self(format!(
            "urn:pulumi:{stack}::{project}::{type_token}::{name}"
        ))
    }

    fn part(&self, index: usize) -> &str {
        self.0
            .strip_prefix("urn:pulumi:")
            .and_then(|parts| parts.splitn(4, "::").nth(index))
            .unwrap_or_default()
    }

    /// The stack.
    pub fn stack(&self) -> &str {
        self.part(0)
    }

    /// The project.
    pub fn project(&self) -> &str {
        self.part(1)
    }

    /// The types of the resource's ancestors and its own, joined by `$`.
    pub fn qualified_type(&self) -> &str {
        self.part(2)
    }

    /// The resource's own type: `<package>:<module>:<Name>`.
    pub fn type_token(&self) -> &str {
        self.qualified_type().rsplit('$').next().unwrap_or_default()
    }

    /// The name that the program gave the resource.
    pub fn name(&self) -> &str {
        self.part(3)
    }

    /// Whether this is a provider that the engine makes itself, and names for its version.
    pub fn is_default_provider(&self) -> bool {
        let has_default_name = self.name() == "default" || self.name().starts_with("default_");
        self.type_token().starts_with("pulumi:providers:") && has_default_name
    }

    /// The whole URN.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this names no resource.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for Urn {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl From<&str> for Urn {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl From<Urn> for String {
    fn from(urn: Urn) -> Self {
        urn.0
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}

//! Typed values that may not be known yet.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;

use crate::{Output, Property, PropertyPath, Registered, Value};

/// A `T` in a preview or a component: any part of it may be unknown or secret, or depend on other resources.
///
/// Passing it on as a [`Value`] keeps all of that. The default is unknown.
///
/// ```
/// use pulumi_provider::{Planned, Value};
///
/// let name = Planned::<String>::from_value(Value::secret("db"));
/// assert_eq!(Value::from(name.if_known(|name| name.len())), Value::secret(2));
/// assert_eq!(Planned::<String>::default().if_known(|name| name.len()).known(), None);
/// ```
pub struct Planned<T> {
    value: Value,
    of: PhantomData<fn() -> T>,
}

impl<T> Planned<T> {
    /// Takes a value to be a `T`, without checking.
    pub fn from_value(value: Value) -> Self {
        Self {
            value,
            of: PhantomData,
        }
    }

    /// The value, with its unknowns, secrets and dependencies.
    pub fn value(&self) -> &Value {
        &self.value
    }
}

impl<T: Property> Planned<T> {
    /// The value, if all of it is known. Its secrecy and dependencies stay behind: prefer `if_known` to derive one.
    pub fn known(&self) -> Option<T> {
        if self.value.contains_unknown() {
            None
        } else {
            T::from_value(&self.value)
        }
    }

    /// Derives a value that is unknown if any of this one is, secret if any of it is, and has its dependencies.
    pub fn if_known<U: Property>(&self, derive: impl FnOnce(T) -> U) -> Planned<U> {
        let mut dependencies = BTreeSet::new();
        self.value.clone().take_dependencies(&mut dependencies);
        let value = self
            .known()
            .map_or(Value::Unknown, |known| derive(known).to_value());
        let value = value.secret_if(self.value.contains_secret());
        if dependencies.is_empty() {
            return Planned::from_value(value);
        }
        Planned::from_value(
            Output {
                value,
                dependencies: dependencies.into_iter().collect(),
            }
            .into(),
        )
    }
}

impl Registered {
    /// The output at a path such as `metadata.name`. Whatever it is passed to depends on this resource.
    pub fn output<T: Property>(&self, path: &str) -> crate::Result<Planned<T>> {
        let path = PropertyPath::parse(path)?;
        let steps = (1..=path.segments().len())
            .map(|length| path.segments()[..length].iter().cloned().collect());
        let above: Vec<_> = steps
            .filter_map(|step: PropertyPath| step.get(&self.outputs))
            .collect();
        let not_created = self.id.as_deref() == Some("");
        let value = match path.get(&self.outputs) {
            Some(value) => value.clone(),
            None if not_created || above.iter().any(|value| value.is_unknown()) => Value::Unknown,
            None => Value::Null,
        };
        let value = value.secret_if(above.iter().any(|value| value.is_secret()));
        Ok(Planned::from_value(
            Output {
                value,
                dependencies: vec![self.urn.clone()],
            }
            .into(),
        ))
    }
}

impl<T> Default for Planned<T> {
    fn default() -> Self {
        Self::from_value(Value::Unknown)
    }
}

impl<T> Clone for Planned<T> {
    fn clone(&self) -> Self {
        Self::from_value(self.value.clone())
    }
}

impl<T> fmt::Debug for Planned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: Property> From<T> for Planned<T> {
    fn from(known: T) -> Self {
        Self::from_value(known.to_value())
    }
}

impl<T> From<Planned<T>> for Value {
    fn from(planned: Planned<T>) -> Value {
        planned.value
    }
}

impl<T> From<&Planned<T>> for Value {
    fn from(planned: &Planned<T>) -> Value {
        planned.value.clone()
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Value {
        Value::Array(items.into_iter().map(Into::into).collect())
    }
}

/// Builds a [`Map`](crate::Map). A value is an object in braces, or any expression that converts to a [`Value`].
///
/// ```
/// use pulumi_provider::{Value, properties};
///
/// let inputs = properties! { "metadata": { "name": "web" }, "ports": [80, 443], "token": Value::secret("x") };
/// assert_eq!(inputs["metadata"].get("name"), Some(&"web".into()));
/// ```
#[macro_export]
macro_rules! properties {
    (@into $map:ident) => {};
    (@into $map:ident $key:literal : { $($inner:tt)* } $(, $($rest:tt)*)?) => {
        $crate::properties!(@into $map $key: $crate::properties!($($inner)*) $(, $($rest)*)?);
    };
    (@into $map:ident $key:literal : $value:expr $(, $($rest:tt)*)?) => {
        $map.insert($key.into(), $crate::Value::from($value));
        $crate::properties!(@into $map $($($rest)*)?);
    };
    () => { $crate::Map::new() };
    ($key:literal : $($rest:tt)+) => {{
        let mut map = $crate::Map::new();
        $crate::properties!(@into map $key: $($rest)+);
        map
    }};
}

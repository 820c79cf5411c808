//! Typed values that may not be known yet.

use std::collections::BTreeSet;
use std::fmt;
use std::marker::PhantomData;

use crate::{Output, Property, Value};

/// A `T` in a preview or a component: any part of it may be unknown or secret, or depend on other
/// resources.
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
    /// The value, if all of it is known. Its secrecy and dependencies stay behind: prefer
    /// `if_known` to derive one.
    pub fn known(&self) -> Option<T> {
        if self.value.contains_unknown() {
            None
        } else {
            T::from_value(&self.value)
        }
    }

    /// Derives a value that is unknown if any of this one is, secret if any of it is, and has its
    /// dependencies.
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

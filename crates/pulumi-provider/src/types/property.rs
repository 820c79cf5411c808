//! Rust types as property values.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::PathBuf;

use super::shape::{Field, Shape, TypeInfo};
use crate::value::MASK;
use crate::{Archive, Asset, Map, Value};

/// A Rust type that can be a property.
///
/// It is implemented for `String`, `PathBuf`, `bool`, `f64`, the integers, [`Asset`], [`Archive`],
/// [`AssetOrArchive`] and [`Value`] (anything), and for `Option`, `Vec`, `Box`, [`Secret`] and string-keyed maps of
/// those. [`Properties`](derive@crate::Properties) and [`Enum`](derive@crate::Enum) derive it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a Pulumi property",
    note = "put `#[derive(Properties)]` on a struct of your own, or `#[derive(Enum)]` on an enum",
    note = "or use String, bool, a number, Value, Asset or Archive, or an Option, Vec, BTreeMap or Secret of one"
)]
pub trait Property: Sized + Send + Sync + 'static {
    /// What it looks like to Pulumi.
    fn shape() -> Shape;

    /// Reads it, looking through secrets. `None` if the value has another shape.
    fn from_value(value: &Value) -> Option<Self>;

    /// Writes it.
    fn to_value(&self) -> Value;
}

/// A set of named properties: a resource's inputs or outputs, or a nested object. Derive it: it may gain methods.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a set of Pulumi properties",
    note = "use a struct with `#[derive(Properties)]`, or `()` for no properties"
)]
pub trait Properties: Property {
    /// The same fields, each a [`Planned`](crate::Planned). The derive names it `<Name>Plan`.
    type Plan: Clone + fmt::Debug + Default + Send + Sync;

    /// Its name and description.
    fn info() -> TypeInfo;

    /// Its properties.
    fn fields() -> Vec<Field>;

    /// Writes it.
    fn to_map(&self) -> Map;

    /// Reads a plan.
    fn plan_from_map(map: &Map) -> Self::Plan;

    /// Writes a plan.
    fn plan_to_map(plan: Self::Plan) -> Map;
}

/// A value that is always stored encrypted, and prints as a mask.
///
/// ```
/// use pulumi_provider::Secret;
///
/// let length = Secret::new("hunter2").map(|password| password.len());
/// assert_eq!(format!("{length:?}"), "[secret]");
/// assert_eq!(*length.expose(), 7);
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret<T>(T);

impl<T> Secret<T> {
    /// Makes a value secret.
    pub fn new(value: T) -> Self {
        Self(value)
    }

    /// The value itself.
    pub fn expose(&self) -> &T {
        &self.0
    }

    /// Derives another secret.
    pub fn map<U>(&self, derive: impl FnOnce(&T) -> U) -> Secret<U> {
        Secret(derive(&self.0))
    }
}

impl<T> fmt::Debug for Secret<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

/// A property that takes a file or a tree of files.
#[derive(Clone, Debug, PartialEq)]
pub enum AssetOrArchive {
    /// A file.
    Asset(Asset),
    /// A tree of files.
    Archive(Archive),
}

macro_rules! property {
    ($(<$($param:ident)?> $type:ty: $shape:expr, |$value:ident| $read:expr, |$this:ident| $write:expr;)*) => {$(
        impl<$($param: Property)?> Property for $type {
            fn shape() -> Shape {
                $shape
            }

            fn from_value($value: &Value) -> Option<Self> {
                $read
            }

            fn to_value(&self) -> Value {
                let $this = self;
                $write
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        property! {
            <> $type: integer(<$type>::MIN as i128, <$type>::MAX as i128),
                |value| value.as_i64().and_then(|number| Self::try_from(number).ok()),
                |number| Value::Number(*number as f64);
        }
    )*};
}

/// Numbers travel as `f64`, which would silently round anything larger.
fn integer(min: i128, max: i128) -> Shape {
    const EXACT: i128 = (1 << 53) - 1;
    Shape::Integer(min.max(-EXACT) as i64, max.min(EXACT) as i64)
}

fn read_map<T: Property, M: FromIterator<(String, T)>>(value: &Value) -> Option<M> {
    value
        .as_object()?
        .iter()
        .map(|(key, value)| Some((key.clone(), T::from_value(value)?)))
        .collect()
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

property! {
    <> bool: Shape::Bool, |value| value.as_bool(), |flag| Value::Bool(*flag);
    <> f64: Shape::Number, |value| value.as_f64(), |number| Value::Number(*number);
    <> String: Shape::String, |value| value.as_str().map(Into::into), |text| text.as_str().into();
    <> PathBuf: Shape::String, |value| value.as_str().map(Into::into), |path| path.display().to_string().into();
    <> Value: Shape::Any, |value| Some(value.clone()), |value| value.clone();
    <> (): Shape::Object(Self::info(), Vec::new), |value| value.as_object().map(drop), |_unit| Map::new().into();
    <> Asset: Shape::Asset,
        |value| if let Value::Asset(asset) = value.exposed() { Some((**asset).clone()) } else { None },
        |asset| asset.clone().into();
    <> Archive: Shape::Archive,
        |value| if let Value::Archive(archive) = value.exposed() { Some((**archive).clone()) } else { None },
        |archive| archive.clone().into();
    <> AssetOrArchive: Shape::AssetOrArchive,
        |value| Asset::from_value(value).map(Self::Asset).or_else(|| Archive::from_value(value).map(Self::Archive)),
        |either| match either {
            Self::Asset(asset) => asset.to_value(),
            Self::Archive(archive) => archive.to_value(),
        };
    <T> Option<T>: Shape::Optional(T::shape().into()),
        |value| if value.is_null() { Some(None) } else { T::from_value(value).map(Some) },
        |option| option.as_ref().map_or(Value::Null, T::to_value);
    <T> Box<T>: T::shape(), |value| T::from_value(value).map(Box::new), |boxed| T::to_value(boxed);
    <T> Secret<T>: Shape::Secret(T::shape().into()),
        |value| T::from_value(value).map(Secret),
        |secret| Value::secret(secret.0.to_value());
    <T> Vec<T>: Shape::Array(T::shape().into()),
        |value| value.as_array()?.iter().map(T::from_value).collect(),
        |items| Value::Array(items.iter().map(T::to_value).collect());
    <T> BTreeMap<String, T>: Shape::Map(T::shape().into()),
        |value| read_map(value),
        |map| map.iter().map(|(key, value)| (key, value.to_value())).collect();
    <T> HashMap<String, T>: Shape::Map(T::shape().into()),
        |value| read_map(value),
        |map| map.iter().map(|(key, value)| (key, value.to_value())).collect();
}

/// No properties.
impl Properties for () {
    type Plan = ();

    fn info() -> TypeInfo {
        TypeInfo {
            name: "Empty",
            module: "index",
            docs: "",
            deprecated: "",
            rust_name: "()",
        }
    }

    fn fields() -> Vec<Field> {
        Vec::new()
    }

    fn to_map(&self) -> Map {
        Map::new()
    }

    fn plan_from_map(_: &Map) {}

    fn plan_to_map((): ()) -> Map {
        Map::new()
    }
}

/// Reads one property of an object, for the derive. An absent one reads as null.
#[doc(hidden)]
pub fn read<T: Property>(object: &Value, name: &str) -> Option<T> {
    T::from_value(object.get(name).unwrap_or(&Value::Null))
}

/// Writes one property of an object, for the derive. A null is left out.
#[doc(hidden)]
pub fn write(name: &str, value: Value) -> Option<(String, Value)> {
    (!value.is_null()).then(|| (name.to_owned(), value))
}

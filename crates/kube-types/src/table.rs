//! The types of the fields of built-in kinds.
//!
//! They come from embedded text, which is indexed on first use and never parsed as a whole. It has
//! a line for each kind, which [`kinds`] reads, and one for each Go struct:
//!
//! ```text
//! kind <apiVersion> <Kind> <type> <scope> <introduced> <deprecated> <removed> <successor>
//! type <name> <field>,<shape>[,<flag>...] ...
//! ```
//!
//! A shape is a scalar's name, a type's name, `[]shape`, `{}shape` (a map) or `*shape` (a Go
//! pointer, which keeps its zero value). The flags are Go's `omitempty` and `omitzero`, and the
//! patch strategy: `merge`, `retainKeys` and `key=<merge key>`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

use crate::generated::type_lines;
use crate::kinds::{self, UNTYPED};
use crate::object::Object;
use crate::path::{Path, Step};

/// What the table knows of a custom kind: that it has ordinary metadata.
const CUSTOM_KIND: Struct = Struct {
    fields: "metadata,meta.v1.ObjectMeta,omitempty",
};

/// The text of each struct's fields, by its name.
static STRUCTS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    type_lines()
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .collect()
});

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Free-form, or not in the table.
    Any,
    String,
    Bool,
    Int,
    Float,
    /// Base64 text.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    List(Slot),
    Map(Slot),
    Struct(Struct),
}

/// A place for a value: a field, a list's item or a map's entry.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    shape: &'static str,
    flags: &'static str,
}

/// A Go struct: a map with a fixed set of keys, each of its own type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Struct {
    fields: &'static str,
}

impl Struct {
    pub fn fields(self) -> impl Iterator<Item = (&'static str, Slot)> {
        self.fields.split(' ').filter_map(|field| {
            let (name, rest) = field.split_once(',')?;
            let (shape, flags) = rest.split_once(',').unwrap_or((rest, ""));
            Some((name, Slot { shape, flags }))
        })
    }

    pub fn field(self, name: &str) -> Option<Slot> {
        self.fields()
            .find(|(field, _)| *field == name)
            .map(|(_, slot)| slot)
    }
}

impl Slot {
    /// A slot of which nothing is known.
    pub const ANY: Slot = Slot {
        shape: "any",
        flags: "",
    };

    pub(crate) fn named(shape: &'static str) -> Self {
        Slot { shape, flags: "" }
    }

    /// The slot of a whole object, by its `apiVersion` and `kind`. A custom kind has only its
    /// metadata typed.
    pub fn of(object: &Value) -> Self {
        match kinds::find(object.api_version(), object.kind()) {
            Some(kind) => Slot::named(kind.type_name),
            None => Slot::named(UNTYPED),
        }
    }

    pub fn shape(self) -> Shape {
        let text = self.shape.trim_start_matches('*');
        if let Some(item) = text.strip_prefix("[]") {
            // `retainKeys` on a list is about its items.
            let flags = if self.has("retainKeys") {
                "retainKeys"
            } else {
                ""
            };
            return Shape::List(Slot { shape: item, flags });
        }
        if let Some(entry) = text.strip_prefix("{}") {
            return Shape::Map(Slot::named(entry));
        }
        match text {
            "any" => Shape::Any,
            UNTYPED => Shape::Struct(CUSTOM_KIND),
            "string" => Shape::String,
            "bool" => Shape::Bool,
            "int" => Shape::Int,
            "float" => Shape::Float,
            "bytes" => Shape::Bytes,
            "quantity" => Shape::Quantity,
            "int-or-string" => Shape::IntOrString,
            "time" => Shape::Time,
            "micro-time" => Shape::MicroTime,
            name => STRUCTS
                .get(name)
                .map_or(Shape::Any, |fields| Shape::Struct(Struct { fields })),
        }
    }

    /// The slot under a key of this struct or map.
    pub fn child(self, key: &str) -> Slot {
        match self.shape() {
            Shape::Struct(fields) => fields.field(key).unwrap_or(Slot::ANY),
            Shape::Map(entry) => entry,
            _ => Slot::ANY,
        }
    }

    /// The slot of this list's items.
    pub fn item(self) -> Slot {
        match self.shape() {
            Shape::List(item) => item,
            _ => Slot::ANY,
        }
    }

    /// The slot at a path below this one.
    pub fn at(self, path: &Path) -> Slot {
        path.0.iter().fold(self, |slot, step| match step {
            Step::Key(key) => slot.child(key),
            Step::Index(_) => slot.item(),
        })
    }

    pub(crate) fn is_pointer(self) -> bool {
        self.shape.starts_with('*')
    }

    /// Whether a patch merges this list's items with those already there, by key or as a set.
    pub fn merges(self) -> bool {
        self.has("merge")
    }

    /// The field that identifies an item of this list.
    pub fn merge_key(self) -> Option<&'static str> {
        self.flags
            .split(',')
            .find_map(|flag| flag.strip_prefix("key="))
    }

    /// Whether the keys of this struct exclude each other, so that a patch clears those it does not
    /// name.
    pub fn retains_keys(self) -> bool {
        self.has("retainKeys")
    }

    /// Whether the API server leaves this value out when it stores the object.
    pub fn omits(self, value: &Value) -> bool {
        if !self.has("omitempty") && !self.has("omitzero") {
            return false;
        }
        if self.is_pointer() {
            return value.is_null();
        }
        // Go's `omitempty` never omits a struct, and times and quantities are structs there.
        match self.shape() {
            Shape::Time | Shape::MicroTime | Shape::Any => self.has("omitzero") && value.is_null(),
            Shape::Struct(_) => self.has("omitzero") && is_zero(value),
            Shape::Quantity | Shape::IntOrString => false,
            _ => is_zero(value),
        }
    }

    /// Whether declaring this value is the same as declaring nothing.
    pub fn same_as_absent(self, value: &Value) -> bool {
        let empty_list =
            matches!(self.shape(), Shape::List(_)) && !self.is_pointer() && is_zero(value);
        value.is_null() || empty_list || self.omits(value)
    }

    fn has(self, flag: &str) -> bool {
        self.flags.split(',').any(|candidate| candidate == flag)
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(set) => !set,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_that_the_table_names_is_in_it() {
        assert!(STRUCTS.len() > 500);
        for fields in STRUCTS.values() {
            for (name, slot) in (Struct { fields }).fields() {
                let innermost = slot.shape.trim_start_matches(['*', '[', ']', '{', '}']);
                assert!(
                    innermost == "any" || Slot::named(innermost).shape() != Shape::Any,
                    "{name}: {innermost}"
                );
            }
        }
    }
}

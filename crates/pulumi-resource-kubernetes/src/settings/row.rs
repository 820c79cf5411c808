//! What one row of the table holds.

use std::marker::PhantomData;

use kube_types::{Object, UNKNOWN};
use serde_json::Value as Json;

use super::types::Parse;

/// A setting whose value is a `T`. Read it with `Settings::get` or [`Setting::on`].
pub(crate) struct Setting<T> {
    pub(super) row: Row,
    value: PhantomData<T>,
}

/// The places where a setting can be given, and how to read its text.
#[derive(Clone, Copy)]
pub(super) struct Row {
    /// An argument of the provider. `a.b` is the member `b` of the JSON object `a`.
    pub option: Option<&'static str>,
    /// A `kubernetes:` key of the stack, which counts for explicit providers too.
    pub stack_key: Option<&'static str>,
    pub variable: Option<&'static str>,
    pub annotation: Option<&'static str>,
    /// The text that counts when none is given. Without it the type's `Default` does.
    pub default: Option<&'static str>,
    /// Lets a switch be written `True` or `FALSE`. It suits one that neither lifts a guard by being
    /// on, nor changes the preview of a stack that was deployed with it off.
    pub any_case: Option<bool>,
    /// Only `true` turns a switch on.
    pub is_switch: bool,
    pub is_optional: bool,
    /// Says what is wrong with a text.
    pub validate: fn(&str) -> Result<(), String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the docs"))]
    pub type_name: &'static str,
    #[cfg_attr(not(test), expect(dead_code, reason = "it is for the docs"))]
    pub description: &'static str,
}

impl Row {
    /// A row that names no place yet.
    pub const fn of<T: Parse>(description: &'static str) -> Self {
        Self {
            option: None,
            stack_key: None,
            variable: None,
            annotation: None,
            default: None,
            any_case: None,
            is_switch: T::IS_SWITCH,
            is_optional: T::IS_OPTIONAL,
            validate: |text| T::parse(text).map(drop),
            type_name: T::NAME,
            description,
        }
    }

    pub const fn key(&self) -> Option<&'static str> {
        match self.option {
            Some(option) => Some(option),
            None => self.stack_key,
        }
    }

    /// The text of the setting's annotation on an object, unless it is not known yet.
    pub fn annotation_on<'a>(&self, object: &'a Json) -> Option<&'a str> {
        let text = object.annotation(self.annotation?)?;
        (text != UNKNOWN).then(|| self.usual_spelling(text))
    }

    pub fn usual_spelling<'a>(&self, text: &'a str) -> &'a str {
        if self.any_case != Some(true) {
            return text;
        }
        let mut words = ["true", "false"].into_iter();
        let word = words.find(|word| text.eq_ignore_ascii_case(word));
        word.unwrap_or(text)
    }
}

impl<T: Parse> Setting<T> {
    pub(super) const fn new(row: Row) -> Self {
        Self {
            row,
            value: PhantomData,
        }
    }

    /// The name of its option or stack key.
    pub const fn key(&self) -> &'static str {
        self.row.key().expect("the setting's row has a key")
    }

    /// The name of its variable.
    pub const fn variable(&self) -> &'static str {
        self.row.variable.expect("the setting's row has a variable")
    }

    /// The name of its annotation.
    pub const fn annotation(&self) -> &'static str {
        self.row
            .annotation
            .expect("the setting's row has an annotation")
    }

    /// The value on an object, for a setting that is only an annotation.
    pub fn on(&self, object: &Json) -> T {
        self.parse_or_default(self.row.annotation_on(object))
    }

    /// As [`Self::on`], for an object that has not been through Check.
    pub fn try_on(&self, object: &Json) -> Result<T, String> {
        match self.row.annotation_on(object) {
            Some(text) => T::parse(text),
            None => Ok(self.parse_or_default(None)),
        }
    }

    /// Configure and Check report a text that cannot be parsed. Here it counts as not given.
    pub(super) fn parse_or_default(&self, text: Option<&str>) -> T {
        let parse = |text: &str| T::parse(text).ok();
        let given = text.and_then(parse);
        given
            .or_else(|| self.row.default.and_then(parse))
            .unwrap_or_default()
    }
}

/// Declares a constant for each setting, and a list of their rows.
macro_rules! settings {
    (
        $list:ident:
        $(
            $(#[doc = $description:literal])+
            $name:ident: $type:ty { $($place:ident: $text:expr),+ $(,)? }
        )+
    ) => {
        $(
            $(#[doc = $description])+
            pub(crate) const $name: Setting<$type> = Setting::new(Row {
                $($place: Some($text),)+
                ..Row::of::<$type>(concat!($($description),+))
            });
        )+
        pub(super) const $list: &[Row] = &[$($name.row),+];
    };
}
pub(super) use settings;

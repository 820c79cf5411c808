//! Inputs that have not been through Check, read with errors that name the property.

use pulumi_provider::{AssetSource, CheckFailure, Error, Map, PropertyPath, Result, Value};

/// The members of an object of inputs. A null member is absent, and secrets are looked through.
#[derive(Clone)]
pub(crate) struct Inputs<'a> {
    members: Option<&'a Map>,
    path: PropertyPath,
}

/// A value and its place among the inputs.
pub(crate) struct Input<'a> {
    pub value: &'a Value,
    pub path: PropertyPath,
}

/// What an asset holds.
pub(crate) enum AssetContent<'a> {
    Text(&'a str),
    /// A path or a URL.
    At(&'a str),
}

impl<'a> Inputs<'a> {
    pub fn new(members: &'a Map) -> Self {
        Self {
            members: Some(members),
            path: PropertyPath::root(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Input<'a>> {
        let value = self.members?.get(key).filter(|value| !value.is_null())?;
        Some(Input {
            value,
            path: self.path.key(key),
        })
    }

    /// An input, unless it is not known yet.
    pub fn known(&self, key: &str) -> Option<Input<'a>> {
        self.get(key).filter(|input| !input.value.is_unknown())
    }

    pub fn is_secret(&self, key: &str) -> bool {
        self.get(key).is_some_and(|input| input.value.is_secret())
    }

    /// A string, which is empty if it is not given.
    pub fn text(&self, key: &str) -> Result<&'a str> {
        self.get(key).map_or(Ok(""), |input| input.text())
    }

    /// A string that is given and not empty.
    pub fn optional_text(&self, key: &str) -> Result<Option<&'a str>> {
        let text = self.text(key)?;
        Ok((!text.is_empty()).then_some(text))
    }

    pub fn required_text(&self, key: &str) -> Result<&'a str> {
        self.optional_text(key)?.ok_or_else(|| {
            let reason = format!("missing required field '{key}' of type string");
            invalid(&self.path.key(key), reason)
        })
    }

    /// A boolean, which is false if it is not given.
    pub fn flag(&self, key: &str) -> Result<bool> {
        let Some(input) = self.get(key) else {
            return Ok(false);
        };
        let flag = input.value.as_bool();
        flag.ok_or_else(|| input.wrong_type("a boolean"))
    }

    /// A whole number that is not negative, which is 0 if it is not given.
    pub fn count(&self, key: &str) -> Result<u64> {
        let Some(input) = self.get(key) else {
            return Ok(0);
        };
        match input.value.as_i64().map(u64::try_from) {
            Some(Ok(count)) => Ok(count),
            _ => Err(input.invalid("must be a whole number, 0 or more")),
        }
    }

    /// The items of a list. A list that is not known yet has none.
    pub fn list(&self, key: &str) -> Result<Vec<Input<'a>>> {
        let Some(list) = self.known(key) else {
            return Ok(Vec::new());
        };
        let Some(items) = list.value.as_array() else {
            return Err(list.wrong_type("a list"));
        };
        let input = |(index, value)| Input {
            value,
            path: list.path.index(index),
        };
        Ok(items.iter().enumerate().map(input).collect())
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let items = self.list(key)?;
        items.iter().map(|item| Ok(item.text()?.into())).collect()
    }

    /// An object, which has no members if it is not given.
    pub fn object(&self, key: &str) -> Result<Self> {
        let path = self.path.key(key);
        let Some(input) = self.get(key) else {
            return Ok(Self {
                members: None,
                path,
            });
        };
        match input.value.as_object() {
            None => Err(input.wrong_type("a map")),
            members => Ok(Self { members, path }),
        }
    }
}

impl<'a> Input<'a> {
    pub fn text(&self) -> Result<&'a str> {
        let text = self.value.as_str();
        text.ok_or_else(|| self.wrong_type("a string"))
    }

    pub fn asset(&self) -> Result<AssetContent<'a>> {
        let Value::Asset(asset) = self.value.exposed() else {
            return Err(self.wrong_type("an asset, such as a FileAsset"));
        };
        Ok(match &asset.source {
            AssetSource::Omitted => AssetContent::Text(""),
            AssetSource::Text(text) => AssetContent::Text(text),
            AssetSource::Path(location) | AssetSource::Uri(location) => AssetContent::At(location),
        })
    }

    pub fn wrong_type(&self, expected: &str) -> Error {
        self.invalid(format!("must be {expected}, not {}", self.value.describe()))
    }

    /// An error that names this input.
    pub fn invalid(&self, reason: impl Into<String>) -> Error {
        invalid(&self.path, reason)
    }
}

fn invalid(path: &PropertyPath, reason: impl Into<String>) -> Error {
    Error::invalid_properties(vec![CheckFailure::new(path, reason)])
}

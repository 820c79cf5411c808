//! Inputs that have not been through Check, read with errors that name the property.

use kube_manifests::files;
use pulumi_provider::{
    AssetSource, CheckFailure, Context, Error, Map, PropertyPath, Result, Value,
};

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

    pub fn is_secret(&self, key: &str) -> bool {
        self.get(key).is_some_and(|input| input.value.is_secret())
    }

    /// A string, which is empty if it is not given.
    pub fn text(&self, key: &str) -> Result<&'a str> {
        self.get(key).map_or(Ok(""), |input| input.text())
    }

    pub fn required(&self, key: &str) -> Result<&'a str> {
        match self.text(key)? {
            "" => Err(refuse(
                &self.path.key(key),
                format!("missing required field '{key}' of type string"),
            )),
            text => Ok(text),
        }
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |input| {
            input
                .value
                .as_bool()
                .ok_or_else(|| input.misfit("a boolean"))
        })
    }

    /// A whole number that is not negative, which is 0 if it is not given.
    pub fn count(&self, key: &str) -> Result<u64> {
        let Some(input) = self.get(key) else {
            return Ok(0);
        };
        let count = input
            .value
            .as_i64()
            .and_then(|number| number.try_into().ok());
        count.ok_or_else(|| refuse(&input.path, "must be a whole number, 0 or more"))
    }

    /// The items of a list. A list that is not known yet has none.
    pub fn list(&self, key: &str) -> Result<Vec<Input<'a>>> {
        let Some(list) = self.get(key).filter(|input| !input.value.is_unknown()) else {
            return Ok(Vec::new());
        };
        let items = list.value.as_array().ok_or_else(|| list.misfit("a list"))?;
        Ok(items
            .iter()
            .enumerate()
            .map(|(index, value)| Input {
                value,
                path: list.path.index(index),
            })
            .collect())
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        self.list(key)?
            .iter()
            .map(|item| item.text().map(str::to_owned))
            .collect()
    }

    pub fn object(&self, key: &str) -> Result<Self> {
        let members = self
            .get(key)
            .map(|input| input.value.as_object().ok_or_else(|| input.misfit("a map")));
        Ok(Self {
            members: members.transpose()?,
            path: self.path.key(key),
        })
    }

    /// The content of an asset, which is empty if it is not given.
    pub async fn asset(&self, cx: &Context, key: &str) -> Result<Vec<u8>> {
        let Some(input) = self.get(key) else {
            return Ok(Vec::new());
        };
        match input.asset()? {
            Content::Text(text) => Ok(text.into()),
            Content::At(location) => {
                input.blame(files::bytes(location, &cx.cancellation_token()).await)
            }
        }
    }

    /// The content of the file that a string names, which is empty if it names none.
    pub async fn file(&self, cx: &Context, key: &str) -> Result<Vec<u8>> {
        match (self.get(key), self.text(key)?) {
            (Some(input), path) if !path.is_empty() => {
                input.blame(files::bytes(path, &cx.cancellation_token()).await)
            }
            _ => Ok(Vec::new()),
        }
    }
}

enum Content<'a> {
    Text(&'a str),
    /// A path or a URL.
    At(&'a str),
}

impl<'a> Input<'a> {
    pub fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.misfit("a string"))
    }

    /// The text of an asset, and what to call it in a message.
    pub async fn asset_text(&self, cx: &Context) -> Result<(String, String)> {
        match self.asset()? {
            Content::Text(text) => Ok((text.to_owned(), self.path.to_string())),
            Content::At(location) => Ok((
                self.blame(files::text(location, &cx.cancellation_token()).await)?,
                files::display(location),
            )),
        }
    }

    fn asset(&self) -> Result<Content<'a>> {
        let Value::Asset(asset) = self.value.exposed() else {
            return Err(self.misfit("an asset, such as a FileAsset"));
        };
        Ok(match &asset.source {
            AssetSource::Omitted => Content::Text(""),
            AssetSource::Text(text) => Content::Text(text),
            AssetSource::Path(location) | AssetSource::Uri(location) => Content::At(location),
        })
    }

    pub fn misfit(&self, expected: &str) -> Error {
        refuse(
            &self.path,
            format!("must be {expected}, not {}", self.value.describe()),
        )
    }

    fn blame<T>(&self, outcome: kube_manifests::Result<T>) -> Result<T> {
        outcome.map_err(|error| refuse(&self.path, error.message()))
    }
}

fn refuse(path: &PropertyPath, reason: impl Into<String>) -> Error {
    Error::invalid_properties(vec![CheckFailure::new(path, reason)])
}

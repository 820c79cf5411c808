//! One named cluster, user or context, with typed access to its fields.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value};

use crate::error::{Failure, FailureKind};

#[derive(Clone, Default)]
pub(crate) struct Entry {
    /// How errors refer to it, such as `user "admin" in kubeconfig /a/b`.
    pub place: String,
    /// The file that it came from.
    pub file: Option<PathBuf>,
    pub fields: Map<String, Value>,
}

impl Entry {
    pub fn wrong(&self, key: &str, problem: &str) -> Failure {
        Failure::new(
            FailureKind::BadConfig,
            format!("`{key}` of {} {problem}", self.place),
        )
    }

    pub fn get(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    /// A string field, unless it is absent or empty.
    pub fn text(&self, key: &str) -> Result<Option<&str>, Failure> {
        match self.get(key) {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.as_str()).filter(|text| !text.is_empty())),
            _ => Err(self.wrong(key, "must be a string; put it in quotes")),
        }
    }

    pub fn flag(&self, key: &str) -> Result<bool, Failure> {
        match self.get(key) {
            Value::Null => Ok(false),
            value => value
                .as_bool()
                .ok_or_else(|| self.wrong(key, "must be true or false, without quotes")),
        }
    }

    pub fn list(&self, key: &str) -> Result<&[Value], Failure> {
        match self.get(key) {
            Value::Null => Ok(&[]),
            value => value
                .as_array()
                .map(Vec::as_slice)
                .ok_or_else(|| self.wrong(key, "must be a list")),
        }
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>, Failure> {
        let text = |item: &Value| item.as_str().map(str::to_owned);
        let texts: Option<_> = self.list(key)?.iter().map(text).collect();
        texts.ok_or_else(|| self.wrong(key, "must hold only strings; put each in quotes"))
    }

    pub fn child(&self, key: &str) -> Result<Option<Self>, Failure> {
        Some(self.get(key))
            .filter(|value| !value.is_null())
            .map(|value| self.nested(key, value))
            .transpose()
    }

    /// `value`, which was found under `key`, as an entry of its own.
    pub fn nested(&self, key: &str, value: &Value) -> Result<Self, Failure> {
        let fields = value
            .as_object()
            .ok_or_else(|| self.wrong(key, "must be made of keys and values"))?
            .clone();
        Ok(Self {
            place: format!("`{key}` of {}", self.place),
            file: self.file.clone(),
            fields,
        })
    }

    /// PEM text, given in base64 as `<key>-data` or else as the path `<key>`.
    pub fn material(&self, key: &str) -> Result<Option<Material>, Failure> {
        let data_key = format!("{key}-data");
        let Some(data) = self.text(&data_key)? else {
            return Ok(self.text(key)?.map(|path| Material::File(path.into())));
        };
        match BASE64.decode(data.split_ascii_whitespace().collect::<String>()) {
            Ok(bytes) => Ok(Some(Material::Inline(bytes))),
            Err(_) if data == "DATA+OMITTED" => {
                Err(self.wrong(&data_key, "was left out; export it with `--raw`"))
            }
            Err(_) => Err(self.wrong(&data_key, "is not base64")),
        }
    }

    /// Makes paths absolute, so that they mean the same to every program.
    pub fn anchor_paths(&mut self, directory: &Path) {
        let anchor = |value: &mut Value| {
            if let Some(path) = value.as_str().filter(|path| !path.is_empty()) {
                *value = directory.join(path).to_string_lossy().into();
            }
        };
        for key in [
            "certificate-authority",
            "client-certificate",
            "client-key",
            "tokenFile",
        ] {
            self.fields.get_mut(key).map(anchor);
        }
        let command = self
            .fields
            .get_mut("exec")
            .and_then(|exec| exec.get_mut("command"));
        command
            .filter(|command| {
                command
                    .as_str()
                    .is_some_and(|name| name.contains(std::path::is_separator))
            })
            .map(anchor);
    }
}

/// A certificate, key or token: in the kubeconfig itself, or in a file that is read when needed.
#[derive(Clone)]
pub(crate) enum Material {
    Inline(Vec<u8>),
    File(PathBuf),
}

impl Material {
    pub fn read(&self, what: &str, kind: FailureKind) -> Result<Cow<'_, [u8]>, Failure> {
        match self {
            Self::Inline(bytes) => Ok(bytes.into()),
            Self::File(path) => {
                let failed = |error| {
                    Failure::new(
                        kind,
                        format!("cannot read the {what} {}: {error}", path.display()),
                    )
                };
                let bytes = std::fs::read(path).map_err(failed)?;
                Ok(bytes
                    .strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(&bytes)
                    .to_vec()
                    .into())
            }
        }
    }
}

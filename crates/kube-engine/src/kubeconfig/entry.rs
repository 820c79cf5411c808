//! One named cluster, user or context, with typed access to its fields.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Map, Value};

use crate::error::{Failure, FailureKind};

/// The fields of a cluster or a user that hold a path.
const PATH_FIELDS: [&str; 4] = [
    "certificate-authority",
    "client-certificate",
    "client-key",
    "tokenFile",
];

#[derive(Clone, Default)]
pub(crate) struct Entry {
    /// How errors refer to it, such as `user "admin" in kubeconfig /a/b`.
    pub place: String,
    /// The file that it came from.
    pub file: Option<PathBuf>,
    pub fields: Map<String, Value>,
}

impl Entry {
    /// The failure for a field with a wrong value. It does not quote the value.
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
            Value::String(text) if text.is_empty() => Ok(None),
            Value::String(text) => Ok(Some(text)),
            _ => Err(self.wrong(key, "must be a string; put it in quotes")),
        }
    }

    /// A string field that must be there.
    pub fn required(&self, key: &str) -> Result<&str, Failure> {
        self.text(key)?.ok_or_else(|| self.wrong(key, "is missing"))
    }

    pub fn flag(&self, key: &str) -> Result<bool, Failure> {
        match self.get(key) {
            Value::Null => Ok(false),
            Value::Bool(flag) => Ok(*flag),
            _ => Err(self.wrong(key, "must be true or false, without quotes")),
        }
    }

    pub fn list(&self, key: &str) -> Result<&[Value], Failure> {
        match self.get(key) {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(self.wrong(key, "must be a list")),
        }
    }

    pub fn texts(&self, key: &str) -> Result<Vec<String>, Failure> {
        let text = |item: &Value| item.as_str().map(str::to_owned);
        let texts: Option<_> = self.list(key)?.iter().map(text).collect();
        texts.ok_or_else(|| self.wrong(key, "must hold only strings; put each in quotes"))
    }

    pub fn child(&self, key: &str) -> Result<Option<Self>, Failure> {
        match self.get(key) {
            Value::Null => Ok(None),
            value => self.nested(key, value).map(Some),
        }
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
    pub fn make_paths_absolute(&mut self, directory: &Path) {
        let make_absolute = |path: &mut String| {
            *path = directory.join(&*path).to_string_lossy().into_owned();
        };
        for key in PATH_FIELDS {
            if let Some(Value::String(path)) = self.fields.get_mut(key)
                && !path.is_empty()
            {
                make_absolute(path);
            }
        }
        // A bare name is looked up on PATH.
        if let Some(exec) = self.fields.get_mut("exec")
            && let Some(Value::String(command)) = exec.get_mut("command")
            && command.contains(std::path::is_separator)
        {
            make_absolute(command);
        }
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
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        let path = match self {
            Self::Inline(bytes) => return Ok(bytes.into()),
            Self::File(path) => path,
        };
        let bytes = std::fs::read(path).map_err(|error| {
            Failure::new(
                kind,
                format!("cannot read the {what} {}: {error}", path.display()),
            )
        })?;
        let content = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
        Ok(content.to_vec().into())
    }
}

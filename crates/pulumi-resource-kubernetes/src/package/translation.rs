//! Translates between an extension's names and the cluster's, so that handlers know only the
//! latter.
//!
//! The two differ where a CRD has a name that some language cannot spell. The state holds the
//! extension's names, since SDKs read outputs by them and the engine applies `ignoreChanges` by
//! them. `__inputs` holds the cluster's.

use std::mem::take;

use kube_schema::{ExtensionKind, Renames};
use pulumi_provider::{Error, Map, PropertyPath, Result, Segment, Urn, Value};

use super::extensions::Extensions;
use super::messages::{Request, Response};
use crate::model::token::list_cannot_be_created;

/// How the resource of one call is translated. For a resource of no extension it does nothing.
pub(crate) struct Translation(Vec<ExtensionKind>);

impl Translation {
    pub fn of(extensions: &Extensions, token: &str) -> Self {
        Self(extensions.kinds(token))
    }

    /// A token with the group and the kind as the CRD spells them, which a schema may not allow.
    pub fn token_in_cluster(&self, token: &str) -> String {
        let Some(kind) = self.0.first() else {
            return token.to_owned();
        };
        let package = token.split(':').next().unwrap_or_default();
        let suffix = if kind.is_patch { "Patch" } else { "" };
        format!("{package}:{}:{}{suffix}", kind.api_version, kind.kind)
    }

    pub fn request_to_cluster(&self, request: &mut impl Request) -> Result<()> {
        let Some(kind) = self.0.first() else {
            return Ok(());
        };
        if kind.is_list {
            return Err(list_cannot_be_created(&kind.kind));
        }
        let parts = request.parts();
        *parts.urn = self.urn_in_cluster(parts.urn);
        for names in self.names(Direction::ToCluster) {
            let parts = request.parts();
            parts.properties.into_iter().for_each(|map| names.map(map));
            parts.paths.iter_mut().for_each(|path| names.path(path));
        }
        Ok(())
    }

    pub fn response_to_sdk(&self, response: &mut impl Response) {
        for names in self.names(Direction::ToSdk) {
            response
                .properties()
                .into_iter()
                .for_each(|map| names.map(map));
            response.edit_paths(|path| names.path(path));
        }
    }

    /// A failure may carry state too.
    pub fn error_to_sdk(&self, error: Error) -> Error {
        if self.0.is_empty() {
            return error;
        }
        let Some(mut partial) = error.as_partial().cloned() else {
            return error;
        };
        for names in self.names(Direction::ToSdk) {
            names.map(&mut partial.inputs);
            names.map(&mut partial.outputs);
        }
        Error::partial(partial)
    }

    fn urn_in_cluster(&self, urn: &Urn) -> Urn {
        let token = urn.type_token();
        let ancestors = urn.qualified_type().strip_suffix(token).unwrap_or_default();
        let qualified_type = format!("{ancestors}{}", self.token_in_cluster(token));
        Urn::new(urn.stack(), urn.project(), &qualified_type, urn.name())
    }

    fn names(&self, direction: Direction) -> impl Iterator<Item = Names<'_>> {
        let all = self.0.iter().map(|kind| &kind.renames);
        all.filter(|renames| !renames.is_empty())
            .map(move |renames| Names { renames, direction })
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToCluster,
    ToSdk,
}

/// The translation in one direction, at one place in an object.
#[derive(Clone, Copy)]
struct Names<'a> {
    renames: &'a Renames,
    direction: Direction,
}

impl<'a> Names<'a> {
    fn with(self, renames: &'a Renames) -> Self {
        Self { renames, ..self }
    }

    /// Translates a key, and gives the translation for what is under it.
    fn key(self, key: &mut String) -> Option<Self> {
        let below = match self.direction {
            Direction::ToCluster => {
                *key = self.renames.in_cluster(key).to_owned();
                self.renames.under(key)
            }
            Direction::ToSdk => {
                let below = self.renames.under(key);
                *key = self.renames.in_sdk(key).to_owned();
                below
            }
        };
        Some(self.with(below?))
    }

    /// The translation for the items of a list.
    fn items(self) -> Option<Self> {
        Some(self.with(self.renames.elements()?))
    }

    fn map(self, map: &mut Map) {
        for (mut key, mut value) in take(map) {
            if let Some(below) = self.key(&mut key) {
                below.value(&mut value);
            }
            map.insert(key, value);
        }
    }

    fn value(self, value: &mut Value) {
        match (value.exposed_mut(), self.items()) {
            (Value::Object(map), _) => self.map(map),
            (Value::Array(items), Some(below)) => {
                items.iter_mut().for_each(|item| below.value(item))
            }
            _ => {}
        }
    }

    fn path(self, text: &mut String) {
        let Ok(path) = PropertyPath::parse(text) else {
            return;
        };
        let mut segments = path.segments().to_vec();
        let mut names = self;
        for segment in &mut segments {
            let below = match segment {
                Segment::Key(key) => names.key(key),
                _ => names.items(),
            };
            let Some(below) = below else { break };
            names = below;
        }
        if segments != path.segments() {
            *text = segments.into_iter().collect::<PropertyPath>().to_string();
        }
    }
}

//! Translates between an extension's names and the cluster's, so that the rest of the provider knows only the latter.
//!
//! The two differ where a CRD has a name that some language cannot spell. The state holds the extension's names, since
//! SDKs read outputs, and the engine applies `ignoreChanges`, by them. `__inputs` holds the cluster's.

use std::mem::take;

use kube_schema::{ExtensionKind, Renames};
use pulumi_provider::{
    CheckRequest, CheckResponse, CreateRequest, CreateResponse, DeleteRequest, DiffRequest,
    DiffResponse, Error, Map, PropertyPath, ReadRequest, ReadResponse, Result, Segment,
    UpdateRequest, UpdateResponse, Urn, Value,
};

use super::Packages;

impl Packages {
    /// Makes a call about a resource, in the cluster's names.
    pub async fn translated<Q: Request, A: Message, F: Future<Output = Result<A>>>(
        &self,
        mut request: Q,
        call: impl FnOnce(Q) -> F,
    ) -> Result<A> {
        let urn = request.urn();
        let kinds = self.kinds(urn.type_token());
        let Some(kind) = kinds.first() else {
            return call(request).await;
        };
        if kind.is_list {
            let kind = &kind.kind;
            return Err(Error::new(format!(
                "a {kind} cannot be created directly: declare each item as a resource"
            )));
        }
        let ancestors = urn
            .qualified_type()
            .strip_suffix(urn.type_token())
            .unwrap_or_default();
        let token = format!("{ancestors}{}", plain_token(urn.type_token(), kind));
        *urn = Urn::new(urn.stack(), urn.project(), &token, urn.name());

        let renames = || {
            kinds
                .iter()
                .map(|kind| &kind.renames)
                .filter(|renames| !renames.is_empty())
        };
        renames().for_each(|renames| {
            request.respell(Names {
                renames,
                to_cluster: true,
            })
        });
        let mut answer = call(request).await;
        renames().for_each(|renames| {
            answer.respell(Names {
                renames,
                to_cluster: false,
            })
        });
        answer
    }

    /// A token with the group and the kind as the cluster spells them.
    pub fn in_cluster(&self, token: String) -> String {
        self.kinds(&token)
            .first()
            .map(|kind| plain_token(&token, kind))
            .unwrap_or(token)
    }

    /// What a token stands for in each extension that has it, the latest first.
    fn kinds(&self, token: &str) -> Vec<ExtensionKind> {
        self.extensions()
            .iter()
            .rev()
            .filter_map(|extension| extension.kind(token).cloned())
            .collect()
    }
}

/// The token with the group and the kind as the CRD spells them, which a schema does not always allow.
fn plain_token(token: &str, kind: &ExtensionKind) -> String {
    let package = token.split(':').next().unwrap_or_default();
    format!(
        "{package}:{}:{}{}",
        kind.api_version,
        kind.kind,
        if kind.is_patch { "Patch" } else { "" }
    )
}

/// The translation, in one direction, at one place in an object.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a> {
    renames: &'a Renames,
    to_cluster: bool,
}

impl Names<'_> {
    /// Translates a key, and gives the translation for what is under it.
    fn key(self, key: &mut String) -> Option<Self> {
        let in_cluster = if self.to_cluster {
            self.renames.in_cluster(key)
        } else {
            key.as_str()
        };
        let below = self
            .renames
            .under(in_cluster)
            .map(|renames| Self { renames, ..self });
        *key = if self.to_cluster {
            in_cluster
        } else {
            self.renames.in_sdk(key)
        }
        .to_owned();
        below
    }

    fn elements(self) -> Option<Self> {
        self.renames
            .elements()
            .map(|renames| Self { renames, ..self })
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
        match (value.exposed_mut(), self.elements()) {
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
        let (mut segments, mut names) = (path.segments().to_vec(), Some(self));
        for segment in &mut segments {
            names = match segment {
                Segment::Key(key) => names.and_then(|names| names.key(key)),
                _ => names.and_then(Self::elements),
            };
        }
        if segments != path.segments() {
            *text = segments.into_iter().collect::<PropertyPath>().to_string();
        }
    }
}

/// A request or an answer that holds properties or their paths.
pub(crate) trait Message {
    fn respell(&mut self, names: Names<'_>);
}

/// A request about one resource.
pub(crate) trait Request: Message {
    fn urn(&mut self) -> &mut Urn;
}

macro_rules! requests {
    ($($request:ty: [$($map:ident),+] $($paths:ident)?;)+) => {$(
        impl Message for $request {
            fn respell(&mut self, names: Names<'_>) {
                $(names.map(&mut self.$map);)+
                $(self.$paths.iter_mut().for_each(|path| names.path(path));)?
            }
        }

        impl Request for $request {
            fn urn(&mut self) -> &mut Urn {
                &mut self.urn
            }
        }
    )+};
}

requests! {
    CheckRequest: [olds, news];
    DiffRequest: [old_outputs, old_inputs, news] ignore_changes;
    CreateRequest: [inputs];
    ReadRequest: [outputs, inputs];
    UpdateRequest: [old_outputs, old_inputs, news] ignore_changes;
    DeleteRequest: [outputs, inputs];
}

impl Message for CheckResponse {
    fn respell(&mut self, names: Names<'_>) {
        names.map(&mut self.inputs);
    }
}

impl Message for DiffResponse {
    fn respell(&mut self, names: Names<'_>) {
        self.replaces
            .iter_mut()
            .chain(&mut self.diffs)
            .for_each(|path| names.path(path));
        if let Some(detailed) = &mut self.detailed_diff {
            for (mut path, diff) in take(detailed) {
                names.path(&mut path);
                detailed.insert(path, diff);
            }
        }
    }
}

impl Message for CreateResponse {
    fn respell(&mut self, names: Names<'_>) {
        names.map(&mut self.outputs);
    }
}

impl Message for ReadResponse {
    fn respell(&mut self, names: Names<'_>) {
        self.inputs
            .iter_mut()
            .chain([&mut self.outputs])
            .for_each(|map| names.map(map));
    }
}

impl Message for UpdateResponse {
    fn respell(&mut self, names: Names<'_>) {
        names.map(&mut self.outputs);
    }
}

impl Message for () {
    fn respell(&mut self, _: Names<'_>) {}
}

impl<A: Message> Message for Result<A> {
    fn respell(&mut self, names: Names<'_>) {
        match self {
            Ok(answer) => answer.respell(names),
            Err(error) => {
                let Some(mut partial) = error.as_partial().cloned() else {
                    return;
                };
                names.map(&mut partial.inputs);
                names.map(&mut partial.outputs);
                *error = Error::partial(partial);
            }
        }
    }
}

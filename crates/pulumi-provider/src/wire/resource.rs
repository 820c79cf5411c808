//! The messages about resources and functions, to and from protobuf.

use std::time::Duration;

use super::{Wire, decode, each, encode, pb};
use crate::messages::*;
use crate::{CheckFailure, Result};

fn seconds(timeout: Option<Duration>) -> f64 {
    timeout.unwrap_or_default().as_secs_f64()
}

fn timeout(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds)
        .ok()
        .filter(|timeout| !timeout.is_zero())
}

impl From<CheckFailure> for pb::CheckFailure {
    fn from(CheckFailure { property, reason }: CheckFailure) -> Self {
        Self { property, reason }
    }
}

impl From<pb::CheckFailure> for CheckFailure {
    fn from(pb::CheckFailure { property, reason }: pb::CheckFailure) -> Self {
        Self { property, reason }
    }
}

impl Wire for CheckRequest {
    type Message = pb::CheckRequest;

    fn into_wire(self) -> Self::Message {
        let autonaming = self.autonaming.map(|autonaming| match autonaming {
            Autonaming::Propose(name) => (pb::AutonamingMode::Propose, name),
            Autonaming::Enforce(name) => (pb::AutonamingMode::Enforce, name),
            Autonaming::Disable => (pb::AutonamingMode::Disable, String::new()),
        });
        Self::Message {
            name: self.urn.name().into(),
            r#type: self.urn.type_token().into(),
            urn: self.urn.into(),
            olds: encode(&self.olds),
            news: encode(&self.news),
            random_seed: self.random_seed.into(),
            autonaming: autonaming.map(|(mode, proposed_name)| pb::AutonamingOptions {
                proposed_name,
                mode: mode.into(),
            }),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let autonaming = message.autonaming.map(|options| match options.mode() {
            pb::AutonamingMode::Propose => Autonaming::Propose(options.proposed_name),
            pb::AutonamingMode::Enforce => Autonaming::Enforce(options.proposed_name),
            pb::AutonamingMode::Disable => Autonaming::Disable,
        });
        Ok(Self {
            urn: message.urn.into(),
            olds: decode(message.olds)?,
            news: decode(message.news)?,
            random_seed: message.random_seed.to_vec(),
            autonaming,
        })
    }
}

impl Wire for CheckResponse {
    type Message = pb::CheckResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            inputs: encode(&self.inputs),
            failures: each(self.failures),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            inputs: decode(message.inputs)?,
            failures: each(message.failures),
        })
    }
}

impl Wire for DiffRequest {
    type Message = pb::DiffRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            id: self.id,
            olds: encode(&self.old_outputs),
            old_inputs: encode(&self.old_inputs),
            news: encode(&self.news),
            ignore_changes: self.ignore_changes,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            id: message.id,
            old_outputs: decode(message.olds)?,
            old_inputs: decode(message.old_inputs)?,
            news: decode(message.news)?,
            ignore_changes: message.ignore_changes,
        })
    }
}

impl From<PropertyDiff> for pb::PropertyDiff {
    fn from(diff: PropertyDiff) -> Self {
        let kind = match (diff.kind, diff.replace) {
            (DiffKind::Add, false) => pb::DiffKind::Add,
            (DiffKind::Add, true) => pb::DiffKind::AddReplace,
            (DiffKind::Delete, false) => pb::DiffKind::Delete,
            (DiffKind::Delete, true) => pb::DiffKind::DeleteReplace,
            (DiffKind::Update, false) => pb::DiffKind::Update,
            (DiffKind::Update, true) => pb::DiffKind::UpdateReplace,
        };
        Self {
            kind: kind.into(),
            input_diff: diff.input_diff,
        }
    }
}

impl From<pb::PropertyDiff> for PropertyDiff {
    fn from(diff: pb::PropertyDiff) -> Self {
        let (kind, replace) = match diff.kind() {
            pb::DiffKind::Add => (DiffKind::Add, false),
            pb::DiffKind::AddReplace => (DiffKind::Add, true),
            pb::DiffKind::Delete => (DiffKind::Delete, false),
            pb::DiffKind::DeleteReplace => (DiffKind::Delete, true),
            pb::DiffKind::Update => (DiffKind::Update, false),
            pb::DiffKind::UpdateReplace => (DiffKind::Update, true),
        };
        Self {
            kind,
            replace,
            input_diff: diff.input_diff,
        }
    }
}

impl Wire for DiffResponse {
    type Message = pb::DiffResponse;

    fn into_wire(self) -> Self::Message {
        let changes = match self.changes {
            Changes::Unknown => pb::DiffChanges::DiffUnknown,
            Changes::None => pb::DiffChanges::DiffNone,
            Changes::Some => pb::DiffChanges::DiffSome,
        };
        Self::Message {
            changes: changes.into(),
            has_detailed_diff: self.detailed_diff.is_some(),
            detailed_diff: self
                .detailed_diff
                .into_iter()
                .flatten()
                .map(|(path, diff)| (path, diff.into()))
                .collect(),
            diffs: self.diffs,
            replaces: self.replaces,
            stables: self.stables,
            delete_before_replace: self.delete_before_replace,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        let changes = match message.changes() {
            pb::DiffChanges::DiffUnknown => Changes::Unknown,
            pb::DiffChanges::DiffNone => Changes::None,
            pb::DiffChanges::DiffSome => Changes::Some,
        };
        let detailed_diff = message
            .detailed_diff
            .into_iter()
            .map(|(path, diff)| (path, diff.into()))
            .collect();
        Ok(Self {
            changes,
            detailed_diff: message.has_detailed_diff.then_some(detailed_diff),
            diffs: message.diffs,
            replaces: message.replaces,
            stables: message.stables,
            delete_before_replace: message.delete_before_replace,
        })
    }
}

impl Wire for CreateRequest {
    type Message = pb::CreateRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            properties: encode(&self.inputs),
            timeout: seconds(self.timeout),
            preview: self.preview,
            ..Self::Message::default()
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            inputs: decode(message.properties)?,
            timeout: timeout(message.timeout),
            preview: message.preview,
        })
    }
}

impl Wire for CreateResponse {
    type Message = pb::CreateResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            id: self.id,
            properties: encode(&self.outputs),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            id: message.id,
            outputs: decode(message.properties)?,
        })
    }
}

impl Wire for ReadRequest {
    type Message = pb::ReadRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            id: self.id,
            properties: encode(&self.outputs),
            inputs: encode(&self.inputs),
            timeout: seconds(self.timeout),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            id: message.id,
            outputs: decode(message.properties)?,
            inputs: decode(message.inputs)?,
            timeout: timeout(message.timeout),
        })
    }
}

impl Wire for ReadResponse {
    type Message = pb::ReadResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            id: self.id,
            properties: encode(&self.outputs),
            inputs: self.inputs.as_ref().and_then(encode),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            id: message.id,
            outputs: decode(message.properties)?,
            inputs: message
                .inputs
                .map(|field| decode(Some(field)))
                .transpose()?,
        })
    }
}

impl Wire for UpdateRequest {
    type Message = pb::UpdateRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            id: self.id,
            olds: encode(&self.old_outputs),
            old_inputs: encode(&self.old_inputs),
            news: encode(&self.news),
            ignore_changes: self.ignore_changes,
            timeout: seconds(self.timeout),
            preview: self.preview,
            ..Self::Message::default()
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            id: message.id,
            old_outputs: decode(message.olds)?,
            old_inputs: decode(message.old_inputs)?,
            news: decode(message.news)?,
            ignore_changes: message.ignore_changes,
            timeout: timeout(message.timeout),
            preview: message.preview,
        })
    }
}

impl Wire for UpdateResponse {
    type Message = pb::UpdateResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            properties: encode(&self.outputs),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            outputs: decode(message.properties)?,
        })
    }
}

impl Wire for DeleteRequest {
    type Message = pb::DeleteRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            urn: self.urn.into(),
            id: self.id,
            properties: encode(&self.outputs),
            old_inputs: encode(&self.inputs),
            timeout: seconds(self.timeout),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            urn: message.urn.into(),
            id: message.id,
            outputs: decode(message.properties)?,
            inputs: decode(message.old_inputs)?,
            timeout: timeout(message.timeout),
        })
    }
}

impl Wire for InvokeRequest {
    type Message = pb::InvokeRequest;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            tok: self.token,
            args: encode(&self.args),
            preview: self.preview,
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            token: message.tok,
            args: decode(message.args)?,
            preview: message.preview,
        })
    }
}

impl Wire for InvokeResponse {
    type Message = pb::InvokeResponse;

    fn into_wire(self) -> Self::Message {
        Self::Message {
            r#return: encode(&self.outputs),
            failures: each(self.failures),
        }
    }

    fn from_wire(message: Self::Message) -> Result<Self> {
        Ok(Self {
            outputs: decode(message.r#return)?,
            failures: each(message.failures),
        })
    }
}

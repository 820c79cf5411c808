//! A resource's stored properties, and their versions.

use std::marker::PhantomData;

use super::traits::{Resource, State};
use crate::types::check::{Extra, check, decode};
use crate::{Context, Error, Map, Properties, Property, Result, Value};

/// In both inputs and outputs, since the engine may store new inputs beside old outputs.
const VERSION: &str = "__stateVersion";
/// Marks the outputs of an operation that failed halfway.
pub(super) const INCOMPLETE: &str = "__incomplete";

pub(super) fn stored_version(stored: &Map) -> u32 {
    stored.get(VERSION).and_then(u32::from_value).unwrap_or(0)
}

/// `map`, marked with the resource's present version.
pub(super) fn versioned<R: Resource>(mut map: Map) -> Map {
    if R::STATE_VERSION > 0 {
        map.insert(VERSION.into(), Value::Number(R::STATE_VERSION.into()));
    }
    map
}

/// Stored properties, brought up to the present version.
pub(super) struct Stored<R> {
    pub(super) inputs: Map,
    pub(super) outputs: Map,
    of: PhantomData<R>,
}

impl<R: Resource> Stored<R> {
    pub(super) fn open(inputs: Map, outputs: Map) -> Result<Self> {
        let mut inputs = Self::upgraded(inputs)?;
        let outputs = Self::upgraded(outputs)?;
        // This fills in defaults, so that one that was added since is no change. What is wrong
        // shows when the state is decoded.
        check(&R::fields(), &mut inputs, Extra::Ignore);
        Ok(Self {
            inputs,
            outputs,
            of: PhantomData,
        })
    }

    pub(super) fn upgraded(mut stored: Map) -> Result<Map> {
        let version = stored_version(&stored);
        if version > R::STATE_VERSION {
            return Err(Error::new(
                "a newer version of the provider stored this resource; upgrade the provider",
            ));
        }
        if !stored.is_empty() {
            for from in version..R::STATE_VERSION {
                R::upgrade(from, &mut stored)?;
            }
        }
        Ok(stored)
    }

    /// Whether the operation that stored it failed halfway.
    pub(super) fn is_incomplete(&self) -> bool {
        self.outputs.contains_key(INCOMPLETE)
    }

    /// Reads a resource of which this is only a part. An import supplies the rest.
    pub(super) async fn import_and_read(
        &self,
        cx: &Context,
        id: String,
    ) -> Result<Option<State<R>>> {
        let Some(found) = R::import(cx, id).await? else {
            return Ok(None);
        };
        let mut whole = Self {
            inputs: found.inputs.to_map(),
            outputs: found.outputs.to_map(),
            of: PhantomData,
        };
        whole.inputs.extend(self.outputs.clone());
        whole.outputs.extend(self.outputs.clone());
        R::read(cx, whole.state(found.id)?).await
    }

    pub(super) fn state(&self, id: String) -> Result<State<R>> {
        let unreadable = |error: Error| {
            Error::new(format!(
                "the stored state does not fit this provider: {error}"
            ))
        };
        Ok(State {
            id,
            inputs: decode(&self.inputs).map_err(unreadable)?,
            outputs: decode(&self.outputs).map_err(unreadable)?,
        })
    }
}

//! Render mode: each object becomes a YAML file, and no cluster is written to.

mod files;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use kube_types::Object;
use kube_types::object::contains_unknown;
use pulumi_provider::{
    Context, CreateRequest, CreateResponse, DeleteRequest, Error, Map, ReadRequest, ReadResponse,
    Result, UpdateRequest, UpdateResponse, Urn, Value,
};
use serde_json::Value as Json;

use crate::config::Options;
use crate::resource::document::Document;
use crate::resource::managers;
use crate::resource::state::State;

pub(crate) struct Renderer {
    directory: PathBuf,
    /// Who wrote each file in this run. The engine deletes a renamed or replaced resource after it has created the new
    /// one, whose file may have the same name.
    written: Mutex<HashMap<PathBuf, Urn>>,
}

impl Renderer {
    pub fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            written: Mutex::default(),
        }
    }

    pub fn create(
        &self,
        cx: &Context,
        options: &Options,
        request: CreateRequest,
    ) -> Result<CreateResponse> {
        let inputs = Document::from(request.inputs);
        if request.preview {
            return Ok(CreateResponse {
                id: String::new(),
                outputs: outputs(options, inputs, State::default()),
            });
        }
        self.write(cx, &request.urn, &inputs.json)?;
        Ok(CreateResponse {
            id: inputs.json.qualified_name(),
            outputs: outputs(options, inputs, State::default()),
        })
    }

    pub fn update(
        &self,
        cx: &Context,
        options: &Options,
        request: UpdateRequest,
    ) -> Result<UpdateResponse> {
        let (old, inputs) = (
            State::from(request.old_outputs),
            Document::from(request.news),
        );
        if !request.preview {
            self.write(cx, &request.urn, &inputs.json)?;
            // The name holds the apiVersion, which an update can change.
            self.remove(cx, &old.live)?;
        }
        Ok(UpdateResponse {
            outputs: outputs(options, inputs, old),
        })
    }

    /// Files are never read back, so a refresh finds what the state holds.
    pub fn read(&self, request: ReadRequest) -> ReadResponse {
        let ReadRequest {
            id,
            outputs,
            inputs,
            ..
        } = request;
        ReadResponse {
            id,
            outputs,
            inputs: Some(inputs).filter(|inputs| !inputs.is_empty()),
        }
    }

    pub fn delete(&self, cx: &Context, request: DeleteRequest) -> Result<()> {
        self.remove(cx, &State::from(request.outputs).live)
    }

    fn write(&self, cx: &Context, urn: &Urn, object: &Json) -> Result<()> {
        let path = files::path(&self.directory, object);
        let mut written = self.written();
        files::write(&self.directory, &path, &kube_yaml::to_string(object))
            .map_err(|error| Error::new(format!("cannot render {}: {error}", path.display())))?;
        cx.status(format!("rendered {}", path.display()));
        if let Some(other) = written
            .insert(path.clone(), urn.clone())
            .filter(|other| other != urn)
        {
            cx.warning(format!(
                "{} was also rendered by {}, and now holds only this resource.",
                path.display(),
                other.name()
            ));
        }
        Ok(())
    }

    fn remove(&self, cx: &Context, object: &Json) -> Result<()> {
        let path = files::path(&self.directory, object);
        let written = self.written();
        if !written.contains_key(&path) {
            files::remove(&path).map_err(|error| {
                Error::new(format!("cannot delete {}: {error}", path.display()))
            })?;
            cx.status(format!("deleted {}", path.display()));
        }
        Ok(())
    }

    fn written(&self) -> MutexGuard<'_, HashMap<PathBuf, Urn>> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn warn_of_secrets(cx: &Context, inputs: &Map) {
    if inputs.values().any(Value::contains_secret) {
        cx.warning("The rendered YAML will contain a secret value in plaintext.");
    }
}

/// With no server to add anything, the object is what was declared.
fn outputs(options: &Options, inputs: Document, old: State) -> Map {
    if contains_unknown(&inputs.json) {
        return inputs.into_inputs();
    }
    let manager = managers::choose(options, &inputs.json, old.field_manager.as_deref());
    State {
        live: inputs.json.clone(),
        inputs,
        field_manager: Some(manager),
        ..old
    }
    .into_outputs()
}

//! Create, update and delete in a render directory.

use std::collections::HashMap;
use std::path::PathBuf;

use kube_types::Object;
use kube_types::object::contains_unknown;
use parking_lot::Mutex;
use pulumi_provider::{Context, Error, Map, Result, Urn};
use serde_json::Value as Json;

use super::files;
use crate::backend::operations::{Create, Created, Update};
use crate::model::document::Document;
use crate::model::state::State;

pub(crate) struct Renderer {
    directory: PathBuf,
    /// Who wrote each file in this run. The engine deletes a renamed or replaced resource after it
    /// has created the new one, whose file may have the same name.
    written: Mutex<HashMap<PathBuf, Urn>>,
}

impl Renderer {
    pub fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            written: Mutex::default(),
        }
    }

    pub fn create(&self, cx: &Context, create: Create) -> Result<Created> {
        let mut id = String::new();
        if !create.preview {
            self.write(cx, &create.urn, &create.inputs.json)?;
            id = create.inputs.json.qualified_name();
        }
        let outputs = outputs(create.inputs, create.manager, None);
        Ok(Created { id, outputs })
    }

    pub fn update(&self, cx: &Context, update: Update) -> Result<Map> {
        if !update.preview {
            self.write(cx, &update.urn, &update.inputs.json)?;
            // A file's name holds the apiVersion, which an update can change.
            self.delete(cx, &update.old)?;
        }
        Ok(outputs(
            update.inputs,
            update.manager,
            update.old.initial_api_version,
        ))
    }

    /// Removes an object's file, unless this run has written it.
    pub fn delete(&self, cx: &Context, state: &State) -> Result<()> {
        let path = files::path(&self.directory, &state.live);
        let written = self.written.lock();
        if written.contains_key(&path) {
            return Ok(());
        }
        let shown = path.display();
        files::remove(&path)
            .map_err(|error| Error::new(format!("cannot delete {shown}: {error}")))?;
        cx.status(format!("deleted {shown}"));
        Ok(())
    }

    fn write(&self, cx: &Context, urn: &Urn, object: &Json) -> Result<()> {
        let path = files::path(&self.directory, object);
        let shown = path.display();
        let mut written = self.written.lock();
        files::write(&self.directory, &path, &kube_yaml::to_string(object))
            .map_err(|error| Error::new(format!("cannot render {shown}: {error}")))?;
        cx.status(format!("rendered {shown}"));
        if let Some(earlier) = written.insert(path.clone(), urn.clone())
            && earlier != *urn
        {
            cx.warning(format!(
                "{shown} was also rendered by {}, and now holds only this resource.",
                earlier.name()
            ));
        }
        Ok(())
    }
}

/// With no server to add anything, the object is what was declared.
fn outputs(inputs: Document, manager: String, initial_api_version: Option<String>) -> Map {
    if contains_unknown(&inputs.json) {
        return inputs.into_inputs();
    }
    let state = State {
        live: inputs.json.clone(),
        inputs,
        field_manager: Some(manager),
        initial_api_version,
    };
    state.into_outputs()
}

//! The inputs of an imported Release that Helm does not record, such as its repository.
//!
//! The first program to name the Release supplies them, and that is no change. The engine then
//! stores the program's inputs and keeps the imported outputs, so these are read in their light.

use pulumi_provider::{Map, Value};

use crate::model::release::{self, deployed_inputs, has_values, imported_chart, is_on};
use crate::model::state::INPUTS;
use crate::model::values::{hide_undeclared, keep_secrecy};

/// The inputs that Helm records.
const RECORDED: [&str; 4] = ["name", "namespace", "version", "values"];

/// Whether `inputs` are the first that a program gives an imported Release.
pub(crate) fn is_first_use(stored_inputs: &Map, inputs: &Map) -> bool {
    imported_chart(stored_inputs).is_some() && imported_chart(inputs).is_none()
}

/// The outputs, with any inputs that a program has supplied since the import.
pub(crate) fn settled_outputs(outputs: &Map, stored_inputs: &Map) -> Map {
    let is_imported = deployed_inputs(outputs).and_then(imported_chart).is_some();
    if !is_imported || stored_inputs.is_empty() || imported_chart(stored_inputs).is_some() {
        return outputs.clone();
    }
    with_inputs(outputs, stored_inputs)
}

/// The outputs with which the first `inputs` are compared.
pub(crate) fn assumed_outputs(outputs: &Map, imported: &Map, inputs: &Map) -> Map {
    let mut assumed = inputs.clone();
    for key in RECORDED {
        assumed.insert(key.into(), imported.get(key).cloned().unwrap_or_default());
    }
    if keeps_recorded_values(inputs) {
        assumed.insert("values".into(), Map::new().into());
    }
    with_inputs(outputs, &assumed)
}

/// The outputs from which the first `inputs` upgrade the release. A rollback stores them again.
pub(crate) fn outputs_before_upgrade(outputs: &Map, imported: &Map, inputs: &Map) -> Map {
    let mut deployed = imported.clone();
    deployed.remove(release::CHECKSUM);
    if keeps_recorded_values(inputs) {
        deployed.insert("values".into(), Map::new().into());
    }
    let mut outputs = outputs.clone();
    outputs.insert(INPUTS.into(), Value::secret(deployed));
    mark_values(&mut outputs, inputs);
    outputs
}

/// Whether Helm would keep the values that these inputs lack. They never had them to remove.
fn keeps_recorded_values(inputs: &Map) -> bool {
    !is_on(inputs, "resetValues") && (is_on(inputs, "reuseValues") || !has_values(inputs))
}

fn with_inputs(outputs: &Map, inputs: &Map) -> Map {
    let mut supplied = release::outputs(inputs);
    supplied.retain(|key, _| !RECORDED.contains(&key.as_str()));
    let mut outputs = outputs.clone();
    outputs.extend(supplied);
    mark_values(&mut outputs, inputs);
    outputs
}

/// Imported values are secret as a whole, until a program declares some in plain text.
fn mark_values(outputs: &mut Map, inputs: &Map) {
    if let (Some(values), Some(declared)) = (outputs.get_mut("values"), inputs.get("values")) {
        let marked = keep_secrecy(std::mem::take(values).into_plain(), declared);
        *values = hide_undeclared(marked, declared);
    }
}

//! Compact state, an opt-in. The engine rewrites the whole state after each step, so its time follows the state's size.
//!
//! Outputs lose `managedFields`, which every write reads afresh. A CRD's schemas stay only in the resource's inputs, and
//! not twice more in its outputs.

use pulumi_provider::{Map, Value};

use crate::config::Options;
use crate::resource::state::INPUTS;

const SCHEMA: &str = "schema";

/// Makes outputs compact, if the stack asks for that.
pub(crate) fn shrink(options: &Options, outputs: &mut Map) {
    if !options.own.flag("compactState") {
        return;
    }
    if let Some(metadata) = member(outputs, "metadata") {
        metadata.remove("managedFields");
    }
    // What the program does not declare could not be put back.
    let declared = member(outputs, INPUTS).into_iter().flat_map(versions);
    let names: Vec<_> = declared
        .filter_map(|it| it.remove(SCHEMA).map(|_| it.get("name").cloned()))
        .collect();
    for version in versions(outputs).filter(|version| names.contains(&version.get("name").cloned()))
    {
        version.remove(SCHEMA);
    }
}

/// Puts back the schemas that compact outputs lack. Every version of a `v1` CRD has one, so full outputs are untouched.
pub(crate) fn expand(outputs: &mut Map, inputs: &Map) {
    let Some(declared) = inputs
        .get("spec")
        .and_then(|spec| spec.get("versions")?.as_array())
    else {
        return;
    };
    let fill = |object: &mut Map| {
        for version in versions(object).filter(|version| !version.contains_key(SCHEMA)) {
            let same = declared
                .iter()
                .find(|it| it.get("name") == version.get("name"));
            version.extend(same.and_then(|it| Some((SCHEMA.to_owned(), it.get(SCHEMA)?.clone()))));
        }
    };
    fill(outputs);
    member(outputs, INPUTS).into_iter().for_each(fill);
}

fn member<'a>(object: &'a mut Map, key: &str) -> Option<&'a mut Map> {
    object.get_mut(key)?.as_object_mut()
}

/// The versions of a `v1` CRD. Any other object has none.
fn versions(object: &mut Map) -> impl Iterator<Item = &mut Map> {
    let is_crd =
        object.get("apiVersion").and_then(Value::as_str) == Some("apiextensions.k8s.io/v1");
    let list = member(object, "spec").filter(|_| is_crd).and_then(|spec| {
        match spec.get_mut("versions")?.exposed_mut() {
            Value::Array(items) => Some(items),
            _ => None,
        }
    });
    list.into_iter().flatten().filter_map(Value::as_object_mut)
}

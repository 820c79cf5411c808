//! Inputs of a Release that do not do what their names say.
//!
//! Mending them would change what an existing program deploys, so they get a warning.

use pulumi_provider::{Map, Value};

use crate::model::release::is_on;

pub(crate) fn of_install(inputs: &Map) -> Vec<&'static str> {
    let mut warnings = Vec::new();
    if is_on(inputs, "lint") {
        warnings.push("`lint` applies only to upgrades, so this install is not linted.");
    }
    warnings
}

pub(crate) fn of_upgrade(inputs: &Map, old_outputs: &Map) -> Vec<&'static str> {
    let mut warnings = Vec::new();
    match (
        is_on(inputs, "disableWebhooks"),
        is_on(inputs, "disableCRDHooks"),
    ) {
        (true, false) => warnings.push(
            "`disableWebhooks` applies only to the install, so this upgrade runs hooks. \
             `disableCRDHooks` stops them.",
        ),
        (false, true) => warnings
            .push("`disableCRDHooks` stops every hook of this upgrade, not only those for CRDs."),
        _ => {}
    }
    if is_on(inputs, "disableOpenapiValidation") {
        warnings.push(
            "`disableOpenapiValidation` applies only to the install, so this upgrade is validated.",
        );
    }
    let loses_all_values = has_values(old_outputs) && !has_values(inputs);
    if loses_all_values && !is_on(inputs, "resetValues") && !is_on(inputs, "reuseValues") {
        warnings.push(
            "With no values given, Helm keeps those of the last revision. Set `resetValues` to \
             return to the chart's.",
        );
    }
    warnings
}

fn has_values(properties: &Map) -> bool {
    let values = properties.get("values").and_then(Value::as_object);
    values.is_some_and(|values| !values.is_empty())
}

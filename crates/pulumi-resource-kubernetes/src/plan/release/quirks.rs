//! Inputs of a Release that do not do what their names say.
//!
//! Mending them would change what an existing program deploys, so they get a warning.

use pulumi_provider::Map;

use super::values::needs_reset;
use crate::model::release::{has_values, is_on};

/// For a program with no values, whose release has some from elsewhere.
pub(crate) const KEEPS_VALUES: &str = "The release has values and the program has none, so Helm \
    keeps those of the last revision. Set `resetValues` to return to the chart's.";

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
    let is_told = is_on(inputs, "resetValues") || is_on(inputs, "reuseValues");
    let has_others = has_values(old_outputs) && !has_values(inputs);
    if has_others && !is_told && !needs_reset(inputs, old_outputs) {
        warnings.push(KEEPS_VALUES);
    }
    warnings
}

//! A Release's inputs as Helm's flags.

use std::time::Duration;

use kube_manifests::helm::{Action, Deployment};
use pulumi_provider::{Map, Result};
use serde_json::json;

use crate::model::inputs::Inputs;
use crate::model::release::{DEFAULT_TIMEOUT_SECONDS, TAKE_OWNERSHIP, is_on};
use crate::plan::release::values;

/// The flags that count for every command, an uninstall included.
pub(crate) fn deployment(inputs: &Map) -> Result<Deployment> {
    let inputs = Inputs::new(inputs);
    let seconds = match inputs.count("timeout")? {
        0 => DEFAULT_TIMEOUT_SECONDS.unsigned_abs(),
        seconds => seconds.min(u32::MAX.into()),
    };
    Ok(Deployment {
        name: inputs.text("name")?.into(),
        namespace: inputs.text("namespace")?.into(),
        values: inputs
            .get("values")
            .map_or(json!({}), |values| values.value.to_json()),
        description: inputs.text("description")?.into(),
        timeout: Duration::from_secs(seconds),
        post_renderer: inputs.text("postrender")?.into(),
        line_ends: Default::default(),
        max_history: inputs.count("maxHistory")?,
        atomic: inputs.flag("atomic")?,
        cleanup_on_fail: inputs.flag("cleanupOnFail")?,
        create_namespace: inputs.flag("createNamespace")?,
        disable_openapi_validation: false,
        force: inputs.flag("forceUpdate")?,
        no_hooks: false,
        recreate_pods: inputs.flag("recreatePods")?,
        render_subchart_notes: inputs.flag("renderSubchartNotes")?,
        replace: inputs.flag("replace")?,
        reset_values: inputs.flag("resetValues")?,
        reuse_values: inputs.flag("reuseValues")?,
        skip_crds: inputs.flag("skipCrds")?,
        take_ownership: inputs.flag(TAKE_OWNERSHIP)?,
        wait: !inputs.flag("skipAwait")?,
        wait_for_jobs: inputs.flag("waitForJobs")?,
    })
}

/// The flags of an install or an upgrade. [`crate::plan::release::quirks`] warns of the odd ones.
pub(super) fn deployment_for(
    action: Action,
    inputs: &Map,
    old_outputs: &Map,
) -> Result<Deployment> {
    let mut deployment = deployment(inputs)?;
    match action {
        Action::Install => {
            deployment.no_hooks = is_on(inputs, "disableWebhooks");
            deployment.disable_openapi_validation = is_on(inputs, "disableOpenapiValidation");
        }
        Action::Upgrade => {
            deployment.no_hooks = is_on(inputs, "disableCRDHooks");
            deployment.reset_values |= values::needs_reset(inputs, old_outputs);
        }
    }
    Ok(deployment)
}

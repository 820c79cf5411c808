//! The schemas that `pulumi package add` and the language hosts ask for.

use std::time::Instant;

use anyhow::{Error, Result};
use pulumi_provider::{GetSchemaRequest, ParameterizeRequest};
use testbed::{Plugin, block_on};

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use crate::units::{mebibytes, milliseconds};

pub(super) const SCENARIO: Scenario = Scenario {
    name: "extension",
    about: "the schema of an extension for the Prometheus operator's CRDs",
    rivals: Rivals::None,
    rounds: 21,
    run,
};

fn run(trial: &mut Trial) -> Result<()> {
    let Some(manifest) = testbed::shared("corpus/crds/prometheus-operator-crds.yaml") else {
        return Ok(());
    };
    let plugin = Plugin::launch(trial.plugin.clone(), "/dev/null", |_| {});
    let schema = |subpackage_name| {
        let request = GetSchemaRequest {
            subpackage_name,
            ..GetSchemaRequest::default()
        };
        block_on(plugin.client().get_schema(request)).map_err(Error::msg)
    };

    let started = Instant::now();
    let arguments = ParameterizeRequest::Args(vec![format!("crd-manifest={}", manifest.display())]);
    let text = schema(
        block_on(plugin.client().parameterize(arguments))
            .map_err(Error::msg)?
            .name,
    )?;
    trial.record("from the manifest, ms", milliseconds(started.elapsed()));
    trial.record("its size, MiB", mebibytes(text.len() as u64));

    let started = Instant::now();
    schema(String::new())?;
    trial.record("the base schema, ms", milliseconds(started.elapsed()));
    Ok(())
}

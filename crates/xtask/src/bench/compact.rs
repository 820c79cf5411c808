//! What `compactState` saves.

use anyhow::Result;
use testbed::Stack;

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use super::{configmaps, corpus};

pub(super) const SCENARIO: Scenario = Scenario {
    name: "compact",
    about: "full and compact state, with checkpoints",
    rivals: Rivals::None,
    rounds: 3,
    run,
};

fn run(trial: &mut Trial) -> Result<()> {
    for (form, is_compact) in [("full", "false"), ("compact", "true")] {
        let mut deploy = |what: &str, stack: Stack| -> Result<()> {
            let stack = stack
                .with_plugin(trial.plugin.clone())
                .with_config("kubernetes:compactState", is_compact);
            trial.record(
                &format!("{what}, {form}: up, s"),
                stack.up().elapsed.as_secs_f64(),
            );
            let size = stack
                .backend()
                .join(".pulumi/stacks/test/dev.json")
                .metadata()?
                .len();
            trial.record(&format!("{what}, {form}: state, KiB"), (size >> 10) as f64);
            Ok(())
        };
        deploy("200 ConfigMaps", configmaps::stack(200))?;
        if let Some(stack) = corpus::stack("crds/cert-manager-crds.yaml") {
            deploy("cert-manager's CRDs", stack)?;
            corpus::remove_crds();
        }
    }
    Ok(())
}

//! Other projects' manifests, each deployed as a ConfigFile.

use anyhow::Result;
use testbed::{ControlPlane, Stack};

use super::scenario::{Rivals, Scenario, python_stack};
use super::trial::Trial;

pub(super) const ARGO_CD: Scenario = Scenario {
    name: "argo-cd",
    about: "Argo CD's manifests",
    rivals: Rivals::Official,
    rounds: 3,
    run: argo_cd,
};

pub(super) const PROMETHEUS: Scenario = Scenario {
    name: "prometheus",
    about: "the Prometheus operator's CRDs, without checkpoints",
    rivals: Rivals::Official,
    rounds: 3,
    run: prometheus,
};

const PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    k8s.yaml.v2.ConfigFile("corpus", file=os.environ["MANIFEST"])
"#;

/// `None` if the corpus is absent.
pub(super) fn stack(file: &str) -> Option<Stack> {
    let (stack, _) = python_stack(PROGRAM);
    let manifest = testbed::shared(&format!("corpus/{file}"))?;
    Some(stack.with_env("MANIFEST", manifest))
}

fn argo_cd(trial: &mut Trial) -> Result<()> {
    let Some(mut stack) = stack("manifests/argo-cd.yaml") else {
        return Ok(());
    };
    trial.measure("up", &mut stack, Stack::up)?;
    stack.without_checkpoints().destroy();
    Ok(())
}

fn prometheus(trial: &mut Trial) -> Result<()> {
    let Some(mut stack) =
        stack("crds/prometheus-operator-crds.yaml").map(Stack::without_checkpoints)
    else {
        return Ok(());
    };
    trial.measure("up", &mut stack, Stack::up)?;
    trial.measure("preview", &mut stack, Stack::expect_no_changes)?;
    remove_crds();
    Ok(())
}

/// Quicker than a destroy.
pub(super) fn remove_crds() {
    ControlPlane::shared().kubectl(&["delete", "customresourcedefinitions", "--all"]);
}

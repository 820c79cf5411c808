//! Many small objects, so that the plugin's own cost shows.

use anyhow::Result;
use testbed::{ControlPlane, Stack};

use super::{Scenario, Trial};

pub(super) const SCENARIO: Scenario =
    Scenario { name: "configmaps", about: "100 ConfigMaps from a Python program", compare: true, run };

const PROGRAM: &str = r#"
    import pulumi_kubernetes as k8s

    for number in range(100):
        k8s.core.v1.ConfigMap(f"settings-{number}", data={"number": str(number), "text": "x" * 200})
"#;

fn run(trial: &mut Trial) -> Result<()> {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("bench");
    let mut stack = Stack::python(cluster.kubeconfig(), PROGRAM).with_config("kubernetes:namespace", &namespace.name);
    trial.measure("up", &mut stack, Stack::up)?;
    trial.measure("preview", &mut stack, Stack::expect_no_changes)?;
    trial.measure("refresh", &mut stack, Stack::refresh)?;
    trial.measure("destroy", &mut stack, Stack::destroy)?;
    Ok(())
}

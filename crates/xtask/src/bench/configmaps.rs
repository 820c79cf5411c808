//! Many small objects, so that the plugin's own cost shows.

use anyhow::Result;
use testbed::Stack;

use super::{Rivals, Scenario, Trial};

pub(super) const SCENARIO: Scenario =
    Scenario { name: "configmaps", about: "100 ConfigMaps from a Python program", rivals: Rivals::Both, run };

pub(super) const SCALE: Scenario = Scenario {
    name: "scale",
    about: "100 and 1,000 ConfigMaps, without checkpoints",
    rivals: Rivals::None,
    run: scale,
};

const PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    for number in range(int(os.environ["COUNT"])):
        k8s.core.v1.ConfigMap(f"settings-{number}", data={"number": str(number), "text": "x" * 200})
"#;

/// Its target is within 5% of the floor, and one run differs from the next by more.
const PREVIEWS: usize = 5;

pub(super) fn stack(count: usize) -> Stack {
    super::stack(PROGRAM).0.with_env("COUNT", count.to_string())
}

fn run(trial: &mut Trial) -> Result<()> {
    let mut stack = stack(100);
    trial.measure("up", &mut stack, Stack::up)?;
    for _ in 0..PREVIEWS {
        trial.measure("preview", &mut stack, Stack::expect_no_changes)?;
    }
    trial.measure("refresh", &mut stack, Stack::refresh)?;
    trial.measure("destroy", &mut stack, Stack::destroy)?;
    Ok(())
}

fn scale(trial: &mut Trial) -> Result<()> {
    for count in [100, 1000] {
        trial.measure(&format!("up {count}"), &mut stack(count).without_checkpoints(), Stack::up)?;
    }
    Ok(())
}

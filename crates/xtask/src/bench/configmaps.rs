//! Many small objects, so that the plugin's own cost shows.

use anyhow::Result;
use testbed::{Stack, Which};

use super::scenario::{Rivals, Scenario, python_stack};
use super::trial::Trial;

pub(super) const SCENARIO: Scenario = Scenario {
    name: "configmaps",
    about: "100 ConfigMaps from a Python program",
    rivals: Rivals::Both,
    rounds: 3,
    run,
};

/// Its target is within 5% of the floor, and a machine's speed drifts by more in a minute. So the
/// plugins take short turns.
pub(super) const PREVIEW: Scenario = Scenario {
    name: "preview",
    about: "100 unchanged ConfigMaps",
    rivals: Rivals::Both,
    rounds: 31,
    run: preview,
};

pub(super) const SCALE: Scenario = Scenario {
    name: "scale",
    about: "100 and 1,000 ConfigMaps, without checkpoints",
    rivals: Rivals::None,
    rounds: 3,
    run: scale,
};

const PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    for number in range(int(os.environ["COUNT"])):
        k8s.core.v1.ConfigMap(f"settings-{number}", data={"number": str(number), "text": "x" * 200})
"#;

pub(super) fn stack(count: usize) -> Stack {
    python_stack(PROGRAM).0.with_env("COUNT", count.to_string())
}

fn run(trial: &mut Trial) -> Result<()> {
    let mut stack = stack(100);
    trial.measure("up", &mut stack, Stack::up)?;
    trial.measure("refresh", &mut stack, Stack::refresh)?;
    trial.measure("destroy", &mut stack, Stack::destroy)?;
    Ok(())
}

/// The idle plugin's own state holds only inputs. On the official one's, the engine does the same
/// work for all three.
fn preview(trial: &mut Trial) -> Result<()> {
    let mut stacks = std::mem::take(&mut trial.kept);
    if stacks.is_empty() {
        for author in [trial.plugin.clone(), Which::Oracle] {
            let stack = stack(100).with_plugin(author);
            stack.up();
            stacks.push(stack);
        }
    }
    for (step, stack) in ["preview", "preview of the official state"]
        .into_iter()
        .zip(&mut stacks)
    {
        trial.measure(step, stack, Stack::expect_no_changes)?;
    }
    trial.kept = stacks;
    Ok(())
}

fn scale(trial: &mut Trial) -> Result<()> {
    for count in [100, 1000] {
        trial.measure(
            &format!("up {count}"),
            &mut stack(count).without_checkpoints(),
            Stack::up,
        )?;
    }
    Ok(())
}

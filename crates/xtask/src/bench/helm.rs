//! Charts and Releases: two public charts, and many copies of a small one.

use anyhow::{Result, ensure};
use testbed::{Run, Stack};

use super::corpus;
use super::scenario::{Rivals, Scenario, python_stack};
use super::trial::Trial;

/// Its objects include CRDs, so the cluster holds one copy at a time, and a turn takes minutes.
pub(super) const LARGE_CHART: Scenario = Scenario {
    name: "large-chart",
    about: "kube-prometheus-stack as a Chart v4",
    rivals: Rivals::Official,
    rounds: 1,
    run: large_chart,
};

pub(super) const CERT_MANAGER: Scenario = Scenario {
    name: "cert-manager",
    about: "cert-manager as a Release",
    rivals: Rivals::Official,
    rounds: 3,
    run: |trial| cert_manager(trial, "false"),
};

/// Its CRDs are templates of a megabyte, which Helm compresses each time that it saves its record.
pub(super) const CERT_MANAGER_WITH_CRDS: Scenario = Scenario {
    name: "cert-manager-crds",
    about: "cert-manager as a Release, with its CRDs",
    rivals: Rivals::Official,
    rounds: 3,
    run: |trial| cert_manager(trial, "true"),
};

pub(super) const RELEASES: Scenario = Scenario {
    name: "releases",
    about: "20 Releases of three ConfigMaps",
    rivals: Rivals::Official,
    rounds: 5,
    run: releases,
};

pub(super) const CHARTS: Scenario = Scenario {
    name: "charts",
    about: "20 Charts of three ConfigMaps",
    rivals: Rivals::Official,
    rounds: 7,
    run: charts,
};

/// How often the large chart's short steps run within its one turn.
const SHORT_STEP_RUNS: usize = 3;

/// Every program puts this variable into most of its objects. Changing it is the edit.
const EDITION: &str = "EDITION";

const LARGE_CHART_PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    k8s.helm.v4.Chart("monitoring", chart=os.environ["CHART"], values={
        "commonLabels": {"edition": os.environ["EDITION"]},
        "grafana": {"adminPassword": "not-random"},
    })
"#;

const CERT_MANAGER_PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    k8s.helm.v3.Release("cert-manager", name="cert-manager", chart=os.environ["CHART"], values={
        "global": {"commonLabels": {"edition": os.environ["EDITION"]}},
        "crds": {"enabled": os.environ["CRDS"] == "true", "keep": False},
    })
"#;

const SMALL_CHARTS_PROGRAM: &str = r#"
    import os
    import pulumi_kubernetes as k8s

    resource = k8s.helm.RESOURCE
    for number in range(20):
        name = f"app-{number}"
        resource(name, name=name, chart="./app", values={"edition": os.environ["EDITION"]})
"#;

pub(super) const CHART_YAML: &str = "apiVersion: v2\nname: app\nversion: 1.0.0\n";

const THREE_CONFIG_MAPS: &str = "
{{- range until 3 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ . }}
data:
  edition: {{ $.Values.edition | quote }}
{{- end }}
";

fn large_chart(trial: &mut Trial) -> Result<()> {
    let chart = "kube-prometheus-stack-88.5.3.tgz";
    let Some(mut stack) = public_chart(LARGE_CHART_PROGRAM, chart) else {
        return Ok(());
    };
    stack.set_env(EDITION, "first");
    trial.measure("up", &mut stack, Stack::up)?;
    for _ in 0..SHORT_STEP_RUNS {
        trial.measure("preview", &mut stack, Stack::expect_no_changes)?;
    }
    stack.set_env(EDITION, "second");
    changed(trial.measure("preview of an edit", &mut stack, Stack::preview)?)?;
    changed(trial.measure("update", &mut stack, Stack::up)?)?;
    for _ in 0..SHORT_STEP_RUNS {
        trial.measure("refresh", &mut stack, Stack::refresh)?;
    }
    trial.measure("destroy", &mut stack, Stack::destroy)?;
    trial.record_peak_of_all_steps();
    corpus::remove_crds();
    Ok(())
}

fn cert_manager(trial: &mut Trial, with_crds: &str) -> Result<()> {
    let new_stack = || public_chart(CERT_MANAGER_PROGRAM, "cert-manager-v1.21.0.tgz");
    let Some(mut stack) = trial.kept.pop().or_else(new_stack) else {
        return Ok(());
    };
    stack.set_env("CRDS", with_crds);
    stack.set_env(EDITION, "first");
    trial.measure("up", &mut stack, Stack::up)?;
    stack.set_env(EDITION, "second");
    changed(trial.measure("update", &mut stack, Stack::up)?)?;
    trial.record_peak_of_all_steps();
    stack.destroy();
    trial.kept.push(stack);
    Ok(())
}

fn releases(trial: &mut Trial) -> Result<()> {
    let kept = trial.kept.pop();
    let mut stack = kept.unwrap_or_else(|| small_charts("v3.Release"));
    stack.set_env(EDITION, "first");
    trial.measure("up", &mut stack, Stack::up)?;
    stack.set_env(EDITION, "second");
    changed(trial.measure("preview of an edit", &mut stack, Stack::preview)?)?;
    changed(trial.measure("update", &mut stack, Stack::up)?)?;
    trial.measure("refresh", &mut stack, Stack::refresh)?;
    trial.measure("destroy", &mut stack, Stack::destroy)?;
    trial.record_peak_of_all_steps();
    trial.kept.push(stack);
    Ok(())
}

fn charts(trial: &mut Trial) -> Result<()> {
    let mut stack = trial.kept.pop().unwrap_or_else(|| {
        let stack = small_charts("v4.Chart")
            .with_plugin(trial.plugin.clone())
            .with_env(EDITION, "first");
        stack.up();
        stack
    });
    stack.set_env(EDITION, "first");
    trial.measure("preview", &mut stack, Stack::expect_no_changes)?;
    stack.set_env(EDITION, "second");
    changed(trial.measure("preview of an edit", &mut stack, Stack::preview)?)?;
    trial.record_peak_of_all_steps();
    trial.kept.push(stack);
    Ok(())
}

/// `None` if the corpus is absent.
fn public_chart(program: &str, archive: &str) -> Option<Stack> {
    let chart = testbed::shared(&format!("corpus/charts/{archive}"))?;
    Some(python_stack(program).0.with_env("CHART", chart))
}

fn small_charts(resource: &str) -> Stack {
    let (stack, _) = python_stack(&SMALL_CHARTS_PROGRAM.replace("RESOURCE", resource));
    stack.write("app/Chart.yaml", CHART_YAML);
    stack.write("app/templates/settings.yaml", THREE_CONFIG_MAPS);
    stack
}

/// A step that missed the edit would be quick for the wrong reason.
fn changed(run: Run) -> Result<()> {
    ensure!(!run.changes().is_empty(), "the edit changed nothing: {run}");
    Ok(())
}

//! The commands that change a release, and their trials: install, upgrade, uninstall and lint.

use std::time::Duration;

use serde_json::Value;

use super::chart::Chart;
use super::post_render::{self, LineEnds};
use super::runner::{Runner, json_in};
use super::sections::parse_manifest;
use super::{complaint, pending, tuning};
use crate::Manifest;
use crate::error::{Result, fail};
use crate::process::Command;
use crate::programs::Version;

const FIRST_WITH_TAKE_OWNERSHIP: Version = (3, 17, 0);

/// Whether a deployment makes a release or changes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `helm install`.
    Install,
    /// `helm upgrade`.
    Upgrade,
}

/// An install or an upgrade. Each flag is Helm's of the same name, and is passed to the action that
/// has it.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Deployment {
    pub name: String,
    pub namespace: String,
    /// The user's values: a map.
    pub values: Value,
    pub description: String,
    /// The limit on each hook, and on the wait.
    pub timeout: Duration,
    /// A program that rewrites the manifest, or empty.
    pub post_renderer: String,
    /// What Helm 4 would lose on the way to the post-renderer.
    pub line_ends: LineEnds,
    /// How many revisions to keep, or 0 for all.
    pub max_history: u64,
    pub atomic: bool,
    pub cleanup_on_fail: bool,
    pub create_namespace: bool,
    pub disable_openapi_validation: bool,
    pub force: bool,
    pub no_hooks: bool,
    /// Helm 4 has no such flag, and leaves this to the caller.
    pub recreate_pods: bool,
    pub render_subchart_notes: bool,
    pub replace: bool,
    pub reset_values: bool,
    pub reuse_values: bool,
    pub skip_crds: bool,
    pub take_ownership: bool,
    pub wait: bool,
    pub wait_for_jobs: bool,
}

pub(super) async fn deploy(
    helm: &Runner,
    action: Action,
    chart: &Chart,
    deployment: &Deployment,
    revision: u64,
) -> Result<()> {
    let mut command = deploy_command(helm, action, chart, deployment)?;
    command.option(
        "labels",
        pending::attempt_label(revision, deployment.timeout),
    );
    command.arg("--").arg(&deployment.name).arg(&chart.path);
    let finished = helm
        .run_with_values(&mut command, &deployment.values)
        .await?;
    post_render::require_success(helm)?;
    complaint::output(finished)?;
    Ok(())
}

pub(super) async fn dry_run(
    helm: &Runner,
    action: Action,
    chart: &Chart,
    deployment: &Deployment,
) -> Result<Manifest> {
    let mut command = deploy_command(helm, action, chart, deployment)?;
    command.label(match action {
        Action::Install => "install --dry-run",
        Action::Upgrade => "upgrade --dry-run",
    });
    command.args([
        "--dry-run=server",
        "--disable-openapi-validation",
        "--output=json",
    ]);
    command.arg("--").arg(&deployment.name).arg(&chart.path);
    let finished = helm
        .run_with_values(&mut command, &deployment.values)
        .await?;
    post_render::require_success(helm)?;
    let release = json_in(&complaint::output(finished)?)?;
    parse_manifest(release["manifest"].as_str().unwrap_or_default())
}

/// `helm install` or `helm upgrade`, with its flags.
fn deploy_command(
    helm: &Runner,
    action: Action,
    chart: &Chart,
    deployment: &Deployment,
) -> Result<Command> {
    if deployment.take_ownership && helm.program.version < FIRST_WITH_TAKE_OWNERSHIP {
        fail!(
            "takeOwnership needs Helm 3.17 or later, and {} is older; install a newer one",
            helm.program.path.display()
        );
    }
    let mut command = match action {
        Action::Install => install_command(helm, deployment),
        Action::Upgrade => upgrade_command(helm, deployment),
    };
    command
        .arg("--values=-")
        .option("namespace", &deployment.namespace)
        .option("description", &deployment.description)
        .switch("wait-for-jobs", deployment.wait && deployment.wait_for_jobs)
        .switch("no-hooks", deployment.no_hooks)
        .switch("take-ownership", deployment.take_ownership)
        .switch("render-subchart-notes", deployment.render_subchart_notes)
        .switch(
            "disable-openapi-validation",
            deployment.disable_openapi_validation,
        );
    add_wait_flags(helm, &mut command, deployment);
    tuning::collect_less_for(chart, &mut command);
    if deployment.post_renderer.is_empty() {
        tuning::skip_translations(&mut command);
    }

    if helm.is_v4() {
        command.arg("--server-side=false");
        command.switch("rollback-on-failure", deployment.atomic);
        if !deployment.post_renderer.is_empty() {
            let program = &deployment.post_renderer;
            post_render::add(helm, &mut command, program, &deployment.line_ends)?;
        }
    } else {
        command.switch("atomic", deployment.atomic);
        command.option("post-renderer", &deployment.post_renderer);
    }
    Ok(command)
}

fn install_command(helm: &Runner, deployment: &Deployment) -> Command {
    let mut command = helm.command("install");
    command
        .switch("create-namespace", deployment.create_namespace)
        .switch("replace", deployment.replace)
        .switch("skip-crds", deployment.skip_crds);
    command
}

fn upgrade_command(helm: &Runner, deployment: &Deployment) -> Command {
    let mut command = helm.command("upgrade");
    command
        .switch("reset-values", deployment.reset_values)
        .switch("reuse-values", deployment.reuse_values)
        .switch("cleanup-on-fail", deployment.cleanup_on_fail)
        .option("history-max", deployment.max_history.to_string());
    if helm.is_v4() {
        command.switch("force-replace", deployment.force);
    } else {
        command.switch("force", deployment.force);
        command.switch("recreate-pods", deployment.recreate_pods);
    }
    command
}

fn add_wait_flags(helm: &Runner, command: &mut Command, deployment: &Deployment) {
    // Helm 4 has another way of waiting, and calls Helm 3's `legacy`.
    let wait = if helm.is_v4() { "wait=legacy" } else { "wait" };
    command.switch(wait, deployment.wait || deployment.atomic);
    command.option("timeout", format!("{}s", deployment.timeout.as_secs()));
}

pub(super) async fn lint(helm: &Runner, chart: &Chart, deployment: &Deployment) -> Result<()> {
    let mut command = helm.command("lint");
    command
        .arg("--values=-")
        .option("namespace", &deployment.namespace)
        .arg(&chart.path);
    let finished = helm
        .run_with_values(&mut command, &deployment.values)
        .await?;
    if finished.succeeded {
        return Ok(());
    }
    let lines = finished.stdout.lines();
    let mut findings: Vec<_> = lines.filter(|line| line.starts_with("[ERROR]")).collect();
    findings.push(finished.complaint());
    fail!("malformed chart or values:\n{}", findings.join("\n"));
}

/// Uninstalls a release that exists, and returns Helm's note about the objects that it kept.
pub(super) async fn uninstall(helm: &Runner, deployment: &Deployment) -> Result<Option<String>> {
    let mut command = helm.command("uninstall");
    tuning::skip_translations(&mut command);
    tuning::collect_less(&mut command);
    add_wait_flags(helm, &mut command, deployment);
    command.option("namespace", &deployment.namespace);
    command.arg("--").arg(&deployment.name);
    let output = helm.output(&mut command).await?;
    let note: Vec<_> = output
        .lines()
        .filter(|line| !line.is_empty() && !line.ends_with("uninstalled"))
        .collect();
    if note.is_empty() {
        return Ok(None);
    }
    Ok(Some(note.join("\n")))
}

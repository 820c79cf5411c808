//! Installs, upgrades, reads and uninstalls releases.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;

use super::template::parse_manifest;
use super::{Chart, Helm, complaint, record};
use crate::error::{Context, ErrorKind, fail};
use crate::process::Flags;
use crate::{Manifest, Result};

/// Whether a deployment makes a release or changes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `helm install`.
    Install,
    /// `helm upgrade`.
    Upgrade,
}

/// An install or an upgrade. Each flag is Helm's of the same name, and is passed to the action that has it.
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

/// One revision of a release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Revision {
    /// The release's name.
    pub name: String,
    /// The release's namespace.
    pub namespace: String,
    /// Counted from 1.
    pub number: u64,
    /// Such as `deployed`, `failed` or `pending-upgrade`.
    pub status: String,
    /// The chart's name.
    pub chart: String,
    /// The chart's version.
    pub version: String,
    /// The version of the application in the chart.
    pub app_version: String,
}

impl Revision {
    /// Whether Helm is working on it, or was when it was killed.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-")
    }
}

impl Helm {
    /// Installs or upgrades. `revision` is the number that the new revision will have.
    pub async fn deploy(
        &self,
        action: Action,
        chart: &Chart,
        deployment: &Deployment,
        revision: u64,
    ) -> Result<()> {
        let mut command = self.deployment(action, deployment)?;
        command.option(
            "labels",
            record::attempt_label(revision, deployment.timeout),
        );
        command.arg("--").arg(&deployment.name).arg(&chart.path);
        let finished = self
            .run_with_values(&mut command, &deployment.values)
            .await?;
        complaint::output(finished)?;
        Ok(())
    }

    /// The objects that [`deploy`](Self::deploy) would apply. Nothing is changed.
    pub async fn dry_run(
        &self,
        action: Action,
        chart: &Chart,
        deployment: &Deployment,
    ) -> Result<Manifest> {
        let mut command = self.deployment(action, deployment)?;
        command.args([
            "--dry-run=server",
            "--disable-openapi-validation",
            "--output=json",
            "--",
        ]);
        command.arg(&deployment.name).arg(&chart.path);
        let finished = self
            .run_with_values(&mut command, &deployment.values)
            .await?;
        let release = json_in(&complaint::output(finished)?)?;
        parse_manifest(release["manifest"].as_str().unwrap_or_default())
    }

    fn deployment(&self, action: Action, it: &Deployment) -> Result<Command> {
        if it.take_ownership && self.program.version < (3, 17, 0) {
            fail!(
                "takeOwnership needs Helm 3.17 or later, and {} is older; install a newer one",
                self.program.path.display()
            );
        }
        let v4 = self.is_v4();
        let mut command = self.command(&[
            if action == Action::Install {
                "install"
            } else {
                "upgrade"
            },
            "--values=-",
        ]);
        command
            .option("namespace", &it.namespace)
            .option("description", &it.description);
        self.waiting(&mut command, it.wait || it.atomic, it.timeout);
        command
            .switch("wait-for-jobs", it.wait && it.wait_for_jobs)
            .switch("server-side=false", v4);
        command
            .switch(if v4 { "rollback-on-failure" } else { "atomic" }, it.atomic)
            .switch("no-hooks", it.no_hooks);
        command
            .switch("take-ownership", it.take_ownership)
            .switch("render-subchart-notes", it.render_subchart_notes);
        command.switch("disable-openapi-validation", it.disable_openapi_validation);
        if action == Action::Install {
            command
                .switch("create-namespace", it.create_namespace)
                .switch("replace", it.replace);
            command.switch("skip-crds", it.skip_crds);
        } else {
            command.switch(if v4 { "force-replace" } else { "force" }, it.force);
            command
                .switch("reset-values", it.reset_values)
                .switch("reuse-values", it.reuse_values);
            command
                .switch("cleanup-on-fail", it.cleanup_on_fail)
                .switch("recreate-pods", it.recreate_pods && !v4);
            command.option("history-max", it.max_history.to_string());
        }
        self.post_renderer(&mut command, &it.post_renderer)?;
        Ok(command)
    }

    fn waiting(&self, command: &mut Command, wait: bool, timeout: Duration) {
        command.switch(if self.is_v4() { "wait=legacy" } else { "wait" }, wait);
        command.option("timeout", format!("{}s", timeout.as_secs()));
    }

    fn post_renderer(&self, command: &mut Command, program: &str) -> Result<()> {
        if program.is_empty() || !self.is_v4() {
            command.option("post-renderer", program);
            return Ok(());
        }
        self.plug_in(command, "env", program.as_ref())
    }

    /// Fails if `helm lint` finds an error.
    pub async fn lint(&self, chart: &Chart, deployment: &Deployment) -> Result<()> {
        let mut command = self.command(&["lint", "--values=-"]);
        command
            .option("namespace", &deployment.namespace)
            .arg(&chart.path);
        let finished = self
            .run_with_values(&mut command, &deployment.values)
            .await?;
        if !finished.succeeded {
            let findings = finished
                .stdout
                .lines()
                .filter(|line| line.starts_with("[ERROR]"));
            fail!(
                "malformed chart or values:\n{}",
                findings
                    .chain([finished.complaint()])
                    .collect::<Vec<_>>()
                    .join("\n")
            );
        }
        Ok(())
    }

    /// The latest revision, whatever its status. `None` only if Helm says that there is no such release.
    pub async fn latest(&self, namespace: &str, name: &str) -> Result<Option<Revision>> {
        let mut command = self.command(&["get", "metadata", "--output=json"]);
        let metadata = match self
            .run(command.option("namespace", namespace).arg("--").arg(name))
            .await
        {
            Err(error) if error.kind() == ErrorKind::ReleaseNotFound => return Ok(None),
            output => json_in(&output?)?,
        };
        let text = |key: &str| metadata[key].as_str().unwrap_or_default().to_owned();
        Ok(Some(Revision {
            name: text("name"),
            namespace: text("namespace"),
            number: metadata["revision"].as_u64().unwrap_or_default(),
            status: text("status"),
            chart: text("chart"),
            version: text("version"),
            app_version: text("appVersion"),
        }))
    }

    /// The values that the user gave a revision: a map.
    pub async fn values(&self, revision: &Revision) -> Result<Value> {
        self.get_values("--all=false", revision).await
    }

    /// The values that an upgrade from this latest revision takes over, beneath those that it is given: a map.
    pub async fn inherited_values(&self, latest: &Revision, upgrade: &Deployment) -> Result<Value> {
        let is_given_none = upgrade
            .values
            .as_object()
            .is_none_or(serde_json::Map::is_empty);
        if upgrade.reset_values || !(upgrade.reuse_values || is_given_none) {
            return Ok(json!({}));
        }
        // Helm starts from the last revision that succeeded, if any did.
        let mut command = self.command(&["history", "--output=json", "--max=1000000"]);
        let history = json_in(
            &self
                .run(
                    command
                        .option("namespace", &latest.namespace)
                        .arg("--")
                        .arg(&latest.name),
                )
                .await?,
        )?;
        let deployed = history
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["status"] == "deployed");
        let number = deployed
            .filter_map(|it| it["revision"].as_u64())
            .max()
            .unwrap_or(latest.number);
        // `--reuse-values` keeps the old chart's defaults too.
        self.get_values(
            &format!("--all={}", upgrade.reuse_values),
            &Revision {
                number,
                ..latest.clone()
            },
        )
        .await
    }

    async fn get_values(&self, scope: &str, revision: &Revision) -> Result<Value> {
        let output = self
            .get(&["get", "values", scope, "--output=json"], revision)
            .await?;
        if output.trim() == "null" {
            Ok(json!({}))
        } else {
            json_in(&output)
        }
    }

    /// The objects of a revision, without hooks and `crds/`.
    pub async fn manifest(&self, revision: &Revision) -> Result<Manifest> {
        parse_manifest(&self.get(&["get", "manifest"], revision).await?)
    }

    /// The hooks of a revision.
    pub async fn hooks(&self, revision: &Revision) -> Result<Manifest> {
        parse_manifest(&self.get(&["get", "hooks"], revision).await?)
    }

    async fn get(&self, words: &[&str], revision: &Revision) -> Result<String> {
        let mut command = self.command(words);
        command
            .option("namespace", &revision.namespace)
            .option("revision", revision.number.to_string());
        self.run(command.arg("--").arg(&revision.name)).await
    }

    /// Uninstalls a release, if it is there. Returns Helm's note about the objects that it kept.
    pub async fn uninstall(&self, deployment: &Deployment) -> Result<Option<String>> {
        if self
            .latest(&deployment.namespace, &deployment.name)
            .await?
            .is_none()
        {
            return Ok(None);
        }
        let mut command = self.command(&["uninstall"]);
        self.waiting(
            &mut command,
            deployment.wait || deployment.atomic,
            deployment.timeout,
        );
        let output = self
            .run(
                command
                    .option("namespace", &deployment.namespace)
                    .arg("--")
                    .arg(&deployment.name),
            )
            .await?;
        let note: Vec<_> = output
            .lines()
            .filter(|line| !line.is_empty() && !line.ends_with("uninstalled"))
            .collect();
        Ok((!note.is_empty()).then(|| note.join("\n")))
    }
}

/// The JSON object, or list of objects, that Helm printed on a line of its own.
fn json_in(output: &str) -> Result<Value> {
    let Some(line) = output
        .lines()
        .find(|line| line.starts_with('{') || line.starts_with("[{"))
    else {
        fail!("Helm printed no JSON")
    };
    kube_yaml::document(line).context("cannot read Helm's answer")
}

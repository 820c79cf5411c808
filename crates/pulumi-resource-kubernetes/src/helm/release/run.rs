//! Helm at work on an install or an upgrade, and what a failure leaves in the state.

use std::convert::Infallible;
use std::time::Duration;

use kube_manifests::ErrorKind;
use kube_manifests::helm::{Action, Record, Revision};
use pulumi_provider::{Error, Map, Partial, Result};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::attempt::Attempt;
use super::observed::Observed;
use super::pods;
use crate::backend::Waiter;
use crate::model::release::{self};

/// How long Helm is tried again for a missing kind, whose CRD another resource may be creating.
const PATIENCE: Duration = Duration::from_secs(31);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// How long before an `atomic` release's time is up its objects are looked at, at most.
const LOOK_BEFORE_ROLLBACK: Duration = Duration::from_secs(15);

/// Runs Helm on top of the `previous` revision, and gives the Release's new outputs.
pub(super) async fn run(attempt: &Attempt<'_>, previous: Option<Revision>) -> Result<Map> {
    let run = Run {
        attempt,
        revision_number: previous.map_or(1, |previous| previous.number + 1),
    };
    run.to_its_end().await
}

/// An attempt that is under way.
struct Run<'a> {
    attempt: &'a Attempt<'a>,
    /// The revision that this run makes.
    revision_number: u64,
}

impl Run<'_> {
    async fn to_its_end(&self) -> Result<Map> {
        let mut reasons = Vec::new();
        let deployed = tokio::select! {
            deployed = self.run_helm() => deployed,
            never = self.explain_before_rollback(&mut reasons) => match never {},
        };
        let planned_outputs = release::outputs(self.attempt.inputs);
        match (deployed, self.observe().await) {
            (Ok(()), Ok(Some(observed))) => {
                self.recreate_pods(&observed).await;
                Ok(observed.write_over(planned_outputs, self.attempt.old_outputs))
            }
            (Ok(()), Ok(None)) => Err(self.attempt.release_is_gone()),
            (Ok(()), Err(unreadable)) => Err(self.unfinished(planned_outputs, unreadable, reasons)),
            // Another's release must not enter our state, where a destroy would uninstall it.
            (Err(failure), _) if failure.kind() == ErrorKind::NameInUse => Err(failure.into()),
            // Helm recorded nothing, or removed it all, so there is nothing to store.
            (Err(failure), Ok(None)) => {
                reasons.insert(0, failure.to_string());
                Err(Error::new(reasons.join("\n")))
            }
            (Err(failure), Ok(Some(observed))) => {
                if !self.attempt.deployment.atomic
                    && !self.attempt.cx.is_cancelled()
                    && let Ok(Some(record)) = self.attempt.records.latest().await
                {
                    reasons = self.explain(&record).await;
                }
                let outputs = self.outputs_after_failure(planned_outputs, &observed);
                Err(self.unfinished(outputs, failure.into(), reasons))
            }
            (Err(failure), Err(_)) => {
                Err(self.unfinished(planned_outputs, failure.into(), reasons))
            }
        }
    }

    async fn run_helm(&self) -> kube_manifests::Result<()> {
        let Attempt {
            cx,
            helm,
            action,
            chart,
            deployment,
            ..
        } = self.attempt;
        let give_up = Instant::now() + PATIENCE.min(deployment.timeout);
        loop {
            let Err(error) = helm
                .deploy(*action, chart, deployment, self.revision_number)
                .await
            else {
                return Ok(());
            };
            let may_retry = error.kind() == ErrorKind::KindNotServed && self.is_unrecorded().await;
            if !may_retry || Instant::now() > give_up {
                return Err(error);
            }
            cx.status("Waiting for the cluster to serve a kind that the chart uses");
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// Whether Helm is known to have stopped before it recorded this run's revision.
    async fn is_unrecorded(&self) -> bool {
        match self.attempt.records.latest().await {
            Ok(Some(latest)) => latest.revision.number < self.revision_number,
            Ok(None) => true,
            Err(_) => false,
        }
    }

    /// The latest revision, unless it is from before this run.
    async fn observe(&self) -> Result<Option<Observed>> {
        match self.attempt.records.latest().await? {
            Some(latest) if latest.revision.number >= self.revision_number => {
                Ok(Some(Observed::of(&latest)?))
            }
            _ => Ok(None),
        }
    }

    /// Helm 3 does this by itself.
    async fn recreate_pods(&self, observed: &Observed) {
        let Attempt {
            cx,
            live,
            helm,
            action,
            deployment,
            ..
        } = self.attempt;
        if *action == Action::Upgrade && deployment.recreate_pods && helm.is_v4() {
            pods::recreate(cx, live.cluster, &observed.manifest, &deployment.namespace).await;
        }
    }

    fn outputs_after_failure(&self, planned_outputs: Map, observed: &Observed) -> Map {
        let Attempt {
            cx,
            action,
            old_outputs,
            ..
        } = self.attempt;
        let Revision {
            name,
            namespace,
            number,
            status,
            ..
        } = &observed.revision;
        let was_rolled_back =
            *action == Action::Upgrade && *number > self.revision_number && status == "deployed";
        let what_happened = if was_rolled_back {
            "was rolled back"
        } else {
            "has a failed status"
        };
        cx.warning(format!(
            "The Helm release {} {what_happened}. See `helm history {name} --namespace \
             {namespace}`.",
            self.attempt.id()
        ));
        // After a rollback the old inputs are deployed. With the new, a refresh would lose the
        // change.
        let outputs = if was_rolled_back {
            Map::clone(old_outputs)
        } else {
            planned_outputs
        };
        observed.write_over(outputs, old_outputs)
    }

    /// The failure of a run whose release exists. The engine stores `outputs`, and tries again
    /// later.
    fn unfinished(&self, outputs: Map, failure: Error, mut reasons: Vec<String>) -> Error {
        let id = self.attempt.id();
        let created = match self.attempt.action {
            Action::Install => "was created, but ",
            Action::Upgrade => "",
        };
        let headline =
            format!("the Helm release {id} {created}failed to initialize completely: {failure}");
        reasons.insert(0, headline);
        Error::partial(Partial {
            id,
            outputs,
            reasons,
            ..Partial::default()
        })
    }

    /// With `atomic`, Helm removes what failed as soon as the time is up. So this gathers the
    /// reasons just before. It never returns.
    async fn explain_before_rollback(&self, reasons: &mut Vec<String>) -> Infallible {
        let deployment = &self.attempt.deployment;
        if deployment.atomic {
            let lead = LOOK_BEFORE_ROLLBACK.min(deployment.timeout / 2);
            sleep(deployment.timeout - lead).await;
            loop {
                if let Ok(Some(latest)) = self.attempt.records.latest().await
                    && matches!(
                        latest.revision.status.as_str(),
                        "pending-install" | "pending-upgrade"
                    )
                {
                    *reasons = self.explain(&latest).await;
                }
                if !reasons.is_empty() {
                    break;
                }
                sleep(RETRY_INTERVAL).await;
            }
        }
        std::future::pending().await
    }

    /// Why the objects and the hooks of a revision are not ready.
    async fn explain(&self, record: &Record) -> Vec<String> {
        let readable = [record.manifest(), record.hooks()].into_iter().flatten();
        let objects: Vec<Json> = readable
            .flat_map(|manifest| manifest.objects)
            .map(|object| object.value)
            .collect();
        let waiter = Waiter::new(self.attempt.cx, self.attempt.live);
        waiter.explain(&objects, &record.revision.namespace).await
    }
}

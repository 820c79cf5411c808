//! `helm install` and `helm upgrade`: what must be done before Helm starts.

use kube_manifests::helm::{Action, Revision};
use pulumi_provider::{Error, Map, Result};

use super::attempt::{Attempt, NAME_IN_USE};
use super::{pending, run};
use crate::model::release::is_on;

/// Runs the attempt, and gives the Release's new outputs.
pub(crate) async fn deploy(mut attempt: Attempt<'_>) -> Result<Map> {
    let latest = attempt.records.latest().await?;
    let previous = latest.map(|record| record.revision);
    make_way(&mut attempt, previous.as_ref()).await?;
    if attempt.action == Action::Upgrade && is_on(attempt.inputs, "lint") {
        attempt
            .helm
            .lint(&attempt.chart, &attempt.deployment)
            .await?;
    }
    attempt.reconcile_crds(false).await?;

    run::run(&attempt, previous).await
}

/// Fails unless Helm can start on top of the `latest` revision.
async fn make_way(attempt: &mut Attempt<'_>, latest: Option<&Revision>) -> Result<()> {
    let is_install = attempt.action == Action::Install;
    let Some(latest) = latest else {
        return if is_install {
            Ok(())
        } else {
            Err(attempt.release_is_gone())
        };
    };
    if latest.is_uninstalled() {
        if !is_install {
            return Err(attempt.release_is_gone());
        }
        attempt.deployment.replace = true;
    }
    // An install may clear only the remains of another install.
    if latest.is_pending() && (!is_install || latest.status == "pending-install") {
        pending::clear(attempt.cx, &attempt.records, latest).await?;
        // A killed install never reached the state, so it is installed again over its record.
        attempt.deployment.replace = true;
    }
    if is_install && !attempt.deployment.replace {
        return Err(Error::new(format!(
            "cannot re-use a name that is still in use: the Helm release {} exists. {NAME_IN_USE}",
            attempt.id()
        )));
    }
    Ok(())
}

//! The preview of an install or an upgrade: which objects would change.

use kube_manifests::Manifest;
use kube_manifests::helm::Action;
use kube_types::Object;
use pulumi_provider::Result;

use super::attempt::{Attempt, NAME_IN_USE};
use super::report::Report;
use crate::backend::Scopes;

/// `scopes` learns of the chart's CRDs, for the resources that are previewed after this one.
pub(crate) async fn preview(attempt: &Attempt<'_>, scopes: &Scopes) -> Result<()> {
    let Attempt {
        cx,
        helm,
        chart,
        deployment,
        ..
    } = attempt;
    super::crds::reconcile(attempt, true).await?;
    let latest = attempt.records.latest().await?;
    let installed = latest.filter(|record| !record.revision.is_uninstalled());
    let mut before = Manifest::default();
    let after = match attempt.action {
        Action::Upgrade => {
            let installed = installed.ok_or_else(|| attempt.release_is_gone())?;
            attempt.require_own(&installed).await?;
            before = installed.manifest()?;
            helm.dry_run(Action::Upgrade, chart, deployment).await?
        }
        Action::Install => {
            if installed.is_some() && !deployment.replace {
                cx.warning(format!(
                    "The Helm release {} exists, so installing it fails unless it is deleted \
                     first. {NAME_IN_USE}.",
                    attempt.id()
                ));
            }
            // A dry run would refuse a kind whose CRD is yet to come.
            attempt.render(true).await?
        }
    };
    for crd in after.objects.iter().filter(|object| object.is_crd()) {
        scopes.learn_from(&crd.value);
    }
    let values = [
        attempt.inputs.get("values"),
        attempt.old_outputs.get("values"),
    ];
    let values: Vec<_> = values.into_iter().flatten().collect();
    let report = Report::new(cx, &values);
    report.show(before, after, &deployment.namespace).await
}

//! A pending revision, which blocks Helm until somebody ends it.

use kube_manifests::helm::pending::{self, Pending};
use kube_manifests::helm::{Revision, record};
use pulumi_provider::{Context, Error, Result};

use super::records::Records;

/// Marks the revision failed if a killed run of ours left it and its time is up. Fails otherwise.
pub(super) async fn clear(cx: &Context, records: &Records<'_>, revision: &Revision) -> Result<()> {
    let Revision {
        name,
        namespace,
        number,
        status,
        ..
    } = revision;
    let title = format!("revision {number} of the Helm release {namespace}/{name}");
    let mut holder = records.holder(*number).await?.unwrap_or_default();

    let remedy = match pending::judge(&holder) {
        Pending::Abandoned => {
            record::mark_failed(&mut holder)?;
            records.rewrite(&holder).await?;
            cx.warning(format!(
                "An interrupted run left {title} {status}. Its time is up, so it is marked failed."
            ));
            return Ok(());
        }
        Pending::Running(time_left) => format!(
            "Another Pulumi run started it. If that run was killed, try again in {} seconds, when \
             its time is up",
            time_left.as_secs() + 1
        ),
        Pending::Foreign if *number == 1 => format!(
            "If nothing is installing it, remove it with `helm uninstall {name} --namespace \
             {namespace}`"
        ),
        Pending::Foreign => format!(
            "If nothing is working on it, run `helm rollback {name} --namespace {namespace}`"
        ),
    };
    Err(Error::new(format!(
        "another operation is in progress: {title} is {status}. {remedy}"
    )))
}

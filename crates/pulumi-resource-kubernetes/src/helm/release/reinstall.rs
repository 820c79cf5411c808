//! The next try of a release that has never succeeded. An upgrade would skip its install hooks.

use kube_manifests::helm::{Action, Record};
use pulumi_provider::Result;

use super::attempt::Attempt;
use super::inventory::Inventory;
use crate::model::release::is_on;
use crate::plan::claim;

const SKIPS_HOOKS: &str = "The release's install failed before its `post-install` hooks were done, \
    and an upgrade does not run them. If the application needs them, replace the Release.";

/// Turns the upgrade into an install, if that has hooks to run and there are no objects yet.
///
/// Once it has objects, a second install could make new passwords for data that exists.
pub(super) async fn prefer_install(attempt: &mut Attempt<'_>, latest: &Record) -> Result<()> {
    let skips_late_hooks = latest.lacks_run_of("post-install", "post-upgrade");
    let has_hooks = skips_late_hooks || latest.lacks_run_of("pre-install", "pre-upgrade");
    let runs_hooks = has_hooks && !is_on(attempt.inputs, "disableWebhooks");
    if attempt.action == Action::Install || latest.revision.status != "failed" || !runs_hooks {
        return Ok(());
    }
    let history = attempt.records.history().await?;
    let is_whole = history.first().is_some_and(|entry| entry.number == 1);
    if !is_whole || history.iter().any(|entry| entry.status != "failed") {
        return Ok(());
    }

    let inventory = Inventory::take(attempt.live, &attempt.records, latest).await?;
    let release = Some(attempt.id());
    let mut items = inventory.items.values();
    let has_objects = items.any(|item| claim::release_of(&item.metadata) == release);
    if has_objects || attempt.deployment.reuse_values {
        if skips_late_hooks {
            attempt.cx.warning(SKIPS_HOOKS);
        }
        return Ok(());
    }
    attempt.action = Action::Install;
    let deployment = &mut attempt.deployment;
    deployment.replace = true;
    deployment.no_hooks = false;
    // A failure must leave the release that the state names.
    deployment.wait |= deployment.atomic;
    deployment.atomic = false;
    Ok(())
}

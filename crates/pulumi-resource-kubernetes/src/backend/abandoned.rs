//! How a replaced provider learns that the user has given up its cluster.
//!
//! Pulumi deletes the old resources through a process that has only the old options. So the process
//! that compares the old options with the new leaves it an empty file, which is named after the old
//! options and the run. No other provider and no later run looks for that name.

use pulumi_provider::Context;
use serde_json::json;

use super::memos::Memo;
use crate::settings::{CLUSTER, CLUSTER_IDENTIFIER, CONTEXT, KUBECONFIG, Settings};

/// Within Pulumi's home folder.
const FOLDER: &str = "kubernetes-abandoned";

/// Notes that this run gives up the cluster that the settings `old` name.
pub(crate) fn abandon(cx: &Context, old: &Settings) {
    if let Some(Err(error)) = memo(cx, old).map(|memo| memo.write()) {
        cx.warning(format!(
            "Cannot write to {FOLDER} in PULUMI_HOME: {error}. If the old cluster does not answer, \
             deleting its resources will fail. Set PULUMI_HOME to a folder that you may write to."
        ));
    }
}

/// Whether this run has given up the cluster that `settings` name.
pub(crate) fn is_abandoned(cx: &Context, settings: &Settings) -> bool {
    memo(cx, settings).is_some_and(|memo| memo.exists())
}

fn memo(cx: &Context, settings: &Settings) -> Option<Memo> {
    let subject = json!([
        cx.engine_address()?,
        settings.get(&KUBECONFIG),
        settings.get(&CONTEXT),
        settings.get(&CLUSTER),
        settings.get(&CLUSTER_IDENTIFIER),
    ]);
    Memo::about(settings, FOLDER, &subject)
}

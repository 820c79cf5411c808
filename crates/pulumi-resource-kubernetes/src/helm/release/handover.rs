//! An object that leaves a Release for a resource of its own, which the engine has yet to check.
//!
//! An upgrade deletes what its chart drops. So it first lets the program declare what it can, and
//! heeds what the preview has seen: a resource that depends on the Release comes only after it.
//! With no preview there is no telling, and what holds data is kept.

use std::convert::Infallible;
use std::time::Duration;

use kube_manifests::Id;
use kube_manifests::helm::Action;
use kube_types::Object;
use pulumi_provider::{Context, Map};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::attempt::Attempt;
use crate::backend::{Connection, Memo, id_of, imports};
use crate::helm::steps::Deletions;
use crate::plan::claim::{self, Holder};
use crate::plan::holdings::objects_in_outputs;
use crate::settings::Settings;

/// Within Pulumi's home folder.
const FOLDER: &str = "kubernetes-handovers";
/// A program declares its next resource well within this time.
const LAST_CALL_AGO: Duration = Duration::from_secs(2);
/// Another resource's wait may be for this very upgrade.
const PATIENCE: Duration = Duration::from_secs(30);
/// The kinds whose data no later resource could bring back.
const HOLD_DATA: [&str; 2] = ["PersistentVolume", "PersistentVolumeClaim"];

/// Tells the next upgrade of a resource's object, if a Release of the program has it.
pub(crate) fn announce(cx: &Context, connection: &Connection, object: &Json) {
    let id = id_of(object);
    if let Some(Holder::Release(release)) = connection.declared.release_with(&id, "") {
        write_memo(cx, connection.settings(), &release, &id);
    }
}

/// As [`announce`], for the resources that were checked before the preview of this upgrade. What
/// earlier previews told is taken back.
pub(crate) fn announce_earlier(
    cx: &Context,
    connection: &Connection,
    release: &str,
    outputs: &Map,
) {
    let settings = connection.settings();
    let objects = objects_in_outputs(release, outputs);
    for memo in objects
        .iter()
        .filter_map(|id| memo(cx, settings, release, id))
    {
        memo.remove();
    }
    for id in objects
        .iter()
        .filter(|id| connection.declared.has_listed(id))
    {
        write_memo(cx, settings, release, id);
    }
    if objects.iter().any(holds_data)
        && let Some(memo) = memo_of_preview(cx, settings, release)
    {
        // Without it the upgrade only keeps more, and says so.
        let _ = memo.write();
    }
}

fn holds_data(id: &Id) -> bool {
    id.group.is_empty() && HOLD_DATA.contains(&id.kind.as_str())
}

/// Says that the next upgrade has been previewed, so that every move has been announced.
fn memo_of_preview(cx: &Context, settings: &Settings, release: &str) -> Option<Memo> {
    let subject = json!([cx.urn().project(), cx.urn().stack(), release]);
    Memo::about(settings, FOLDER, &subject)
}

fn write_memo(cx: &Context, settings: &Settings, release: &str, id: &Id) {
    if let Some(Err(error)) = memo(cx, settings, release, id).map(|memo| memo.write()) {
        cx.warning(format!(
            "Cannot note in PULUMI_HOME that a resource takes {id} from the Helm release \
             {release}: {error}. Make the Release depend on that resource, or its upgrade may \
             delete the object."
        ));
    }
}

/// The namespace is no part of the subject, since a Release lists one for every kind.
fn memo(cx: &Context, settings: &Settings, release: &str, id: &Id) -> Option<Memo> {
    let urn = cx.urn();
    let subject = json!([
        urn.project(),
        urn.stack(),
        release,
        id.group,
        id.kind,
        id.name
    ]);
    Memo::about(settings, FOLDER, &subject)
}

/// Keeps Helm from deleting the objects that the program declares. It runs until it is dropped.
pub(super) async fn guard(attempt: &Attempt<'_>, mut deletions: Deletions) -> Infallible {
    let Attempt { cx, live, .. } = attempt;
    let release = attempt.id();
    let preview = memo_of_preview(cx, live.settings, &release).filter(Memo::exists);
    preview.iter().for_each(Memo::remove);
    let mut has_waited = false;
    while let Some(deletion) = deletions.recv().await {
        let Some(object) = dropped_object(attempt, &deletion.path).await else {
            continue;
        };
        let id = id_of(&object);
        let memo = memo(cx, live.settings, &release, &id).filter(Memo::exists);
        let is_declared = || {
            memo.is_some()
                || live.declared.has_object(&id)
                || imports::is_by_another(cx, live.settings, object.uid())
        };
        if !is_declared() && !has_waited && !cx.is_cancelled() {
            has_waited = true;
            let _ = timeout(PATIENCE, live.declaring.pause_of(LAST_CALL_AGO)).await;
        }
        if is_declared() {
            cx.warning(format!(
                "{id} leaves the Helm release {release} for another resource, so it stays in the \
                 cluster."
            ));
            deletion.spare();
            memo.iter().for_each(Memo::remove);
        } else if preview.is_none() && holds_data(&id) && was_deployed(attempt, &id) {
            cx.warning(format!(
                "{id} leaves the Helm release {release}. With no preview, there is no telling \
                 whether a later resource takes it, so it stays in the cluster with its data. If \
                 none does, delete it with kubectl."
            ));
            deletion.spare();
        }
    }
    std::future::pending().await
}

/// Whether the release had the object before this attempt, which may also delete what it has made.
fn was_deployed(attempt: &Attempt<'_>, id: &Id) -> bool {
    let objects = objects_in_outputs(&attempt.id(), attempt.old_outputs);
    objects
        .iter()
        .any(|it| it.kind == id.kind && it.name == id.name)
}

/// The object at `path`, if an upgrade drops it. Helm also deletes hooks and old records.
async fn dropped_object(attempt: &Attempt<'_>, path: &str) -> Option<Json> {
    if attempt.action != Action::Upgrade {
        return None;
    }
    let reply = attempt.live.cluster.get_path(path).send().await.ok()?;
    let object = reply.object;
    let is_taken = claim::is_claimed_by_resource(&object);
    (is_taken || claim::release_of(&object) == Some(attempt.id())).then_some(object)
}

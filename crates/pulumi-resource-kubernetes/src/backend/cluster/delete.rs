//! Delete. It removes only the object that the state holds, and of a Patch only its fields.

use kube_engine::write::{Contents, Deleted, Propagation, Writer};
use kube_types::Object;
use kube_types::object::group_of;
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;

use super::writing::{DEFAULT_LIMIT, interruptible, locate, patch_current, unfinished};
use crate::backend::connection::Live;
use crate::backend::declared::id_of;
use crate::backend::operations::Delete;
use crate::backend::wait::Waiter;
use crate::model::managers::{self, Role};
use crate::model::state::State;
use crate::model::token::split_id;
use crate::plan::claim::{self, Holder};
use crate::settings::{DELETE_ONLY_IF_EMPTY, DELETION_PROPAGATION};

/// How many names of each kind a message lists.
const NAMES_SHOWN: usize = 3;

pub(crate) async fn delete(cx: &Context, live: Live<'_>, delete: Delete) -> Result<()> {
    let stored = &delete.state.live;
    let limit = delete.timeout.unwrap_or(DEFAULT_LIMIT);
    let Some(mut writer) = locate(live.cluster, stored, limit).await? else {
        return Ok(());
    };
    let (_namespace, name) = split_id(&delete.id);
    writer.name = name.to_owned();
    let deletion = Deletion {
        cx,
        live,
        writer,
        title: format!("{} {:?}", stored.kind(), delete.id),
    };
    match delete.role {
        Role::Owner => deletion.delete_object(delete).await,
        Role::Patch => deletion.give_up_fields(manager(&delete.state)).await,
    }
}

struct Deletion<'a> {
    cx: &'a Context,
    live: Live<'a>,
    writer: Writer,
    /// The object's kind and id, for messages.
    title: String,
}

impl Deletion<'_> {
    async fn delete_object(&self, delete: Delete) -> Result<()> {
        let Self {
            cx, writer, title, ..
        } = self;
        let stored = &delete.state.live;
        let inputs = &delete.state.inputs.json;
        let declared = self.live.declared;
        let id = id_of(stored);
        // An object that the program still declares is being replaced.
        let is_replaced = declared.has_object(&id);
        if !is_replaced && let Some(holder) = declared.release_with(&id, "") {
            return self.leave_to(holder, &delete.state).await;
        }
        if !is_replaced && let Some(release) = declared.release_inside(stored, "") {
            cx.warning(format!(
                "{title} holds objects of the Helm release {release}, so it stays in the cluster."
            ));
            return Ok(());
        }
        if stored.is_crd() || stored.is("", "Namespace") {
            self.look_at_contents(stored, inputs).await?;
        }

        let is_ours = |live: &Json| claim::taker(stored, live).is_none();
        let request = writer.delete(stored, propagation(inputs), is_ours);
        let deleted = interruptible(cx, &writer.name, request)
            .await?
            .map_err(|error| Error::from(error).context(format!("{title} was not deleted")))?;
        match deleted {
            Deleted::Accepted(reply) => {
                let failure = Waiter::new(cx, self.live)
                    .until_gone(&writer.resource, inputs, reply, delete.timeout)
                    .await;
                if let Some(reason) = failure {
                    return Err(unfinished(delete.state, reason));
                }
            }
            Deleted::Absent => {}
            Deleted::Replaced => cx.warning(format!(
                "{title} is not the object that this stack created (its UID differs), so it stays \
                 in the cluster."
            )),
            Deleted::Disowned => {
                let current = writer.get().await?.unwrap_or_default();
                if let Some(holder) = claim::taker(stored, &current) {
                    self.leave_to(holder, &delete.state).await?;
                }
            }
        }
        if stored.is_crd() {
            let group = stored["spec"]["group"].as_str();
            self.live
                .cluster
                .forget_group(group.unwrap_or(group_of(stored.api_version())));
        }
        Ok(())
    }

    /// Lets go of an object that has been taken over.
    async fn leave_to(&self, holder: Holder, state: &State) -> Result<()> {
        let Self {
            cx, writer, title, ..
        } = self;
        cx.warning(format!("{title} {holder}, so it stays in the cluster."));
        let manager = manager(state);
        match holder {
            // Only a generated manager is sure not to be the other resource's too.
            Holder::Resource if managers::is_pulumi(manager) && manager != managers::SHARED => {
                self.give_up_fields(manager).await
            }
            Holder::Release(id) => {
                let leave = |live: &Json| {
                    let is_same_object = live.uid() == state.live.uid();
                    is_same_object.then(|| claim::leave_to_release(live, manager, &id))
                };
                let request = patch_current(writer, claim::MANAGER, leave);
                interruptible(cx, &writer.name, request).await??;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    async fn give_up_fields(&self, manager: &str) -> Result<()> {
        let Self {
            cx, writer, title, ..
        } = self;
        let staying = interruptible(cx, &writer.name, writer.relinquish(manager))
            .await?
            .map_err(|error| {
                Error::from(error).context(format!("the fields of {title} were not given up"))
            })?;
        if !staying.is_empty() {
            let fields: Vec<_> = staying.iter().map(|path| format!("`{path}`")).collect();
            cx.warning(format!(
                "{title} is not valid without {}, so the value that this resource set stays.",
                fields.join(", ")
            ));
        }
        Ok(())
    }

    /// Says what would go with a Namespace or a CRD. Under `deleteOnlyIfEmpty` it refuses instead.
    async fn look_at_contents(&self, stored: &Json, inputs: &Json) -> Result<()> {
        // An object that cannot be read is taken to be as the state has it.
        let current = self.writer.get().await.ok().flatten();
        let object = current.as_ref().unwrap_or(stored);
        let will_stay = object.uid() != stored.uid() || claim::taker(stored, object).is_some();
        if will_stay {
            return Ok(());
        }
        let listing = Contents::of(self.live.cluster, object);
        let contents = interruptible(self.cx, &self.writer.name, listing).await?;

        let title = &self.title;
        if self.live.settings.get_for(&DELETE_ONLY_IF_EMPTY, inputs) {
            return require_empty(contents).map_err(|reason| {
                Error::new(format!(
                    "{title} was not deleted: {reason}. Empty it first, or turn off `{}`",
                    DELETE_ONLY_IF_EMPTY.key()
                ))
            });
        }
        if let Ok(contents) = contents
            && !contents.kinds.is_empty()
        {
            self.cx.warning(format!(
                "Deleting {title} also deletes {}.",
                describe(&contents)
            ));
        }
        Ok(())
    }
}

fn manager(state: &State) -> &str {
    state.field_manager.as_deref().unwrap_or(managers::SHARED)
}

fn propagation(inputs: &Json) -> Propagation {
    match DELETION_PROPAGATION.on(inputs).to_lowercase().as_str() {
        "orphan" => Propagation::Orphan,
        "background" => Propagation::Background,
        _ => Propagation::Foreground,
    }
}

/// What cannot be listed does not count as empty.
fn require_empty(contents: kube_engine::Result<Contents>) -> Result<(), String> {
    let contents =
        contents.map_err(|error| format!("its contents could not be listed ({error})"))?;
    if !contents.kinds.is_empty() {
        return Err(format!("it still holds {}", describe(&contents)));
    }
    if !contents.unlisted.is_empty() {
        return Err(format!(
            "{} could not be listed",
            contents.unlisted.join(", ")
        ));
    }
    Ok(())
}

/// Such as `2 ConfigMap (a, b), 1 Secret (c)`.
fn describe(contents: &Contents) -> String {
    let mut parts = Vec::new();
    for (kind, names) in &contents.kinds {
        let shown = names[..names.len().min(NAMES_SHOWN)].join(", ");
        let more = if names.len() > NAMES_SHOWN {
            ", ..."
        } else {
            ""
        };
        parts.push(format!("{} {kind} ({shown}{more})", names.len()));
    }
    parts.join(", ")
}

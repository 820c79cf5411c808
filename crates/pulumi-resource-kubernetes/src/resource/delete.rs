//! Delete. It removes only the object that the state knows, and of a patched object only the Patch's fields.

use std::time::Duration;

use kube_engine::write::{Contents, Deleted, Propagation, WriteError, Writer};
use kube_types::Object;
use kube_types::object::group_of;
use pulumi_provider::{Context, DeleteRequest, Error, Result};
use serde_json::Value as Json;

use super::state::State;
use super::token::{is_patch, split_id};
use super::writing::{interruptible, locate, unfinished};
use super::{Resources, claim, managers};

/// The option, and the annotation under `pulumi.com/`, that keeps a Namespace or CRD while it holds objects.
const ONLY_IF_EMPTY: &str = "deleteOnlyIfEmpty";

/// How many names of each kind a message lists.
const NAMES_SHOWN: usize = 3;

impl Resources {
    pub async fn delete(&self, cx: &Context, request: DeleteRequest) -> Result<()> {
        if let Some(renderer) = &self.session.renderer {
            return renderer.delete(cx, request);
        }
        if self.session.delete_without_cluster(cx).await? {
            return Ok(());
        }
        let DeleteRequest {
            urn,
            id,
            outputs,
            timeout,
            ..
        } = request;
        let state = State::from(outputs);
        let (known, inputs) = (&state.live, &state.inputs.json);
        let cluster = self.session.cluster().await?;
        let limit = timeout.unwrap_or(Duration::from_secs(600));
        let Some(writer) = locate(cluster, known, limit).await? else {
            return Ok(());
        };
        let writer = Writer {
            name: split_id(&id).1.to_owned(),
            ..writer
        };
        let what = format!("{} {id:?}", known.kind());
        let manager = state.field_manager.as_deref().unwrap_or(managers::SHARED);
        if is_patch(&urn, known) {
            return relinquish(cx, &writer, manager, &what).await;
        }

        let is_ours = |live: &Json| !claim::is_lost(known, live);
        if (known.is_crd() || known.is("", "Namespace"))
            && let Some(live) = writer
                .get()
                .await
                .ok()
                .flatten()
                .or_else(|| Some(known.clone()))
            && live.uid() == known.uid()
            && is_ours(&live)
        {
            let asked = inputs
                .annotation(&format!("pulumi.com/{ONLY_IF_EMPTY}"))
                .map(|text| text == "true");
            let must_be_empty =
                asked.unwrap_or_else(|| self.session.options.own.flag(ONLY_IF_EMPTY));
            let contents = interruptible(cx, &writer.name, Contents::of(cluster, &live)).await?;
            account_for(cx, contents, &what, must_be_empty)?;
        }

        let deleted = interruptible(
            cx,
            &writer.name,
            writer.delete(known, propagation(inputs), is_ours),
        )
        .await?;
        match deleted.map_err(|error| Error::from(error).context(format!("{what} was not deleted")))? {
            Deleted::Accepted(reply) => {
                if let Some(reason) = self.waiter(cx, cluster).gone(&writer.resource, inputs, reply, timeout).await {
                    return Err(unfinished(state, vec![reason]));
                }
            }
            Deleted::Absent => {}
            Deleted::Replaced => cx.warning(format!(
                "{what} is not the object that this stack created (its UID differs), so it stays in the cluster."
            )),
            Deleted::Disowned => {
                cx.warning(format!("{what} has been taken over by another resource, so it stays in the cluster."));
                // A name that the program chose may be the other resource's too.
                if managers::is_pulumi(manager) && manager != managers::SHARED {
                    relinquish(cx, &writer, manager, &what).await?;
                }
            }
        }
        if known.is_crd() {
            cluster.forget_group(
                known["spec"]["group"]
                    .as_str()
                    .unwrap_or(group_of(known.api_version())),
            );
        }
        Ok(())
    }
}

fn propagation(inputs: &Json) -> Propagation {
    match inputs
        .annotation("pulumi.com/deletionPropagationPolicy")
        .map(str::to_lowercase)
        .as_deref()
    {
        Some("orphan") => Propagation::Orphan,
        Some("background") => Propagation::Background,
        _ => Propagation::Foreground,
    }
}

async fn relinquish(cx: &Context, writer: &Writer, manager: &str, what: &str) -> Result<()> {
    let failed = |error: WriteError| {
        Error::from(error).context(format!("the fields of {what} were not given up"))
    };
    let staying = interruptible(cx, &writer.name, writer.relinquish(manager))
        .await?
        .map_err(failed)?;
    if !staying.is_empty() {
        let fields = staying
            .iter()
            .map(|path| format!("`{path}`"))
            .collect::<Vec<_>>()
            .join(", ");
        cx.warning(format!(
            "{what} is not valid without {fields}, so the value that this resource set stays."
        ));
    }
    Ok(())
}

/// Says what goes with a Namespace or CRD, or refuses. What cannot be listed does not count as empty.
fn account_for(
    cx: &Context,
    contents: kube_engine::Result<Contents>,
    what: &str,
    must_be_empty: bool,
) -> Result<()> {
    let refuse = |reason: String| {
        Err(Error::new(format!(
            "{what} was not deleted: {reason}. Empty it first, or turn off `{ONLY_IF_EMPTY}`"
        )))
    };
    let Contents { kinds, unlisted } = match contents {
        Ok(contents) => contents,
        Err(error) if must_be_empty => {
            return refuse(format!("its contents could not be listed ({error})"));
        }
        Err(_) => return Ok(()),
    };
    let describe = |(kind, names): &(String, Vec<String>)| {
        let more = if names.len() > NAMES_SHOWN {
            ", ..."
        } else {
            ""
        };
        format!(
            "{} {kind} ({}{more})",
            names.len(),
            names[..names.len().min(NAMES_SHOWN)].join(", ")
        )
    };
    let held = kinds.iter().map(describe).collect::<Vec<_>>().join(", ");
    match (must_be_empty, kinds.is_empty()) {
        (true, false) => return refuse(format!("it still holds {held}")),
        (true, true) if !unlisted.is_empty() => {
            return refuse(format!("{} could not be listed", unlisted.join(", ")));
        }
        (false, false) => cx.warning(format!("Deleting {what} also deletes {held}.")),
        _ => {}
    }
    Ok(())
}

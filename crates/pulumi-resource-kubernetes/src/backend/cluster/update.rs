//! Update, and its preview.

use kube_engine::Reply;
use kube_engine::write::{Apply, WriteError, Writer};
use kube_types::Object;
use kube_types::normalise::normalise;
use kube_types::object::contains_unknown;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, Error, Map, Result};
use serde_json::Value as Json;

use super::refusal;
use super::versions::locate_to_write;
use super::writing::{
    DEFAULT_LIMIT, interruptible, locate_for_preview, outputs_or_failure, post, show_warnings,
    unfinished, warn_if_recreated, warn_of_no_dry_run,
};
use crate::backend::connection::{Connection, Live};
use crate::backend::operations::Update;
use crate::backend::wait::Waiter;
use crate::model::managers::{self, Role};
use crate::model::state::State;
use crate::plan::write::{Body, UpdateFacts, UpdateMethod, UpdatePlan};
use crate::plan::{self, claim};

/// A write that the server accepted.
struct Written {
    reply: Reply,
    /// The inputs as they were sent, which `ignoreChanges` may have edited.
    sent: Json,
}

/// Gives the new outputs.
pub(crate) async fn update(
    cx: &Context,
    connection: &Connection,
    mut update: Update,
) -> Result<Map> {
    normalise(&mut update.old.inputs.json);
    normalise(&mut update.inputs.json);
    if update.preview {
        preview(cx, connection, update).await
    } else {
        run(cx, connection.require().await?, update).await
    }
}

async fn run(cx: &Context, live: Live<'_>, update: Update) -> Result<Map> {
    let Some(writer) = locate_stored(cx, live, &update).await? else {
        return Err(refusal::api_version_missing(&update.inputs.json));
    };
    let written = match interruptible(cx, &writer.name, write(cx, live, &writer, &update)).await {
        Ok(Ok(written)) => written,
        Ok(Err(error)) if changed_nothing(&error) => {
            return Err(Error::new(explain(&error, &update)));
        }
        // In both of these the write may have arrived. The old inputs stay, and it is repeated.
        Ok(Err(error)) => {
            let reason = explain(&error, &update);
            return Err(unfinished(update.old, reason));
        }
        Err(interrupted) => return Err(unfinished(update.old, interrupted.to_string())),
    };
    let object = show_warnings(cx, live.settings, written.reply);
    let outcome = Waiter::new(cx, live)
        .until_ready(
            &writer.resource,
            &update.inputs.json,
            object,
            update.timeout,
        )
        .await;
    outputs_or_failure(
        new_state(update, written.sent, outcome.object),
        outcome.failure,
    )
}

/// A dry run. Where none is possible, the inputs stand in for the outputs.
async fn preview(cx: &Context, connection: &Connection, update: Update) -> Result<Map> {
    let live = match connection.reach().await {
        Ok(live) if !contains_unknown(&update.inputs.json) => live,
        _ => return Ok(update.inputs.into_inputs()),
    };
    let Some(writer) = locate_stored(cx, live, &update).await? else {
        return Ok(update.inputs.into_inputs());
    };
    let written = match interruptible(cx, &writer.name, write(cx, live, &writer, &update)).await? {
        Ok(written) => written,
        Err(WriteError::Request(error)) if error.is_api_down() => {
            warn_of_no_dry_run(cx, &error);
            return Ok(update.inputs.into_inputs());
        }
        // A preview often runs with fewer rights, so this says nothing about the real update.
        Err(WriteError::Request(error))
            if error.is_forbidden() || error.is_dry_run_unsupported() =>
        {
            return Ok(update.inputs.into_inputs());
        }
        // The object went with its namespace, which an earlier step may create again.
        Err(WriteError::Request(error)) if error.is_missing_namespace() => {
            return Ok(update.inputs.into_inputs());
        }
        Err(error) => return Err(Error::new(explain(&error, &update))),
    };
    let object = show_warnings(cx, live.settings, written.reply);
    Ok(new_state(update, written.sent, object).into_outputs())
}

/// The object that the state holds, under the API version that the program now declares.
async fn locate_stored(cx: &Context, live: Live<'_>, update: &Update) -> Result<Option<Writer>> {
    let limit = update.timeout.unwrap_or(DEFAULT_LIMIT);
    let declared = &update.inputs.json;
    let writer = if update.preview {
        locate_for_preview(cx, live.cluster, declared, limit).await?
    } else {
        locate_to_write(live.cluster, declared, limit).await?
    };
    Ok(writer.map(|writer| Writer {
        name: update.old.live.name().to_owned(),
        namespace: update.old.live.namespace().to_owned(),
        ..writer
    }))
}

/// Changes the object, or creates it if it has gone.
async fn write(
    cx: &Context,
    live: Live<'_>,
    writer: &Writer,
    update: &Update,
) -> Result<Written, WriteError> {
    let changed = change(cx, live, writer, update).await;
    let is_gone = match &changed {
        Err(WriteError::Gone) => true,
        Err(WriteError::Request(error)) => error.is_not_found(),
        _ => false,
    };
    // A Patch does not ask for its object to exist.
    if !is_gone || update.role == Role::Patch {
        return changed;
    }
    let sent = update.inputs.json.clone();
    let reply = post(writer, &addressed(&sent, writer)).await?;
    cx.warning(format!(
        "{} {:?} was deleted outside this stack, so the update creates it again.",
        sent.kind(),
        update.old.live.qualified_name(),
    ));
    Ok(Written { reply, sent })
}

async fn change(
    cx: &Context,
    live: Live<'_>,
    writer: &Writer,
    update: &Update,
) -> Result<Written, WriteError> {
    let current = writer.get().await?.ok_or(WriteError::Gone)?;
    let plan = plan::write::update(&UpdateFacts {
        role: update.role,
        old: &update.old,
        live: &current,
        new_inputs: &update.inputs.json,
        manager: &update.manager,
        ignore_changes: &update.ignore_changes,
        settings: live.settings,
    });
    for warning in &plan.warnings {
        cx.warning(warning);
    }

    let mut outcome = send(writer, &plan, &plan.body, current, &update.manager).await;
    if let Some(body) = &plan.body_as_admitted
        && matches!(&outcome, Err(WriteError::Request(error)) if error.is_invalid())
    {
        let current = writer.get().await?.ok_or(WriteError::Gone)?;
        outcome = send(writer, &plan, body, current, &update.manager).await;
    }
    let reply = outcome?;
    warn_if_recreated(cx, &update.old.live, &reply.object);
    Ok(Written {
        reply,
        sent: plan.inputs,
    })
}

async fn send(
    writer: &Writer,
    plan: &UpdatePlan,
    body: &Body,
    current: Json,
    manager: &str,
) -> Result<Reply, WriteError> {
    let object = addressed(&body.object, writer);
    match &plan.method {
        UpdateMethod::ClientSideApply => {
            writer
                .merge(&plan.previous, &object, current, managers::SHARED)
                .await
        }
        UpdateMethod::ServerSideApply {
            force,
            predecessors,
        } => {
            let terms = Apply {
                manager,
                previous: &plan.previous,
                force: *force,
                predecessors: &|entry| predecessors.contain(entry),
                creators: &managers::is_create_or_client_side_apply,
                overruled: &managers::is_by_hand,
                shared: &body.shared,
            };
            writer.apply(&object, Some(current), &terms).await
        }
    }
}

/// The inputs lack a name that the server generated, and their API version may not be served.
fn addressed(object: &Json, writer: &Writer) -> Json {
    let mut body = object.clone();
    body.put(&["apiVersion"], writer.resource.api_version.as_str());
    body.put(&["metadata", "name"], writer.name.as_str());
    body
}

fn new_state(update: Update, sent: Json, mut object: Json) -> State {
    claim::keep_ours(&update.old.live, &sent, &mut object);
    let mut inputs = update.inputs;
    inputs.json = sent;
    State {
        live: object,
        inputs,
        field_manager: Some(update.manager),
        initial_api_version: update.old.initial_api_version,
    }
}

fn explain(error: &WriteError, update: &Update) -> String {
    let State {
        live, inputs: old, ..
    } = &update.old;
    let edits = plan::diff::between(&old.json, &update.inputs.json, live, &Ownership::default());
    let edited: Vec<_> = edits.into_iter().map(|edit| edit.path).collect();
    format!(
        "{} {:?} was not updated: {}",
        live.kind(),
        live.qualified_name(),
        refusal::explain(error, &update.inputs, &edited)
    )
}

/// Whether a failed write is known to have left the object as it was.
fn changed_nothing(error: &WriteError) -> bool {
    match error {
        WriteError::Request(error) => error.changed_nothing(),
        WriteError::Conflicts(_) | WriteError::Gone | WriteError::Contended => true,
    }
}

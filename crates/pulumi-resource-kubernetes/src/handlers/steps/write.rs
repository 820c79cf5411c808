//! Create, Update and Delete.

use kube_types::Object;
use pulumi_provider::{
    Context, CreateRequest, CreateResponse, DeleteRequest, Map, Result, UpdateRequest,
    UpdateResponse, Value,
};
use serde_json::Value as Json;

use crate::backend::{Create, Delete, Update, Waiter, cluster};
use crate::handlers::seen_secrets::Concealer;
use crate::handlers::session::Session;
use crate::handlers::unknown_fields::Suspects;
use crate::handlers::{encrypting, exactness, faults, unknown_fields};
use crate::model::document::Document;
use crate::model::managers::{self, Role};
use crate::model::parent::Parent;
use crate::model::scope::declares_custom;
use crate::model::state::{FIELDS_CHECKED, INPUTS, State};
use crate::model::token::object_id;
use crate::model::{masking, members};
use crate::plan::ignore_changes::IgnoreChanges;
use crate::plan::write::{CreateMethod, field_manager};

pub(in crate::handlers) async fn create(
    cx: &Context,
    session: &Session,
    method: CreateMethod,
    request: CreateRequest,
) -> Result<CreateResponse> {
    let concealer = Concealer::new(cx, &session.secrets, &request.inputs, &Map::new());
    if !request.preview {
        concealer.announce(&request.inputs);
    }
    let custom = custom_object(&request.inputs);
    let is_checked = faults::has_none(session, &request.urn, &request.inputs);
    let is_pruned = method == CreateMethod::Post;
    let inputs = exactness::document(session, &request.urn, request.inputs, is_pruned).await?;
    masking::hide_decoded_data(cx, &inputs.json);
    let is_nameless = inputs.json.name().is_empty();
    let create = Create {
        manager: field_manager(&session.settings, &inputs.json, managers::generate()),
        is_replacement: session.notes.has_state(&request.urn),
        is_strict: unknown_fields::is_strict(session, &request.urn, &inputs.json, request.preview),
        urn: request.urn,
        inputs,
        method,
        timeout: request.timeout,
        preview: request.preview,
    };
    match session.backend.create(cx, create).await {
        Ok(mut created) => {
            // The server may have given the name.
            if is_nameless && !request.preview {
                concealer.announce(&created.outputs);
            }
            concealer.conceal(&mut created.outputs, None).await;
            if is_checked && !request.preview {
                created.outputs.insert(FIELDS_CHECKED.into(), true.into());
            }
            Ok(CreateResponse {
                id: created.id,
                outputs: created.outputs,
            })
        }
        Err(error) => {
            let suspects = Suspects::find(cx, session, custom, &error).await;
            Err(suspects.explain(concealer.error(error).await))
        }
    }
}

pub(in crate::handlers) async fn update(
    cx: &Context,
    session: &Session,
    role: Role,
    request: UpdateRequest,
) -> Result<UpdateResponse> {
    let concealer = Concealer::new(cx, &session.secrets, &request.news, &request.old_outputs);
    if !request.preview {
        concealer.announce(&request.old_outputs);
    }
    if let Some(places) = session.notes.take_to_encrypt(&request.urn)
        && !is_unready(cx, session, role, &request).await?
    {
        let mut outputs = encrypting::encrypt(request.old_outputs, &places, &request.news);
        concealer.withhold_managers(&mut outputs);
        return Ok(UpdateResponse { outputs });
    }
    let custom = custom_object(&request.news);
    let is_checked = faults::has_none(session, &request.urn, &request.news);
    let preview = request.preview;
    let mut second_try = None;
    if custom.is_some() && Parent::of(&request.urn).is_chart() {
        second_try = Some(request.clone());
    }
    let mut outcome = write_update(cx, session, role, request).await;
    if let Err(error) = outcome {
        let suspects = Suspects::find(cx, session, custom, &error).await;
        outcome = match second_try {
            Some(request) if !suspects.is_empty() => {
                Box::pin(update_without(cx, session, role, request, suspects)).await
            }
            _ => Err(suspects.explain(error)),
        };
    }
    let mut outputs = concealer.outputs(outcome).await?;
    if is_checked && !preview {
        outputs.insert(FIELDS_CHECKED.into(), true.into());
    }
    Ok(UpdateResponse { outputs })
}

fn custom_object(inputs: &Map) -> Option<Json> {
    declares_custom(inputs).then(|| Document::from(inputs.clone()).json)
}

/// Updates a chart's child without the fields that its CRD lacks. They count as sent, as they do
/// after a create, or every run would show them as a change.
async fn update_without(
    cx: &Context,
    session: &Session,
    role: Role,
    mut request: UpdateRequest,
    suspects: Suspects,
) -> Result<Map> {
    let left_out = suspects.leave_out(cx, &mut request.news);
    let mut outputs = write_update(cx, session, role, request).await?;
    if let Some(last_sent) = outputs.get_mut(INPUTS).and_then(Value::as_object_mut) {
        for (path, value) in left_out {
            members::restore(last_sent, &path, value);
        }
    }
    Ok(outputs)
}

async fn write_update(
    cx: &Context,
    session: &Session,
    role: Role,
    request: UpdateRequest,
) -> Result<Map> {
    let old = State::from(request.old_outputs);
    let inputs = exactness::document(session, &request.urn, request.news, false).await?;
    masking::hide_decoded_data(cx, &old.inputs.json);
    masking::hide_decoded_data(cx, &inputs.json);
    let is_strict = unknown_fields::is_strict(session, &request.urn, &inputs.json, request.preview);
    if is_strict {
        unknown_fields::try_before_merge(session, &inputs.json).await?;
    }
    let usual_manager = old.field_manager.clone().unwrap_or_else(managers::generate);
    let update = Update {
        manager: field_manager(&session.settings, &inputs.json, usual_manager),
        ignore_changes: IgnoreChanges::parse(&request.ignore_changes)?,
        is_being_imported: session.notes.was_read_by_id(&request.urn),
        urn: request.urn,
        is_strict,
        role,
        old,
        inputs,
        timeout: request.timeout,
        preview: request.preview,
    };
    session.backend.update(cx, update).await
}

/// The engine also updates a resource whose last wait failed, and does not say so. An update that
/// only encrypts must not report such a one as ready.
async fn is_unready(
    cx: &Context,
    session: &Session,
    role: Role,
    request: &UpdateRequest,
) -> Result<bool> {
    let has_health = role == Role::Owner && request.news.contains_key("spec");
    if request.preview || !has_health || !session.destination().can_be_read {
        return Ok(false);
    }
    let live = session.connection.require().await?;
    let state = State::from(request.old_outputs.clone());
    let Some(object) = cluster::read(cx, live.cluster, &state.live, request.timeout).await? else {
        return Ok(true);
    };
    let waiter = Waiter::new(cx, live);
    let mut neighbours = waiter.read_neighbours(&state.inputs.json, &object).await;
    let problem = waiter.why_unhealthy(&state.inputs.json, &object, &mut neighbours);
    Ok(problem.await.is_some())
}

pub(in crate::handlers) async fn delete(
    cx: &Context,
    session: &Session,
    role: Role,
    request: DeleteRequest,
) -> Result<()> {
    let delete = Delete {
        id: object_id(&request.urn, &request.id).to_owned(),
        role,
        state: State::from(request.outputs),
        timeout: request.timeout,
    };
    session.backend.delete(cx, delete).await
}

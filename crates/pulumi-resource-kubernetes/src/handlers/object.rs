//! A resource that is a whole Kubernetes object.

use kube_types::Object;
use pulumi_provider::{
    CheckRequest, CheckResponse, Context, CreateRequest, CreateResponse, DeleteRequest,
    DiffRequest, DiffResponse, ReadRequest, ReadResponse, Result, UpdateRequest, UpdateResponse,
};

use super::session::Session;
use super::{hook_step, steps, strict};
use crate::backend::cluster::undone_by_admission;
use crate::backend::{Waiter, imports};
use crate::helm::release::handover;
use crate::model::managers::Role;
use crate::plan::diff::replaces_when_unready;
use crate::plan::write::CreateMethod;

pub(crate) async fn check(
    cx: &Context,
    session: &Session,
    mut request: CheckRequest,
) -> Result<CheckResponse> {
    if let Some(work) = hook_step::take_work(&request.urn, &mut request.news) {
        session.notes.record_hook_work(&request.urn, work);
    }
    if let Some(response) = steps::skip_check(cx, session, &request).await {
        return Ok(response);
    }
    let mut checked = steps::check(cx, session, Role::Owner, request).await?;
    let object = &checked.inputs.json;
    session.connection.declared.note_object(object);
    handover::announce(cx, &session.connection, object);
    if object.is_crd() {
        session.scopes.learn_from(object);
    }
    if let Err(failure) = strict::check_object(session, object).await {
        checked.failures.push(failure);
    }
    let response = checked.into_response(session);
    session.secrets.learn_owner(&response.inputs);
    Ok(response)
}

pub(crate) async fn diff(
    cx: &Context,
    session: &Session,
    request: DiffRequest,
) -> Result<DiffResponse> {
    let mut diff = steps::Diff::gather(cx, session, Role::Owner, request).await?;
    let facts = &mut diff.facts;
    if facts.from_check.is_some() && facts.is_being_imported {
        imports::note(cx, &session.settings, facts.state.live.uid());
    }
    // Only these two facts take a request.
    if facts.from_check.is_some()
        && replaces_when_unready(&facts.new_inputs.json)
        && let Ok(cluster) = session.connection.reach().await
    {
        facts.is_unready_job = Waiter::new(cx, cluster)
            .is_unready_job(&facts.state.live)
            .await;
    }
    if facts.from_check.is_some() && session.destination().can_be_read {
        let undone = undone_by_admission(&session.connection, &facts.state, &facts.new_inputs.json);
        facts.undone_by_admission = Box::pin(undone).await;
    }
    diff.answer(cx).await
}

pub(crate) async fn create(
    cx: &Context,
    session: &Session,
    request: CreateRequest,
) -> Result<CreateResponse> {
    if let Some(work) = session.notes.take_hook_work(&request.urn) {
        return Box::pin(hook_step::create(cx, session, work, request)).await;
    }
    // A replacement may have deleted its object already.
    if !session.notes.has_state(&request.urn) {
        let gaps = &session.older_gaps;
        Box::pin(gaps.refuse_new(cx, &session.connection, &request.inputs)).await?;
    }
    let method = CreateMethod::for_object(&session.settings);
    steps::create(cx, session, method, request).await
}

pub(crate) async fn read(
    cx: &Context,
    session: &Session,
    request: ReadRequest,
) -> Result<ReadResponse> {
    steps::read(cx, session, Role::Owner, request).await
}

pub(crate) async fn update(
    cx: &Context,
    session: &Session,
    request: UpdateRequest,
) -> Result<UpdateResponse> {
    if let Some(work) = session.notes.take_hook_work(&request.urn) {
        return Box::pin(hook_step::update(cx, session, work, request)).await;
    }
    steps::update(cx, session, Role::Owner, request).await
}

pub(crate) async fn delete(cx: &Context, session: &Session, request: DeleteRequest) -> Result<()> {
    hook_step::recall_runs(session, &request.outputs);
    steps::delete(cx, session, Role::Owner, request).await
}

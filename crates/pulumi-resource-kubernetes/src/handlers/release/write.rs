//! Create and Update of a Release, and their previews.

use kube_manifests::helm::Action;
use pulumi_provider::{
    Context, CreateRequest, CreateResponse, Map, Result, UpdateRequest, UpdateResponse, Value,
};

use crate::backend::written_secrets;
use crate::handlers::session::Session;
use crate::handlers::{encrypting, faults};
use crate::helm::release::{Attempt, Surroundings, handover};
use crate::helm::{self};
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self};
use crate::model::state::FIELDS_CHECKED;
use crate::plan::holdings::objects_in_outputs;
use crate::plan::release::{import, quirks, version};

pub(crate) async fn create(
    cx: &Context,
    session: &Session,
    request: CreateRequest,
) -> Result<CreateResponse> {
    let surroundings = surroundings(cx, session)?;
    let inputs = &request.inputs;
    let no_outputs = &Map::new();
    for warning in quirks::of_install(inputs) {
        cx.warning(warning);
    }
    if request.preview {
        let outputs = preview(session, surroundings, Action::Install, inputs, no_outputs).await?;
        return Ok(CreateResponse {
            id: String::new(),
            outputs,
        });
    }
    let attempt = Attempt::prepare(surroundings, Action::Install, inputs, no_outputs).await?;
    let id = attempt.id();
    let outputs = deploy(cx, session, attempt, inputs).await?;
    session.secrets.releases.learn(&outputs, inputs);
    Ok(CreateResponse { id, outputs })
}

pub(crate) async fn update(
    cx: &Context,
    session: &Session,
    request: UpdateRequest,
) -> Result<UpdateResponse> {
    reveal_release_outputs(cx, &request.old_outputs);
    // The engine also updates a Release whose last upgrade failed, which must be tried again.
    let status = request
        .old_outputs
        .get("status")
        .and_then(|it| it.get("status"));
    if let Some(places) = session.notes.take_to_encrypt(&request.urn)
        && status.and_then(Value::as_str) == Some("deployed")
    {
        let outputs = encrypting::encrypt(request.old_outputs, &places, &request.news);
        return Ok(UpdateResponse { outputs });
    }
    let stored_inputs = &request.old_inputs;
    let mut old_outputs = import::settled_outputs(&request.old_outputs, stored_inputs);
    if import::is_first_use(stored_inputs, &request.news) {
        old_outputs = import::outputs_before_upgrade(&old_outputs, stored_inputs, &request.news);
    }
    let old_outputs = &old_outputs;
    let surroundings = surroundings(cx, session)?;
    let mut inputs = request.news;
    if request.ignore_changes.iter().any(|path| path == "version")
        && let Some(deployed) = old_outputs.get("version").and_then(Value::as_str)
    {
        version::change(&mut inputs, deployed);
    }
    for warning in quirks::of_upgrade(&inputs, old_outputs) {
        cx.warning(warning);
    }
    if request.preview {
        handover::announce_earlier(cx, &session.connection, &request.id, old_outputs);
        let outputs = preview(session, surroundings, Action::Upgrade, &inputs, old_outputs).await?;
        return Ok(UpdateResponse { outputs });
    }
    let attempt = Attempt::prepare(surroundings, Action::Upgrade, &inputs, old_outputs).await?;
    let outputs = deploy(cx, session, attempt, &inputs).await?;
    session.secrets.releases.learn(&outputs, &inputs);
    Ok(UpdateResponse { outputs })
}

async fn deploy(
    cx: &Context,
    session: &Session,
    attempt: Attempt<'_>,
    inputs: &Map,
) -> Result<Map> {
    let id = attempt.id();
    if inputs.get("values").is_some_and(Value::contains_secret) {
        written_secrets::note_release(cx, &session.settings, &id);
    }
    let mut outputs = helm::release::deploy(attempt).await?;
    let objects = objects_in_outputs(&id, &outputs);
    let keepers = &session.connection.keepers;
    // The release has changed, so the state must get the outputs.
    if let Err(error) = keepers.reserve_for_release(cx.urn(), objects) {
        cx.warning(error.to_string());
    }
    if faults::has_none(session, cx.urn(), &Map::new()) {
        outputs.insert(FIELDS_CHECKED.into(), true.into());
    }
    Ok(outputs)
}

pub(super) fn surroundings<'a>(cx: &'a Context, session: &'a Session) -> Result<Surroundings<'a>> {
    Ok(Surroundings {
        cx,
        connection: session.backend.cluster_for_release()?,
        setup: &session.helm,
    })
}

/// Says what would change, and gives the outputs. A failure to render is only a warning: the
/// cause may be that the resources ahead of this one do not exist yet.
async fn preview(
    session: &Session,
    surroundings: Surroundings<'_>,
    action: Action,
    inputs: &Map,
    old_outputs: &Map,
) -> Result<Map> {
    let cx = surroundings.cx;
    let show_changes = async {
        let attempt = Attempt::prepare(surroundings, action, inputs, old_outputs).await?;
        helm::release::preview(attempt, &session.scopes).await
    };
    if let Some(drifted) = old_outputs.get(release::DRIFT).and_then(Value::as_object) {
        let objects = Vec::from_iter(drifted.keys().map(String::as_str)).join(", ");
        cx.info(format!("What was changed by hand is repaired: {objects}."));
    }
    if inputs.values().any(Value::contains_unknown) {
        cx.info("The objects that change cannot be shown until every input is known.");
    } else {
        let keepers = &session.connection.keepers;
        match show_changes.await {
            Ok(objects) => keepers.reserve_for_release(cx.urn(), objects)?,
            Err(error) => cx.warning(format!("The objects that change cannot be shown: {error}")),
        }
    }
    Ok(release::previewed_outputs(inputs))
}

//! Create and Update of a Release, and their previews.

use kube_manifests::helm::Action;
use pulumi_provider::{
    Context, CreateRequest, CreateResponse, Map, Result, UpdateRequest, UpdateResponse, Value,
};

use crate::handlers::session::Session;
use crate::helm::release::{Attempt, Surroundings};
use crate::helm::{self};
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self};

pub(crate) async fn create(
    cx: &Context,
    session: &Session,
    request: CreateRequest,
) -> Result<CreateResponse> {
    let surroundings = surroundings(cx, session)?;
    let inputs = &request.inputs;
    let no_outputs = &Map::new();
    if request.preview {
        let outputs = preview(session, surroundings, Action::Install, inputs, no_outputs).await;
        return Ok(CreateResponse {
            id: String::new(),
            outputs,
        });
    }
    let attempt = Attempt::prepare(surroundings, Action::Install, inputs, no_outputs).await?;
    let id = attempt.id();
    let outputs = helm::release::deploy(attempt).await?;
    Ok(CreateResponse { id, outputs })
}

pub(crate) async fn update(
    cx: &Context,
    session: &Session,
    request: UpdateRequest,
) -> Result<UpdateResponse> {
    let old_outputs = &request.old_outputs;
    reveal_release_outputs(cx, old_outputs);
    let surroundings = surroundings(cx, session)?;
    let mut inputs = request.news;
    if request.ignore_changes.iter().any(|path| path == "version")
        && let Some(deployed) = old_outputs.get("version")
    {
        inputs.insert("version".into(), deployed.clone());
    }
    if request.preview {
        let outputs = preview(session, surroundings, Action::Upgrade, &inputs, old_outputs).await;
        return Ok(UpdateResponse { outputs });
    }
    let attempt = Attempt::prepare(surroundings, Action::Upgrade, &inputs, old_outputs).await?;
    let outputs = helm::release::deploy(attempt).await?;
    Ok(UpdateResponse { outputs })
}

fn surroundings<'a>(cx: &'a Context, session: &'a Session) -> Result<Surroundings<'a>> {
    Ok(Surroundings {
        cx,
        connection: session.backend.cluster_for_release()?,
        setup: &session.helm,
    })
}

/// Says what would change, and gives the outputs. It never fails: the cause may be that the
/// resources ahead of this one do not exist yet.
async fn preview(
    session: &Session,
    surroundings: Surroundings<'_>,
    action: Action,
    inputs: &Map,
    old_outputs: &Map,
) -> Map {
    let cx = surroundings.cx;
    let show_changes = async {
        let attempt = Attempt::prepare(surroundings, action, inputs, old_outputs).await?;
        helm::release::preview(&attempt, &session.scopes).await
    };
    if inputs.values().any(Value::contains_unknown) {
        cx.info("The objects that change cannot be shown until every input is known.");
    } else if let Err(error) = show_changes.await {
        cx.warning(format!("The objects that change cannot be shown: {error}"));
    }
    release::previewed_outputs(inputs)
}

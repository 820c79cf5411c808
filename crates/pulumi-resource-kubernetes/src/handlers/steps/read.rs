//! Read.

use kube_types::Object;
use pulumi_provider::{Context, Error, ImportCommand, Partial, ReadRequest, ReadResponse, Result};
use serde_json::{Value as Json, json};

use crate::backend::{AdoptedSecrets, Reading, Waiter, cluster, is_adoption};
use crate::handlers::seen_secrets::Concealer;
use crate::handlers::session::Session;
use crate::model::document::{Document, Secrets, Spelling};
use crate::model::managers::{self, Role};
use crate::model::marks::Places;
use crate::model::state::{self, State};
use crate::model::token::{Token, object_id, split_id};
use crate::model::{annotation_copies, nulls};
use crate::plan::write::field_manager;
use crate::plan::{claim, drift, import};

const DATA_LEFT_OUT: &str = "The Secret keeps its data, but the code leaves it out. Declare it from \
                             secret configuration before you replace the Secret. \
                             `pulumi import --from k8s` does that for you.";

/// The answer to a Read that leaves the state as it is.
pub(in crate::handlers) fn keep_state(request: ReadRequest) -> ReadResponse {
    let has_inputs = !request.inputs.is_empty();
    ReadResponse {
        id: request.id,
        outputs: request.outputs,
        inputs: has_inputs.then_some(request.inputs),
    }
}

/// A refresh, or the first look at an object for an import or a `.get()`.
pub(in crate::handlers) async fn read(
    cx: &Context,
    session: &Session,
    role: Role,
    request: ReadRequest,
) -> Result<ReadResponse> {
    session.secrets.learn_places(&request.inputs);
    let has_state = !request.outputs.is_empty();
    let cluster = match session.backend.read_object(cx, has_state).await? {
        Reading::From(cluster) => cluster,
        Reading::KeepState => return Ok(keep_state(request)),
        Reading::Forget => return Ok(ReadResponse::default()),
    };
    let concealer = Concealer::new(cx, &session.secrets, &request.inputs, &request.outputs);
    let declared_nulls = nulls::among_inputs(&request.inputs);
    let ReadRequest { urn, id, .. } = request;
    let mut stored = request.outputs;
    let notes = state::take_notes(&mut stored);
    let old = State::from(stored);
    let mut inputs = Document::from(request.inputs);
    let wanted = identity(
        &Token::parse(urn.type_token())?,
        object_id(&urn, &id),
        &inputs.json,
        &old.live,
    );
    let waiter = Waiter::new(cx, cluster);
    let (live, mut neighbours) = tokio::join!(
        cluster::read(cx, cluster.cluster, &wanted, request.timeout),
        waiter.read_neighbours(&inputs.json, &old.live),
    );
    let Some(mut live) = live? else {
        return Ok(ReadResponse::default());
    };

    let manager = match &old.field_manager {
        Some(stored) => stored.clone(),
        None => field_manager(&session.settings, &inputs.json, managers::generate()),
    };
    let mut problem = None;
    if old.live.uid().is_empty() {
        // An import or a `.get()`.
        inputs.json = import::inputs(&live);
        let warning = fit_to_code(session, urn.type_token(), &mut inputs, &live)?;
        session.notes.record_read_by_id(&urn, warning);
    } else if inputs.json.kind().is_empty() {
        // The refresh of a `.get()`, which declares nothing.
        inputs.json = import::identity(&live);
    } else {
        cluster::warn_if_recreated(cx, &old.live, &live);
        // In another API version, a field that has moved would look like drift.
        if cluster::reads_as(cluster.cluster, &live, wanted.api_version()).await {
            inputs.json = drift::refreshed_inputs(inputs.json, &live, &old, role, &manager);
            inputs.json.put(&["apiVersion"], wanted.api_version());
        }
        claim::keep_ours(&old.live, &serde_json::Value::Null, &mut live);
        problem = waiter
            .why_unhealthy(&inputs.json, &live, &mut neighbours)
            .await;
    }

    let state = State {
        live,
        inputs: inputs.clone(),
        field_manager: Some(manager),
        initial_api_version: old.initial_api_version,
    };
    let mut outputs = state.into_outputs();
    let mut inputs = inputs.into_inputs();
    nulls::restore(&mut inputs, &declared_nulls);
    concealer.conceal(&mut outputs, Some(&mut inputs)).await;
    outputs.extend(notes);
    match problem {
        None => Ok(ReadResponse {
            id,
            outputs,
            inputs: Some(inputs),
        }),
        // The engine stores the state all the same, and the next `up` waits for the object.
        Some(reason) => Err(Error::partial(Partial {
            id,
            outputs,
            inputs,
            reasons: vec![reason],
        })),
    }
}

/// Makes imported inputs agree with the code that is generated for them, and gives the warning for
/// the import.
fn fit_to_code(
    session: &Session,
    token: &str,
    inputs: &mut Document,
    live: &Json,
) -> Result<Option<String>> {
    let mut warnings = Vec::from_iter(import::warn_of_other_tools(live));
    match ImportCommand::of_engine() {
        Some(command) if is_adoption() => {
            let secrets = AdoptedSecrets::load(&session.settings, command)?;
            for place in secrets.places(token, &live.qualified_name()) {
                inputs.secrets.add(place);
            }
            // The converter has given its own warnings.
            return Ok(None);
        }
        // The CLI prints secret inputs like any others.
        Some(command) if command.generates_code && live.is_secret() => {
            let left_out = inputs.json.take_at(&["data"]);
            let marked = Secrets::None.mark(live.clone(), Spelling::Dashes);
            for place in annotation_copies::find(&marked, &Places::new()) {
                let keys = Vec::from_iter(place.iter().map(String::as_str));
                inputs.json.take_at(&keys);
            }
            warnings.extend(left_out.map(|_| DATA_LEFT_OUT.to_owned()));
        }
        _ => {}
    }
    Ok((!warnings.is_empty()).then(|| warnings.join(" ")))
}

/// Which object to read. Its type comes from the inputs, the stored object or else the token.
fn identity(token: &Token<'_>, id: &str, inputs: &Json, stored: &Json) -> Json {
    let is_typed = |object: &&Json| !object.kind().is_empty() && !object.api_version().is_empty();
    let (api_version, kind) = match [inputs, stored].into_iter().find(is_typed) {
        Some(object) => (object.api_version(), object.kind()),
        None => (token.api_version, token.name),
    };
    let (namespace, name) = split_id(id);
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"namespace": namespace, "name": name},
    })
}

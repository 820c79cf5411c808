//! The steps that the handlers of objects and of Patches share.

use std::collections::BTreeMap;

use kube_types::Object;
use pulumi_provider::{
    Changes, CheckFailure, CheckRequest, CheckResponse, Context, CreateRequest, CreateResponse,
    DeleteRequest, DiffKind, DiffRequest, DiffResponse, Error, Partial, PropertyDiff, ReadRequest,
    ReadResponse, Result, UpdateRequest, UpdateResponse,
};
use serde_json::{Value as Json, json};

use super::session::Session;
use super::trace::DiffTrace;
use crate::backend::{Create, Delete, Reading, Update, Waiter, cluster};
use crate::model::document::Document;
use crate::model::managers::{self, Role};
use crate::model::masking;
use crate::model::scope::Scope;
use crate::model::state::State;
use crate::model::token::{Token, object_id, split_id};
use crate::plan::diff::{FromCheck, Verdict};
use crate::plan::ignore_changes::IgnoreChanges;
use crate::plan::naming::Naming;
use crate::plan::write::{CreateMethod, field_manager};
use crate::plan::{self, claim, drift, import};

/// Under `skipUpdateUnreachable`, the stored inputs again, so that the engine finds no change.
pub(super) async fn skip_check(
    cx: &Context,
    session: &Session,
    request: &CheckRequest,
) -> Option<CheckResponse> {
    if request.olds.is_empty() || !session.backend.skips_updates(cx).await {
        return None;
    }
    Some(CheckResponse {
        inputs: request.olds.clone(),
        failures: Vec::new(),
    })
}

pub(super) fn naming(request: &CheckRequest) -> Naming<'_> {
    // An old engine sends no seed.
    let seed = match request.random_seed.as_slice() {
        [] => fastrand::u64(..).to_le_bytes().to_vec(),
        seed => seed.to_vec(),
    };
    Naming {
        resource_name: request.urn.name(),
        seed,
        policy: request.autonaming.as_ref(),
    }
}

/// Checked inputs, to which a handler may add failures of its own.
pub(super) struct Checked {
    pub inputs: Document,
    pub failures: Vec<CheckFailure>,
}

impl From<Checked> for CheckResponse {
    fn from(checked: Checked) -> Self {
        Self {
            inputs: checked.inputs.into_inputs(),
            failures: checked.failures,
        }
    }
}

/// Gathers the facts for Check, and shows the plan's warnings.
pub(super) async fn check(
    cx: &Context,
    session: &Session,
    role: Role,
    mut request: CheckRequest,
) -> Result<Checked> {
    let mut olds = std::mem::take(&mut request.olds);
    let has_state = !olds.is_empty();
    // Nothing else of them matters here, and a CRD's may be megabytes.
    olds.retain(|key, _| key == "metadata");
    masking::reveal_neighbours_of_secrets(cx, &request.news);
    let declared = Document::from(std::mem::take(&mut request.news));
    let object = &declared.json;

    let token = Token::parse(request.urn.type_token())?;
    let mut scope = Scope::Unknown;
    if object.namespace().is_empty() {
        scope = session
            .scopes
            .find_or_unknown(object.api_version(), object.kind())
            .await;
    }
    let obsolete = cluster::obsolete(&session.connection, object).await;
    let naming = naming(&request);
    let proposed_name = naming.proposed_name().map(str::to_owned);
    let plan = plan::check::check(plan::check::Facts {
        role,
        token,
        declared,
        old: has_state.then(|| Document::from(olds).json),
        naming,
        default_namespace: session.connection.default_namespace(),
        scope,
        obsolete,
        settings: &session.settings,
        destination: session.backend.destination(),
    });

    for warning in &plan.warnings {
        cx.warning(warning);
    }
    let inputs = plan.inputs?;
    if let Some(warning) = session.notes.take_import_warning(&request.urn) {
        cx.warning(warning);
    }
    session
        .notes
        .record_check(&request.urn, FromCheck { proposed_name }, has_state);
    Ok(Checked {
        inputs,
        failures: plan.failures,
    })
}

/// The facts for Diff that an object and a Patch both have.
pub(super) async fn diff_facts(
    session: &Session,
    role: Role,
    request: DiffRequest,
) -> Result<plan::diff::Facts<'_>> {
    let program_changed = request.old_inputs != request.news;
    let state = State::from(request.old_outputs);
    let new_inputs = Document::from(request.news);
    let declared = &new_inputs.json;
    let mut scope = Scope::of_stored(declared, &state.live);
    if scope == Scope::Unknown {
        scope = session
            .scopes
            .find_or_unknown(declared.api_version(), declared.kind())
            .await;
    }
    Ok(plan::diff::Facts {
        role,
        state,
        new_inputs,
        stored_inputs: request.old_inputs,
        program_changed,
        ignore_changes: IgnoreChanges::parse(&request.ignore_changes)?,
        scope,
        from_check: session.notes.of_check(&request.urn),
        is_being_imported: session.notes.was_read_by_id(&request.urn),
        is_unready_job: false,
        settings: &session.settings,
        destination: session.backend.destination(),
    })
}

/// Plans a Diff, and tells the user and the engine.
pub(super) fn diff(
    cx: &Context,
    facts: plan::diff::Facts<'_>,
    trace: Option<DiffTrace>,
) -> Result<DiffResponse> {
    // The engine also skips Check when it asks what a replacement would do to a dependent resource.
    let may_be_refresh = facts.from_check.is_none();
    let plan = plan::diff::diff(facts)?;
    match trace {
        Some(trace) if may_be_refresh && plan.verdict != Verdict::Unchanged => {
            let verdict = format!("{} (a refresh would only record the drift)", plan.verdict);
            trace.finish(&plan.changes, verdict);
        }
        Some(trace) => trace.finish(&plan.changes, &plan.verdict),
        None => {}
    }
    for warning in &plan.warnings {
        cx.warning(warning);
    }

    let mut detailed = BTreeMap::new();
    for change in plan.changes.iter().filter(|change| change.has_effect()) {
        let diff = PropertyDiff {
            kind: change.kind,
            replace: change.replaces(),
            // What is removed is shown as the program had it.
            input_diff: change.kind == DiffKind::Delete,
        };
        detailed.insert(change.path.to_string(), diff);
    }
    let mut response = DiffResponse {
        changes: Changes::Some,
        detailed_diff: Some(detailed),
        ..DiffResponse::default()
    };
    match plan.verdict {
        Verdict::Unchanged => response.changes = Changes::None,
        Verdict::Update | Verdict::Rewrite => {}
        Verdict::Replace {
            causes,
            deletes_first,
        } => {
            response.replaces = causes;
            response.delete_before_replace = deletes_first;
        }
    }
    Ok(response)
}

pub(super) async fn create(
    cx: &Context,
    session: &Session,
    method: CreateMethod,
    request: CreateRequest,
) -> Result<CreateResponse> {
    let inputs = Document::from(request.inputs);
    masking::hide_decoded_data(cx, &inputs.json);
    let create = Create {
        manager: field_manager(&session.settings, &inputs.json, managers::generate()),
        is_replacement: session.notes.has_state(&request.urn),
        urn: request.urn,
        inputs,
        method,
        timeout: request.timeout,
        preview: request.preview,
    };
    let created = session.backend.create(cx, create).await?;
    Ok(CreateResponse {
        id: created.id,
        outputs: created.outputs,
    })
}

pub(super) async fn update(
    cx: &Context,
    session: &Session,
    role: Role,
    request: UpdateRequest,
) -> Result<UpdateResponse> {
    let old = State::from(request.old_outputs);
    let inputs = Document::from(request.news);
    masking::hide_decoded_data(cx, &old.inputs.json);
    masking::hide_decoded_data(cx, &inputs.json);
    let usual_manager = old.field_manager.clone().unwrap_or_else(managers::generate);
    let update = Update {
        manager: field_manager(&session.settings, &inputs.json, usual_manager),
        ignore_changes: IgnoreChanges::parse(&request.ignore_changes)?,
        urn: request.urn,
        role,
        old,
        inputs,
        timeout: request.timeout,
        preview: request.preview,
    };
    let outputs = session.backend.update(cx, update).await?;
    Ok(UpdateResponse { outputs })
}

pub(super) async fn delete(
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

/// The answer to a Read that leaves the state as it is.
pub(super) fn keep_state(request: ReadRequest) -> ReadResponse {
    let has_inputs = !request.inputs.is_empty();
    ReadResponse {
        id: request.id,
        outputs: request.outputs,
        inputs: has_inputs.then_some(request.inputs),
    }
}

/// A refresh, or the first look at an object for an import or a `.get()`.
pub(super) async fn read(
    cx: &Context,
    session: &Session,
    role: Role,
    request: ReadRequest,
) -> Result<ReadResponse> {
    let has_state = !request.outputs.is_empty();
    let cluster = match session.backend.read_object(cx, has_state).await? {
        Reading::From(cluster) => cluster,
        Reading::KeepState => return Ok(keep_state(request)),
        Reading::Forget => return Ok(ReadResponse::default()),
    };
    let ReadRequest { urn, id, .. } = request;
    let old = State::from(request.outputs);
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

    let manager = match old.field_manager {
        Some(stored) => stored,
        None => field_manager(&session.settings, &inputs.json, managers::generate()),
    };
    let mut problem = None;
    if old.live.uid().is_empty() {
        // An import or a `.get()`.
        session
            .notes
            .record_read_by_id(&urn, import::warn_of_other_tools(&live));
        inputs.json = import::inputs(&live);
    } else if inputs.json.kind().is_empty() {
        // The refresh of a `.get()`, which declares nothing.
        inputs.json = import::identity(&live);
    } else {
        cluster::warn_if_recreated(cx, &old.live, &live);
        // In another API version, a field that has moved would look like drift.
        if cluster::reads_as(cluster.cluster, &live, wanted.api_version()).await {
            inputs.json = drift::refreshed_inputs(inputs.json, &live, role, &manager);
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
    let outputs = state.into_outputs();
    let inputs = inputs.into_inputs();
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

//! Check.

use kube_types::Object;
use kube_types::path::Path;
use pulumi_provider::{CheckFailure, CheckRequest, CheckResponse, Context, Result, Urn};

use crate::backend::cluster;
use crate::handlers::session::Session;
use crate::handlers::{exactness, faults, older_marks, unknown_fields};
use crate::model::document::Document;
use crate::model::managers::Role;
use crate::model::parent::Parent;
use crate::model::scope::Scope;
use crate::model::token::Token;
use crate::model::{masking, nulls};
use crate::plan;
use crate::plan::diff::FromCheck;
use crate::plan::naming::Naming;

/// Under `skipUpdateUnreachable`, the stored inputs again, so that the engine finds no change.
pub(in crate::handlers) async fn skip_check(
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

pub(in crate::handlers) fn naming(request: &CheckRequest) -> Naming<'_> {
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
pub(in crate::handlers) struct Checked {
    pub inputs: Document,
    pub failures: Vec<CheckFailure>,
    nulls: Vec<Path>,
}

impl Checked {
    pub fn into_response(self, session: &Session) -> CheckResponse {
        let mut inputs = self.inputs.into_inputs();
        nulls::restore(&mut inputs, &self.nulls);
        session.secrets.learn_places(&inputs);
        CheckResponse {
            inputs,
            failures: self.failures,
        }
    }
}

/// Gathers the facts for Check, and shows the plan's warnings.
pub(in crate::handlers) async fn check(
    cx: &Context,
    session: &Session,
    role: Role,
    mut request: CheckRequest,
) -> Result<Checked> {
    let mut olds = std::mem::take(&mut request.olds);
    let has_state = !olds.is_empty();
    masking::reveal_neighbours_of_secrets(cx, &request.news);
    session.secrets.learn_texts(&request.news);
    let marking = older_marks::restore(cx, session, &request.urn, &olds, &mut request.news);
    Box::pin(marking).await?;
    session.secrets.learn_items(&request.news);
    // In a program, a null stands for a value that is not set.
    let mut nulls = Vec::new();
    if Parent::of(&request.urn) != Parent::Program {
        nulls = nulls::among_inputs(&request.news);
    }
    let declared = Document::from(std::mem::take(&mut request.news));
    let object = &declared.json;
    let unknown = plan::check::unknown_fields(object);
    if unknown.is_empty() {
        // Nothing else of them matters then, and a CRD's may be megabytes.
        olds.retain(|key, _| key == "metadata");
    }
    let stored = Document::from(olds).json;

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
    let check = |declared| {
        plan::check::check(plan::check::Facts {
            role,
            token,
            declared,
            old: has_state.then(|| stored.clone()),
            naming: naming.clone(),
            default_namespace: session.connection.default_namespace(),
            scope,
            obsolete: obsolete.clone(),
            settings: &session.settings,
            destination: session.backend.destination(),
        })
    };
    let plan = if unknown.is_empty() {
        check(declared)
    } else {
        let urn = &request.urn;
        unknown_fields::check_with_cluster(session, urn, declared, unknown, &stored, check).await?
    };

    for warning in &plan.warnings {
        cx.warning(warning);
    }
    let inputs = plan.inputs?;
    let urn = &request.urn;
    if let Some(warning) = session.notes.take_import_warning(urn) {
        cx.warning(warning);
    }
    session
        .notes
        .record_check(urn, FromCheck { proposed_name }, has_state);

    let mut failures = plan.failures;
    let mut found = find_faults(cx, urn, &inputs, plan.unknown_fields);
    if has_state {
        faults::warn(cx, &found);
    }
    // The component has warned of its own.
    found.extend(session.notes.handed_faults(urn));
    if has_state {
        session.notes.record_faults(urn, found);
    } else {
        failures.extend(found);
    }
    Ok(Checked {
        inputs,
        failures,
        nulls,
    })
}

/// What stops a create or an update.
fn find_faults(
    cx: &Context,
    urn: &Urn,
    inputs: &Document,
    unknown: Vec<CheckFailure>,
) -> Vec<CheckFailure> {
    let mut faults = exactness::doubtful_integers(urn, &inputs.json);
    if Parent::of(urn).is_chart() {
        unknown_fields::warn(cx, &unknown);
    } else {
        faults.extend(unknown);
    }
    faults
}

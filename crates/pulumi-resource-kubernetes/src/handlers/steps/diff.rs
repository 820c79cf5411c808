//! Diff.

use std::collections::BTreeMap;

use kube_types::Object;
use pulumi_provider::{
    Changes, Context, DiffKind, DiffRequest, DiffResponse, PropertyDiff, Result, Urn,
};

use crate::handlers::session::Session;
use crate::handlers::trace::DiffTrace;
use crate::handlers::{encrypting, exactness, faults, unknown_fields};
use crate::model::document::Document;
use crate::model::managers::Role;
use crate::model::marks::{Place, Places};
use crate::model::scope::Scope;
use crate::model::state::State;
use crate::plan;
use crate::plan::diff::Verdict;
use crate::plan::ignore_changes::IgnoreChanges;

/// One Diff, to whose facts a handler may add.
pub(in crate::handlers) struct Diff<'a> {
    pub facts: plan::diff::Facts<'a>,
    session: &'a Session,
    urn: Urn,
    trace: Option<DiffTrace>,
    /// Where the state holds a secret in plain text.
    exposed: Places,
    /// Whether it has long held another resource's. An unchanged program is no change for that.
    exposes_older_secret: bool,
    nulls_changed: bool,
    had_no_faults: bool,
}

impl<'a> Diff<'a> {
    pub async fn gather(
        cx: &Context,
        session: &'a Session,
        role: Role,
        mut request: DiffRequest,
    ) -> Result<Self> {
        unknown_fields::hold_back_old_fields(cx, session, &mut request);
        let DiffRequest {
            old_outputs, news, ..
        } = &request;
        let mut exposed = Places::new();
        let mut of_others = Places::new();
        let is_declared = session.notes.of_check(&request.urn).is_some();
        // A hook step's stamp is only a hash, and is written anew whenever its chart changes.
        if is_declared && !session.notes.is_hook_step(&request.urn) {
            exposed = encrypting::exposed(old_outputs, news);
            of_others = &session.secrets.exposed_in(cx, old_outputs, news).await - &exposed;
            exposed = &exposed - &session.older_secrets.guessed(&request.urn);
        }
        if !exposed.is_empty() {
            session.secrets.learn_newly_secret(old_outputs);
        }
        if session.secrets.is_newly_secret(old_outputs) {
            exposed.append(&mut of_others);
        }
        // A stack that was switched over previews as unchanged, so its state waits for a refresh.
        if faults::had_none(old_outputs) {
            let is_shown = |place: &Place| session.secrets.is_shown_at(old_outputs, news, place);
            exposed.extend(of_others.extract_if(.., is_shown));
        }
        Ok(Self {
            session,
            urn: request.urn.clone(),
            trace: DiffTrace::start(&request),
            exposed,
            exposes_older_secret: !of_others.is_empty(),
            nulls_changed: exactness::nulls_changed(&request),
            had_no_faults: faults::had_none(&request.old_outputs),
            facts: facts(session, role, request).await?,
        })
    }

    pub async fn answer(self, cx: &Context) -> Result<DiffResponse> {
        let Self {
            session,
            urn,
            facts,
            ..
        } = self;
        if facts.from_check.is_none() {
            return Ok(plan_and_tell(cx, facts, self.trace)?.0);
        }
        exactness::warn_if_rounded(cx, session, &urn, &facts.state.live).await;
        let may_update = !facts.is_being_imported || cx.engine_updates_imports();
        let (mut response, mut is_edited) = plan_and_tell(cx, facts, self.trace)?;
        if self.nulls_changed {
            response.changes = Changes::Some;
            is_edited = true;
        }
        faults::refuse(session, &urn, is_edited, self.had_no_faults)?;
        if may_update {
            encrypting::amend_diff(cx, session, &urn, self.exposed, &mut response);
        }
        if self.exposes_older_secret && response.changes == Changes::None {
            cx.info(
                "This resource's state holds another's secret in plain text. Run `pulumi refresh` \
                 to encrypt it.",
            );
        }
        Ok(response)
    }
}

/// The facts for Diff that an object and a Patch both have.
async fn facts(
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
        undone_by_admission: Vec::new(),
        settings: &session.settings,
        destination: session.backend.destination(),
    })
}

/// Plans a Diff, and tells the user. Gives the answer, and whether the object is edited.
fn plan_and_tell(
    cx: &Context,
    facts: plan::diff::Facts<'_>,
    trace: Option<DiffTrace>,
) -> Result<(DiffResponse, bool)> {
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
    let is_edited = !matches!(plan.verdict, Verdict::Unchanged | Verdict::Rewrite);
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
    Ok((response, is_edited))
}

//! CheckConfig and DiffConfig. The engine may call them before Configure.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use kube_engine::kubeconfig::Environment;
use parking_lot::Mutex;
use pulumi_provider::{
    Changes, CheckRequest, CheckResponse, Context, DiffRequest, DiffResponse, Error, Result,
};
use tokio::sync::OnceCell;

use crate::backend::{Candidate, abandon, environment, is_abandoned};
use crate::plan::provider_config::cluster_move::{self, Comparison, Decision, Hints, Identity};
use crate::plan::provider_config::diff::Verdict;
use crate::plan::provider_config::{check, diff};
use crate::plan::witness::Presence;
use crate::settings::{
    ACCEPT_NEW_CLUSTER, CLUSTER, CLUSTER_IDENTIFIER, CONTEXT, DELETE_UNREACHABLE, KUBECONFIG,
    RENDER_DIRECTORY, Settings,
};

pub(crate) fn check(cx: &Context, request: CheckRequest) -> CheckResponse {
    let plan = check::check(&check::Facts {
        name: request.urn.name(),
        arguments: &request.news,
        old_arguments: &request.olds,
        settings: &Settings::new(&request.news, Environment::of_process()),
    });
    for warning in &plan.warnings {
        cx.warning(warning);
    }
    CheckResponse {
        inputs: request.news,
        failures: plan.failures,
    }
}

/// What the engine wants to know from a DiffConfig.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Subject {
    /// Whether to replace this provider. It asks that before Configure.
    ThisProvider,
    /// Whether to replace a resource that comes from another provider, which may stay in use.
    OneResource,
}

/// What new options do to the cluster of the old ones.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Move {
    Stay,
    Leave,
    /// Leave it, even if it does not answer.
    Abandon,
}

pub(crate) async fn diff(
    cx: &Context,
    moves: &KnownMoves,
    subject: Subject,
    request: DiffRequest,
) -> Result<DiffResponse> {
    let old_arguments = if request.old_outputs.is_empty() {
        &request.old_inputs
    } else {
        &request.old_outputs
    };
    let environment = environment(cx);
    let old = Settings::new(old_arguments, environment.clone());
    let new = Settings::new(&request.news, environment);
    let plan = diff::diff(&diff::Facts {
        old: old_arguments,
        new: &request.news,
        old_directory: absolute_render_directory(&old),
        new_directory: absolute_render_directory(&new),
    });

    let mut response = DiffResponse {
        changes: Changes::Some,
        diffs: plan.changed,
        ..DiffResponse::default()
    };
    let (movement, causes) = match plan.verdict {
        Verdict::Unchanged => {
            tracing::debug!("DiffConfig: no change: the provider's options are the same");
            return Ok(DiffResponse {
                changes: Changes::None,
                ..response
            });
        }
        Verdict::Update => (Move::Stay, Vec::new()),
        Verdict::Replace(causes) if causes.contains(&CLUSTER_IDENTIFIER.key()) => {
            (Move::Abandon, causes)
        }
        Verdict::Replace(causes) => (Move::Leave, causes),
        Verdict::ReplaceIfMoved(causes) => (moves.between(cx, subject, &old, &new).await?, causes),
    };
    if movement == Move::Stay {
        let changed = &response.diffs;
        tracing::debug!("DiffConfig: update: {changed:?} changed, but not where objects go");
        return Ok(response);
    }
    if movement == Move::Abandon && subject == Subject::ThisProvider {
        abandon(cx, &old);
    }
    tracing::debug!("DiffConfig: replace: {causes:?} may send objects to another place");
    response.replaces = causes.into_iter().map(str::to_owned).collect();
    Ok(response)
}

fn absolute_render_directory(settings: &Settings) -> Option<PathBuf> {
    let path = settings.get(&RENDER_DIRECTORY)?;
    // Only a folder that exists has links to resolve.
    let absolute = path.canonicalize().or_else(|_| std::path::absolute(&path));
    Some(absolute.unwrap_or(path))
}

/// The options that choose a cluster.
#[derive(PartialEq, Eq, Hash)]
struct ClusterChoice {
    kubeconfig: Option<String>,
    context: Option<String>,
    cluster: Option<String>,
}

impl ClusterChoice {
    fn of(settings: &Settings) -> Self {
        Self {
            kubeconfig: settings.get(&KUBECONFIG),
            context: settings.get(&CONTEXT),
            cluster: settings.get(&CLUSTER),
        }
    }
}

fn hints(old: &Settings, new: &Settings) -> Hints {
    Hints {
        delete_unreachable: new.get(&DELETE_UNREACHABLE),
        has_new_identifier: old.get(&CLUSTER_IDENTIFIER).is_none()
            && new.get(&CLUSTER_IDENTIFIER).is_some(),
    }
}

/// The old choice, and the new one with its hints.
type Question = (ClusterChoice, ClusterChoice, Hints);
type Answer = Arc<OnceCell<Result<Move>>>;

/// Whether each change of options is a move to another cluster.
///
/// The engine may ask once for every resource, and the clusters are asked once for all.
#[derive(Default)]
pub(crate) struct KnownMoves(Mutex<HashMap<Question, Answer>>);

impl KnownMoves {
    async fn between(
        &self,
        cx: &Context,
        subject: Subject,
        old: &Settings,
        new: &Settings,
    ) -> Result<Move> {
        let key = (
            ClusterChoice::of(old),
            ClusterChoice::of(new),
            hints(old, new),
        );
        let answer = self.0.lock().entry(key).or_default().clone();
        tokio::select! {
            answer = answer.get_or_init(|| Box::pin(find_move(cx, subject, old, new))) => answer.clone(),
            () = cx.cancelled() => {
                Err(Error::new("the comparison of the two clusters was cancelled"))
            }
        }
    }
}

async fn find_move(cx: &Context, subject: Subject, old: &Settings, new: &Settings) -> Result<Move> {
    match decide_move(cx, subject, old, new).await {
        Decision::Update { warning: None } => Ok(Move::Stay),
        Decision::Update {
            warning: Some(warning),
        } => {
            cx.warning(warning);
            Ok(Move::Stay)
        }
        Decision::Replace { warning } => {
            cx.warning(warning);
            Ok(Move::Leave)
        }
        Decision::Abandon { warning } => {
            cx.warning(warning);
            Ok(Move::Abandon)
        }
        Decision::Fail { error } => Err(Error::new(error)),
    }
}

async fn decide_move(cx: &Context, subject: Subject, old: &Settings, new: &Settings) -> Decision {
    let Some(new_cluster) = Candidate::load(new) else {
        return cluster_move::NEW_ENTRY_UNREADABLE;
    };
    let Some(old_cluster) = Candidate::load(old) else {
        let picks_other_entry =
            old.get(&CONTEXT) != new.get(&CONTEXT) || old.get(&CLUSTER) != new.get(&CLUSTER);
        return cluster_move::old_entry_unreadable(&new_cluster.entry, picks_other_entry);
    };
    let presence = async {
        match subject {
            Subject::ThisProvider => new_cluster.presence_of(cx.urn()).await,
            // The call does not name the resource's old provider. If this run has replaced that
            // one, its resources must follow.
            Subject::OneResource if is_abandoned(cx, old) => Presence::Elsewhere,
            Subject::OneResource => Presence::Unknown,
        }
    };
    match cluster_move::compare_entries(&old_cluster.entry, &new_cluster.entry) {
        Comparison::Decided(decision) => decision,
        Comparison::NewAuthority(authority) => {
            authority.decide(presence.await, new.get(&ACCEPT_NEW_CLUSTER))
        }
        Comparison::NewAddress(address) => {
            let mut identity =
                Candidate::compare(&old_cluster, &new_cluster, address.may_replace).await;
            // An old address behind a VPN that is down tells nothing, but the new one may.
            let is_settled = matches!(identity, Identity::Same | Identity::Different);
            if !is_settled && presence.await == Presence::Here {
                identity = Identity::Same;
            }
            address.decide(identity, hints(old, new))
        }
    }
}

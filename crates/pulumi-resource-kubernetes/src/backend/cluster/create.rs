//! Create, and its preview.

use std::time::Duration;

use kube_engine::Error as ApiError;
use kube_engine::write::{Apply, Chooser, WriteError, Writer};
use kube_types::Object;
use kube_types::fields::FieldSet;
use kube_types::kinds::Obsolete;
use kube_types::object::{contains_unknown, group_of};
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::writing::{
    DEFAULT_LIMIT, cancelled, interruptible, locate, locate_for_preview, outputs_or_failure,
    patch_current, post, show_warnings, warn_of_no_dry_run,
};
use super::{questions, refusal};
use crate::backend::connection::{Connection, Live};
use crate::backend::keepers::Keepers;
use crate::backend::operations::{Create, Created};
use crate::backend::wait::Waiter;
use crate::model::managers;
use crate::model::state::State;
use crate::plan::former_tools::FormerTools;
use crate::plan::write::{CreateMethod, is_forced};
use crate::plan::{claim, moves};
use crate::settings::TAKE_OVER_FIELDS_FROM;

/// How long a create waits for its namespace or its kind to come, or for its name to be free.
const PATIENCE: Duration = Duration::from_secs(31);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(crate) async fn create(
    cx: &Context,
    connection: &Connection,
    create: Create,
) -> Result<Created> {
    if create.preview {
        let outputs = match predict(cx, connection, &create).await? {
            Some(predicted) => State::new(predicted, create.inputs, create.manager).into_outputs(),
            None => create.inputs.into_inputs(),
        };
        return Ok(Created {
            id: String::new(),
            outputs,
        });
    }

    let live = connection.require().await?;
    let creation = Creation {
        cx,
        live,
        keepers: &connection.keepers,
        create: &create,
    };
    let (writer, written) = creation.write_when_possible(connection).await?;
    let id = written.qualified_name();
    let outcome = Waiter::new(cx, live)
        .until_ready(
            &writer.resource,
            &create.inputs.json,
            written,
            create.timeout,
        )
        .await;
    let state = State::new(outcome.object, create.inputs, create.manager);
    let outputs = outputs_or_failure(state, outcome.failure)?;
    Ok(Created { id, outputs })
}

/// What the server would store. `None` if that cannot be known before the earlier steps have run.
async fn predict(cx: &Context, connection: &Connection, create: &Create) -> Result<Option<Json>> {
    let object = &create.inputs.json;
    // A dry run would give a `generateName` another name than the real create.
    let is_named = !object.name().is_empty();
    if contains_unknown(object) || !is_named || !connection.settings().previews_creates() {
        return Ok(None);
    }
    let Ok(live) = connection.reach().await else {
        return Ok(None);
    };
    let creation = Creation {
        cx,
        live,
        keepers: &connection.keepers,
        create,
    };
    let Some(writer) = locate_for_preview(cx, live.cluster, object, creation.limit()).await? else {
        return Ok(None);
    };
    match interruptible(cx, object.name(), creation.write(&writer)).await? {
        // An earlier step may change the rest of a Patch's object.
        Ok(_) if create.method == CreateMethod::Patch => Ok(None),
        Ok(mut predicted) => {
            predicted.take_at(&["status"]);
            Ok(Some(predicted))
        }
        Err(error) => {
            match Box::pin(creation.advice_if_taken(&writer, &error)).await {
                // The update would take some objects before it came to the Release, and failed.
                Some(advice) if Box::pin(creation.would_take_from_release(&writer)).await => {
                    return Err(creation.failure_with(&error, Some(advice)));
                }
                Some(advice) => cx.warning(format!(
                    "{} {} already exists in the cluster, so creating it fails unless it is \
                     deleted first. {advice}",
                    object.kind(),
                    object.qualified_name(),
                )),
                None => creation.judge_refused_dry_run(&error)?,
            }
            Ok(None)
        }
    }
}

/// One create, real or previewed.
struct Creation<'a> {
    cx: &'a Context,
    live: Live<'a>,
    keepers: &'a Keepers,
    create: &'a Create,
}

impl Creation<'_> {
    fn object(&self) -> &Json {
        &self.create.inputs.json
    }

    fn limit(&self) -> Duration {
        self.create.timeout.unwrap_or(DEFAULT_LIMIT)
    }

    /// Fails if the real create would be refused too. It comes after other steps, which may help.
    fn judge_refused_dry_run(&self, error: &WriteError) -> Result<()> {
        let is_patch = self.create.method == CreateMethod::Patch;
        let is_replacement = self.create.is_replacement;
        match error {
            // The object that is being replaced may be gone by then.
            WriteError::Conflicts(_) if is_replacement && !is_patch => {}
            // Another resource of the stack may have let go of the field by then.
            WriteError::Conflicts(all) if all.iter().all(|it| managers::is_pulumi(&it.manager)) => {
                self.cx
                    .warning(refusal::explain_conflicts(all, &self.create.inputs));
            }
            WriteError::Request(error) if error.is_api_down() => warn_of_no_dry_run(self.cx, error),
            WriteError::Request(error) if error.is_being_deleted() => {}
            // The object to patch may not exist yet.
            WriteError::Request(_) if is_patch => {}
            WriteError::Request(error) if may_succeed_later(error, is_replacement) => {}
            _ => return Err(self.failure(error)),
        }
        Ok(())
    }

    /// What to do, if a new resource was refused because an object has its name.
    async fn advice_if_taken(&self, writer: &Writer, error: &WriteError) -> Option<String> {
        let WriteError::Request(error) = error else {
            return None;
        };
        // The server allocates a Service's ports and address before it looks at the name.
        let may_be_taken = error.is_already_exists() || error.is_already_allocated();
        let is_new = self.create.method == CreateMethod::Post && !self.create.is_replacement;
        if !may_be_taken || !is_new || error.is_being_deleted() {
            return None;
        }
        match writer.get().await {
            Ok(Some(live)) if !self.object().name().is_empty() => {
                let keeper = self.keepers.other(self.cx, &live).await;
                Some(moves::for_taken_name(&live, keeper.as_ref()))
            }
            _ if error.is_already_exists() => Some(moves::for_taken_name(&Json::Null, None)),
            _ => None,
        }
    }

    /// Whether a named tool has the object, and so does a Release that stays in the program.
    async fn would_take_from_release(&self, writer: &Writer) -> bool {
        let tools = self.former_tools();
        if tools.is_empty() {
            return false;
        }
        let live = writer.get().await.ok().flatten();
        live.is_some_and(|it| tools.manager_of(&it).is_some() && self.keepers.is_in_release(&it))
    }

    /// Tries again while the namespace or the kind is missing, or an earlier object holds the name.
    async fn write_when_possible(&self, connection: &Connection) -> Result<(Writer, Json)> {
        let cx = self.cx;
        let object = self.object();
        let began = Instant::now();
        let mut patience = self.limit().min(PATIENCE);
        let mut pause = FIRST_PAUSE;
        let mut retry = 0;
        let mut name_may_be_freed = self.create.is_replacement;
        loop {
            let obstacle = match locate(self.live.cluster, object, self.limit()).await? {
                None => match questions::obsolete(connection, object).await {
                    Some(Obsolete::Removed(message)) => return Err(Error::new(message)),
                    _ => refusal::api_version_missing(object),
                },
                Some(writer) => {
                    match interruptible(cx, object.name(), self.write(&writer)).await? {
                        Ok(written) => return Ok((writer, written)),
                        Err(WriteError::Request(error)) if error.is_being_deleted() => {
                            // This is the rest of a deletion that `skipAwait` did not wait for.
                            if self.create.is_replacement {
                                patience = self.limit();
                            }
                            name_may_be_freed = true;
                            self.failure(&error.into())
                        }
                        // If the earlier object goes during the request, the server does not say
                        // that it was being deleted.
                        Err(WriteError::Request(error))
                            if error.is_already_exists() && name_may_be_freed =>
                        {
                            name_may_be_freed = false;
                            self.failure(&error.into())
                        }
                        Err(WriteError::Request(error)) if error.is_not_found() => {
                            // Unless the namespace is what is missing, discovery was out of date.
                            if !error.is_missing_namespace() {
                                self.live
                                    .cluster
                                    .forget_group(group_of(object.api_version()));
                            }
                            self.failure(&error.into())
                        }
                        Err(error) => {
                            let advice = Box::pin(self.advice_if_taken(&writer, &error)).await;
                            return Err(self.failure_with(&error, advice));
                        }
                    }
                }
            };
            if began.elapsed() + pause > patience {
                return Err(obstacle);
            }
            cx.status(format!("Retry #{retry}; creation failed: {obstacle}"));
            tokio::select! {
                () = sleep(pause) => {}
                () = cx.cancelled() => return Err(cancelled(object.name())),
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            retry += 1;
        }
    }

    async fn write(&self, writer: &Writer) -> Result<Json, WriteError> {
        match self.create.method {
            CreateMethod::Post => self.post_or_take_over(writer).await,
            CreateMethod::Upsert => self.upsert(writer, writer.get().await?).await,
            // A new Patch overrules nobody.
            CreateMethod::Patch => {
                let (existing, nobody) = (writer.get().await?, FormerTools::default());
                self.apply(writer, existing, &|_| false, &nobody).await
            }
        }
    }

    /// A replacement has none, since the object under its name may be the one that it replaces.
    fn former_tools(&self) -> FormerTools {
        if self.create.is_replacement {
            return FormerTools::default();
        }
        FormerTools::of(self.live.settings, self.object())
    }

    /// Takes an object over only from a tool that the user has named, and never from a resource.
    async fn post_or_take_over(&self, writer: &Writer) -> Result<Json, WriteError> {
        let tools = self.former_tools();
        if !tools.is_empty()
            && let Some(existing) = writer.get().await?
            && let Some(tool) = tools.manager_of(&existing)
            && Box::pin(self.reserve(&existing)).await
        {
            self.cx.warning(format!(
                "{} {} exists. Under `{}` this resource takes it over from {tool:?}.",
                existing.kind(),
                existing.qualified_name(),
                TAKE_OVER_FIELDS_FROM.key(),
            ));
            return Box::pin(self.upsert(writer, Some(existing))).await;
        }
        self.post(writer).await
    }

    async fn reserve(&self, existing: &Json) -> bool {
        if !self.create.preview {
            self.keepers.wait_for_release(self.cx, existing).await;
        }
        self.keepers.reserve(self.cx, existing).await
    }

    async fn post(&self, writer: &Writer) -> Result<Json, WriteError> {
        let writer = Writer {
            strict: self.create.is_strict,
            ..writer.clone()
        };
        let reply = post(&writer, self.object()).await?;
        Ok(show_warnings(self.cx, self.live.settings, reply))
    }

    async fn upsert(&self, writer: &Writer, existing: Option<Json>) -> Result<Json, WriteError> {
        // An object that is being deleted would accept an apply, and then go.
        if existing
            .as_ref()
            .is_some_and(|it| !it.meta("deletionTimestamp").is_empty())
        {
            return self.post(writer).await;
        }
        let takes_over = existing.is_some();
        let overruled: Chooser<'_> =
            &|entry| managers::is_by_hand(entry) || managers::is_create_or_client_side_apply(entry);
        let tools = self.former_tools();
        let applied = self.apply(writer, existing, overruled, &tools).await?;
        if !takes_over || writer.dry_run {
            return Ok(applied);
        }
        let nonce = fastrand::u64(..);
        let manager = &self.create.manager;
        let claim = |live: &Json| Some(claim::by_resource(live, self.object(), manager, nonce));
        let claimed = patch_current(writer, claim::MANAGER, claim).await?;
        claimed.ok_or(WriteError::Gone)
    }

    async fn apply(
        &self,
        writer: &Writer,
        existing: Option<Json>,
        overruled: Chooser<'_>,
        tools: &FormerTools,
    ) -> Result<Json, WriteError> {
        // What a tool declared is not known, and is likeliest to be the same.
        let previous = if tools.is_empty() {
            &Json::Null
        } else {
            self.object()
        };
        let terms = Apply {
            manager: &self.create.manager,
            previous,
            force: is_forced(self.live.settings, self.object()),
            predecessors: &|entry| tools.wrote(entry),
            creators: &|entry| !entry.is_apply(),
            overruled,
            shared: &[],
            dropped: &FieldSet::default(),
        };
        let reply = writer.apply(self.object(), existing, &terms).await?;
        Ok(show_warnings(self.cx, self.live.settings, reply))
    }

    fn failure(&self, error: &WriteError) -> Error {
        self.failure_with(error, None)
    }

    /// `advice` is for a name that is taken.
    fn failure_with(&self, error: &WriteError, advice: Option<String>) -> Error {
        let mut message = format!(
            "{} {:?} was not successfully created by the Kubernetes API server: {}",
            self.object().kind(),
            self.object().qualified_name(),
            refusal::explain(error, &self.create.inputs, &[]),
        );
        if let WriteError::Request(error) = error
            && let Some(remedy) = remedy(error, advice)
        {
            message = format!("{message}. {remedy}");
        }
        Error::new(message)
    }
}

fn remedy(error: &ApiError, advice: Option<String>) -> Option<String> {
    let remedy = if error.is_being_deleted() {
        "Try again when the earlier object is gone; its `metadata.finalizers` say what holds it"
    } else if error.is_already_exists() || advice.is_some() {
        let advice = advice.unwrap_or_else(|| moves::for_taken_name(&Json::Null, None));
        &format!("The resource already exists in the cluster. {advice}")
    } else if error.is_missing_namespace() {
        "Create the namespace, and make this resource depend on it"
    } else if matches!(error, ApiError::ReplyLost(_)) {
        "The object may exist all the same: look for it in the cluster, and import or delete it"
    } else {
        return None;
    };
    Some(remedy.to_owned())
}

/// Whether a dry run's refusal says nothing about the real create.
fn may_succeed_later(error: &ApiError, is_replacement: bool) -> bool {
    let cannot_be_tried = (error.code() == Some(400) && error.is_dry_run_unsupported())
        || error.is_dry_run_disabled();
    cannot_be_tried
        || error.is_forbidden()
        || error.is_already_exists()
        || error.is_not_found()
        || (is_replacement && error.collides_with_existing_object())
}

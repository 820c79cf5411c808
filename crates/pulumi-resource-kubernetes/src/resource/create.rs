//! Create, and its preview.

use std::time::Duration;

use kube_engine::write::{Apply, WriteError, Writer};
use kube_engine::{Cluster, Error as ApiError};
use kube_types::Object;
use kube_types::kinds::Obsolete;
use kube_types::object::{contains_unknown, group_of};
use pulumi_provider::{Context, CreateRequest, CreateResponse, Error, Result};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::document::Document;
use super::state::State;
use super::token::is_patch;
use super::writing::{accept, cancelled, conclude, interruptible, locate};
use super::{Resources, api_versions, claim, managers, refusal};
use crate::wait::Outcome;

/// How long a create waits for its namespace or its kind to come, or for an object with its name to go.
const PATIENCE: Duration = Duration::from_secs(31);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// One create, real or previewed.
struct Creation<'a> {
    resources: &'a Resources,
    cx: &'a Context,
    inputs: &'a Document,
    manager: &'a str,
    is_patch: bool,
    is_replacement: bool,
    limit: Duration,
}

impl Resources {
    pub async fn create(&self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        if let Some(renderer) = &self.session.renderer {
            return renderer.create(cx, &self.session.options, request);
        }
        let CreateRequest {
            urn,
            inputs,
            timeout,
            preview,
        } = request;
        let inputs = Document::from(inputs);
        inputs.hide_decoded(cx);
        let manager = managers::choose(&self.session.options, &inputs.json, None);
        let limit = timeout.unwrap_or(Duration::from_secs(600));
        let creation = Creation {
            resources: self,
            cx,
            inputs: &inputs,
            manager: &manager,
            is_patch: is_patch(&urn, &inputs.json),
            is_replacement: self.planned(&urn).is_some_and(|planned| planned.has_state),
            limit,
        };
        if preview {
            let outputs = match creation.predict().await? {
                Some(object) => State::new(object, inputs, manager).into_outputs(),
                None => inputs.into_inputs(),
            };
            return Ok(CreateResponse {
                id: String::new(),
                outputs,
            });
        }

        let cluster = self.session.cluster().await?;
        let (writer, created) = creation.write_when_possible(cluster).await?;
        let id = created.qualified_name();
        let Outcome { object, failure } = self
            .waiter(cx, cluster)
            .ready(&writer.resource, &inputs.json, created, timeout)
            .await;
        Ok(CreateResponse {
            id,
            outputs: conclude(State::new(object, inputs, manager), failure)?,
        })
    }
}

impl Creation<'_> {
    /// What the server would store, or `None` if that cannot be known before the resources ahead of this one exist.
    async fn predict(&self) -> Result<Option<Json>> {
        let (session, object) = (&self.resources.session, &self.inputs.json);
        if contains_unknown(object) || !session.options.server_side_apply {
            return Ok(None);
        }
        let Ok(cluster) = session.cluster().await else {
            return Ok(None);
        };
        let Some(writer) = locate(cluster, object, self.limit).await? else {
            return Ok(None);
        };
        let is_replacement = self.is_replacement;
        let error = match interruptible(
            self.cx,
            object.name(),
            self.write(&Writer {
                dry_run: true,
                ..writer
            }),
        )
        .await?
        {
            Ok(_) if self.is_patch => return Ok(None),
            Ok(mut predicted) => {
                predicted.take_at(&["status"]);
                return Ok(Some(predicted));
            }
            Err(error) => error,
        };
        match &error {
            // The object of a resource that is being replaced may be gone by then.
            WriteError::Conflicts(_) if is_replacement && !self.is_patch => {}
            // So may another resource's hold on a field.
            WriteError::Conflicts(all) if all.iter().all(|conflict| managers::is_pulumi(&conflict.manager)) => {
                self.cx.warning(refusal::explain_conflicts(all, self.inputs));
            }
            WriteError::Request(error) if is_being_deleted(error) => {}
            WriteError::Request(error) if error.is_already_exists() && !is_replacement => self.cx.warning(format!(
                "{} {} already exists in the cluster, so creating it fails unless it is deleted first. {TAKEN}",
                object.kind(),
                object.qualified_name(),
            )),
            WriteError::Request(error) if self.is_patch || depends_on_the_moment(error, is_replacement) => {}
            _ => return Err(self.failure(&error)),
        }
        Ok(None)
    }

    async fn write_when_possible(&self, cluster: &Cluster) -> Result<(Writer, Json)> {
        let (cx, object) = (self.cx, &self.inputs.json);
        let (began, mut patience) = (Instant::now(), self.limit.min(PATIENCE));
        let (mut pause, mut retry) = (Duration::from_millis(100), 0);
        loop {
            let missing = match locate(cluster, object, self.limit).await? {
                None => self.unserved().await?,
                Some(writer) => {
                    match interruptible(cx, object.name(), self.write(&writer)).await? {
                        Ok(created) => return Ok((writer, created)),
                        Err(WriteError::Request(error)) if is_missing_namespace(&error) => {
                            self.failure(&error.into())
                        }
                        Err(WriteError::Request(error)) if is_being_deleted(&error) => {
                            // This is the rest of a deletion that `skipAwait` did not wait for.
                            if self.is_replacement {
                                patience = self.limit;
                            }
                            self.failure(&error.into())
                        }
                        Err(WriteError::Request(error)) if error.is_not_found() => {
                            cluster.forget_group(group_of(object.api_version()));
                            self.failure(&error.into())
                        }
                        Err(error) => return Err(self.failure(&error)),
                    }
                }
            };
            if began.elapsed() + pause > patience {
                return Err(missing);
            }
            cx.status(format!("Retry #{retry}; creation failed: {missing}"));
            tokio::select! {
                () = sleep(pause) => (pause, retry) = (LONGEST_PAUSE.min(pause * 2), retry + 1),
                () = cx.cancelled() => return Err(cancelled(object.name())),
            }
        }
    }

    async fn write(&self, writer: &Writer) -> Result<Json, WriteError> {
        let (options, object) = (&self.resources.session.options, &self.inputs.json);
        let applies =
            options.server_side_apply && (self.is_patch || options.upsert_existing_objects);
        let live = if applies { writer.get().await? } else { None };
        // An object that is being deleted would accept an apply, and then go.
        let is_going = !self.is_patch
            && live
                .as_ref()
                .is_some_and(|live| !live.meta("deletionTimestamp").is_empty());
        if !applies || is_going {
            return Ok(accept(
                self.cx,
                options,
                writer.create(object, managers::SHARED).await?,
            ));
        }
        let takes_over = live.is_some() && !self.is_patch;
        let terms = Apply {
            manager: self.manager,
            previous: &Json::Null,
            force: managers::is_forced(options, object),
            predecessors: &|_| false,
            overruled: &|entry| {
                !self.is_patch && (managers::is_by_hand(entry) || managers::is_legacy(entry))
            },
        };
        let applied = accept(self.cx, options, writer.apply(object, live, &terms).await?);
        Ok(if takes_over && !writer.dry_run {
            claim::record(writer).await?
        } else {
            applied
        })
    }

    /// The error for a kind that the cluster does not serve. It is final if Kubernetes has removed the kind.
    async fn unserved(&self) -> Result<Error> {
        match api_versions::obsolete(&self.resources.session, &self.inputs.json).await {
            Some(Obsolete::Removed(message)) => Err(Error::new(message)),
            _ => Ok(unserved(&self.inputs.json)),
        }
    }

    fn failure(&self, error: &WriteError) -> Error {
        let object = &self.inputs.json;
        let advice = match error {
            WriteError::Request(error) if is_being_deleted(error) => {
                ". Try again when the earlier object is gone; its `metadata.finalizers` say what holds it".to_owned()
            }
            WriteError::Request(error) if error.is_already_exists() => {
                format!(". The resource already exists in the cluster. {TAKEN}")
            }
            WriteError::Request(error) if is_missing_namespace(error) => {
                ". Create the namespace, and make this resource depend on it".to_owned()
            }
            WriteError::Request(ApiError::ReplyLost(_)) => {
                ". The object may exist all the same: look for it in the cluster, and import or delete it".to_owned()
            }
            _ => String::new(),
        };
        Error::new(format!(
            "{} {:?} was not successfully created by the Kubernetes API server: {}{advice}",
            object.kind(),
            object.qualified_name(),
            refusal::explain(error, self.inputs, &[]),
        ))
    }
}

const TAKEN: &str = "If you renamed the resource, give it an alias. Otherwise import the object, change some of its \
    fields with a Patch resource, or set `upsertExistingObjects` to take it over.";

pub(super) fn unserved(object: &Json) -> Error {
    Error::new(format!(
        "the apiVersion for this resource does not exist: the cluster does not serve {} in {}. Check the spelling, \
         and that its CustomResourceDefinition is installed",
        object.kind(),
        object.api_version(),
    ))
}

fn is_missing_namespace(error: &ApiError) -> bool {
    error.is_not_found()
        && error
            .status()
            .is_some_and(|status| status.kind == "namespaces")
}

fn is_being_deleted(error: &ApiError) -> bool {
    error.is_already_exists()
        && error
            .status()
            .is_some_and(|status| status.message.starts_with("object is being deleted"))
}

/// Whether a dry run's refusal says nothing about the real create, which comes after other steps.
fn depends_on_the_moment(error: &ApiError, is_replacement: bool) -> bool {
    let Some(status) = error.status() else {
        return false;
    };
    let says = |words| status.message.contains(words);
    error.is_forbidden()
        || error.is_already_exists()
        || error.is_not_found()
        || (status.code == 400
            && (says("does not support dry run") || says("dryRun") && says("disabled")))
        || (status.code == 422
            && is_replacement
            && (says("immutable") || says("already allocated")))
}

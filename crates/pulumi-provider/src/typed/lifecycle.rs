//! A [`Resource`] behind the untyped calls.

use std::marker::PhantomData;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::diff::{Changes, diff};
use super::traits::{can_import, can_update};
use crate::messages::*;
use crate::types::check::{Extra, check, decode};
use crate::types::secrecy::{Taint, hides_more, mark_declared};
use crate::{
    Context, Error, Map, Partial, Properties, PropertyPath, Resource, Result, State, Value,
};

/// In both inputs and outputs, since the engine may store new inputs beside old outputs.
const VERSION: &str = "__stateVersion";
/// Marks the outputs of an operation that failed halfway.
const INCOMPLETE: &str = "__incomplete";
/// How long an operation that has timed out gets to clean up.
const GRACE: Duration = Duration::from_secs(5);

type Reply<'a, T> = BoxFuture<'a, Result<T>>;

pub(super) trait Lifecycle: Send + Sync {
    fn check(&self, cx: Context, request: CheckRequest) -> CheckResponse;
    fn diff(&self, request: DiffRequest) -> Result<DiffResponse>;
    fn create(&self, cx: Context, request: CreateRequest) -> Reply<'_, CreateResponse>;
    fn read(&self, cx: Context, request: ReadRequest) -> Reply<'_, ReadResponse>;
    fn update(&self, cx: Context, request: UpdateRequest) -> Reply<'_, UpdateResponse>;
    fn delete(&self, cx: Context, request: DeleteRequest) -> Reply<'_, ()>;
}

pub(super) struct Typed<R>(pub(super) PhantomData<R>);

impl<R: Resource> Lifecycle for Typed<R> {
    fn check(&self, cx: Context, request: CheckRequest) -> CheckResponse {
        let mut inputs = request.news;
        let mut failures = check(&R::fields(), &mut inputs, Extra::Refuse);
        if failures.is_empty() {
            failures = R::check(&cx, &R::plan_from_map(&inputs));
        }
        CheckResponse {
            inputs: versioned::<R>(inputs),
            failures,
        }
    }

    fn diff(&self, request: DiffRequest) -> Result<DiffResponse> {
        let outdated = stored_version(&request.old_outputs) < R::STATE_VERSION;
        // Opening marks what is secret by its type, which it may not have been when it was stored.
        let as_stored = Stored::<R>::upgraded(request.old_inputs.clone())?;
        let old = Stored::<R>::open(request.old_inputs, request.old_outputs)?;
        let mut changes = diff(&R::fields(), &old.inputs, &request.news);
        changes
            .iter_mut()
            .for_each(|(_, change)| change.replace |= !can_update::<R>());
        let unfinished = old.outputs.contains_key(INCOMPLETE);
        if changes.is_empty() {
            changes = newly_secret(&as_stored, &request.news);
        }
        let mut response = DiffResponse::from_detailed(changes);
        if unfinished && !can_update::<R>() {
            response.replaces.push(INCOMPLETE.into());
        }
        if unfinished || outdated {
            response.changes = crate::Changes::Some;
        }
        response.delete_before_replace = R::DELETE_BEFORE_REPLACE && response.is_replacement();
        Ok(response)
    }

    fn create(&self, cx: Context, request: CreateRequest) -> Reply<'_, CreateResponse> {
        Box::pin(async move {
            let writer = Writer::<R>::new(&cx, &request.inputs, &Map::new()).predicting(&cx);
            if request.preview {
                return Ok(CreateResponse {
                    id: String::new(),
                    outputs: writer.predicted(),
                });
            }
            let inputs: R = decode(&request.inputs)?;
            let created = limited(&cx, request.timeout, inputs.create(&cx)).await;
            let (id, outputs) = created.map_err(|error| writer.failure(error))?;
            if id.is_empty() {
                return Err(Error::new(
                    "`create` returned an empty id, so Pulumi cannot keep track of the resource",
                ));
            }
            if writer.taint.is_in(&id) {
                cx.warning(
                    "this resource's id holds a secret input, and Pulumi never encrypts ids",
                );
            }
            Ok(CreateResponse {
                id,
                outputs: writer.outputs(outputs.to_map()),
            })
        })
    }

    fn read(&self, cx: Context, request: ReadRequest) -> Reply<'_, ReadResponse> {
        Box::pin(async move {
            let (has_inputs, has_outputs) =
                (!request.inputs.is_empty(), !request.outputs.is_empty());
            // The state that a program gives to `.get()` arrives as both, and may be only a part of the whole.
            let is_given = has_inputs && request.inputs == request.outputs;
            let old = Stored::<R>::open(request.inputs, request.outputs)?;
            let found = match old.state(request.id.clone()) {
                Ok(state) if has_inputs || has_outputs || !can_import::<R>() => {
                    limited(&cx, request.timeout, R::read(&cx, state)).await
                }
                Err(_) if is_given => {
                    limited(&cx, request.timeout, old.completed(&cx, request.id)).await
                }
                Err(error) if has_inputs && has_outputs => Err(error),
                _ => limited(&cx, request.timeout, R::import(&cx, request.id)).await,
            };
            let Some(state) = found? else {
                return Ok(ReadResponse::default());
            };
            let mut inputs = state.inputs.to_map();
            Taint::default().mark(&mut inputs, &old.inputs);
            let mut outputs =
                Writer::<R>::new(&cx, &inputs, &old.outputs).outputs(state.outputs.to_map());
            Taint::default().mark(&mut outputs, &old.outputs);
            outputs.extend(
                old.outputs
                    .get(INCOMPLETE)
                    .map(|flag| (INCOMPLETE.into(), flag.clone())),
            );
            Ok(ReadResponse {
                id: state.id,
                outputs,
                inputs: Some(versioned::<R>(inputs)),
            })
        })
    }

    fn update(&self, cx: Context, request: UpdateRequest) -> Reply<'_, UpdateResponse> {
        Box::pin(async move {
            let old = Stored::<R>::open(request.old_inputs, request.old_outputs)?;
            let writer = Writer::<R>::new(&cx, &request.news, &old.outputs).predicting(&cx);
            if diff(&R::fields(), &old.inputs, &request.news).is_empty()
                && !old.outputs.contains_key(INCOMPLETE)
            {
                // Only the stored form changes: it is upgraded, or something in it is now secret.
                let computed = R::Outputs::fields();
                let computed = old
                    .outputs
                    .into_iter()
                    .filter(|(key, _)| computed.iter().any(|it| it.name == key));
                return Ok(UpdateResponse {
                    outputs: writer.outputs(computed.collect()),
                });
            }
            if request.preview {
                return Ok(UpdateResponse {
                    outputs: writer.predicted(),
                });
            }
            let inputs: R = decode(&request.news)?;
            let updated = limited(
                &cx,
                request.timeout,
                inputs.update(&cx, old.state(request.id)?),
            )
            .await;
            Ok(UpdateResponse {
                outputs: writer.outputs(updated.map_err(|error| writer.failure(error))?.to_map()),
            })
        })
    }

    fn delete(&self, cx: Context, request: DeleteRequest) -> Reply<'_, ()> {
        Box::pin(async move {
            // Old engines send no inputs, but the outputs repeat them.
            let inputs = if request.inputs.is_empty() {
                request.outputs.clone()
            } else {
                request.inputs
            };
            let state = Stored::<R>::open(inputs, request.outputs)?.state(request.id)?;
            limited(&cx, request.timeout, R::delete(&cx, state)).await
        })
    }
}

/// An input that has become secret is an update, so that its plain text leaves the stored outputs.
fn newly_secret(old: &Map, new: &Map) -> Changes {
    let keys = new
        .iter()
        .filter(|(key, new)| old.get(*key).is_some_and(|old| hides_more(old, new)));
    let change = PropertyDiff {
        kind: DiffKind::Update,
        replace: false,
        input_diff: true,
    };
    keys.map(|(key, _)| (PropertyPath::root().key(key), change))
        .collect()
}

async fn limited<T>(
    cx: &Context,
    timeout: Option<Duration>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let Some(timeout) = timeout else {
        return work.await;
    };
    let mut work = std::pin::pin!(work);
    if let Ok(outcome) = tokio::time::timeout(timeout, &mut work).await {
        return outcome;
    }
    cx.cancel();
    let late = format!("timed out after {timeout:?}");
    tokio::time::timeout(GRACE, work)
        .await
        .map_err(|_| Error::new(&late))?
        .map_err(|error| error.context(&late))
}

fn stored_version(stored: &Map) -> u32 {
    stored
        .get(VERSION)
        .and_then(crate::Property::from_value)
        .unwrap_or(0)
}

fn versioned<R: Resource>(mut map: Map) -> Map {
    if R::STATE_VERSION > 0 {
        map.insert(VERSION.into(), Value::Number(R::STATE_VERSION.into()));
    }
    map
}

/// Stored properties, brought up to the present version.
struct Stored<R> {
    inputs: Map,
    outputs: Map,
    of: PhantomData<R>,
}

impl<R: Resource> Stored<R> {
    fn open(inputs: Map, outputs: Map) -> Result<Self> {
        let (mut inputs, outputs) = (Self::upgraded(inputs)?, Self::upgraded(outputs)?);
        // A default that was added since is no change. What else is wrong shows when the state is decoded.
        check(&R::fields(), &mut inputs, Extra::Ignore);
        Ok(Self {
            inputs,
            outputs,
            of: PhantomData,
        })
    }

    fn upgraded(mut stored: Map) -> Result<Map> {
        let version = stored_version(&stored);
        if version > R::STATE_VERSION {
            return Err(Error::new(
                "a newer version of the provider stored this resource; upgrade the provider",
            ));
        }
        if !stored.is_empty() {
            (version..R::STATE_VERSION).try_for_each(|from| R::upgrade(from, &mut stored))?;
        }
        Ok(stored)
    }

    /// Reads a resource of which this is a part. An import supplies the rest.
    async fn completed(&self, cx: &Context, id: String) -> Result<Option<State<R>>> {
        let Some(found) = R::import(cx, id).await? else {
            return Ok(None);
        };
        let [inputs, outputs] = [found.inputs.to_map(), found.outputs.to_map()]
            .map(|rest| rest.into_iter().chain(self.outputs.clone()).collect());
        R::read(
            cx,
            Self {
                inputs,
                outputs,
                of: PhantomData,
            }
            .state(found.id)?,
        )
        .await
    }

    fn state(&self, id: String) -> Result<State<R>> {
        let unreadable = |error: Error| {
            Error::new(format!(
                "the stored state does not fit this provider: {error}"
            ))
        };
        Ok(State {
            id,
            inputs: decode(&self.inputs).map_err(unreadable)?,
            outputs: decode(&self.outputs).map_err(unreadable)?,
        })
    }
}

/// Puts together the outputs to store: the inputs, and what the resource computed.
struct Writer<'a, R> {
    inputs: &'a Map,
    taint: Taint,
    prediction: Map,
    of: PhantomData<R>,
}

impl<'a, R: Resource> Writer<'a, R> {
    fn new(cx: &Context, inputs: &'a Map, old_outputs: &Map) -> Self {
        let taint = cx.config.taint();
        taint.learn(&R::fields(), inputs);
        taint.learn(&R::fields(), old_outputs);
        inputs.values().for_each(|value| cx.hide_secrets_in(value));
        Self {
            inputs,
            taint,
            prediction: Map::new(),
            of: PhantomData,
        }
    }

    fn predicting(self, cx: &Context) -> Self {
        Self {
            prediction: R::Outputs::plan_to_map(R::preview(cx, &R::plan_from_map(self.inputs))),
            ..self
        }
    }

    fn outputs(&self, mut computed: Map) -> Map {
        self.taint.mark(&mut computed, self.inputs);
        mark_declared(&R::Outputs::fields(), &mut computed);
        for (key, output) in &mut computed {
            if self
                .prediction
                .get(key)
                .is_some_and(|predicted| hides_more(output, predicted))
            {
                *output = Value::secret(std::mem::take(output));
            }
        }
        let echoed = R::fields()
            .into_iter()
            .filter_map(|it| Some((it.name.into(), self.inputs.get(it.name)?.clone())));
        versioned::<R>(echoed.chain(computed).collect())
    }

    fn predicted(&self) -> Map {
        self.outputs(self.prediction.clone())
    }

    fn failure(&self, error: Error) -> Error {
        let Some(partial) = error.as_partial() else {
            return error;
        };
        let mut outputs = self.outputs(partial.outputs.clone());
        outputs.insert(INCOMPLETE.into(), true.into());
        Error::partial(Partial {
            outputs,
            ..partial.clone()
        })
    }
}

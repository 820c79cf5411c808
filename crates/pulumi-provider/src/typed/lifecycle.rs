//! A [`Resource`] behind the untyped calls.

use std::marker::PhantomData;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::changes::Diff;
use super::diff::{Changes, diff, input_change};
use super::inputs::check_inputs;
use super::naming::AUTO_NAMED;
use super::outputs::OutputWriter;
use super::stored::{INCOMPLETE, Stored, stored_version, versioned};
use super::traits::{Resource, amends_diff, can_import, can_update};
use crate::messages::*;
use crate::types::check::decode;
use crate::types::secrecy::{KnownSecrets, hides_more};
use crate::{Context, Error, Map, Properties, PropertyPath, Result, Value};

/// How long an operation that has timed out gets to clean up.
const TIME_TO_CLEAN_UP: Duration = Duration::from_secs(5);

type Reply<'a, T> = BoxFuture<'a, Result<T>>;

/// The calls about one type of resource, with the type erased.
pub(super) trait Lifecycle: Send + Sync {
    fn check(&self, cx: Context, request: CheckRequest) -> Reply<'_, CheckResponse>;
    fn diff(&self, cx: Context, request: DiffRequest) -> Reply<'_, DiffResponse>;
    fn create(&self, cx: Context, request: CreateRequest) -> Reply<'_, CreateResponse>;
    fn read(&self, cx: Context, request: ReadRequest) -> Reply<'_, ReadResponse>;
    fn update(&self, cx: Context, request: UpdateRequest) -> Reply<'_, UpdateResponse>;
    fn delete(&self, cx: Context, request: DeleteRequest) -> Reply<'_, ()>;
}

pub(super) struct Typed<R>(pub(super) PhantomData<R>);

impl<R: Resource> Lifecycle for Typed<R> {
    fn check(&self, cx: Context, request: CheckRequest) -> Reply<'_, CheckResponse> {
        Box::pin(check_inputs::<R>(cx, request))
    }

    fn diff(&self, cx: Context, request: DiffRequest) -> Reply<'_, DiffResponse> {
        Box::pin(plan::<R>(cx, request))
    }

    fn create(&self, cx: Context, request: CreateRequest) -> Reply<'_, CreateResponse> {
        Box::pin(create::<R>(cx, request))
    }

    fn read(&self, cx: Context, request: ReadRequest) -> Reply<'_, ReadResponse> {
        Box::pin(read::<R>(cx, request))
    }

    fn update(&self, cx: Context, request: UpdateRequest) -> Reply<'_, UpdateResponse> {
        Box::pin(update::<R>(cx, request))
    }

    fn delete(&self, cx: Context, request: DeleteRequest) -> Reply<'_, ()> {
        Box::pin(delete::<R>(cx, request))
    }
}

async fn plan<R: Resource>(cx: Context, request: DiffRequest) -> Result<DiffResponse> {
    let is_outdated = stored_version(&request.old_outputs) < R::STATE_VERSION;
    // Opening marks what is secret by its type, which it may not have been when it was stored.
    let as_stored = Stored::<R>::upgraded(request.old_inputs.clone())?;
    let old = Stored::<R>::open(request.old_inputs, request.old_outputs)?;

    let found = compare(&cx, &request.id, &old, &request.news).await?;
    let mut changes = found.changes;
    if !can_update::<R>() {
        for (_, change) in &mut changes {
            change.replace = true;
        }
    }
    if changes.is_empty() {
        changes = newly_secret(&as_stored, &request.news);
    }

    let mut response = DiffResponse::from_detailed(changes);
    if old.is_incomplete() && !can_update::<R>() {
        response.replaces.push(INCOMPLETE.into());
    }
    if old.is_incomplete() || is_outdated {
        response.changes = crate::Changes::Some;
    }
    // The `replaceOnChanges` option can make a replacement of any change.
    response.delete_before_replace = found.delete_before_replace;
    Ok(response)
}

/// The changes to the inputs, as [`Resource::diff`] amends them.
async fn compare<R: Resource>(cx: &Context, id: &str, old: &Stored<R>, news: &Map) -> Result<Diff> {
    let inputs = R::fields();
    let mut names = inputs.iter().filter(|field| field.auto_name.is_some());
    // Two resources cannot have one name.
    let keeps_given_name = !news.contains_key(AUTO_NAMED)
        && names.any(|name| diff(std::slice::from_ref(name), &old.inputs, news).is_empty());
    let mut found = Diff {
        changes: diff(&inputs, &old.inputs, news),
        delete_before_replace: R::DELETE_BEFORE_REPLACE || keeps_given_name,
        inputs,
        outputs: R::Outputs::fields(),
    };
    if amends_diff::<R>() {
        let state = old.state(id.to_owned())?;
        R::diff(cx, state, &R::plan_from_map(news), &mut found).await?;
    }
    Ok(found)
}

async fn create<R: Resource>(cx: Context, request: CreateRequest) -> Result<CreateResponse> {
    let writer = OutputWriter::<R>::new(&cx, &request.inputs, &Map::new()).with_prediction(&cx);
    if request.preview {
        return Ok(CreateResponse {
            id: String::new(),
            outputs: writer.predicted(),
        });
    }
    let inputs: R = decode(&request.inputs)?;
    let (id, mut computed) = with_timeout(&cx, request.timeout, inputs.create(&cx))
        .await
        .map_err(|error| writer.failure(error))?;
    if id.is_empty() {
        return Err(Error::new(
            "`create` returned an empty id, so Pulumi cannot keep track of the resource",
        ));
    }
    if writer.is_secret_in(&id) {
        cx.warning("this resource's id holds a secret input, and Pulumi never encrypts ids");
    }
    let outputs = writer.outputs(computed.take_map());
    Ok(CreateResponse { id, outputs })
}

/// The engine calls Read for a refresh, an import and `.get()`, and does not say which.
async fn read<R: Resource>(cx: Context, request: ReadRequest) -> Result<ReadResponse> {
    let ReadRequest {
        id,
        inputs,
        outputs,
        timeout,
        ..
    } = request;
    let is_import = inputs.is_empty() && outputs.is_empty() && can_import::<R>();
    // The state that a program gives to `.get()` arrives as both, and may be only a part of the
    // whole.
    let is_get_with_state = !inputs.is_empty() && inputs == outputs;
    let is_refresh = !inputs.is_empty() && !outputs.is_empty();

    let as_stored = inputs.clone();
    let old = Stored::<R>::open(inputs, outputs)?;
    let found = match old.state(id.clone()) {
        Ok(state) if !is_import => with_timeout(&cx, timeout, R::read(&cx, state)).await,
        Err(_) if is_get_with_state => {
            with_timeout(&cx, timeout, old.import_and_read(&cx, id)).await
        }
        Err(error) if is_refresh => Err(error),
        _ => with_timeout(&cx, timeout, R::import(&cx, id)).await,
    };
    let Some(state) = found? else {
        return Ok(ReadResponse::default());
    };

    // What was stored as a secret stays one.
    let mut inputs = state.inputs.to_map();
    KnownSecrets::default().mark(&mut inputs, &old.inputs);
    let writer = OutputWriter::<R>::new(&cx, &inputs, &old.outputs);
    let mut outputs = writer.outputs(state.outputs.to_map());
    KnownSecrets::default().mark(&mut outputs, &old.outputs);
    if let Some(flag) = old.outputs.get(INCOMPLETE) {
        outputs.insert(INCOMPLETE.into(), flag.clone());
    }
    // The engine forgets the path of an archive that it is handed back. Given no inputs, it keeps
    // the stored ones.
    let is_archive = |input: &Value| matches!(input.exposed(), Value::Archive(_));
    let keeps_stored = is_refresh
        && !is_get_with_state
        && inputs.values().any(is_archive)
        && is_stored_as::<R>(&inputs, &as_stored);
    Ok(ReadResponse {
        id: state.id,
        outputs,
        inputs: (!keeps_stored).then(|| versioned::<R>(inputs)),
    })
}

/// Whether storing `inputs` in place of `stored` would change nothing.
fn is_stored_as<R: Resource>(inputs: &Map, stored: &Map) -> bool {
    stored_version(stored) == R::STATE_VERSION
        && diff(&R::fields(), stored, inputs).is_empty()
        && newly_secret(stored, inputs).is_empty()
}

async fn update<R: Resource>(cx: Context, request: UpdateRequest) -> Result<UpdateResponse> {
    let old = Stored::<R>::open(request.old_inputs, request.old_outputs)?;
    let writer = OutputWriter::<R>::new(&cx, &request.news, &old.outputs).with_prediction(&cx);
    let found = compare(&cx, &request.id, &old, &request.news).await?;
    let inputs_are_same = found.changes.is_empty();
    let must_protect =
        R::UPDATE_WHEN_NEWLY_SECRET && !newly_secret(&old.inputs, &request.news).is_empty();
    let outputs = if inputs_are_same && !must_protect && !old.is_incomplete() {
        // Only the stored form changes: it is upgraded, or something in it is now secret.
        let fields = R::Outputs::fields();
        let mut computed = old.outputs;
        computed.retain(|key, _| fields.iter().any(|field| field.name == key));
        writer.outputs(computed)
    } else if request.preview {
        writer.predicted()
    } else {
        let inputs: R = decode(&request.news)?;
        let state = old.state(request.id)?;
        let mut computed = with_timeout(&cx, request.timeout, inputs.update(&cx, state))
            .await
            .map_err(|error| writer.failure(error))?;
        writer.outputs(computed.take_map())
    };
    Ok(UpdateResponse { outputs })
}

async fn delete<R: Resource>(cx: Context, request: DeleteRequest) -> Result<()> {
    // Old engines send no inputs, but the outputs repeat them.
    let inputs = if request.inputs.is_empty() {
        request.outputs.clone()
    } else {
        request.inputs
    };
    let state = Stored::<R>::open(inputs, request.outputs)?.state(request.id)?;
    with_timeout(&cx, request.timeout, R::delete(&cx, state)).await
}

/// An input that has become secret is an update, so that its plain text leaves the stored outputs.
fn newly_secret(old: &Map, new: &Map) -> Changes {
    let mut changes = Vec::new();
    for (key, new) in new {
        if old.get(key).is_some_and(|old| hides_more(old, new)) {
            let path = PropertyPath::root().key(key);
            changes.push((path, input_change(DiffKind::Update, false)));
        }
    }
    changes
}

/// Once the timeout passes, cancels the context and gives the work a little longer.
async fn with_timeout<T>(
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
    match tokio::time::timeout(TIME_TO_CLEAN_UP, work).await {
        Ok(outcome) => outcome.map_err(|error| error.context(late)),
        Err(_) => Err(Error::new(late)),
    }
}

//! `helm.sh/v3:Release`: a release that Helm installs and records.

use kube_manifests::helm::{Action, Chart, Helm, Source};
use pulumi_provider::{
    CheckFailure, CheckRequest, CheckResponse, Context, CreateRequest, CreateResponse,
    DeleteRequest, DiffRequest, DiffResponse, Error, ErrorKind, Map, Partial, ReadRequest,
    ReadResponse, Result, UpdateRequest, UpdateResponse, Value,
};

use super::session::Session;
use super::steps;
use super::trace::DiffTrace;
use crate::backend::Reading;
use crate::helm::release::{Attempt, Observed, Surroundings};
use crate::helm::{self, source};
use crate::model::inputs::Inputs;
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self, CHECKSUM};
use crate::model::secrecy::Secrecy;
use crate::model::values::keep_secrecy;
use crate::plan;
use crate::plan::release::version::{self, Fetched};

pub(crate) async fn check(
    cx: &Context,
    session: &Session,
    request: CheckRequest,
) -> Result<CheckResponse> {
    if let Some(response) = steps::skip_check(cx, session, &request).await {
        return Ok(response);
    }
    let error = match check_inputs(cx, session, &request).await {
        Ok(response) => return Ok(response),
        Err(error) => error,
    };
    // The engine shows a wrong input best as a failure of Check.
    match error.kind() {
        ErrorKind::InvalidArgument(failures) => Ok(CheckResponse {
            inputs: request.news,
            failures: failures.clone(),
        }),
        _ => Err(error),
    }
}

async fn check_inputs(
    cx: &Context,
    session: &Session,
    request: &CheckRequest,
) -> Result<CheckResponse> {
    let plan = plan::release::check::check(plan::release::check::Facts {
        declared: &request.news,
        values: helm::values::read(cx, &Inputs::new(&request.news)).await?,
        old: &request.olds,
        naming: steps::naming(request),
        default_namespace: session.connection.default_namespace(),
        home: session.settings.environment.home.as_deref(),
    })?;
    for warning in &plan.warnings {
        cx.warning(warning);
    }
    let mut response = CheckResponse {
        inputs: plan.inputs,
        failures: Vec::new(),
    };
    if !plan.is_chart_known {
        return Ok(response);
    }

    let source = source::of_release(cx, &Inputs::new(&response.inputs)).await?;
    let helm = session
        .helm
        .for_release(None, cx.cancellation_token())
        .await?;
    let newest = match helm.fetch(&source).await {
        Ok(newest) => newest,
        Err(error) => {
            let reason = format!("{error}; check the chart name and repository configuration");
            response.failures.push(CheckFailure::new("chart", reason));
            return Ok(response);
        }
    };
    let chart = pin_version(
        cx,
        &helm,
        source,
        newest,
        &request.olds,
        &mut response.inputs,
    )
    .await;
    // A malformed CRD is for Helm to report, and only if it installs it.
    for crd in chart.crds().unwrap_or_default().objects {
        session.scopes.learn_from(&crd.value);
    }
    Ok(response)
}

/// Writes the version to deploy into `inputs`. Gives that version's chart, if it can be had.
async fn pin_version(
    cx: &Context,
    helm: &Helm,
    mut source: Source,
    newest: Chart,
    old: &Map,
    inputs: &mut Map,
) -> Chart {
    let fetched = Fetched {
        name: newest.name().to_owned(),
        version: newest.version(),
        local_checksum: newest.is_local().then(|| newest.checksum()),
    };
    if let Some(held) = version::to_hold(old, inputs, &fetched) {
        let stays = version::warn_of_holding(held, &fetched);
        source.version = held.to_owned();
        match helm.fetch(&source).await {
            // The URL of an archive has no versions to choose from.
            Ok(chart) if chart.version() != held => {}
            Ok(chart) => {
                cx.warning(stays);
                version::pin(inputs, held, None);
                return chart;
            }
            Err(error) => {
                cx.warning(format!("{stays} Until then an update may fail: {error}"));
                version::pin(inputs, held, None);
                return newest;
            }
        }
    }
    version::pin(inputs, &fetched.version, fetched.local_checksum.as_deref());
    newest
}

pub(crate) fn diff(cx: &Context, request: &DiffRequest) -> Result<DiffResponse> {
    reveal_release_outputs(cx, &request.old_outputs);
    let plan = plan::release::diff::diff(&plan::release::diff::Facts {
        old_outputs: &request.old_outputs,
        stored_inputs: &request.old_inputs,
        new_inputs: &request.news,
        ignore_changes: &request.ignore_changes,
    })?;
    if let Some(trace) = DiffTrace::start(request) {
        trace.finish(&plan.changes, plan.verdict());
    }
    Ok(plan.into_response())
}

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

/// A refresh, an import or a `.get()`.
pub(crate) async fn read(
    cx: &Context,
    session: &Session,
    request: ReadRequest,
) -> Result<ReadResponse> {
    reveal_release_outputs(cx, &request.outputs);
    let has_state = !request.outputs.is_empty();
    let cluster = match session.backend.read_release(cx, has_state).await? {
        Reading::From(live) => live.cluster,
        Reading::KeepState => return Ok(steps::keep_state(request)),
        Reading::Forget => return Ok(ReadResponse::default()),
    };
    let id = request.id.clone();
    let (namespace, name) = release::split_id(&request.id)?;
    let helm = session
        .helm
        .for_release(Some(cluster), cx.cancellation_token())
        .await?;
    let latest = helm.latest(namespace, name).await?;
    let Some(revision) = latest.filter(|revision| !revision.is_uninstalled()) else {
        return Ok(ReadResponse::default());
    };
    let observed = Observed::read(&helm, revision).await?;
    let old_outputs = &request.outputs;
    let Some(deployed) = release::deployed_inputs(old_outputs) else {
        let inputs = helm::release::imported_inputs(&helm, &observed).await;
        let outputs = observed.write_over(release::outputs(&inputs), old_outputs);
        return Ok(ReadResponse {
            id,
            outputs,
            inputs: Some(inputs),
        });
    };

    let mut inputs = deployed.clone();
    let mut outputs = observed.write_over(old_outputs.clone(), old_outputs);
    keep_undeployed_edits(&request.inputs, &mut inputs, &mut outputs);
    let revision = &observed.revision;
    if revision.status == "failed" || revision.is_pending() {
        // The error keeps the resource due for another try.
        let reason = format!(
            "revision {} of the Helm release {id} has the status {}",
            revision.number, revision.status
        );
        return Err(Error::partial(Partial {
            id,
            outputs,
            inputs,
            reasons: vec![reason],
        }));
    }
    // Check holds a Release with no `version` at this one. The older would undo a `helm upgrade`.
    version::pin(&mut inputs, &revision.version, None);
    let secrecy = Secrecy::of(outputs.get("values"));
    helm::release::warn_of_drift(cx, cluster, observed.manifest, namespace, &secrecy).await;
    Ok(ReadResponse {
        id,
        outputs,
        inputs: Some(inputs),
    })
}

/// Two edits cause no update, so only the engine's `stored_inputs` know of them: the first checksum
/// after a switch, and marking a value secret.
fn keep_undeployed_edits(stored_inputs: &Map, inputs: &mut Map, outputs: &mut Map) {
    if release::checksum(inputs).is_none()
        && let Some(checksum) = release::checksum(stored_inputs)
    {
        inputs.insert(CHECKSUM.into(), checksum.into());
    }
    let Some(marked) = stored_inputs.get("values") else {
        return;
    };
    for properties in [inputs, outputs] {
        if let Some(values) = properties.get_mut("values") {
            *values = keep_secrecy(std::mem::take(values), marked);
        }
    }
}

pub(crate) async fn delete(cx: &Context, session: &Session, request: DeleteRequest) -> Result<()> {
    reveal_release_outputs(cx, &request.outputs);
    let cluster = match session.backend.cluster_for_release()?.reach().await {
        Ok(live) => live.cluster,
        Err(unreachable) => return unreachable.delete(cx),
    };
    let helm = session
        .helm
        .for_release(Some(cluster), cx.cancellation_token())
        .await?;
    let mut deployment = helm::release::deployment(&request.outputs)?;
    let (namespace, name) = release::split_id(&request.id)?;
    deployment.namespace = namespace.to_owned();
    deployment.name = name.to_owned();
    if let Some(note) = helm.uninstall(&deployment).await? {
        cx.warning(note);
    }
    Ok(())
}

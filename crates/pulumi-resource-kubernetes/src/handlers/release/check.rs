//! Check and Diff of a Release.

use kube_manifests::helm::{Chart, Helm, Source};
use pulumi_provider::{
    CheckFailure, CheckRequest, CheckResponse, Context, DiffRequest, DiffResponse, ErrorKind, Map,
    Result,
};

use crate::handlers::session::Session;
use crate::handlers::steps;
use crate::handlers::trace::DiffTrace;
use crate::helm::{self, source};
use crate::model::inputs::Inputs;
use crate::model::masking::reveal_release_outputs;
use crate::model::release::is_on;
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
    let mut crds = Vec::new();
    for crd in chart.crds().unwrap_or_default().objects {
        session.scopes.learn_from(&crd.value);
        if !is_on(&response.inputs, "skipCrds") {
            crds.push(crd.id().name);
        }
    }
    session.connection.declared.note_release(&request.urn, crds);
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

pub(crate) fn diff(cx: &Context, session: &Session, request: &DiffRequest) -> Result<DiffResponse> {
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
    let response = plan.into_response();
    if !response.is_replacement() {
        let declared = &session.connection.declared;
        declared.note_outputs(&request.urn, &request.id, &request.old_outputs);
    }
    Ok(response)
}

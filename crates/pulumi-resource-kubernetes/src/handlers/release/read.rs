//! Read of a Release.

use pulumi_provider::{Context, Error, Map, Partial, ReadRequest, ReadResponse, Result};

use crate::backend::Reading;
use crate::handlers::session::Session;
use crate::handlers::steps;
use crate::helm::release::{Observed, Records};
use crate::helm::{self};
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self, CHECKSUM};
use crate::model::secrecy::Secrecy;
use crate::model::values::keep_secrecy;
use crate::plan::release::version::{self};

/// A refresh, an import or a `.get()`.
pub(crate) async fn read(
    cx: &Context,
    session: &Session,
    request: ReadRequest,
) -> Result<ReadResponse> {
    reveal_release_outputs(cx, &request.outputs);
    let has_state = !request.outputs.is_empty();
    let live = match session.backend.read_release(cx, has_state).await? {
        Reading::From(live) => live,
        Reading::KeepState => return Ok(steps::keep_state(request)),
        Reading::Forget => return Ok(ReadResponse::default()),
    };
    let id = request.id.clone();
    let (namespace, name) = release::split_id(&request.id)?;
    let cluster = live.cluster;
    let records = Records::new(live, &session.helm, namespace, name);
    let latest = records.latest().await?;
    let Some(record) = latest.filter(|record| !record.revision.is_uninstalled()) else {
        return Ok(ReadResponse::default());
    };
    if records.is_another(&request.outputs, &record).await? {
        let another = records.describe_another(&record);
        cx.warning(format!("{another}. It is dropped from the state."));
        return Ok(ReadResponse::default());
    }
    let observed = Observed::of(&record)?;
    let old_outputs = &request.outputs;
    let Some(deployed) = release::deployed_inputs(old_outputs) else {
        let helm = session
            .helm
            .for_release(None, cx.cancellation_token())
            .await?;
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
    if revision.status == "failed" || revision.is_pending() || revision.is_uninstalling() {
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

//! Read of a Release.

use pulumi_provider::{Context, Error, Map, Partial, ReadRequest, ReadResponse, Result, Value};

use crate::backend::Reading;
use crate::handlers::session::Session;
use crate::handlers::steps;
use crate::helm::release::{Observed, Records, Watched};
use crate::helm::{self};
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self, CHECKSUM, DRIFT};
use crate::model::secrecy::Secrecy;
use crate::model::values::keep_secrecy;
use crate::plan::release::{checksum, import, values, version};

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
    let old_outputs = &import::settled_outputs(&request.outputs, &request.inputs);
    let Some(deployed) = release::deployed_inputs(old_outputs) else {
        let helm = session
            .helm
            .for_release(None, cx.cancellation_token())
            .await?;
        let mut inputs = helm::release::imported_inputs(&helm, &observed).await;
        // Nothing tells which of them are passwords.
        if release::has_values(&inputs) {
            let values = Value::secret(inputs["values"].clone());
            inputs.insert("values".into(), values);
        }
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
    cx.hide_secrets_in(&outputs["values"]);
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
    version::change(&mut inputs, &revision.version);
    let secrecy = Secrecy::of(outputs.get("values"));
    let watched = Watched::new(cluster, revision, observed.manifest);
    let drift = watched.find_drift(cx, &secrecy).await;
    outputs.remove(DRIFT);
    if !drift.is_empty() {
        outputs.insert(DRIFT.into(), drift.into());
    }
    Ok(ReadResponse {
        id,
        outputs,
        inputs: Some(inputs),
    })
}

/// Some edits cause no update, so only the engine's `stored_inputs` know of them: marking a value
/// secret, and after a switch the first checksum and the values that had been left out.
fn keep_undeployed_edits(stored_inputs: &Map, inputs: &mut Map, outputs: &mut Map) {
    if !release::may_be_official(stored_inputs)
        && values::were_thinned(outputs, stored_inputs, stored_inputs)
        && let Some(values) = stored_inputs.get("values")
    {
        inputs.insert("values".into(), values.clone());
        inputs.insert(CHECKSUM.into(), release::NOT_LOCAL.into());
    }
    if release::checksum(inputs).is_none()
        && let Some(first) = checksum::carried_over(stored_inputs, release::text(inputs, "version"))
    {
        inputs.insert(CHECKSUM.into(), first.into());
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

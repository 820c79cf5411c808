//! Delete of a Release.

use pulumi_provider::{Context, DeleteRequest, Result};

use crate::handlers::session::Session;
use crate::helm;
use crate::helm::release::Records;
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self};

pub(crate) async fn delete(cx: &Context, session: &Session, request: DeleteRequest) -> Result<()> {
    reveal_release_outputs(cx, &request.outputs);
    let live = match session.backend.cluster_for_release()?.reach().await {
        Ok(live) => live,
        Err(unreachable) => return unreachable.delete(cx),
    };
    let (namespace, name) = release::split_id(&request.id)?;
    let records = Records::new(live, &session.helm, namespace, name);
    if records.latest().await?.is_none() {
        return Ok(());
    }
    let helm = session
        .helm
        .for_release(Some(live.cluster), cx.cancellation_token())
        .await?;
    let mut deployment = helm::release::deployment(&request.outputs)?;
    deployment.namespace = namespace.to_owned();
    deployment.name = name.to_owned();
    if let Some(note) = helm.uninstall(&deployment).await? {
        cx.warning(note);
    }
    Ok(())
}

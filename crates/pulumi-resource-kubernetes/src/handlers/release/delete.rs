//! Delete of a Release.

use pulumi_provider::{Context, DeleteRequest, Result};

use crate::handlers::session::Session;
use crate::helm::{self};
use crate::model::masking::reveal_release_outputs;
use crate::model::release::{self};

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

//! Delete of a Release.

use pulumi_provider::{Context, DeleteRequest, Result};

use crate::handlers::session::Session;
use crate::helm;
use crate::model::masking::reveal_release_outputs;

pub(crate) async fn delete(cx: &Context, session: &Session, request: DeleteRequest) -> Result<()> {
    reveal_release_outputs(cx, &request.outputs);
    let live = match session.backend.cluster_for_release()?.reach().await {
        Ok(live) => live,
        Err(unreachable) => return unreachable.delete(cx),
    };
    helm::release::uninstall(cx, live, &session.helm, &request.id, &request.outputs).await
}

//! Delete of a Release.

use pulumi_provider::{Context, DeleteRequest, Result};

use crate::handlers::session::Session;
use crate::helm;
use crate::model::masking::reveal_release_outputs;
use crate::plan::release::import;

pub(crate) async fn delete(cx: &Context, session: &Session, request: DeleteRequest) -> Result<()> {
    reveal_release_outputs(cx, &request.outputs);
    let live = match session.backend.cluster_for_release()?.reach().await {
        Ok(live) => live,
        Err(unreachable) => return unreachable.delete(cx),
    };
    let outputs = import::settled_outputs(&request.outputs, &request.inputs);
    helm::release::uninstall(cx, live, &session.helm, &request.id, &outputs).await
}

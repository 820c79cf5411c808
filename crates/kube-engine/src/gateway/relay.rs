//! Passing a program's request on to the cluster, with our credentials, limits and retries.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use super::message::{Answer, Asked};
use crate::client::{Call, Lines};
use crate::cluster::Cluster;
use crate::error::Result;

/// Sends a request to the cluster, and gives its answer.
pub async fn relay(cluster: &Cluster, asked: Asked) -> Answer {
    let outcome = if asked.is_watch() {
        relay_watch(cluster, asked).await.map(Answer::Events)
    } else {
        relay_whole(cluster, asked).await
    };
    outcome.unwrap_or_else(|error| Answer::failure(&error))
}

/// Opens a watch. If it breaks, its events end, and the program opens another.
pub async fn relay_watch(cluster: &Cluster, asked: Asked) -> Result<BoxStream<'static, String>> {
    let lines = cluster.client().stream(&call_for(asked)).await?;
    let next = |mut lines: Lines| async { Some((lines.next_line().await.ok()??, lines)) };
    Ok(stream::unfold(lines, next).boxed())
}

async fn relay_whole(cluster: &Cluster, asked: Asked) -> Result<Answer> {
    let reply = cluster.client().send_for_bytes(&call_for(asked)).await?;
    Ok(Answer::Whole {
        code: reply.code,
        content_type: reply.content_type,
        body: reply.body.into(),
    })
}

fn call_for(asked: Asked) -> Call {
    let mut call = Call::new(asked.method.clone(), asked.target.clone());
    // Kubernetes' clients take JSON even when they prefer protobuf, and a refusal must be in JSON
    // for us to judge it. Only OpenAPI documents have to come in the form that was asked for.
    if asked.path().starts_with("/openapi/") {
        call.accept = asked.accept.clone().into();
    }
    call.dry_run = asked.parameter("dryRun").is_some();
    call.content_type = asked.content_type.map(Into::into);
    // The server names the field manager after it, where a write names none.
    call.user_agent = asked.user_agent;
    call.body = asked.body;
    call
}

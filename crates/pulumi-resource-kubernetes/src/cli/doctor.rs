//! The provider's part of `doctor`: the Kustomize that it would run, and the cluster to reach.

use std::sync::Arc;

use kube_engine::kubeconfig::Environment;
use kube_engine::{Cluster, Resource};
use pulumi_provider::{Context, Map, Result};
use serde_json::json;

use crate::backend::Connection;
use crate::helm;
use crate::settings::Settings;

pub(crate) async fn diagnose(cx: &Context) -> Result<()> {
    let settings = Settings::new(&Map::new(), Environment::of_process());
    for warning in settings.validate()? {
        cx.warning(warning);
    }
    match helm::programs(&settings).kustomize().await {
        Ok(program) => cx.info(format!("kustomize is {program}")),
        Err(error) => cx.warning(format!("only for stacks that use kustomize: {error}")),
    }

    let connection = Connection::new(Arc::new(settings))?;
    let cluster = connection.require().await?.cluster;
    let user = match user_name(cluster).await {
        Some(name) => format!("knows you as {name:?}"),
        None => "does not say who you are".to_owned(),
    };
    let server = cluster.connection().server();
    let version = &cluster.version().await?.git_version;
    cx.info(format!("{server} runs Kubernetes {version}, and {user}"));
    Ok(())
}

/// The review is only a question: the server stores nothing.
async fn user_name(cluster: &Cluster) -> Option<String> {
    let reviews = Resource::new(
        "authentication.k8s.io/v1",
        "SelfSubjectReview",
        "selfsubjectreviews",
        false,
    );
    let question = json!({"apiVersion": reviews.api_version, "kind": reviews.kind});
    let review = cluster
        .post(&reviews, None, &question)
        .send()
        .await
        .ok()?
        .object;
    review["status"]["userInfo"]["username"]
        .as_str()
        .map(str::to_owned)
}

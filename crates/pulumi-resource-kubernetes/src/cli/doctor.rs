//! The provider's part of `doctor`: the cluster to reach.

use std::sync::Arc;
use std::time::Duration;

use kube_engine::Cluster;
use kube_engine::kubeconfig::Environment;
use pulumi_provider::{Context, Map, Result};
use tokio::time::Instant;

use crate::backend::{Connection, user_info};
use crate::settings::Settings;

const QUESTION_LIMIT: Duration = Duration::from_secs(30);

pub(crate) async fn diagnose(cx: &Context) -> Result<()> {
    let settings = Settings::new(&Map::new(), Environment::of_process());
    for warning in settings.validate()? {
        cx.warning(warning);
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

async fn user_name(cluster: &Cluster) -> Option<String> {
    let user = user_info(cluster, Instant::now() + QUESTION_LIMIT).await?;
    user["username"].as_str().map(str::to_owned)
}

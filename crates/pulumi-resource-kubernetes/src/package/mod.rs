//! The packages that this plugin serves. Nothing here runs, or takes memory, until the engine asks.

pub(crate) mod mappings;

use pulumi_provider::Result;

use crate::switch;

/// The schema of the `kubernetes` package, as JSON.
pub(crate) async fn schema() -> Result<String> {
    Ok(tokio::task::spawn_blocking(|| kube_schema::base_schema(switch::version()).to_string()).await?)
}

//! A Kubernetes plugin that does nothing. A run under it takes the engine's own time, which no provider can win back.

use std::process::ExitCode;

use pulumi_provider::{Context, CreateRequest, CreateResponse, DeleteRequest, Map, Provider, Result};

struct Idle;

impl Provider for Idle {
    fn name(&self) -> &str {
        "kubernetes"
    }

    fn version(&self) -> &str {
        "4.34.2"
    }

    async fn create(&self, _: &Context, request: CreateRequest) -> Result<CreateResponse> {
        let (id, mut outputs) = (request.urn.name().to_owned(), request.inputs);
        // Programs read the names that a provider chooses.
        outputs.entry("metadata".into()).or_insert_with(|| Map::from([("name".into(), id.as_str().into())]).into());
        Ok(CreateResponse { id, outputs })
    }

    async fn delete(&self, _: &Context, _: DeleteRequest) -> Result<()> {
        Ok(())
    }
}

fn main() -> ExitCode {
    pulumi_provider::serve(Idle)
}

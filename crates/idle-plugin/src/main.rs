//! A Kubernetes plugin that does nothing. A run under it takes the engine's own time, which no
//! provider can win back.

use std::process::ExitCode;

use pulumi_provider::{
    CheckRequest, CheckResponse, Context, CreateRequest, CreateResponse, DeleteRequest, Map,
    Provider, Result,
};

struct Idle;

impl Provider for Idle {
    fn name(&self) -> &str {
        "kubernetes"
    }

    fn version(&self) -> &str {
        "4.34.2"
    }

    /// Keeps stored inputs, so that a state from a real provider previews as unchanged too.
    async fn check(&self, _: &Context, request: CheckRequest) -> Result<CheckResponse> {
        let inputs = if request.olds.is_empty() {
            request.news
        } else {
            request.olds
        };
        Ok(CheckResponse {
            inputs,
            failures: Vec::new(),
        })
    }

    async fn create(&self, _: &Context, request: CreateRequest) -> Result<CreateResponse> {
        let id = request.urn.name().to_owned();
        let mut outputs = request.inputs;
        // Programs read the names that a provider chooses.
        outputs
            .entry("metadata".into())
            .or_insert_with(|| Map::from([("name".into(), id.as_str().into())]).into());
        Ok(CreateResponse { id, outputs })
    }

    async fn delete(&self, _: &Context, _: DeleteRequest) -> Result<()> {
        Ok(())
    }
}

fn main() -> ExitCode {
    pulumi_provider::serve(Idle)
}

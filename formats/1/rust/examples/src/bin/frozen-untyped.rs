//! A provider on the untyped trait. Its one resource does what its `do` input says, which the protocol tests use.

use std::process::ExitCode;

use pulumi_provider::{
    Context, CreateRequest, CreateResponse, Error, Partial, Provider, Result, Value,
};

struct Probe;

impl Provider for Probe {
    fn name(&self) -> &str {
        "probe"
    }

    fn version(&self) -> &str {
        "1.0.0"
    }

    async fn create(&self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        let input = |key| {
            request
                .inputs
                .get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
        };
        match input("do") {
            "log" => (0..100).for_each(|line| cx.info(format!("{line} {}", input("text")))),
            "panic" => panic!("{}", input("text")),
            "wait" => {
                cx.status("waiting");
                cx.cancelled().await;
                let reasons = vec![format!("interrupted before {}", input("text"))];
                let partial = Partial {
                    id: "half".into(),
                    outputs: request.inputs,
                    reasons,
                    ..Partial::default()
                };
                return Err(Error::partial(partial));
            }
            _ if cx.is_cancelled() => return Err(Error::new("cancelled")),
            _ => {}
        }
        Ok(CreateResponse {
            id: request.urn.name().into(),
            outputs: request.inputs,
        })
    }
}

fn main() -> ExitCode {
    pulumi_provider::serve(Probe)
}

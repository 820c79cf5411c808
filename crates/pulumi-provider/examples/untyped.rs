//! A provider on the untyped trait. Its one resource does what its `do` input says, which the
//! protocol tests use.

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

    async fn diagnose(&self, cx: &Context) -> Result<()> {
        cx.hide("hunter2");
        trace("hunter2".into()).await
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
            "trace" => trace(input("text").to_owned()).await?,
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

/// Emits events from the call's own task, and from one that belongs to no call.
async fn trace(text: String) -> Result<()> {
    tracing::debug!(text, attempt = 2, "in the call: {text}");
    tracing::trace!("too fine to be shown");
    tokio::spawn(async move { tracing::debug!("in the background: {text}") }).await?;
    Ok(())
}

fn main() -> ExitCode {
    // The tests' stand-in for a subscriber of the author's own.
    if std::env::var_os("PROBE_OWN_SUBSCRIBER").is_some() {
        let subscriber = tracing::subscriber::NoSubscriber::new();
        tracing::subscriber::set_global_default(subscriber).ok();
    }
    pulumi_provider::serve(Probe)
}

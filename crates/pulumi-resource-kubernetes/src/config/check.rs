//! CheckConfig: strict mode, and the options that exclude each other. It changes nothing and dials nothing.

use pulumi_provider::{CheckFailure, CheckRequest, CheckResponse, Value};

use super::source::Source;

const RENDER: &str = "renderYamlToDirectory";

pub(crate) fn check(request: CheckRequest) -> CheckResponse {
    let source = Source::new(&request.news);
    let mut failures = strict_mode(&request, &source);
    if failures.is_empty() {
        failures = render_mode(&request, &source);
    }
    CheckResponse {
        inputs: request.news,
        failures,
    }
}

fn is_unknown(request: &CheckRequest, name: &str) -> bool {
    request.news.get(name).is_some_and(Value::contains_unknown)
}

fn strict_mode(request: &CheckRequest, source: &Source) -> Vec<CheckFailure> {
    if request
        .news
        .get("strictMode")
        .and_then(Value::as_str)
        .or(source.stack_key("strictMode"))
        != Some("true")
    {
        return Vec::new();
    }
    let name = request.urn.name();
    if name == "default" || name.starts_with("default_") {
        let reason = "strict mode prohibits default provider: give every Kubernetes resource a `provider` option";
        return vec![CheckFailure::new("", reason)];
    }
    let missing = ["kubeconfig", "context"]
        .into_iter()
        .filter(|name| source.arg(name).is_none() && !is_unknown(request, name));
    missing
        .map(|name| {
            CheckFailure::new(
                name,
                format!("strict mode requires Provider \"{name}\" argument"),
            )
        })
        .collect()
}

fn render_mode(request: &CheckRequest, source: &Source) -> Vec<CheckFailure> {
    if source.arg(RENDER).is_none() {
        let is_pointless =
            source.arg("alwaysRender") == Some("true") && !is_unknown(request, RENDER);
        let reason = format!("\"alwaysRender\" requires \"{RENDER}\" to be set");
        return Vec::from_iter(is_pointless.then(|| CheckFailure::new("alwaysRender", reason)));
    }
    // The SDKs copy KUBECONFIG into the arguments of every explicit provider.
    let is_ambient = |name: &str| {
        name == "kubeconfig" && source.arg(name) == source.environment.get("KUBECONFIG")
    };
    let clashing = ["cluster", "context", "kubeconfig"]
        .into_iter()
        .filter(|name| source.arg(name).is_some() && !is_ambient(name));
    clashing
        .map(|name| {
            CheckFailure::new(
                name,
                format!("\"{name}\" arg is not compatible with \"{RENDER}\" arg"),
            )
        })
        .collect()
}

//! Telling failures apart, and riding out those that pass.

use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use kube_engine::FailureKind;
use serde_json::{Value, json};
use testbed::{ControlPlane, block_on, eventually};

use super::servers::{Answer, Port, Server};
use super::{ELSEWHERE, client, edited, entry, kubeconfig, start};
use crate::lifecycle::assert_says;

fn at(server: &Server) -> Value {
    kubeconfig(&json!({"server": server.url("http")}), &Value::Null)
}

#[test]
fn each_failure_has_its_own_words_and_remedy() {
    let (shared, closed) = (ControlPlane::shared(), Port::closed());
    let as_user = |user| kubeconfig(&entry(shared), &user).to_string();
    let (ancient, website) = (
        Server::scripted(|_, _| Answer::version(12)),
        Server::scripted(|_, _| Answer::Json(200, json!({}))),
    );
    let other_authority = BASE64.encode(ELSEWHERE.cluster.ca_pem());
    let plugin = start(json!({}));
    for (given, context, words) in [
        (
            String::new(),
            "",
            ["no kubeconfig file at", "Set `kubeconfig` or KUBECONFIG"],
        ),
        (
            "./prod.yaml".to_owned(),
            "",
            ["no kubeconfig file at ./prod.yaml", "Set `kubeconfig`"],
        ),
        (
            "users:\n- token: hunter2\n  a: b: c\n".to_owned(),
            "",
            ["failed to parse", "line 3"],
        ),
        (
            BASE64.encode("token: hunter2"),
            "",
            ["neither an existing file nor", "not in base64"],
        ),
        (
            edited(json!({})),
            "prod",
            ["context \"prod\" does not exist", "one of \"main\""],
        ),
        (
            edited(json!({"server": closed.url("https")})),
            "",
            ["connection refused", "cluster is running"],
        ),
        (
            edited(json!({"proxy-url": closed.url("http")})),
            "",
            ["the proxy failed", "Check `proxy-url`"],
        ),
        (
            edited(json!({"certificate-authority-data": other_authority})),
            "",
            ["TLS", "unknown authority"],
        ),
        (
            edited(json!({"tls-server-name": "other.test"})),
            "",
            ["other.test", "set `tls-server-name`"],
        ),
        (
            as_user(json!({"token": "hunter2"})),
            "",
            ["401 Unauthorized", "Log in again"],
        ),
        (
            as_user(json!({})),
            "",
            ["403 Forbidden", "saw no credentials"],
        ),
        (
            shared.limited_user(None, json!([])).kubeconfig_text(),
            "",
            ["403 Forbidden", "Grant that user a role"],
        ),
        (
            at(&ancient).to_string(),
            "",
            ["minimum supported cluster version is v1.13", "v1.12.0"],
        ),
        (
            at(&website).to_string(),
            "",
            ["not a Kubernetes API server", "Check the `server`"],
        ),
    ] {
        plugin
            .configure(json!({"kubeconfig": given, "context": context}))
            .unwrap();
        let error = plugin
            .resource("kubernetes:core/v1:Namespace", "it")
            .import("kube-system")
            .unwrap_err();
        assert!(!error.message().contains("hunter2"), "{error}");
        assert_says(error, &words);
    }
}

#[test]
fn a_silent_server_is_a_timeout() {
    let cluster = client(at(&Server::scripted(|_, _| Answer::Silence)));
    let error = block_on(
        cluster
            .get_path("/version")
            .deadline(Instant::now() + Duration::from_secs(1))
            .send(),
    )
    .unwrap_err();
    assert_eq!(error.failure_kind(), Some(FailureKind::Timeout));
    assert_says(error, &["timed out", "Check the network"]);
}

#[test]
fn passing_failures_are_retried() {
    let server = Server::scripted(|_, earlier| match earlier {
        0 => Answer::refusal(429, "slow down"),
        1 => Answer::refusal(503, "starting"),
        2 => Answer::Reset,
        3 => Answer::refusal(500, "failed calling webhook \"policy.test\""),
        _ => Answer::version(34),
    });
    assert_eq!(block_on(client(at(&server)).version()).unwrap().minor, 34);
    assert_eq!(server.heard().len(), 5);
}

#[test]
fn requests_in_flight_are_capped() {
    let server = Server::scripted(|_, _| Answer::Silence);
    let cluster = client(at(&server));
    let requests = block_on(async {
        Vec::from_iter((0..100).map(|_| tokio::spawn(cluster.get_path("/api").send())))
    });
    assert_eq!(
        eventually("the first requests", || Some(server.heard().len())
            .filter(|count| *count >= 64)),
        64
    );
    requests.iter().for_each(|request| request.abort());
}

#[test]
fn a_broken_aggregated_api_affects_no_other_kind() {
    let cluster = &ELSEWHERE.cluster;
    // With no Service behind it, the API server has nothing to dial.
    cluster.create(json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.metrics.test"},
        "spec": {
            "group": "metrics.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1,
            "service": {"namespace": "default", "name": "absent"},
        },
    }));
    cluster.wait_for(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.metrics.test",
        |service| service["status"]["conditions"][0]["reason"] == "ServiceNotFound",
    );
    let object = crate::lifecycle::config_map("beside-a-broken-api", json!({"a": "1"}));
    let mut resource = start(json!({"kubeconfig": cluster.kubeconfig()})).object("it", &object);
    resource.up(&object).unwrap();
    assert!(resource.refresh().unwrap());
    assert!(
        cluster
            .audit()
            .by_user("pulumi")
            .with_uri("metrics.test")
            .is_empty()
    );
}

#[test]
fn the_client_timeout_ends_one_attempt_and_not_the_call() {
    let was_asked = std::sync::atomic::AtomicBool::new(false);
    let server = Server::scripted(move |request, _| {
        if !request.starts_with("GET /version") {
            Answer::Json(200, json!({"resources": []}))
        } else if was_asked.swap(true, std::sync::atomic::Ordering::SeqCst) {
            Answer::version(34)
        } else {
            Answer::Silence
        }
    });
    let plugin = start(json!({"kubeconfig": at(&server), "kubeClientSettings": {"timeout": 1}}));
    assert!(
        !plugin
            .resource("kubernetes:core/v1:Namespace", "it")
            .import("web")
            .unwrap()
    );
    let heard = server.heard();
    let version = heard.iter().rfind(|it| it.starts_with("GET /version"));
    assert_says(version.unwrap(), &["user-agent: pulumi-kubernetes-rs/"]);
}

//! What becomes of a request that keeps being refused, on a paused clock.

use std::time::Duration;

use futures_util::future::BoxFuture;
use http::Method;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::call::Call;
use super::diagnosis::{Diagnosis, History};
use super::probe::{Prober, Probes};
use super::retry::Retry;
use crate::error::{Error, Failure, FailureKind, Result, Status};
use crate::transport::FailedAttempt;

const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";
const WEBHOOK_IS_DOWN: &str = "Internal error occurred: failed calling webhook \"policy.test\": \
    failed to call webhook: Post \"https://hook.system.svc:443/check\": no endpoints available";

/// Answers the probes whose path it has, and refuses the others as a gateway would.
struct Server(Value);

impl Prober for Server {
    fn send_probe(&self, probe: Call) -> BoxFuture<'_, Result<Value>> {
        let path = probe.target.split('?').next().unwrap();
        let answer = self.0.get(path).cloned();
        Box::pin(async { answer.ok_or_else(|| Status::of_gateway(404, "").into()) })
    }
}

struct Ending {
    error: Error,
    attempts: usize,
    seconds: u64,
}

async fn keep_failing(call: Call, error: Error, history: &History, answers: Value) -> Ending {
    let began = Instant::now();
    let deadline = began + Duration::from_secs(600);
    let server = Server(answers);
    let probes = Probes {
        prober: &server,
        call: &call,
        deadline,
    };
    let mut diagnosis = Diagnosis::new(history, probes);
    let mut retry = Retry::new(deadline, call.patience, call.is_repeatable());
    let mut attempts = 0;
    loop {
        attempts += 1;
        let mut failed = FailedAttempt::sent(error.clone());
        let outlook = diagnosis.examine(&mut failed.error).await;
        match retry.pause_after(&failed, outlook) {
            Ok(pause) => sleep(pause).await,
            Err(error) => {
                return Ending {
                    error,
                    attempts,
                    seconds: began.elapsed().as_secs(),
                };
            }
        }
    }
}

fn call(method: Method, target: &str) -> Call {
    Call::new(method, target.to_owned())
}

fn refusal(status: Value) -> Error {
    Status::from_object(&status).into()
}

#[tokio::test(start_paused = true)]
async fn a_404_is_believed_only_if_it_names_the_object_or_a_list_lacks_it() {
    let named = |kind, name| json!({"code": 404, "details": {"kind": kind, "name": name}});
    let unnamed = json!({"code": 404, "message": "no such cluster"});
    let mut denied = named("deployments", "web");
    denied["message"] = "admission webhook \"a\" denied the request: no".into();
    let list = |list| json!({"/apis/apps/v1/namespaces/shop/deployments": list});
    let with_web = json!({"items": [{"metadata": {"name": "web"}}]});
    let unfinished = json!({"items": [], "metadata": {"continue": "more"}});
    let groups = json!({"/apis": {"groups": [{"name": "apps", "versions": [{"version": "v1"}]}]}});
    for (target, status, answers, is_gone) in [
        (WEB, named("deployments", "web"), json!({}), true),
        (WEB, named("namespaces", "shop"), json!({}), true),
        (WEB, named("clusters", "web"), json!({}), false),
        (WEB, denied, list(json!({"items": []})), false),
        (WEB, unnamed.clone(), json!({}), false),
        (WEB, unnamed.clone(), list(json!({"items": []})), true),
        (WEB, unnamed.clone(), list(with_web), false),
        (WEB, unnamed.clone(), list(unfinished), false),
        (WEB, unnamed.clone(), list(json!({})), false),
        ("/apis/apps/v1", unnamed.clone(), groups.clone(), false),
        ("/apis/apps/v2", unnamed.clone(), groups.clone(), true),
        ("/apis/apps", unnamed.clone(), groups.clone(), false),
        ("/apis/other/v1", unnamed.clone(), groups.clone(), true),
        ("/apis", unnamed.clone(), groups, false),
    ] {
        let case = format!("{target} {status} {answers}");
        let call = call(Method::GET, target);
        let ending = keep_failing(call, refusal(status), &History::default(), answers).await;
        assert_eq!(ending.error.is_not_found(), is_gone, "{case}");
        assert!(ending.seconds < 15, "{case}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_webhook_gets_a_minute_unless_this_run_is_starting_it() {
    let workloads = "/apis/apps/v1/namespaces/system/deployments";
    let services = "/api/v1/namespaces/system/services";
    let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    let hook = json!({"metadata": {"name": "hook"}, "webhooks": [{"name": "policy.test"}]});
    for (written, app, ready, minutes) in [
        ("/api/v1/namespaces/system/secrets", "hook", 0, 1),
        ("/apis/apps/v1/namespaces/shop/deployments", "hook", 0, 1),
        (workloads, "other", 0, 1),
        (workloads, "hook", 1, 1),
        (workloads, "hook", 0, 10),
        (services, "hook", 1, 3),
        (configurations, "hook", 1, 3),
    ] {
        let history = History::default();
        history.note_success(&Call {
            body: hook.to_string().into(),
            ..call(Method::POST, written)
        });
        let deployment = json!({
            "metadata": {"name": "hook"},
            "spec": {"replicas": 1, "template": {"metadata": {"labels": {"app": app}}}},
            "status": {"readyReplicas": ready},
        });
        let answers = json!({
            workloads: {"items": [deployment]},
            format!("{services}/hook"): {"spec": {"selector": {"app": "hook"}}},
        });
        let error = refusal(json!({"code": 500, "message": WEBHOOK_IS_DOWN}));
        let ending = keep_failing(call(Method::POST, WEB), error, &history, answers).await;
        assert_eq!((ending.seconds + 30) / 60, minutes, "{written} {app}");
        assert!(ending.attempts as u64 <= 10 + 12 * minutes, "{written}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_is_down_only_while_the_server_is_up() {
    let up = json!({"/api": {"versions": ["v1"]}});
    for (answers, waits_for_api, is_down, minutes) in [
        (up.clone(), false, true, 0),
        (up, true, true, 1),
        (json!({}), false, false, 10),
    ] {
        let call = Call {
            waits_for_api,
            ..call(Method::GET, WEB)
        };
        let error = refusal(json!({"code": 503, "details": {"retryAfterSeconds": 5}}));
        let ending = keep_failing(call, error, &History::default(), answers).await;
        assert_eq!(ending.error.is_api_down(), is_down);
        assert_eq!((ending.seconds + 30) / 60, minutes);
        assert!(minutes > 0 || ending.seconds == 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_403_is_retried_only_just_after_an_outage() {
    let history = History::default();
    let forbidden = refusal(json!({"code": 403, "message": "User \"ann\" cannot get it"}));
    let get = |error: Error| {
        let call = Call {
            patience: Duration::ZERO,
            ..call(Method::GET, WEB)
        };
        keep_failing(call, error, &history, json!({}))
    };
    assert_eq!(get(forbidden.clone()).await.attempts, 1);
    get(Failure::new(FailureKind::Refused, "").into()).await;
    assert!((10..=15).contains(&get(forbidden.clone()).await.seconds));
    assert_eq!(get(forbidden).await.attempts, 1);
}

#[tokio::test(start_paused = true)]
async fn a_quota_s_conflict_is_retried_unless_the_quota_is_what_is_written() {
    let details = json!({"kind": "resourcequotas", "name": "all"});
    let conflict = refusal(json!({"code": 409, "reason": "Conflict", "details": details}));
    for (target, is_own) in [
        (WEB, false),
        ("/api/v1/namespaces/shop/resourcequotas/all", true),
    ] {
        let call = call(Method::PATCH, target);
        let ending = keep_failing(call, conflict.clone(), &History::default(), json!({})).await;
        assert_eq!(ending.attempts == 1, is_own);
        assert_eq!(ending.error.is_conflict(), is_own);
    }
}

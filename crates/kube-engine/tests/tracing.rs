//! The `tracing` events of requests and logins, against a scripted server on loopback.

use std::fmt;
use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use kube_engine::kubeconfig::{Connection, Environment, Overrides};
use kube_engine::{Cluster, Error, PatchKind, Resource, Settings};
use parking_lot::Mutex;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::DefaultGuard;
use tracing::{Event, Metadata, Subscriber};

/// It stands in every place that can hold a secret, and no event may hold it.
const SECRET: &str = "hunter2";
const WEB: &str = "/api/v1/namespaces/shop/configmaps/web";

/// A subscriber that keeps the messages of our own crates' events.
#[derive(Clone, Default)]
struct Recorder(Arc<Mutex<Vec<String>>>);

impl Subscriber for Recorder {
    fn enabled(&self, metadata: &Metadata) -> bool {
        let target = metadata.target();
        target.starts_with("kube_engine") || target.starts_with("plugin_support")
    }

    fn event(&self, event: &Event) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            assert_eq!(field.name(), "message");
            self.0.lock().push(format!("{value:?}"));
        });
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

impl Recorder {
    fn start() -> (Self, DefaultGuard) {
        let recorder = Self::default();
        let guard = tracing::subscriber::set_default(recorder.clone());
        (recorder, guard)
    }

    /// The messages so far, with `T` in place of each length of time.
    fn messages(&self) -> Vec<String> {
        let messages = self.0.lock();
        messages.iter().map(|it| without_times(it)).collect()
    }
}

fn without_times(message: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in message.split(' ') {
        let unit = word.trim_end_matches(',');
        if unit == "ms" || unit == "s" {
            let number = words.pop().unwrap();
            assert!(number.parse::<f64>().is_ok(), "{message}");
            words.push(word.replace(unit, "T"));
        } else {
            words.push(word.to_owned());
        }
    }
    words.join(" ")
}

/// A TLS server that is yet to be told what to answer.
struct Server {
    listener: TcpListener,
    url: String,
    authority: String,
    tls: TlsAcceptor,
}

impl Server {
    async fn bind() -> Self {
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivatePkcs8KeyDer::from(pair.signing_key.serialize_der());
        #[allow(deprecated, reason = "the engine uses ring too")]
        let provider = rustls::crypto::ring::default_provider();
        let config = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![pair.cert.der().clone()], key.into())
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        Self {
            url: format!("https://{}", listener.local_addr().unwrap()),
            listener,
            authority: BASE64.encode(pair.cert.pem()),
            tls: TlsAcceptor::from(Arc::new(config)),
        }
    }

    /// Gives these answers in turn, and returns a client with this kubeconfig user.
    fn serve(self, user: Value, answers: Vec<(u16, String)>) -> Cluster {
        let entry = json!({"server": self.url, "certificate-authority-data": self.authority});
        tokio::spawn(async move {
            for (code, body) in answers {
                let (client, _) = self.listener.accept().await.unwrap();
                let mut client = self.tls.accept(client).await.unwrap();
                client.read_u8().await.unwrap();
                let length = body.len();
                let answer = format!(
                    "HTTP/1.1 {code} -\r\nconnection: close\r\nwarning: 299 - \"{SECRET}\"\r\n\
                     content-length: {length}\r\n\r\n{body}"
                );
                client.write_all(answer.as_bytes()).await.unwrap();
                client.flush().await.unwrap();
                tokio::spawn(async move { client.read_to_end(&mut Vec::new()).await });
            }
        });
        connect(entry, user)
    }
}

fn connect(cluster: Value, user: Value) -> Cluster {
    let kubeconfig = json!({
        "current-context": "it",
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
    });
    let text = kubeconfig.to_string();
    let connection = Connection::load(Some(&text), &Overrides::default(), &Environment::default());
    Cluster::new(connection.unwrap(), Settings::default())
}

async fn answering(answers: Vec<(u16, String)>) -> Cluster {
    let server = Server::bind().await;
    server.serve(json!({"token": SECRET}), answers)
}

fn secret_object() -> Value {
    json!({"metadata": {}, "data": {"password": SECRET}})
}

fn success() -> (u16, String) {
    (200, secret_object().to_string())
}

fn refusal(code: u16, message: &str) -> (u16, String) {
    let message = format!("{message}: {SECRET}");
    let status = json!({"kind": "Status", "code": code, "reason": SECRET, "message": message});
    (code, status.to_string())
}

fn config_maps() -> Resource {
    Resource::new("v1", "ConfigMap", "configmaps", true)
}

async fn get_web(cluster: &Cluster) -> Result<Option<Value>, Error> {
    let request = cluster.get(&config_maps(), Some("shop"), "web");
    request.optional().await
}

#[tokio::test]
async fn each_attempt_is_one_event_that_says_why_it_was_retried() {
    let (recorder, _guard) = Recorder::start();
    let cluster = answering(vec![
        refusal(429, "slow down"),
        refusal(500, "failed calling webhook"),
        (502, SECRET.to_owned()),
        success(),
    ])
    .await;
    get_web(&cluster).await.unwrap();
    assert_eq!(
        recorder.messages(),
        [
            "429 in T, retrying in T because the server is throttling",
            "500 in T, retrying in T because a webhook is not answering",
            "502 in T, retrying in T because a gateway answered for the API server",
            "200 in T",
        ]
        .map(|outcome| format!("GET {WEB}: {outcome}"))
    );
}

#[tokio::test]
async fn a_name_is_shown_as_it_was_given_so_that_it_can_be_masked() {
    let (events, _guard) = Recorder::start();
    let cluster = answering(vec![success()]).await;
    let request = cluster.get(&config_maps(), Some("shop"), "ann@example.test");
    request.send().await.unwrap();
    assert_eq!(
        events.messages(),
        ["GET /api/v1/namespaces/shop/configmaps/ann@example.test: 200 in T"]
    );
}

#[tokio::test]
async fn a_refused_write_shows_neither_the_object_nor_the_server_s_words() {
    let (recorder, _guard) = Recorder::start();
    let cluster = answering(vec![refusal(422, "invalid"), refusal(504, "timeout")]).await;
    let object = secret_object();
    let apply = cluster
        .patch(
            &config_maps(),
            Some("shop"),
            "web",
            PatchKind::Apply,
            &object,
        )
        .query("fieldManager", SECRET)
        .query("dryRun", "All");
    apply.send().await.unwrap_err();
    let create = cluster.post(&config_maps(), Some("shop"), &object);
    create.send().await.unwrap_err();
    assert_eq!(
        recorder.messages(),
        [
            &format!("PATCH {WEB}?dryRun=All: 422 in T"),
            "POST /api/v1/namespaces/shop/configmaps: 504 in T, not retrying because it may have \
             taken effect",
        ]
    );
}

#[tokio::test]
async fn watches_and_logs_are_traced_without_their_selectors() {
    let (recorder, _guard) = Recorder::start();
    let cluster = answering(vec![success(), success(), success()]).await;
    let pods = Resource::new("v1", "Pod", "pods", true);
    let watch = cluster.watch(&pods, None).query("labelSelector", SECRET);
    watch.stream().await.unwrap();
    let log = cluster.get(&pods, None, "web").subresource("log");
    log.query("container", SECRET).stream().await.unwrap();
    let by_path = cluster.get_path(&format!("/apis?token={SECRET}"));
    by_path.send().await.unwrap();
    assert_eq!(
        recorder.messages(),
        [
            "GET /api/v1/pods?watch=true: 200 in T",
            "GET /api/v1/namespaces/default/pods/web/log: 200 in T",
            "GET /apis: 200 in T",
        ]
    );
}

#[tokio::test]
async fn a_failure_to_connect_is_named_without_the_server_s_login() {
    let (recorder, _guard) = Recorder::start();
    let closed = TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://ann:{SECRET}@{}", closed.local_addr().unwrap());
    let cluster = connect(json!({"server": url}), Value::Null);
    let request = cluster.get_path("/api").patience(Default::default());
    request.send().await.unwrap_err();
    assert_eq!(
        recorder.messages(),
        ["GET /api: connection refused in T, giving up"]
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_login_and_the_probes_of_a_plain_404_are_traced() {
    let (recorder, _guard) = Recorder::start();
    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({
        "apiVersion": api_version,
        "kind": "ExecCredential",
        "status": {"token": SECRET},
    });
    let user = json!({"exec": {
        "apiVersion": api_version,
        "command": "sh",
        "args": ["-c", format!("echo {SECRET} >&2; echo \"$CREDENTIAL\"")],
        "env": [{"name": "CREDENTIAL", "value": credential.to_string()}],
    }});
    let page = || (404, "404 page not found".to_owned());
    let list = |items| (200, json!({"items": items}).to_string());
    let answers = vec![
        page(),
        list(json!([{"metadata": {"name": "web"}}])),
        refusal(401, ""),
        page(),
        list(json!([])),
    ];
    let cluster = Server::bind().await.serve(user, answers);
    assert_eq!(get_web(&cluster).await.unwrap(), None);

    let login = "sh (credential plugin) ended with exit status: 0 after T";
    let probe = "GET /api/v1/namespaces/shop/configmaps: 200 in T";
    let doubted = &format!(
        "GET {WEB}: 404 in T, retrying in T because a gateway answered for the API server"
    );
    let refused = &format!("GET {WEB}: 401 in T, retrying because the credentials were refused");
    let believed = &format!("GET {WEB}: 404 in T");
    assert_eq!(
        recorder.messages(),
        [login, probe, doubted, refused, login, probe, believed]
    );
}

#[tokio::test]
async fn an_oidc_refresh_is_one_event() {
    for (code, outcome) in [(200, "succeeded"), (400, "failed")] {
        let (recorder, _guard) = Recorder::start();
        let issuer = Server::bind().await;
        let user = json!({"auth-provider": {"name": "oidc", "config": {
            "idp-issuer-url": issuer.url,
            "idp-certificate-authority-data": issuer.authority,
            "client-id": "cli",
            "client-secret": SECRET,
            "refresh-token": SECRET,
        }}});
        let metadata = json!({"token_endpoint": format!("{}/token", issuer.url)});
        let tokens = json!({"id_token": SECRET});
        // The client's secret is first sent in a header, and then in the form.
        let answers = vec![
            (200, metadata.to_string()),
            refusal(401, ""),
            (code, tokens.to_string()),
        ];
        let logged_in = issuer.serve(user, answers).log_in().await;
        assert_eq!(logged_in.is_ok(), code == 200, "{logged_in:?}");
        assert_eq!(
            recorder.messages(),
            [format!("OIDC token refresh: {outcome} in T")]
        );
    }
}

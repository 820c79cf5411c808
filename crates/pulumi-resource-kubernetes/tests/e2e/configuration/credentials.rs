//! Each kind of credential, and each way to the server, against a real API server.

use std::fs;
use std::path::Path;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD as BASE64, URL_SAFE_NO_PAD};
use kube_engine::Cluster;
use kube_engine::kubeconfig::Environment;
use serde_json::{Value, json};
use testbed::ControlPlane;

use super::servers::{Answer, Port, Server, http_proxy, socks_proxy};
use super::{
    ELSEWHERE, certify, client, connect, edited, entry, identity, kubeconfig, openssl, username,
};
use crate::lifecycle::assert_says;

fn as_user(user: Value) -> Cluster {
    client(kubeconfig(&entry(ControlPlane::shared()), &user))
}

fn token() -> &'static str {
    &ControlPlane::shared().plugin_user().token
}

#[test]
fn a_client_certificate_may_be_ec_rsa_or_version_1() {
    let pair = ControlPlane::shared().client_certificate("elliptic", None);
    let data = [&pair.certificate_pem, &pair.key_pem].map(|pem| BASE64.encode(pem));
    assert_eq!(
        username(&as_user(
            json!({"client-certificate-data": data[0], "client-key-data": data[1]})
        )),
        "elliptic"
    );

    let folder = ELSEWHERE.authority.path();
    for (name, flag, version) in [
        ("rsa", "-x509", "Version: 3"),
        ("ancient", "-x509v1", "Version: 1"),
    ] {
        certify(
            folder,
            name,
            &format!("{flag} -newkey rsa:2048 -CA ca.crt -CAkey ca.key"),
        );
        assert_says(
            openssl(folder, &format!("x509 -in {name}.crt -noout -text")),
            &[version],
        );
        openssl(
            folder,
            &format!("rsa -in {name}.key -traditional -out {name}.pkcs1"),
        );
        for key in ["key", "pkcs1"] {
            let file = |ending| folder.join(name).with_extension(ending);
            let user = json!({"client-certificate": file("crt"), "client-key": file(key)});
            assert_eq!(
                username(&client(kubeconfig(&entry(&ELSEWHERE.cluster), &user))),
                name
            );
        }
    }
}

#[test]
fn a_token_file_is_read_again_when_its_token_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token");
    fs::write(&file, "expired\n").unwrap();
    let cluster = as_user(json!({"tokenFile": file}));
    assert_eq!(identity(&cluster).unwrap_err().code(), Some(401));
    fs::write(&file, format!("{}\r\n", token())).unwrap();
    assert_eq!(username(&cluster), "pulumi");
}

#[test]
fn a_user_may_act_as_another() {
    let user = json!({"token": token(), "as": "ann", "as-uid": "7", "as-groups": ["ops"], "as-user-extra": {"a/b": ["c"]}});
    assert_eq!(
        identity(&as_user(user)).unwrap(),
        json!({"username": "ann", "uid": "7", "groups": ["ops", "system:authenticated"], "extra": {"a/b": ["c"]}})
    );
}

/// A credential plugin that answers with each status in turn, and leaves a line in `runs` each
/// time.
fn exec(folder: &Path, statuses: &[Value]) -> Cluster {
    for (status, run) in statuses.iter().zip(1..) {
        let answer = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status});
        fs::write(folder.join(run.to_string()), answer.to_string()).unwrap();
    }
    shell(
        folder,
        r#"cd "$FOLDER"; echo >> runs; cat $(($(wc -l < runs)))"#,
    )
}

fn shell(folder: &Path, script: &str) -> Cluster {
    as_user(json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script],
        "env": [{"name": "FOLDER", "value": folder}],
    }}))
}

fn runs(folder: &Path) -> usize {
    fs::read_to_string(folder.join("runs"))
        .unwrap()
        .lines()
        .count()
}

#[test]
fn an_exec_plugin_runs_once_for_all_callers() {
    let folder = tempfile::tempdir().unwrap();
    let cluster = exec(folder.path(), &[json!({"token": token()})]);
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| assert_eq!(username(&cluster), "pulumi"));
        }
    });
    assert_eq!(runs(folder.path()), 1);
}

#[test]
fn an_exec_plugin_runs_again_on_a_401_and_on_expiry() {
    let folder = tempfile::tempdir().unwrap();
    let pair = ControlPlane::shared().client_certificate("renewed", None);
    let statuses = [
        json!({"token": "revoked"}),
        json!({"token": token(), "expirationTimestamp": "2001-01-01T00:00:00Z"}),
        json!({"clientCertificateData": pair.certificate_pem, "clientKeyData": pair.key_pem}),
    ];
    let cluster = exec(folder.path(), &statuses);
    assert_eq!(
        [(); 3].map(|()| username(&cluster)),
        ["pulumi", "renewed", "renewed"]
    );
    assert_eq!(runs(folder.path()), 3);
}

#[test]
fn a_failed_exec_plugin_shows_its_stderr_and_never_its_stdout() {
    for (ending, problem) in [
        ("exit 3", "exit status: 3"),
        ("true", "did not print an ExecCredential"),
    ] {
        let cluster = shell(
            Path::new("."),
            &format!("echo hunter2; echo 'the session has expired' >&2; {ending}"),
        );
        let message = identity(&cluster).unwrap_err().to_string();
        assert!(!message.contains("hunter2"), "{message}");
        assert_says(
            message,
            &["`sh`", problem, "the session has expired", "Log in again"],
        );
    }
}

#[test]
fn an_expired_oidc_token_is_renewed_and_saved() {
    let user = ControlPlane::shared().new_user();
    let fresh = user.token.clone();
    let issuer = Server::scripted(move |request, _| {
        let host = request
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap();
        let body = match request.starts_with("GET /.well-known/openid-configuration") {
            true => json!({"token_endpoint": format!("http://{host}/token")}),
            false => json!({"id_token": fresh, "refresh_token": "the-second-refresh-token"}),
        };
        Answer::Json(200, body)
    });
    let config = json!({
        "idp-issuer-url": issuer.url("http"), "client-id": "cli", "refresh-token": "the-first-refresh-token",
        "id-token": format!("header.{}.signature", URL_SAFE_NO_PAD.encode(r#"{"exp":1}"#)),
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    let login = json!({"auth-provider": {"name": "oidc", "config": config}});
    fs::write(
        &file,
        kubeconfig(&entry(ControlPlane::shared()), &login).to_string(),
    )
    .unwrap();

    for _ in 0..2 {
        assert_eq!(username(&client(file.path().display())), user.name);
    }
    let [_, renewal] = &issuer.heard()[..] else {
        panic!("{:?}", issuer.heard())
    };
    assert_says(
        renewal,
        &["refresh_token=the-first-refresh-token", "client_id=cli"],
    );
    assert_says(
        fs::read_to_string(&file).unwrap(),
        &["the-second-refresh-token"],
    );
}

#[test]
fn inside_a_pod_the_service_account_is_used() {
    let (shared, mount) = (ControlPlane::shared(), tempfile::tempdir().unwrap());
    let user = shared.new_user();
    for (name, text) in [
        ("token", &*user.token),
        ("ca.crt", shared.ca_pem()),
        ("namespace", "ci"),
    ] {
        fs::write(mount.path().join(name), text).unwrap();
    }
    let port = shared.address().rsplit(':').next().unwrap();
    let variables = [
        ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
        ("KUBERNETES_SERVICE_PORT", port),
    ];
    let environment = Environment {
        variables: variables
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
        home: Some(mount.path().into()),
        service_account: Some(mount.path().into()),
        show_login: None,
    };
    let cluster = connect(None, &environment).unwrap();
    assert_eq!(
        (username(&cluster), cluster.default_namespace()),
        (user.name.into(), "ci")
    );
}

/// Only the proxy is dialled. It alone is told the server's name, which is not the one in the
/// certificate.
#[test]
fn a_proxy_comes_from_the_kubeconfig_or_the_environment() {
    let behind = |proxy: Value| {
        edited(
            json!({"server": "https://api.test:6443", "tls-server-name": "kubernetes", "proxy-url": proxy}),
        )
    };
    let (http, socks) = (
        Port::closed().relay(http_proxy),
        Port::closed().relay(socks_proxy),
    );
    assert_eq!(
        username(&client(behind(socks.url("socks5").into()))),
        "pulumi"
    );
    assert_eq!(socks.heard(), ["api.test"]);

    assert_eq!(
        username(&client(behind(
            http.url("http").replace("//", "//ann:p%40ss@").into()
        ))),
        "pulumi"
    );
    assert_says(
        &http.heard()[0],
        &["CONNECT api.test:6443", &BASE64.encode("ann:p@ss")],
    );

    let variables = [("https_proxy".to_owned(), http.url("http"))].into();
    let cluster = connect(
        Some(&behind(Value::Null)),
        &Environment {
            variables,
            ..Environment::default()
        },
    )
    .unwrap();
    assert_eq!(
        (username(&cluster), http.heard().len()),
        ("pulumi".into(), 2)
    );

    assert_eq!(
        username(&client(behind(http.behind_tls().url("https").into()))),
        "pulumi"
    );
    assert_says(&http.heard()[2], &["CONNECT api.test:6443"]);
}

//! Helm reaches the cluster through the plugin, and does not outlive it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;

use testbed::eventually;
use testbed::node::image;

use super::releases::{shop, with};
use super::*;

/// A site whose Helm runs `prelude` first, in a folder that is also the plugin's `TMPDIR`.
fn spied(folder: &Path, kubeconfig: &Path, prelude: &str) -> Site {
    let body = format!(
        "(cd '{}' && {prelude})\nexec '{}' \"$@\"",
        folder.display(),
        tools::helm().display()
    );
    let helm = script(&folder.join("helm"), &body);
    fs::create_dir(folder.join("tmp")).unwrap();
    let plugin = Plugin::launch(Which::Ours, kubeconfig, |command| {
        command
            .env("PULUMI_K8S_HELM_PATH", &helm)
            .env("TMPDIR", folder.join("tmp"));
    });
    let namespace = ControlPlane::shared().namespace("gateway");
    plugin
        .configure(json!({"namespace": namespace.name}))
        .unwrap();
    testbed::copy_dir(&data("shop"), &plugin.dir().join("shop")).unwrap();
    Site {
        namespace,
        plugin,
        helm: tools::helm(),
    }
}

#[test]
fn twenty_releases_log_in_once_and_helm_gets_no_credential() {
    let folder = tempfile::tempdir().unwrap();
    let user = ControlPlane::shared().plugin_user();
    let credential = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "kind": "ExecCredential",
        "status": {"token": user.token},
    });
    let logins = folder.path().join("logins");
    let login = format!("echo >> '{}'\necho '{credential}'", logins.display());
    let login = script(&folder.path().join("login"), &login);
    let mut kubeconfig = kube_yaml::document(&user.kubeconfig_text()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"exec": {
        "apiVersion": "client.authentication.k8s.io/v1",
        "interactiveMode": "Never",
        "command": login,
        "env": [{"name": "CLIENT_SECRET", "value": CANARY}],
    }});
    let kubeconfig = write(&folder.path().join("kubeconfig"), kubeconfig.to_string());

    let spy = tempfile::tempdir().unwrap();
    let prelude = r#"[ "$1" != install ] || { env; echo "$@"; cat "$KUBECONFIG"; } >> seen"#;
    let site = spied(spy.path(), &kubeconfig, prelude);
    thread::scope(|scope| {
        for number in 0..20 {
            let mut release = site.release();
            let name = json!({"name": format!("shop{number}")});
            let inputs = with(shop(json!({"replicas": 0})), name);
            scope.spawn(move || release.up(&inputs).unwrap());
        }
    });

    assert_eq!(site.namespace.list("apps/v1", "Deployment").len(), 20);
    assert_eq!(fs::read_to_string(logins).unwrap(), "\n");
    let seen = fs::read_to_string(spy.path().join("seen")).unwrap();
    let address = seen
        .lines()
        .find_map(|line| line.strip_prefix("HELM_KUBEAPISERVER="));
    let run_token = address.unwrap().split([':', '@']).nth(2).unwrap();
    for credential in [CANARY, &user.token] {
        assert_eq!(files_holding(spy.path(), credential), [] as [PathBuf; 0]);
    }
    assert_eq!(
        files_holding(site.plugin.dir(), run_token),
        [] as [PathBuf; 0]
    );
    assert!(!site.plugin.dir().join(".kube").exists());
}

#[test]
fn the_gateway_wants_its_token_and_a_hangup_ends_it_with_helm() {
    let folder = tempfile::tempdir().unwrap();
    let prelude = r#"echo "$PPID $$ $HELM_KUBEAPISERVER" > last"#;
    let site = spied(folder.path(), ControlPlane::shared().kubeconfig(), prelude);
    let endless = with(
        shop(json!({"image": image::NEVER_READY})),
        json!({"skipAwait": false}),
    );
    let mut release = site.release();
    thread::scope(|scope| {
        let install = scope.spawn(|| refusal(release.up(&endless)));
        site.namespace
            .wait_for("apps/v1", "Deployment", "shop", |_| true);
        let last = fs::read_to_string(folder.path().join("last")).unwrap();
        let [plugin, helm, address] = last.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{last}");
        };

        let host = address.rsplit('@').next().unwrap();
        assert!(host.starts_with("127.0.0.1:"), "{host}");
        let mut socket = TcpStream::connect(host).unwrap();
        let request = "GET /api/v1/secrets HTTP/1.1\r\nConnection: close\r\n\r\n";
        socket.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        assert!(reply.starts_with("HTTP/1.1 401"), "{reply}");

        output(Command::new("sh").args(["-c", "kill -HUP $0", plugin]));
        install.join().unwrap();
        eventually("Helm to end, and its files to go", || {
            let alive = Command::new("sh").args(["-c", "kill -0 $0", helm]).output();
            let files = fs::read_dir(folder.path().join("tmp")).unwrap().count();
            (!alive.unwrap().status.success() && files == 0).then_some(())
        });
    });
    assert_eq!(site.history(), ["failed"]);
}

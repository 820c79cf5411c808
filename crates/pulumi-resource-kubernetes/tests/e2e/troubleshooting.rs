//! What the plugin says of itself under the CLI: the trace of `--debug`, and misspelt settings.

use std::fs;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};
use testbed::tools::{self, Cli};
use testbed::{ControlPlane, Fault, FaultProxy, Run, Stack};

const CANARY: &str = "canary-5ecret-b1rd";
const PLAIN_VALUE: &str = "in-the-body-only";

const PROGRAM: &str = r#"
    import pulumi
    import pulumi_kubernetes as k8s

    password = pulumi.Config().require_secret("password")
    k8s.core.v1.Secret("login", string_data={"password": password})
    k8s.core.v1.ConfigMap(
        "settings",
        metadata={"name": "settings", "labels": {"team": "a"}},
        data={"mode": "in-the-body-only"},
    )
    k8s.helm.v4.Chart("site", chart="./site", values={"password": password})
"#;

const CHART_TEMPLATE: &str = "
apiVersion: v1
kind: ConfigMap
metadata: {name: site}
data: {password: {{ .Values.password | quote }} }
";

/// The proxy's kubeconfig, with its token handed out by a credential plugin. Also gives the token.
fn kubeconfig_with_plugin(proxy: &FaultProxy) -> (Value, String) {
    let text = fs::read_to_string(proxy.kubeconfig()).unwrap();
    let mut kubeconfig = kube_yaml::document(&text).unwrap();
    let token = ControlPlane::shared().plugin_user().token.clone();
    let api_version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": api_version, "kind": "ExecCredential", "status": {"token": token}});
    kubeconfig["users"][0]["user"] = json!({"exec": {
        "apiVersion": api_version,
        "interactiveMode": "Never",
        "command": "echo",
        "args": [credential.to_string()],
    }});
    (kubeconfig, token)
}

/// The debug lines that have all of these words.
fn lines<'a>(run: &'a Run, words: &[&str]) -> Vec<&'a str> {
    let debug = run.diagnostics.iter().filter(|it| it.severity == "debug");
    debug
        .map(|it| it.message.as_str())
        .filter(|line| words.iter().all(|word| line.contains(word)))
        .collect()
}

#[track_caller]
fn assert_traced(run: &Run, words: &[&str]) {
    assert!(
        !lines(run, words).is_empty(),
        "no line has {words:?}: {run}"
    );
}

fn debug_shows_requests_programs_and_reasons_but_no_secret(cli: Cli) {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("trace");
    let proxy = FaultProxy::start(cluster);
    let (kubeconfig, token) = kubeconfig_with_plugin(&proxy);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kubeconfig");
    fs::write(&path, kubeconfig.to_string()).unwrap();
    let stack = Stack::python(&path, PROGRAM)
        .with_cli(cli)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_config("kubernetes:namespace", &namespace.name);
    stack.set_secret("password", CANARY);
    stack.write(
        "site/Chart.yaml",
        "apiVersion: v2\nname: site\nversion: 1.0.0\n",
    );
    stack.write("site/templates/site.yaml", CHART_TEMPLATE);

    proxy.once(Fault::Refuse(429), |asked| {
        asked.method == "POST" && asked.target.contains("/secrets")
    });
    let up = stack
        .pulumi(&["up", "--yes", "--skip-preview", "--debug"])
        .success();
    let secrets = format!("POST /api/v1/namespaces/{}/secrets: ", namespace.name);
    assert_traced(&up, &[&secrets, "429 in ", "retrying", "throttling"]);
    assert_traced(&up, &[&secrets, "201 in "]);
    assert_traced(&up, &["echo (credential plugin)"]);
    assert_traced(&up, &["helm template"]);
    assert!(up.stdout.contains(&secrets), "{up}");
    let on_its_row = |it: &&testbed::Diagnostic| it.message.contains(&secrets);
    for diagnostic in up.diagnostics.iter().filter(on_its_row) {
        assert!(diagnostic.urn.ends_with("::login"), "{diagnostic:?}");
    }

    stack.edit("__main__.py", r#""team": "a""#, r#""team": "b""#);
    stack.edit("__main__.py", PLAIN_VALUE, "another-value");
    let preview = stack.pulumi(&["preview", "--debug"]).success();
    assert_traced(
        &preview,
        &["`data.mode` has a new value: replace, since the field counts as immutable"],
    );
    assert_traced(
        &preview,
        &["`metadata.labels.team` has a new value: update"],
    );
    assert_traced(&preview, &["Diff: replace", "deleted first"]);
    assert_traced(&preview, &["Diff: no change"]);

    for run in [&up, &preview] {
        for secret in [CANARY, &BASE64.encode(CANARY), &token] {
            assert!(!run.mentions(secret), "{run}");
        }
        // The program's SDK has debug lines of its own, and those have no resource.
        let of_resources = run.diagnostics.iter().filter(|it| !it.urn.is_empty());
        for diagnostic in of_resources {
            assert!(!diagnostic.message.contains(PLAIN_VALUE), "{diagnostic:?}");
        }
    }
}

#[test]
fn debug_under_the_oldest_cli() {
    debug_shows_requests_programs_and_reasons_but_no_secret(Cli::V3_125);
}

#[test]
fn debug_under_a_current_cli() {
    debug_shows_requests_programs_and_reasons_but_no_secret(Cli::V3_277);
}

#[test]
fn without_debug_the_plugin_sends_no_trace() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("quiet");
    let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "1"}});
    for (variable, is_traced) in [("false", false), ("", false), ("true", true)] {
        let plugin =
            testbed::Plugin::launch(testbed::Which::Ours, cluster.kubeconfig(), |command| {
                command.env("PULUMI_PROVIDER_DEBUG", variable);
            });
        plugin
            .configure(json!({"namespace": namespace.name}))
            .unwrap();
        plugin
            .object("it", &config_map)
            .preview(&config_map)
            .unwrap();
        assert_eq!(!plugin.logs().is_empty(), is_traced, "{:?}", plugin.logs());
    }
}

#[test]
fn a_misspelt_key_or_annotation_gets_a_warning_with_the_right_name() {
    let program = r#"
        import pulumi_kubernetes as k8s
        k8s.core.v1.ConfigMap("it", metadata={"annotations": {"pulumi.com/skipWait": "true"}})
    "#;
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("misspelt");
    let preview = Stack::python(cluster.kubeconfig(), program)
        .with_config("kubernetes:namespace", &namespace.name)
        .with_config("kubernetes:compactStat", "true")
        .preview();
    let warnings = preview.warnings();
    assert_eq!(warnings.len(), 2, "{warnings:?}");
    preview
        .assert_mentions("`kubernetes:compactStat` is not a setting, and has no effect. Did you mean `kubernetes:compactState`?")
        .assert_mentions("Did you mean `pulumi.com/skipAwait`?");
}

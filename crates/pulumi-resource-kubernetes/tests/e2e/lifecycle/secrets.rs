//! A canary secret must show nowhere.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube_types::Object;
use kube_types::object::LAST_APPLIED;
use serde_json::{Value, json};
use testbed::{ControlPlane, Op, Stack, exposed, secret};

use super::{Site, assert_says, container, deployment};

const CANARY: &str = "canary-7f3a9c1e5b";

#[track_caller]
fn assert_clean(text: &str, place: &str) {
    // Inside longer base64, the canary takes one of three forms, by its offset.
    let shifted = |offset: usize| {
        BASE64_STANDARD.encode(format!("{}{CANARY}", "x".repeat(offset)))[4..20].to_owned()
    };
    for form in [CANARY.to_owned(), shifted(0), shifted(1), shifted(2)] {
        assert!(
            !text.contains(&form),
            "{form} is in {place}: {}",
            text.lines().find(|line| line.contains(&form)).unwrap()
        );
    }
}

#[test]
fn a_canary_is_in_no_output_debug_log_or_state() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("canary");
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        canary = pulumi.Config().require_secret("canary")
        meta = lambda name: {"name": name, "namespace": "NAMESPACE", "labels": {"round": "1"}}
        k8s.core.v1.Secret("login", metadata=meta("login"), string_data={"password": canary})
        k8s.core.v1.ConfigMap("dsn", metadata=meta("dsn"), data={"dsn": pulumi.Output.concat("db://shop:", canary, "@db")})
        k8s.apps.v1.Deployment("web", metadata=meta("web"), spec={"replicas": 0, "selector": {"match_labels": {"app": "web"}}, "template": {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [{"name": "main", "image": "example.test/web", "env": [{"name": "PASSWORD", "value": canary}]}]}}})
        # BROKEN
    "#;
    let stack = Stack::python(
        cluster.kubeconfig(),
        &program.replace("NAMESPACE", &namespace.name),
    );
    stack.set_secret("canary", CANARY);
    let run = |args: &[&str], succeeds: bool| {
        let run =
            stack.pulumi(&[args, &["--debug", "--logtostderr", "--logflow", "-v=9"]].concat());
        assert_eq!(run.succeeded, succeeds, "{run}");
        assert_clean(
            &format!("{}\n{}\n{}", run.stdout, run.stderr, run.event_log),
            args[0],
        );
    };
    run(&["up", "--yes", "--diff"], true);

    // `kubectl apply` copies the data into an annotation.
    let login = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": CANARY}});
    stack.write("login.json", login.to_string());
    cluster.kubectl(&[
        "apply",
        "--namespace",
        &namespace.name,
        "-f",
        stack.dir().join("login.json").to_str().unwrap(),
    ]);
    run(&["refresh", "--yes", "--diff"], true);

    stack.edit("__main__.py", r#""round": "1""#, r#""round": "2""#);
    stack.edit(
        "__main__.py",
        "# BROKEN",
        r#"k8s.core.v1.ConfigMap("bad", metadata={**meta("bad"), "labels": {"a": pulumi.Output.concat(canary, "!")}})"#,
    );
    run(
        &[
            "up",
            "--yes",
            "--skip-preview",
            "--diff",
            "--continue-on-error",
        ],
        false,
    );
    let state = stack.export();
    assert_clean(&state.to_string(), "the state");
    assert_eq!(
        stack.resource("login")["outputs"].annotation(LAST_APPLIED),
        Some("[redacted]")
    );
}

fn login(field: &str, value: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, field: {"password": value}})
}

#[test]
fn an_error_about_a_secret_names_the_key_and_not_the_value() {
    let site = Site::with(json!({"enableSecretMutable": true}));
    for (bad, key) in [
        (login("data", CANARY.into()), "data.password"),
        (login("stringData", json!([CANARY])), "stringData.password"),
    ] {
        let error = site.plugin.object("login", &bad).up(&bad).unwrap_err();
        assert_clean(error.message(), "a check failure");
        assert_says(error, &[key]);
    }

    let mut resource = site.up("login", &login("stringData", "first".into()));
    site.namespace.apply(
        "rotator",
        login("data", BASE64_STANDARD.encode(CANARY).into()),
    );
    let error = resource
        .up(&login("stringData", "second".into()))
        .unwrap_err();
    assert_clean(&format!("{error} {:?}", site.plugin.logs()), "a conflict");
    assert_says(error, &["data.password", "rotator"]);

    let mut pull = login("stringData", "".into());
    (pull["type"], pull["stringData"]) = (
        "kubernetes.io/dockerconfigjson".into(),
        json!({".dockerconfigjson": CANARY}),
    );
    pull["metadata"]["name"] = "pull".into();
    let error = site.plugin.object("pull", &pull).up(&pull).unwrap_err();
    assert_clean(error.message(), "a refusal");
    assert_says(error, &[".dockerconfigjson"]);
}

#[test]
fn a_secret_stays_marked_through_a_refresh_and_its_unmarking_is_no_change() {
    let site = Site::new();
    let mut web = deployment();
    container(&mut web)["env"] = json!([{"name": "PASSWORD", "value": secret(CANARY)}]);
    let mut resource = site.up("web", &web);
    resource.refresh().unwrap();
    for stored in [
        &resource.inputs,
        &resource.outputs,
        &resource.outputs["__inputs"],
    ] {
        let containers = &stored["spec"]["template"]["spec"]["containers"];
        assert_eq!(*containers, secret(exposed(containers)));
    }
    assert_eq!(resource.preview(&exposed(&web)).unwrap().op, Op::Same);
}

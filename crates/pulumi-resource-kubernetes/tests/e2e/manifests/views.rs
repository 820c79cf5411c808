//! A Release's objects as rows in the tree of the real CLI.

use testbed::{Run, Stack};

use super::*;

const PROGRAM: &str = r#"
    import os
    import pulumi
    import pulumi_kubernetes as k8s

    values = {"replicas": 0, "greeting": os.environ.get("GREETING", "first")}
    if "SECRET" in os.environ:
        values["password"] = pulumi.Output.secret(os.environ["SECRET"])
    namespace = os.environ["NAMESPACE"]
    k8s.helm.v3.Release("shop", name="shop", namespace=namespace, chart="./shop", values=values,
                        skip_await=True, opts=pulumi.ResourceOptions(delete_before_replace=True))
    k8s.core.v1.ConfigMap("other", metadata={"namespace": namespace})
"#;

const RELEASE: &str = "urn:pulumi:dev::test::kubernetes:helm.sh/v3:Release::shop";
const OTHER: &str = "urn:pulumi:dev::test::kubernetes:core/v1:ConfigMap::other";
const LIST: &str = "The release's objects change";

const NEW_OBJECTS: [&str; 3] = ["create ConfigMap", "create Deployment", "create Secret"];

fn shop() -> Stack {
    let cluster = ControlPlane::shared();
    let stack = Stack::python(cluster.kubeconfig(), PROGRAM)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("NAMESPACE", cluster.namespace("views").name);
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    stack
}

/// The operation and the kind of each row under the Release, sorted.
fn rows(run: &Run) -> Vec<String> {
    let under_release = run.steps.iter().filter(|it| it.new["parent"] == RELEASE);
    let mut rows: Vec<_> = under_release
        .map(|step| format!("{} {}", step.op, step.token.rsplit(':').next().unwrap()))
        .collect();
    rows.sort();
    rows
}

/// The messages on the rows whose URN has this part.
fn said_on(run: &Run, part: &str) -> String {
    let on_row = run.diagnostics.iter().filter(|it| it.urn.contains(part));
    on_row.map(|it| it.message.clone() + "\n").collect()
}

/// A template that renders a ConfigMap for one greeting only.
fn only_for(greeting: &str) -> String {
    let object = config_map(greeting);
    format!("{{{{ if eq .Values.greeting \"{greeting}\" }}}}\n{object}{{{{ end }}}}")
}

#[test]
fn a_preview_has_a_row_for_each_object_and_the_state_has_none() {
    let mut stack = shop();
    for greeting in ["first", "second"] {
        stack.write(
            &format!("shop/templates/{greeting}.yaml"),
            only_for(greeting),
        );
    }
    let up = stack.pulumi(&["up", "--yes", "--diff"]).success();
    up.assert_mentions("+ kubernetes:apps/v1:Deployment: (create)")
        .assert_mentions("testbed/ready");
    assert!(!up.mentions(LIST), "{up}");

    stack.set_env("GREETING", "second");
    stack.set_env("PULUMI_EXPERIMENTAL", "true");
    let preview = stack.pulumi(&["preview", "--save-plan", "plan.json"]);
    let preview = preview.success();
    assert_eq!(
        rows(&preview),
        [
            "create ConfigMap",
            "refresh ConfigMap",
            "refresh Deployment"
        ]
    );
    let fields = said_on(&preview, "Release$kubernetes:core/v1:ConfigMap::shop:");
    assert_says(fields, &[r#"data.greeting: "first" => "second""#]);
    assert_eq!(
        said_on(&preview, RELEASE),
        format!("{LIST}:\n- ConfigMap first\n")
    );
    let up = stack.pulumi(&["up", "--yes", "--plan", "plan.json"]);
    assert_eq!(up.success().changes(), ["update shop"]);

    let state = stack.export();
    assert!(state["version"] == 3 && !state.to_string().contains("viewOf"));
    assert_eq!(rows(&stack.expect_no_changes()), [""; 0]);
    stack.use_plugin(Which::Oracle);
    stack.expect_no_changes();
    stack.destroy();
}

#[test]
fn rows_follow_targets_and_replacements() {
    let mut stack = shop();
    stack.up();
    stack.set_env("GREETING", "second");
    let preview = |flags: &[&str]| stack.pulumi(&[&["preview"], flags].concat()).success();
    assert_eq!(rows(&preview(&["--target", OTHER])), [""; 0]);
    assert_eq!(rows(&preview(&["--replace", RELEASE])), NEW_OBJECTS);
    let steps = preview(&["--target", RELEASE, "--refresh", "--json"]).json();
    assert_says(steps, &[r#"data.greeting: \"first\" => \"second\""#]);
}

#[test]
fn rows_keep_secrets() {
    let mut stack = shop().with_env("SECRET", CANARY);
    let revealing = config_map("named-{{ .Values.password }}")
        + "---\n"
        + &config_map("disguised")
        + "data:\n  a: {{ upper .Values.password }}";
    stack.write("shop/templates/revealing.yaml", revealing);
    let install = stack.preview();
    assert_eq!(rows(&install)[1..], NEW_OBJECTS);
    install.assert_mentions("+ ConfigMap named-[secret]");

    fs::remove_file(stack.dir().join("shop/templates/revealing.yaml")).unwrap();
    stack.up();
    stack.set_env("SECRET", format!("{CANARY}-2"));
    let upgrade = stack.preview();
    upgrade.assert_mentions("stringData.password: [secret] => [secret]");
    for run in [install, upgrade] {
        let everything = format!("{run}{}", run.event_log).to_lowercase();
        assert!(!everything.contains(CANARY), "{run}");
    }
}

#[test]
fn a_cli_without_views_gets_a_list() {
    let preview = shop().with_cli(tools::Cli::V3_125).preview();
    assert_eq!(rows(&preview), [""; 0]);
    assert_says(said_on(&preview, RELEASE), &[LIST, "+ Deployment shop"]);
}

#[test]
fn a_preview_starts_one_helm_process() {
    let programs = tempfile::tempdir().unwrap();
    let site = Site::with(recorded(programs.path(), &tools::helm()), json!({}));
    site.write("shop/crds/coupons.yaml", coupons().1);
    let log = programs.path().join("arguments");
    let mut release = site.release();
    for greeting in ["first", "second"] {
        let values = json!({"replicas": 0, "greeting": greeting});
        let inputs = json!({"chart": "./shop", "values": values, "skipAwait": true});
        fs::write(&log, "").unwrap();
        release.preview(&inputs).unwrap();
        let commands = fs::read_to_string(&log).unwrap();
        // A plugin asks for Helm's version once, whatever the number of releases.
        let for_release = commands.lines().filter(|it| !it.starts_with("version"));
        assert_eq!(for_release.count(), 1, "{commands}");
        release.up(&inputs).unwrap();
    }
}

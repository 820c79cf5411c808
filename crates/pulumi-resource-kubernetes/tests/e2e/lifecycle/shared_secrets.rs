//! A value that becomes secret, and a secret in the outputs of another resource.

use serde_json::{Value, json};
use testbed::tools::Cli;
use testbed::{ControlPlane, Op, Resource, Run, Stack, Which, secret};

use super::{Site, assert_says, config_map, container, deployment, start};
use crate::manifests::in_the_clear;

const CANARY: &str = "canary-7f3a9c1e5b";

fn shows(resource: &Resource, text: &str) -> bool {
    in_the_clear(&json!([resource.inputs, resource.outputs])).contains(text)
}

fn label(value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "dsn", "labels": {"a": value}}})
}

#[test]
fn a_value_that_becomes_secret_is_encrypted_with_no_write() {
    let site = Site::new();
    let plain = config_map("dsn", json!({"dsn": CANARY}));
    let mut owner = site.up("dsn", &plain);
    let mut patch = site.plugin.patch("label", &plain);
    patch.up(&label("1")).unwrap();
    assert!(shows(&owner, CANARY) && shows(&patch, CANARY));
    let before = site.live(&plain);

    let marked = config_map("dsn", json!({"dsn": secret(CANARY)}));
    let change = owner.up(&marked).unwrap();
    assert_eq!((change.op, change.paths().len()), (Op::Update, 0));
    let said = String::from_iter(site.plugin.logs().into_iter().map(|it| it.message));
    assert_says(said, &["plain text, at `data.dsn`"]);
    assert_eq!(owner.up(&marked).unwrap().op, Op::Same);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Update);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Same);
    assert!(!shows(&owner, CANARY) && !shows(&patch, CANARY));
    assert_eq!(site.live(&plain), before);
}

#[test]
fn a_secret_is_marked_in_a_patch_and_a_get_and_stays_so() {
    let site = Site::new();
    let marked = config_map(
        "dsn",
        json!({"dsn": secret(CANARY), "pin": secret("p1n"), "mode": "open"}),
    );
    let id = site.up("dsn", &marked).id;
    let copy = config_map("copy", json!({"url": format!("db://{CANARY}@db")}));
    site.namespace.create(copy);

    let mut patch = site.plugin.patch("label", &marked);
    patch.up(&label("1")).unwrap();
    let [mut got, mut got_copy] = ["got", "copy"].map(|name| site.plugin.object(name, &marked));
    got.import(&id).unwrap();
    got_copy.import(&id.replace("/dsn", "/copy")).unwrap();
    assert!(shows(&got, "open"));

    let later = start(Which::Ours, &site.platform, json!({}));
    let mut relabelled = patch.under(&later);
    relabelled.up(&label("2")).unwrap();
    for resource in [patch, got, got_copy, relabelled] {
        let mut refreshed = resource.under(&start(Which::Ours, &site.platform, json!({})));
        refreshed.refresh().unwrap();
        for state in [resource, refreshed] {
            assert!(
                !shows(&state, CANARY) && !shows(&state, "p1n"),
                "{}",
                state.outputs
            );
        }
    }
}

/// A stack whose program has a `namespace`, and the `TURN` that it is in.
fn stack_in(namespace: &str, program: &str, cli: Cli) -> Stack {
    Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_cli(cli)
        .with_config("kubernetes:namespace", namespace)
        .with_env("NAMESPACE", namespace)
        .with_env("CANARY", CANARY)
        .with_env("TURN", "1")
}

fn up(stack: &Stack) -> Run {
    let arguments = ["up", "--yes", "--skip-preview", "--diff"];
    stack.pulumi(&arguments).success()
}

#[track_caller]
fn assert_encrypted(stack: &Stack, texts: &[&str]) {
    for resource in stack.resources() {
        let saved = resource.to_string();
        assert!(!texts.iter().any(|it| saved.contains(it)), "{saved}");
    }
}

#[test]
fn the_update_that_encrypts_follows_an_import_replaces_nothing_and_prints_no_old_data() {
    let program = r#"
        import os, pulumi, pulumi_kubernetes as k8s
        from pulumi import Output, ResourceOptions
        mark = Output.secret if os.environ["TURN"] == "2" else str
        options = ResourceOptions(replace_on_changes=["*"])
        k8s.core.v1.ConfigMap("dsn", data={"dsn": mark(os.environ["CANARY"])}, opts=options)
        k8s.core.v1.PodTemplate("pod", opts=options,
            template={"spec": {"containers": [{"name": "main", "image": "web", "args": [mark("arg!")]}]}})
        k8s.core.v1.ConfigMap("old", metadata={"name": "old"}, data={"pin": Output.secret("pin!")},
            opts=ResourceOptions(import_=os.environ["NAMESPACE"] + "/old"))
    "#;
    for cli in [Cli::V3_125, Cli::V3_277] {
        let namespace = ControlPlane::shared().namespace("encrypting");
        let imported = namespace.create(config_map("old", json!({"pin": "pin!"})));
        let mut stack = stack_in(&namespace.name, program, cli);
        up(&stack);
        let mut expected = vec!["update dsn", "update pod"];
        match cli {
            // It fails an import that needs an update.
            Cli::V3_125 => expected.insert(1, "update old"),
            Cli::V3_277 => assert_encrypted(&stack, &["pin!"]),
        }

        stack.set_env("TURN", "2");
        let preview = stack.pulumi(&["preview", "--diff"]).success();
        let texts = [CANARY, "arg!", "pin!"];
        assert!(
            !texts.iter().any(|it| preview.stdout.contains(it)),
            "{preview}"
        );
        let run = up(&stack);
        assert_eq!(run.changes(), expected);
        assert!(!run.stdout.contains(CANARY), "{run}");
        assert_encrypted(&stack, &texts);
        assert_eq!(namespace.get("v1", "ConfigMap", "old"), Some(imported));
    }
}

#[test]
fn a_secret_is_marked_by_a_resource_that_comes_before_its_owner() {
    // From the second turn, the resource that declares a secret waits for those that see it.
    let program = r#"
        import os, pulumi, pulumi_kubernetes as k8s
        from pulumi import Output, ResourceOptions
        turn, namespace = os.environ["TURN"], os.environ["NAMESPACE"]
        meta = lambda name: {"name": name, "labels": {"turn": turn}}
        owner = k8s.core.v1.ConfigMap("owner", metadata=meta("patched"))
        before = [owner]
        if turn == "2":
            before.append(k8s.core.v1.ConfigMapPatch("label", metadata=meta("pin")))
            before.append(k8s.core.v1.ConfigMap.get("got", namespace + "/pin"))
            before.append(k8s.core.v1.ConfigMap.get("copy", namespace + "/copy"))
        after = ResourceOptions(depends_on=before)
        k8s.core.v1.ConfigMapPatch("patch", metadata={"name": "patched"}, data={"pin": Output.secret("pin!")}, opts=after)
        data = {"pin": Output.secret("pin!"), "dsn": Output.secret(os.environ["CANARY"])}
        pin = k8s.core.v1.ConfigMap("pin", metadata={"name": "pin"}, data=data, opts=after)
        if turn == "1":
            k8s.core.v1.ConfigMap.get("copy", pin.id.apply(lambda _: namespace + "/copy"))
    "#;
    let namespace = ControlPlane::shared().namespace("order");
    namespace.create(config_map("copy", json!({"dsn": CANARY})));
    let mut stack = stack_in(&namespace.name, program, Cli::V3_277);
    up(&stack);
    stack.set_env("TURN", "2");
    let run = up(&stack);
    assert!(
        !run.stdout.contains("pin!") && !run.stdout.contains(CANARY),
        "{run}"
    );
    assert_encrypted(&stack, &["pin!", CANARY]);
    stack.expect_no_changes();
}

#[test]
fn managed_fields_spell_out_no_secret() {
    let site = Site::new();
    let mut web = deployment();
    container(&mut web)["env"] = json!([{"name": "KEY", "value": secret(CANARY)}]);
    assert!(shows(&site.up("plain", &web), "managedFields"));

    web["metadata"]["name"] = "short".into();
    container(&mut web)["env"] = json!([{"name": secret("QZX"), "value": "1"}]);
    assert!(!shows(&site.up("short", &web), "QZX"));

    web["metadata"]["name"] = "named".into();
    container(&mut web)["env"] = json!([{"name": secret(CANARY), "value": "1"}]);
    let roles = config_map("roles", secret(json!({CANARY: "admin"})));
    let users = config_map("users", secret(json!({"alice": "admin"})));
    assert!(!shows(&site.up("users", &users), "alice"));
    for (name, object) in [("named", web), ("roles", roles)] {
        let mut resource = site.up(name, &testbed::exposed(&object));
        assert_eq!(resource.up(&object).unwrap().op, Op::Update);
        let mut refreshed = resource.under(&start(Which::Ours, &site.platform, json!({})));
        refreshed.refresh().unwrap();
        assert!(!shows(&resource, CANARY) && !shows(&refreshed, CANARY));
        assert_eq!(refreshed.preview(&object).unwrap().op, Op::Same);
    }
}

#[test]
fn a_diff_names_no_key_of_a_secret_map() {
    let site = Site::new();
    let roles = |key: &str| config_map("roles", secret(json!({key: "admin", "mode": key})));
    let change = site
        .up("roles", &roles(CANARY))
        .preview(&roles("canary-2"))
        .unwrap();
    assert_eq!(change.op, Op::Replace);
    assert_eq!(change.paths(), [r#"data["[secret]"]"#]);
    let said = format!("{:?} {:?}", change.diff, site.plugin.logs());
    assert!(!said.contains("canary-"), "{said}");
}

#[test]
fn a_secret_that_another_provider_writes_after_the_state_was_read_is_marked() {
    let program = r#"
        import os, pulumi, pulumi_kubernetes as k8s
        from pulumi import Output, ResourceOptions
        namespace, ConfigMap = os.environ["NAMESPACE"], k8s.core.v1.ConfigMap
        first = ConfigMap.get("first", namespace + "/old")
        ConfigMap("imported", metadata={"name": "kept"}, data={"dsn": pulumi.Config().require_secret("dsn")},
            opts=ResourceOptions(import_=namespace + "/kept"))
        other = ResourceOptions(provider=k8s.Provider("other", namespace=namespace), depends_on=[first])
        pin = ConfigMap("pin", metadata={"name": "pin"}, data={"pin": Output.secret("pin!")}, opts=other)
        release = k8s.helm.v3.Release("app", name="app", chart="./app", values={"pin": Output.secret("pin!")}, opts=other)
        after = ResourceOptions(depends_on=[pin, release])
        for name in ["pin", "app"]:
            k8s.core.v1.ConfigMapPatch("label-" + name, metadata={"name": name, "labels": {"a": "b"}}, opts=after)
    "#;
    let namespace = ControlPlane::shared().namespace("providers");
    namespace.create(config_map("old", json!({})));
    namespace.create(config_map("kept", json!({"dsn": CANARY})));
    let stack = stack_in(&namespace.name, program, Cli::V3_277)
        .with_env("PULUMI_K8S_HELM_PATH", testbed::tools::helm());
    stack.set_secret("dsn", CANARY);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    let data = json!({"pin": "{{ upper .Values.pin }}", "mode": "in-the-open"});
    stack.write(
        "app/templates/map.yaml",
        config_map("app", data).to_string(),
    );
    let run = up(&stack);
    // Nothing but the stack's configuration tells the import of its secret.
    assert_eq!(
        run.changes()
            .iter()
            .filter(|it| it.contains("imported"))
            .count(),
        1,
        "{run}"
    );
    assert_encrypted(&stack, &["pin!", "PIN!", CANARY]);
    assert_eq!(
        stack.resource("label-app")["outputs"]["data"]["mode"],
        "in-the-open"
    );
}

#[test]
fn a_patch_that_missed_the_run_in_which_a_value_became_secret_encrypts_it_later() {
    let site = Site::new();
    let plain = config_map("dsn", json!({"dsn": CANARY}));
    let mut owner = site.up("dsn", &plain);
    let mut patch = site.plugin.patch("label", &plain);
    patch.up(&label("1")).unwrap();
    let marked = config_map("dsn", json!({"dsn": secret(CANARY)}));
    owner.up(&marked).unwrap();

    let later = start(Which::Ours, &site.platform, json!({}));
    assert_eq!(owner.under(&later).up(&marked).unwrap().op, Op::Same);
    let mut patch = patch.under(&later);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Update);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Same);
    assert!(!shows(&patch, CANARY));
}

#[test]
fn an_annotation_that_copies_a_secret_is_encrypted() {
    let site = Site::new();
    let copy = json!({"stringData": {"pin": CANARY}}).to_string();
    let annotations = json!({"kapp.k14s.io/original": copy, "team": "in-the-open"});
    let object = json!({
        "apiVersion": "v1", "kind": "Secret", "stringData": {"pin": CANARY},
        "metadata": {"name": "login", "annotations": annotations},
    });
    site.namespace.create(object.clone());
    let mut imported = site.plugin.object("login", &object);
    let id = format!("{}/login", site.namespace.name);
    imported.import(&id).unwrap();
    assert!(!shows(&imported, CANARY) && shows(&imported, "in-the-open"));
}

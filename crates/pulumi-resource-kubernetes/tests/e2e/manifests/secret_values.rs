//! A chart's secrets, where no search for them would find them.

use testbed::{Op, Stack, secret};

use super::*;

/// The template makes this of [`CANARY`].
const DISGUISED: &str = "CANARY-5ECRET-B1RD";

fn disguise(site: &Site, expression: &str) {
    let data = format!(
        "data:\n  mixed: \"{{{{ .Values.greeting }}}} {{{{ {expression} }}}}\"\n  plain: open\n"
    );
    site.write(
        "shop/templates/disguise.yaml",
        config_map("a-disguise") + &data,
    );
}

fn shop(values: Value) -> Value {
    let mut inputs =
        json!({"chart": "./shop", "name": "shop", "skipAwait": true, "values": values});
    inputs["values"]["replicas"] = 0.into();
    inputs
}

fn state(release: &Resource) -> String {
    in_the_clear(&json!([release.inputs, release.outputs]))
}

#[test]
fn whatever_a_chart_makes_of_a_secret_is_secret() {
    let site = Site::new();
    let render = |password: Value| {
        let chart = json!({"chart": "./shop", "values": {"password": password}});
        site.construct(CHART, chart).unwrap().inputs("ConfigMap")["data"].take()
    };
    for function in ["urlquery", "upper", "sha256sum", "len", "trunc 2", "b32enc"] {
        disguise(&site, &format!(".Values.password | {function}"));
        let plain = render("p@ss w/rd".into());
        let expected = json!({"mixed": secret(plain["mixed"].clone()), "plain": "open"});
        assert_eq!(render(secret("p@ss w/rd")), expected, "{function}");
    }

    // A chart that takes no stand-in is secret throughout.
    let schema = json!({"properties": {"password": {"enum": [CANARY]}}});
    site.write("shop/values.schema.json", schema.to_string());
    assert_eq!(in_the_clear(&render(secret(CANARY))), "[secret]");
}

fn their_secret(site: &Site, key: &str) {
    site.namespace.create(json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "theirs"},
        "stringData": {"key": key, "greeting": "hello"},
    }));
}

#[test]
fn whatever_a_chart_makes_of_a_secret_that_it_looks_up_is_secret() {
    const THEIRS: &str = "(lookup `v1` `Secret` .Release.Namespace `theirs`)";
    let listed = "(first (lookup `v1` `Secret` .Release.Namespace ``).items).data.key | sha1sum";
    let render = |site: &Site, expression: &str| {
        disguise(site, expression);
        let family = site.construct(CHART, json!({"chart": "./shop"}));
        family.map(|it| in_the_clear(&it.inputs("ConfigMap")["data"]))
    };
    let marked = r#"{"mixed": [secret], "plain": "open"}"#;
    let sites = Site::under_each_helm();
    for site in &sites {
        their_secret(site, CANARY);
        let copied = format!("{THEIRS}.data.key | b64dec | upper");
        assert_eq!(render(site, &copied).unwrap(), marked);
    }

    let [site, ..] = sites;
    // It takes no stand-in, as a chart that parses a certificate takes none.
    let picky = format!(
        "with {THEIRS}.data }}}}{{{{ if ne (b64dec .key | sha1sum) (sha1sum `{CANARY}`) }}}}\
         {{{{ fail `bad` }}}}{{{{ end }}}}{{{{ .key }}}}{{{{ end"
    );
    let made_up = "(lookup `v1` `Secret` .Release.Namespace `none`).data | default (uuidv4)";
    for expression in [listed, &picky, made_up] {
        assert_eq!(render(&site, expression).unwrap(), marked, "{expression}");
    }
    // The chart's plain values hold this one.
    let public = render(&site, &format!("{THEIRS}.data.greeting | b64dec"));
    assert_says(public.unwrap(), &["hello hello"]);
    let error = refusal(render(&site, &format!("fail (b64dec {THEIRS}.data.key)")));
    assert!(
        error.contains("[secret]") && !error.contains(CANARY),
        "{error}"
    );

    // The older Chart's `lookup` sees no cluster.
    disguise(&site, &format!("len {THEIRS}"));
    let options =
        json!({"path": "./shop", "release_name": "app", "namespace": site.namespace.name});
    let arguments = json!({"jsonOpts": options.to_string()});
    let rendered = site.plugin.invoke("kubernetes:helm:template", &arguments);
    assert_says(rendered.unwrap(), &["hello 0"]);
}

#[test]
fn a_refusal_quotes_nothing_that_a_template_made_of_a_secret() {
    let looked_up = "(lookup `v1` `Secret` .Release.Namespace `theirs`).data.key | b64dec";
    let refused = |expression: &str| {
        config_map("refused") + &format!("  labels: {{a: '{{{{ {expression} | upper }}}}!'}}\n")
    };
    for (expression, password) in [
        (".Values.password", secret(CANARY)),
        (looked_up, json!("none")),
    ] {
        let site = Site::with(tools::helm(), json!({"runHelmHooks": true}));
        their_secret(&site, CANARY);
        let inputs = shop(json!({"password": password}));
        site.write("shop/templates/refused.yaml", refused(expression));
        let of_release = refusal(site.release().up(&inputs));

        // Another plugin has not seen that.
        let config = json!({"runHelmHooks": true});
        let site = Site::start(Which::Ours, site.namespace, tools::helm(), config);
        let hook = refused(expression) + "  annotations: {helm.sh/hook: pre-install}";
        site.write("shop/templates/refused.yaml", hook);
        let family = site.construct(CHART, inputs).unwrap();
        let step = family.0.iter().find(|it| it.name.ends_with("pre-hooks"));
        let step = to_json(step.unwrap().inputs.clone());
        let of_hook = refusal(site.plugin.object("step", &step).up(&step));
        for error in [of_release, of_hook] {
            assert_says(&error, &["refused", r#"Invalid value: "[secret]""#]);
            assert!(!error.contains(DISGUISED), "{error}");
        }
    }
}

#[test]
fn the_record_of_hooks_holds_no_plain_checksum_of_a_secret() {
    let site = Site::with(tools::helm(), json!({"runHelmHooks": true}));
    let stamp = |password: Value| {
        let family = site.construct(CHART, shop(json!({"password": password})));
        let mut steps = family.unwrap().0.into_iter();
        let step = steps.find(|it| it.name.ends_with("pre-hooks")).unwrap();
        let step = testbed::exposed(&to_json(step.inputs));
        let stamp = step["metadata"]["annotations"]["pulumi.com/hooks-ran-for"].as_str();
        Vec::from_iter(stamp.unwrap().split('/').map(str::to_owned))
    };
    let [plain, first, second] = [json!(CANARY), secret(CANARY), secret(CANARY)].map(&stamp);
    for part in [0, 1] {
        assert!(first[part] != plain[part] && first[part] != second[part]);
    }
    // The one part that has no key is the same for any secret.
    assert_eq!(first[4], stamp(secret("another"))[4]);
}

#[test]
fn a_key_of_a_secret_map_is_in_no_child_and_no_diff() {
    let site = Site::new();
    let template = config_map("a-roles") + "data: {{ toJson .Values.roles }}";
    site.write("shop/templates/roles.yaml", template);
    let roles = |key: &str| shop(json!({"roles": secret(json!({key: "admin"}))}));
    let child = site
        .construct(CHART, roles(CANARY))
        .unwrap()
        .inputs("ConfigMap");
    assert_eq!(in_the_clear(&child["data"]), "[secret]");

    let mut release = site.release();
    release.up(&roles(CANARY)).unwrap();
    let change = release.preview(&roles("canary-2")).unwrap();
    assert_eq!(change.paths(), [r#"values.roles["[secret]"]"#]);
    assert!(!site.said().contains("canary-"), "{}", site.said());
}

#[test]
fn only_a_secret_costs_another_render() {
    let folder = tempfile::tempdir().unwrap();
    let site = Site::with(recorded(folder.path(), &tools::helm()), json!({}));
    for (password, total) in [(json!(CANARY), 1), (secret(CANARY), 3)] {
        let chart = json!({"chart": "./shop", "values": {"password": password}});
        site.construct(CHART, chart).unwrap();
        let calls = fs::read_to_string(folder.path().join("arguments")).unwrap();
        let renders = calls.lines().filter(|line| line.starts_with("template"));
        assert_eq!(renders.count(), total, "{calls}");
    }
}

#[test]
fn a_preview_prints_nothing_that_could_come_from_a_secret_or_a_lookup() {
    let looked_up =
        r#"(lookup `v1` `Secret` .Release.Namespace `theirs`).data.key | b64dec | upper"#;
    for (expression, password) in [
        (".Values.password | upper", secret(CANARY)),
        (looked_up, json!("none")),
    ] {
        let site = Site::new();
        site.namespace.create(json!({
            "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "theirs"},
            "stringData": {"key": CANARY},
        }));
        disguise(&site, expression);
        let mut release = site.release();
        release.up(&shop(json!({"password": password}))).unwrap();
        let edited = shop(json!({"password": password, "greeting": "bye"}));
        release.preview(&edited).unwrap();
        disguise(&site, "1");
        release.preview(&edited).unwrap();
        let said = site.said();
        assert_says(
            &said,
            &["data.mixed: [secret] => [secret]", r#""hello" => "bye""#],
        );
        assert!(!said.contains(DISGUISED), "{said}");
    }
}

#[test]
fn a_key_that_a_release_makes_of_a_secret_is_in_no_preview_and_no_patch() {
    let site = Site::new();
    let keyed = "data: { {{ upper .Values.pin }}: a, motd.txt: {{ .Values.greeting }} }
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: keyed}, secrets: [{name: {{ upper .Values.pin }} }]}";
    site.write("shop/templates/keyed.yaml", config_map("keyed") + keyed);
    let mut release = site.release();
    release.up(&shop(json!({"pin": secret("qzx")}))).unwrap();
    let edited = shop(json!({"pin": secret("qzy"), "greeting": "bye"}));
    release.preview(&edited).unwrap();
    let said = site.said();
    assert_says(&said, &[r#"data["[secret]"]"#, r#"data["motd.txt"]"#]);
    assert!(!said.contains("QZ"), "{said}");

    let label = json!({
        "apiVersion": "v1", "kind": "ServiceAccount",
        "metadata": {"name": "keyed", "labels": {"a": "b"}},
    });
    let mut patch = site.plugin.patch("label", &label);
    patch.up(&label).unwrap();
    assert!(!state(&patch).contains("QZ"), "{}", state(&patch));

    let edit = json!({"data": {"QZX": "by-hand"}});
    site.namespace.patch("v1", "ConfigMap", "keyed", edit);
    release.refresh().unwrap();
    let said = site.said() + &state(&release);
    assert_says(&said, &[r#"has changed: data["[secret]"]"#]);
    assert!(!said.contains("QZ"), "{said}");
}

#[test]
fn a_value_that_becomes_secret_is_encrypted_with_no_upgrade() {
    let site = Site::new();
    let mut release = site.release();
    release.up(&shop(json!({"password": CANARY}))).unwrap();
    let marked = shop(json!({"password": secret(CANARY)}));
    assert_eq!(release.up(&marked).unwrap().op, Op::Update);
    assert!(!state(&release).contains(CANARY));
    assert_eq!(release.up(&marked).unwrap().op, Op::Same);
    release.refresh().unwrap();
    assert!(!state(&release).contains(CANARY));
    assert_eq!(release.outputs["status"]["revision"], 1);
}

#[test]
fn values_that_only_helm_knows_are_secret() {
    let site = Site::new();
    let mut release = site.release();
    let declared = shop(json!({"greeting": "mine"}));
    release.up(&declared).unwrap();
    let set = format!("password={CANARY},greeting={CANARY}");
    site.helm(&["upgrade", "shop", "./shop", "--reuse-values", "--set", &set]);
    release
        .preview(&shop(json!({"greeting": "other"})))
        .unwrap();
    release.refresh().unwrap();
    assert!(!state(&release).contains(CANARY), "{}", state(&release));

    let mut imported = site.release();
    imported.import(&release.id).unwrap();
    assert!(!state(&imported).contains(CANARY), "{}", state(&imported));

    release.preview(&declared).unwrap();
    release.up(&declared).unwrap();
    assert_eq!(release.outputs["values"], declared["values"]);
    assert!(!site.said().contains(CANARY), "{}", site.said());
}

#[test]
fn whatever_a_chart_makes_of_the_keys_of_a_secret_map_is_secret() {
    let site = Site::new();
    disguise(&site, "keys .Values.roles | first | upper");
    let roles = secret(json!({CANARY: true}));
    let family = site.construct(CHART, shop(json!({"roles": roles})));
    assert_eq!(
        in_the_clear(&family.unwrap().inputs("ConfigMap")["data"]),
        r#"{"mixed": [secret], "plain": "open"}"#
    );
}

#[test]
fn a_secret_in_objs_stays_where_it_is_whatever_its_type() {
    let site = Site::new();
    let account = |name: Value, mounts: Value| {
        json!({
            "apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name},
            "automountServiceAccountToken": mounts,
        })
    };
    let list = |item: Value| json!({"apiVersion": "v1", "kind": "List", "items": [item]});
    let plain = account("web".into(), true.into());
    let marked = account("web".into(), secret(true));
    for (objs, expected) in [
        (json!([marked]), secret(true)),
        (json!([secret(plain.clone())]), secret(true)),
        (secret(json!([{}, plain])), secret(true)),
        (json!([list(marked.clone())]), secret(true)),
        (json!([secret(list(plain.clone()))]), secret(true)),
        (json!([account(secret("web"), true.into())]), json!(true)),
    ] {
        let inputs = json!({"objs": objs, "yaml": config_map("open") + "immutable: true"});
        let family = site.construct(GROUP, inputs).unwrap();
        let child = family.inputs("ServiceAccount");
        assert_eq!(child["automountServiceAccountToken"], expected, "{objs}");
        assert_eq!(child["metadata"]["name"], "web");
        assert_eq!(family.inputs("ConfigMap")["immutable"], true);
    }

    let data = secret(json!({"alice": ""}));
    let map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
    let family = site.construct(GROUP, json!({"objs": [map]})).unwrap();
    assert_eq!(family.inputs("ConfigMap")["data"], data);
}

#[test]
fn a_get_and_a_patch_of_a_release_s_object_mark_what_its_chart_made_of_a_secret() {
    let site = Site::new();
    disguise(&site, ".Values.password | upper");
    let mut release = site.release();
    release.up(&shop(json!({"password": CANARY}))).unwrap();
    let label = json!({
        "apiVersion": "v1", "kind": "ConfigMap",
        "metadata": {"name": "a-disguise", "labels": {"a": "b"}},
    });
    let mut patch = site.plugin.patch("label", &label);
    patch.up(&label).unwrap();
    assert_says(state(&patch), &[DISGUISED]);

    release
        .up(&shop(json!({"password": secret(CANARY)})))
        .unwrap();
    assert_eq!(patch.up(&label).unwrap().op, Op::Update);
    assert_eq!(patch.up(&label).unwrap().op, Op::Same);
    let get = |name: &str| {
        let mut got = site.plugin.object("got", &label);
        let id = format!("{}/{name}", site.namespace.name);
        got.import(&id).unwrap();
        got
    };
    for resource in [patch, get("a-disguise")] {
        assert!(!state(&resource).contains(DISGUISED));
        assert_eq!(resource.outputs["data"]["plain"], "open");
    }

    // With no chart, any field may come from the secret.
    release
        .up(&shop(json!({"password": secret(CANARY)})))
        .unwrap();
    fs::remove_dir_all(site.plugin.dir().join("shop")).unwrap();
    let got = get("a-disguise");
    assert_eq!(got.outputs["data"]["plain"], secret("open"));
    assert_eq!(got.outputs["metadata"]["name"], "a-disguise");
}

#[test]
fn a_get_that_comes_before_its_release_marks_the_same_and_so_does_one_of_a_pod() {
    let program = r#"
        import os, pulumi, pulumi_kubernetes as k8s
        namespace = os.environ["NAMESPACE"]
        before = []
        if pod := os.environ.get("POD"):
            before.append(k8s.core.v1.Pod.get("pod", f"{namespace}/{pod}"))
            before.append(k8s.apps.v1.Deployment.get("got", f"{namespace}/shop"))
        k8s.helm.v3.Release("shop", name="shop", chart="./shop",
            values={"greeting": pulumi.Output.secret("hi")}, opts=pulumi.ResourceOptions(depends_on=before))
    "#;
    let namespace = ControlPlane::shared().namespace("got");
    let mut stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("NAMESPACE", &namespace.name)
        .with_config("kubernetes:namespace", &namespace.name);
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    stack.up();
    let pod = &namespace.list("v1", "Pod")[0]["metadata"];
    stack.set_env("POD", pod["name"].as_str().unwrap());
    stack.up();
    let sum = pod["annotations"]["greeting-sum"].as_str().unwrap();
    assert!(!stack.export().to_string().contains(sum));
    assert_eq!(stack.resource("got")["outputs"]["spec"]["replicas"], 1);
}

#[test]
fn an_older_chart_s_passwords_are_found_though_its_sdk_takes_their_marks_off() {
    let program = r#"
        import os, pulumi, pulumi_kubernetes as k8s
        def rename(object, _):
            object["metadata"]["name"] += "-renamed"
        def chart(name, password, transformations=None):
            values = {"rootPassword": pulumi.Output.secret(password), "mode": "in-the-open"}
            options = k8s.helm.v3.LocalChartOpts(path="./app", values=values, transformations=transformations)
            k8s.helm.v3.Chart(name, options)
        chart("kept", "hidden-kept")
        chart("changed", "hidden-" + os.environ["TURN"], [rename])
    "#;
    let template = config_map("{{ .Release.Name }}")
        + "data:\n{{- range $key, $value := .Values }}\n  {{ $key }}: {{ upper $value }}\n{{- end }}";
    let namespace = ControlPlane::shared().namespace("older");
    let mut stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_plugin(Which::Oracle)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("TURN", "first")
        .with_config("kubernetes:namespace", &namespace.name);
    let metadata = "{apiVersion: v2, name: app, version: 1.0.0}";
    stack.write("app/Chart.yaml", metadata);
    stack.write("app/templates/map.yaml", &template);
    stack.up();
    assert_says(stack.export(), &["HIDDEN-KEPT", "HIDDEN-FIRST"]);

    stack.use_plugin(Which::Ours);
    stack.expect_no_changes();
    stack.set_env("TURN", "second");
    let run = stack.pulumi(&["up", "--yes", "--skip-preview", "--diff"]);
    assert!(!run.success().mentions("HIDDEN-SECOND"));
    assert!(!stack.export().to_string().contains("HIDDEN-SECOND"));
    stack.refresh();
    let saved = stack.export().to_string();
    assert!(!saved.contains("HIDDEN"), "{saved}");
    assert_says(saved, &["IN-THE-OPEN"]);
    stack.expect_no_changes();
}

#[test]
fn the_stack_s_secrets_are_found_in_an_older_chart_and_group_under_any_key() {
    let program = r#"
        import json, os, pulumi, pulumi_kubernetes as k8s
        config = pulumi.Config()
        def chart(name, motto):
            values = {"motto": motto, "mode": "in-the-open"}
            return k8s.helm.v3.Chart(name, k8s.helm.v3.LocalChartOpts(path="./app", values=values))
        def text(name, motto):
            data = {"motto": motto, "mode": "in-the-open"}
            return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
        first = chart("set", config.require_secret("motto"))
        chart("public", "no-secret-at-all")
        k8s.yaml.ConfigGroup("part", yaml=[config.require_secret("motto").apply(lambda it: text("part", it))])
        k8s.yaml.ConfigGroup("whole", yaml=[config.require_secret("manifest")])
        if os.environ["TURN"] == "second":
            # It is read after the children above have had the state read.
            after = first.resources.apply(lambda _: os.environ["NAMESPACE"] + "/theirs")
            got = k8s.core.v1.Secret.get("got", pulumi.Output.unsecret(after))
            chart("late", got.data["key"])
    "#;
    let template = config_map("{{ .Release.Name }}")
        + "data:\n{{- range $key, $value := .Values }}\n  {{ $key }}: {{ upper $value }}\n{{- end }}";
    let site = Site::new();
    their_secret(&site, "hidden-late");
    let mut stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_plugin(Which::Oracle)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("TURN", "first")
        .with_env("NAMESPACE", &site.namespace.name)
        .with_config("kubernetes:namespace", &site.namespace.name);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    stack.write("app/templates/map.yaml", &template);
    stack.set_secret("motto", "hidden-motto");
    stack.set_secret(
        "manifest",
        &(config_map("whole") + "data: {a: hidden-whole}"),
    );
    stack.up();
    assert_says(
        stack.export(),
        &["HIDDEN-MOTTO", "hidden-motto", "hidden-whole"],
    );

    stack.use_plugin(Which::Ours);
    stack.set_env("TURN", "second");
    let run = stack.up();
    run.assert_mentions("The state holds a secret in plain text");
    assert_eq!(run.warnings(), [] as [&str; 0]);
    let updates = run
        .changes()
        .into_iter()
        .filter(|it| it.starts_with("update"));
    assert_eq!(updates.count(), 3, "{run}");
    let saved = stack.export().to_string();
    let late = site.namespace.get("v1", "ConfigMap", "late").unwrap();
    for hidden in ["HIDDEN", "hidden", late["data"]["motto"].as_str().unwrap()] {
        assert!(!saved.contains(hidden), "{hidden}: {saved}");
    }
    assert_says(saved, &["IN-THE-OPEN", "in-the-open", "NO-SECRET-AT-ALL"]);
    stack.use_cli(testbed::tools::Cli::V3_125);
    stack.pulumi(&["stack", "select", "dev"]).success();
    assert_eq!(stack.expect_no_changes().warnings(), [] as [&str; 0]);
}

#[test]
fn an_older_group_is_all_secret_if_the_cli_does_not_show_the_stack_s_secrets() {
    let site = Site::new();
    let inputs = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"motto": CANARY},
    });
    let token = "kubernetes:yaml:ConfigGroup$kubernetes:core/v1:ConfigMap";
    let mut child = site.plugin.resource(token, "a");
    child.up(&inputs).unwrap();
    assert!(!state(&child).contains(CANARY));
    assert_says(site.said(), &["The stack's secrets cannot be read"]);
}

#[test]
fn a_config_file_s_secrets_are_found_when_the_program_has_a_folder_of_its_own() {
    let namespace = ControlPlane::shared().namespace("config-file");
    let program = r#"
        import json, pulumi, pulumi_kubernetes as k8s
        def text(motto):
            data = {"motto": motto, "mode": "in-the-open"}
            return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data})
        k8s.yaml.ConfigGroup("group", yaml=[pulumi.Config().require_secret("motto").apply(text)])
    "#;
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write("src/__main__.py", stack.read("__main__.py"));
    stack.write("Pulumi.yaml", "{name: test, runtime: python, main: src/}");
    stack.write("live.yaml", stack.read("Pulumi.dev.yaml"));
    let file = "--config-file=live.yaml";
    let set = ["config", "set", file, "--secret", "motto", CANARY];
    stack.pulumi(&set).success();
    let up = ["up", "--yes", "--skip-preview", file];
    stack.pulumi(&up).success();
    let saved = stack.export().to_string();
    assert!(!saved.contains(CANARY), "{saved}");
    assert_says(saved, &["in-the-open"]);
}

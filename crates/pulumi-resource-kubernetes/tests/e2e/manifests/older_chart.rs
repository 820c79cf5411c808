//! The function behind the older Chart, against the oracle's.

use super::remotes::Scene;
use super::*;

fn template(site: &Site, options: &Value) -> Result<Value> {
    let mut options = options.clone();
    options["release_name"] = "old".into();
    let arguments = json!({"jsonOpts": options.to_string()});
    site.plugin.invoke("kubernetes:helm:template", &arguments)
}

#[track_caller]
fn assert_as_oracle(site: &Site, cases: &[Value]) {
    let oracle = site.oracle();
    for options in cases {
        let expected = template(&oracle, options).unwrap();
        assert_eq!(template(site, options).unwrap(), expected, "{options}");
    }
}

/// Writes a chart that prints its version, with more lines for its `Chart.yaml`.
fn write_chart(site: &Site, folder: &str, version: &str, more: &str) {
    let name = folder.rsplit('/').next().unwrap();
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: {version}\n{more}");
    site.write(&format!("{folder}/Chart.yaml"), metadata);
    let data = "data: {version: {{ .Chart.Version }}, values: {{ toJson .Values | quote }}}";
    let map = config_map(name) + data;
    site.write(&format!("{folder}/templates/map.yaml"), map);
}

#[test]
fn a_test_hook_is_what_the_oracle_takes_for_one() {
    let annotations = [
        "helm.sh/hook: test",
        r#""helm.sh/hook": "test-success""#,
        "helm.sh/hook: test-failure",
        "helm.sh/hook: pre-install,test",
        "helm.sh/hook: pre-delete",
        "helm.sh/hook: crd-install",
        "'helm.sh/hook': test",
        "helm.sh/hook : test",
        "helm.sh/hook: Test",
        "helm.sh/hook:\n      test",
        "helm.sh/hook: >-\n      test",
        "helm.sh/hook: pre-install # not a test",
        "{helm.sh/hook: pre-install, tag: latest}",
        "helm.sh/hook: pre-install\n    # helm.sh/hook: test",
        "helm.sh/hook: pre-install\n    helm_sh/hook: test",
        "helm.sh/hook: pre-install\n    helm.sh/hook-weight: test",
        "helm.sh/hook: pre-install\ndata:\n  a: 'helm.sh/hook: test'",
        "a: b # helm.sh/hook: test",
    ];
    for site in Site::under_each_helm() {
        write_chart(&site, "hooks", "1.0.0", "");
        for (index, text) in annotations.iter().enumerate() {
            let map = config_map(&format!("hook-{index}"));
            let hook = format!("{map}  annotations:\n    {text}\n");
            site.write(&format!("hooks/templates/{index}.yaml"), hook);
        }
        let cases = [false, true]
            .map(|includes| json!({"path": "hooks", "include_test_hook_resources": includes}));
        assert_as_oracle(&site, &cases);
    }
}

#[test]
fn each_option_finds_the_chart_that_the_oracle_finds() {
    let scene = Scene::new(tools::helm(), false, false);
    let (site, url) = (&scene.site, scene.remote.url());
    let served = scene.remote.dir().to_str().unwrap();
    for version in ["1.0.0", "1.1.0", "2.0.0-rc.1"] {
        write_chart(site, "web", version, "");
        site.helm(&["package", "web", "--destination", served]);
    }
    site.helm(&["repo", "index", served]);
    site.helm(&["repo", "add", "ours", &url]);
    write_chart(site, "ours/web", "7.0.0", "");
    site.helm(&["package", "ours/web"]);
    let mut cases = vec![
        json!({"path": "web", "version": "9", "namespace": "given", "helm_chart_debug": true}),
        json!({"path": "web", "values": {"a": null, "big": 10_000_000}, "Namespace": "given"}),
        json!({"path": "web-7.0.0.tgz", "helm_registry_config": "/no/such/file"}),
        json!({"path": "ours", "chart": "web"}),
        json!({"path": ".", "chart": "ours/web"}),
        json!({"path": ".", "chart": "web-7.0.0.tgz"}),
        json!({"path": "ours", "chart": "web", "repo": "ours", "fetch_opts": {"repo": url}}),
        json!({"path": "", "chart": "ours/web"}),
        json!({"chart": "web", "repo": "ours"}),
        json!({"chart": "web", "repo": "ours/", "version": "1.0.0"}),
        json!({"chart": "ours/web", "repo": "ours"}),
        json!({"chart": "web", "repo": "other", "fetch_opts": {"repo": url}}),
        json!({"chart": format!("{url}/web-1.0.0.tgz"), "version": "1.1.0"}),
    ];
    for (version, mut fetch) in [
        ("", json!({"version": "1.0.0"})),
        ("1.1.0", json!({"version": "1.0.0"})),
        ("", json!({"devel": true})),
        ("1.0", json!({"devel": true})),
        ("", json!({"username": "me", "password": "any"})),
        ("", json!({"prov": true, "untar": false, "untar_dir": "a"})),
        ("", json!({"home": "a", "destination": "b", "keyring": "c"})),
        ("", json!({"caFile": "/no/such", "cert_file": "/no/such"})),
    ] {
        fetch["repo"] = url.clone().into();
        cases.push(json!({"chart": "web", "version": version, "fetch_opts": fetch}));
    }
    assert_as_oracle(site, &cases);
}

#[test]
fn a_missing_dependency_is_left_out_unless_a_lock_file_shows_that_it_was_there() {
    for site in Site::under_each_helm() {
        let dependencies = "dependencies:
  - {name: db, version: 1.0.0, repository: 'file://../db', condition: db.enabled}
  - {name: cache, version: 1.0.0, repository: 'file://../cache', alias: quick}";
        write_chart(&site, "app", "1.0.0", dependencies);
        write_chart(&site, "cache", "1.0.0", "");
        site.helm(&["package", "cache", "--destination", "app/charts"]);
        write_chart(&site, "library", "1.0.0", "type: library");
        let enabled = json!({"path": "app"});
        assert_as_oracle(&site, &[enabled.clone(), json!({"path": "library"})]);
        assert_says(site.said(), &["rendered without these dependencies", "db"]);

        site.write("app/Chart.lock", "dependencies: [{name: db}]");
        let disabled = json!({"path": "app", "values": {"db": {"enabled": false}}});
        assert_as_oracle(&site, &[disabled]);
        assert_says(
            refusal(template(&site, &enabled)),
            &["directory: db", "helm dependency build"],
        );
    }
}

#[test]
fn an_incomplete_chart_is_not_installed_and_a_missing_subchart_s_objects_are_not_deleted() {
    let namespace = ControlPlane::shared().namespace("subchart");
    let program = r#"
        import pulumi_kubernetes as k8s
        k8s.helm.v3.Chart("old", k8s.helm.v3.LocalChartOpts(path="app"))
    "#;
    let stack = testbed::Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_config("kubernetes:namespace", &namespace.name);
    let dependencies = "dependencies: [{name: db, version: 1.0.0}]";
    let metadata = |name| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    stack.write("app/Chart.yaml", metadata("app") + dependencies);
    stack.write("app/templates/map.yaml", config_map("app"));
    stack.preview_fails().assert_mentions("would be incomplete");

    stack.write("app/charts/db/Chart.yaml", metadata("db"));
    stack.write("app/charts/db/templates/map.yaml", config_map("db"));
    let hook = config_map("hook") + "  annotations:\n    helm.sh/hook: pre-install # no test\n";
    stack.write("app/templates/hook.yaml", &hook);
    stack.up_fails().assert_mentions("would be incomplete");
    assert_eq!(namespace.get("v1", "ConfigMap", "app"), None);

    stack.write("app/templates/hook.yaml", "");
    stack.up();

    fs::remove_dir_all(stack.dir().join("app/charts/db")).unwrap();
    stack.up_fails().assert_mentions("helm dependency build");
    assert!(namespace.get("v1", "ConfigMap", "db").is_some());

    // A Chart that is deployed may have a gap, and still gets new objects.
    stack.edit("app/Chart.yaml", dependencies, "");
    stack.write("app/templates/hook.yaml", &hook);
    stack.write("app/templates/more.yaml", config_map("more"));
    stack.up().assert_mentions("ConfigMap hook is left out");
    assert_eq!(namespace.get("v1", "ConfigMap", "db"), None);
}

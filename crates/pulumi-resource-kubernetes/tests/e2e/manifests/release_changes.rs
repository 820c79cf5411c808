//! What is a change to a Release, and what is none: imports, removed values and local charts.

use testbed::tools::Cli;
use testbed::{Op, Remote, Stack, secret};

use super::releases::{shop, with};
use super::*;

fn revision(site: &Site) -> Value {
    let status = site.helm(&["get", "metadata", "shop", "--output=json"]);
    serde_json::from_str::<Value>(&status).unwrap()["revision"].take()
}

fn greeting(site: &Site) -> Value {
    site.namespace.get("v1", "ConfigMap", "shop").unwrap()["data"]["greeting"].take()
}

fn imported(site: &Site) -> Resource {
    let mut release = site.release();
    let id = format!("{}/shop", site.namespace.name);
    assert!(release.import(&id).unwrap());
    release
}

/// A repository that has these versions of the chart.
pub(super) fn repository(site: &Site, versions: &[&str]) -> Remote {
    let remote = Remote::start(None, None);
    let folder = remote.dir().to_str().unwrap();
    for version in versions {
        site.helm(&["package", "shop", "--version", version, "-d", folder]);
    }
    site.helm(&["repo", "index", folder]);
    remote
}

fn set_version(site: &Site, version: &str) {
    let metadata = format!("apiVersion: v2\nname: shop\nversion: {version}\nappVersion: \"7\"\n");
    site.write("shop/Chart.yaml", metadata);
}

#[test]
fn an_import_takes_what_helm_does_not_record_from_the_program() {
    let site = Site::new();
    let remote = repository(&site, &["1.0.0", "2.0.0"]);
    let password = format!("--set=password={CANARY}");
    site.helm(&["install", "shop", "./shop", &password]);
    let program = json!({
        "chart": "shop", "name": "shop", "version": "1.0.0",
        "values": {"password": secret(CANARY)},
        "repositoryOpts": {"repo": remote.url()},
        "timeout": 7, "atomic": true, "createNamespace": true, "maxHistory": 3, "description": "d",
    });
    let local = json!({"chart": "./shop", "repositoryOpts": null});
    let identity = script(&site.plugin.dir().join("identity"), "cat");
    let rewrite = script(&site.plugin.dir().join("rewrite"), "sed s/hello/bye/");
    for (edit, expected) in [
        (json!({}), &[][..]),
        (local.clone(), &[]),
        (json!({"version": null}), &[]),
        (json!({"values": null}), &[]),
        (json!({"postrender": identity}), &[]),
        (json!({"postrender": rewrite}), &["chart"]),
        (json!({"version": "2.0.0"}), &["version"]),
        (
            json!({"values": {"a": 1}}),
            &["values.a", "values.password"],
        ),
    ] {
        let change = imported(&site).preview(&with(program.clone(), edit.clone()));
        assert_eq!(change.unwrap().paths(), expected, "{edit}");
    }

    let mut release = imported(&site);
    for _ in 0..2 {
        assert_eq!(release.up(&program).unwrap().op, Op::Same);
        assert_eq!(release.up(&program).unwrap().op, Op::Same);
        let edited = with(program.clone(), json!({"timeout": 8}));
        assert_eq!(release.preview(&edited).unwrap().paths(), ["timeout"]);
        assert!(to_map(&release.outputs)["values"].contains_secret());
        release.refresh().unwrap();
    }
    let back = release.under(&site.oracle().plugin).preview(&program);
    assert_eq!((back.unwrap().op, revision(&site)), (Op::Same, json!(1)));

    site.write("shop/templates/more.yaml", config_map("more"));
    let change = imported(&site).preview(&with(program, local));
    assert_eq!(change.unwrap().paths(), ["chart"]);
}

#[test]
fn an_upgrade_keeps_the_imported_values_that_a_program_never_had() {
    let site = Site::new();
    site.helm(&["install", "shop", "./shop", "--set=greeting=theirs"]);
    set_version(&site, "1.0.1");
    imported(&site).up(&shop(json!({}))).unwrap();
    assert_says(site.said(), &["Helm keeps those of the last revision"]);
    assert_eq!(
        (revision(&site), greeting(&site)),
        (json!(2), json!("theirs"))
    );
}

#[test]
fn under_each_cli_an_import_writes_nothing() {
    let site = Site::new();
    let remote = repository(&site, &["1.0.0"]);
    site.helm(&["install", "shop", "./shop", "--set=greeting=hi"]);
    let id = format!("{}/shop", site.namespace.name);
    for (cli, option) in [
        (Cli::V3_125, true),
        (Cli::V3_277, true),
        (Cli::V3_277, false),
    ] {
        let program = format!(
            "import pulumi, pulumi_kubernetes as k8s\n\
             k8s.helm.v3.Release('shop', name='shop', chart='shop', version='1.0.0',\n\
             values={{'greeting': 'hi'}}, repository_opts={{'repo': '{}'}}, skip_await=True,\n\
             opts=pulumi.ResourceOptions(import_={}))",
            remote.url(),
            if option {
                format!("'{id}'")
            } else {
                "None".into()
            },
        );
        let stack = Stack::python(ControlPlane::shared().kubeconfig(), &program)
            .with_cli(cli)
            .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
            .with_config("kubernetes:namespace", &site.namespace.name);
        if !option {
            let import = ["import", "kubernetes:helm.sh/v3:Release", "shop", &id];
            let flags = ["--yes", "--skip-preview", "--generate-code=false"];
            stack.pulumi(&[&import[..], &flags].concat()).success();
        }
        stack.up();
        stack.expect_no_changes();
        assert_eq!(revision(&site), 1);
    }
}

#[test]
fn removing_the_last_value_resets_it_also_after_a_failure() {
    let site = Site::new();
    let mut release = site.release();
    let greeted = shop(json!({"greeting": "hi"}));
    release.up(&greeted).unwrap();
    let broken = site.write("shop/templates/bad.yaml", config_map("Not_A_Name"));
    release.up(&shop(json!({}))).unwrap_err();
    release.refresh().unwrap_err();
    fs::remove_file(broken).unwrap();
    release.up(&shop(json!({}))).unwrap();
    assert_eq!(greeting(&site), "hello");

    release.up(&greeted).unwrap();
    let reusing = with(shop(json!({})), json!({"reuseValues": true}));
    release.up(&reusing).unwrap();
    assert_eq!(greeting(&site), "hi");
}

#[test]
fn values_that_the_official_provider_kept_stay() {
    let site = Site::new();
    let mut release = site.oracle().release();
    release.up(&shop(json!({"greeting": "hi"}))).unwrap();
    release.up(&shop(json!({}))).unwrap();
    release.plugin = site.plugin.clone();
    assert_eq!(release.up(&shop(json!({}))).unwrap().op, Op::Same);
    release
        .up(&with(shop(json!({})), json!({"timeout": 9})))
        .unwrap();
    assert_eq!(greeting(&site), "hi");
    assert_says(site.said(), &["Helm keeps those of the last revision"]);
}

#[test]
fn an_ignored_version_of_a_local_chart_is_no_change() {
    for is_switch in [false, true] {
        let site = Site::new();
        let inputs = shop(json!({}));
        let mut release = site.release();
        if is_switch {
            release = site.oracle().release();
        }
        release.ignore_changes = vec!["version".into()];
        release.up(&inputs).unwrap();
        release.plugin = site.plugin.clone();
        for version in ["1.0.1", "1.0.10", "2.0.0"] {
            set_version(&site, version);
            for _ in 0..2 {
                assert_eq!(release.up(&inputs).unwrap().op, Op::Same, "{version}");
            }
            release.refresh().unwrap();
        }
        assert_eq!(site.plugin.warnings(), [""; 0]);
        let mut heeding = release.clone();
        heeding.ignore_changes.clear();
        assert_eq!(heeding.preview(&inputs).unwrap().paths(), ["version"]);

        site.write("shop/templates/more.yaml", config_map("more"));
        assert_eq!(release.up(&inputs).unwrap().paths(), ["checksum"]);
        release.refresh().unwrap();
        set_version(&site, "3.0.0");
        assert_eq!(release.up(&inputs).unwrap().op, Op::Same);
    }
}

#[test]
fn an_edit_that_the_official_provider_never_deployed_is_named_at_the_switch() {
    let site = Site::new();
    let inputs = shop(json!({}));
    let mut release = site.oracle().release();
    release.up(&inputs).unwrap();
    release.plugin = site.plugin.clone();
    release.preview(&inputs).unwrap();
    assert_eq!(site.plugin.warnings(), [""; 0]);

    site.write("shop/templates/more.yaml", config_map("more"));
    fs::remove_file(site.plugin.dir().join("shop/templates/hooks.yaml")).unwrap();
    let values = fs::read_to_string(data("shop/values.yaml")).unwrap();
    site.write("shop/values.yaml", values.replace("hello", "edited"));
    assert_eq!(release.up(&inputs).unwrap().op, Op::Same);
    assert_says(
        site.plugin.warnings().concat(),
        &["never deployed that: templates/hooks.yaml, templates/more.yaml, values.yaml."],
    );
}

#[test]
fn an_edit_to_a_subchart_is_named_at_the_switch_and_a_random_value_is_not() {
    let site = Site::new();
    let write = |path: &str, text| site.write(&format!("shop/charts/db/{path}"), text);
    write(
        "Chart.yaml",
        "{apiVersion: v2, name: db, version: 1.0.0}".to_owned(),
    );
    write("templates/fixed.yaml", config_map("fixed"));
    let random = config_map("random") + "data:\n  a: x{{ randAlpha 9 }}";
    write("templates/random.yaml", random);
    let inputs = shop(json!({}));
    let mut release = site.oracle().release();
    release.up(&inputs).unwrap();
    release.plugin = site.plugin.clone();
    release.preview(&inputs).unwrap();
    assert_eq!(site.plugin.warnings(), [""; 0]);

    write("templates/fixed.yaml", config_map("fixed") + "data: {a: b}");
    assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
    assert_says(site.said(), &["charts/db/templates/fixed.yaml. The next"]);
}

//! Few open files, little memory, and nowhere to put a temporary one.

use std::fs;
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use pulumi_provider::{ConstructRequest, ConstructResponse, Result};
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{ControlPlane, Plugin, Which, block_on, tools};

use crate::lifecycle::{assert_says, config_map};
use crate::manifests::{capped, script};

const CHART: &str = "kubernetes:helm.sh/v4:Chart";
const DIRECTORY: &str = "kubernetes:kustomize/v2:Directory";
const FILE: &str = "kubernetes:yaml/v2:ConfigFile";

/// A stand-in for a program whose `subcommand` prints nothing, and so costs little.
fn idle(path: &Path, program: &Path, subcommand: &str) -> PathBuf {
    let program = program.display();
    let body = format!("[ $1 = {subcommand} ] && exec sleep 0.01\nexec '{program}' \"$@\"");
    script(path, &body)
}

/// Our plugin, started after a shell command. Its folder `app` is a chart and a kustomization.
fn plugin_after(command: &str) -> Plugin {
    let folder = tempfile::tempdir().unwrap();
    let body = format!("{command}\nexec '{}' \"$@\"", Which::Ours.path().display());
    let which = Which::At(script(&folder.path().join("plugin"), &body));
    let plugin = Plugin::launch(which, ControlPlane::shared().kubeconfig(), |command| {
        let home = command.get_current_dir().unwrap();
        let helm = idle(&home.join("helm"), &tools::helm(), "template");
        let kustomize = idle(&home.join("kustomize"), &tools::kustomize(), "build");
        command
            .env("PULUMI_K8S_HELM_PATH", helm)
            .env("PULUMI_K8S_KUSTOMIZE_PATH", kustomize);
    });
    plugin.configure(json!({"runHelmHooks": false})).unwrap();
    let app = plugin.dir().join("app");
    fs::create_dir_all(app.join("templates")).unwrap();
    for (name, content) in [
        ("templates/it.yaml", config_map("it", json!({}))),
        (
            "Chart.yaml",
            json!({"apiVersion": "v2", "name": "app", "version": "1.0.0"}),
        ),
        (
            "kustomization.yaml",
            json!({"resources": ["templates/it.yaml"]}),
        ),
    ] {
        fs::write(app.join(name), content.to_string()).unwrap();
    }
    plugin
}

async fn construct(
    plugin: &Plugin,
    token: &str,
    number: usize,
    inputs: &Value,
) -> Result<ConstructResponse> {
    let request = ConstructRequest {
        type_token: token.into(),
        name: format!("app{number}"),
        inputs: to_map(inputs),
        project: "test".into(),
        stack: "dev".into(),
        ..ConstructRequest::default()
    };
    plugin.client().construct(request).await
}

#[test]
fn components_at_once_may_outnumber_the_open_files() {
    let plugin = plugin_after("ulimit -n 256");
    for (token, count, inputs) in [
        (FILE, 300, json!({"file": "app/templates/it.yaml"})),
        (DIRECTORY, 300, json!({"directory": "app"})),
        (CHART, 300, json!({"chart": "./app"})),
    ] {
        let all = (0..count).map(|number| construct(&plugin, token, number, &inputs));
        for outcome in block_on(join_all(all)) {
            outcome.unwrap();
        }
    }
}

#[test]
fn releases_at_once_may_want_more_than_the_open_files() {
    let folder = tempfile::tempdir().unwrap();
    let namespace = ControlPlane::shared().namespace("crowd");
    // Each install waits before it starts, as a real one does for its pods.
    let helm = tools::helm();
    let body = format!(
        "case $1 in install|upgrade) sleep 2;; esac\nexec '{}' \"$@\"",
        helm.display()
    );
    let helm = script(&folder.path().join("helm"), &body);
    let setup = format!(
        "ulimit -n 64; export PULUMI_K8S_HELM_PATH='{}'",
        helm.display()
    );
    let plugin = plugin_after(&setup);
    let one = config_map("{{ $.Release.Name }}-{{ . }}", json!({}));
    let template = format!("{{{{ range until 20 }}}}\n---\n{one}\n{{{{ end }}}}");
    fs::write(plugin.dir().join("app/templates/it.yaml"), template).unwrap();
    std::thread::scope(|scope| {
        for number in 0..14 {
            let name = format!("app{number}");
            let mut release = plugin.resource("kubernetes:helm.sh/v3:Release", &name);
            let inputs = json!({"chart": "./app", "name": name, "namespace": namespace.name});
            scope.spawn(move || release.up(&inputs).unwrap());
        }
    });
    assert!(namespace.get("v1", "ConfigMap", "app13-19").is_some());
}

#[cfg(target_os = "linux")]
#[test]
fn a_soft_limit_on_open_files_is_raised() {
    let plugin = plugin_after("ulimit -S -n 256; ulimit -H -n 1000");
    let limits = fs::read_to_string(format!("/proc/{}/limits", plugin.client().pid())).unwrap();
    let line = limits.lines().find(|line| line.contains("open files"));
    assert_eq!(line.unwrap().matches("1000").count(), 2, "{limits}");
}

#[test]
fn a_temporary_folder_that_cannot_be_written_is_named() {
    let plugin = plugin_after("export TMPDIR=/dev/null/tmp");
    let words = [
        "temporary folder /dev/null/tmp",
        "Not a directory",
        "Set TMPDIR",
    ];
    let chart = json!({"chart": "./app"});
    assert_says(
        block_on(construct(&plugin, CHART, 0, &chart)).unwrap_err(),
        &words,
    );
    let mut release = plugin.resource("kubernetes:helm.sh/v3:Release", "app");
    assert_says(release.up(&chart).unwrap_err(), &words);
    block_on(construct(
        &plugin,
        DIRECTORY,
        1,
        &json!({"directory": "app"}),
    ))
    .unwrap();
}

#[test]
fn a_manifest_that_would_not_fit_in_memory_is_refused() {
    let plugin = capped(ControlPlane::shared().kubeconfig(), 2048);
    let object = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"}}"#;
    let list = r#"{"apiVersion":"v1","kind":"List","items":["#;
    let small_maps = r#"{"a":1},"#.repeat((21 << 20) / 8);
    for (text, words) in [
        (format!("{list}{small_maps}{{}}]}}"), "400000 maps"),
        (object.repeat(50_001), "at most 50000 objects"),
    ] {
        fs::write(plugin.dir().join("big.json"), text).unwrap();
        let outcome = block_on(construct(&plugin, FILE, 0, &json!({"file": "big.json"})));
        assert_says(outcome.unwrap_err(), &["big.json:1", words]);
    }
}

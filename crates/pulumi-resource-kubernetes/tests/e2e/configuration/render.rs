//! Render mode.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use kube_types::Object;
use serde_json::{Value, json};
use testbed::{ControlPlane, Op, Plugin, Stack, Which, secret};

use super::servers::Port;
use super::{edited, start};
use crate::lifecycle::{assert_says, config_map};

/// The text of every file under a folder, by its path from there.
fn files(folder: &Path) -> BTreeMap<String, String> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(Result::unwrap)
    {
        let (name, path) = (entry.file_name().into_string().unwrap(), entry.path());
        match path.is_dir() {
            true => all.extend(
                files(&path)
                    .into_iter()
                    .map(|(rest, text)| (format!("{name}/{rest}"), text)),
            ),
            false => all.extend([(name, fs::read_to_string(path).unwrap())]),
        }
    }
    all
}

fn names(folder: &Path) -> Vec<String> {
    files(folder).into_keys().collect()
}

fn assert_renders_as_the_oracle(objects: &[Value], kubeconfig: &Path) {
    let [ours, official] = [Which::Ours, Which::Oracle].map(|which| {
        let plugin = Plugin::start(which, kubeconfig, json!({"renderYamlToDirectory": "out"}));
        for (object, index) in objects.iter().zip(0..) {
            plugin
                .object(&format!("object-{index}"), object)
                .up(object)
                .unwrap();
        }
        files(&plugin.dir().join("out"))
    });
    assert_eq!(
        (Vec::from_iter(ours.keys()), ours.len()),
        (Vec::from_iter(official.keys()), objects.len())
    );
    for (name, text) in &ours {
        let first = text
            .lines()
            .zip(official[name].lines())
            .enumerate()
            .find(|(_, (ours, official))| ours != official);
        assert!(*text == official[name], "{name} differs at {first:?}");
    }
}

#[test]
fn the_corpus_renders_byte_for_byte_as_under_the_oracle() {
    let Some(corpus) = testbed::shared("corpus") else {
        return;
    };
    let texts = ["crds", "manifests"]
        .into_iter()
        .flat_map(|folder| files(&corpus.join(folder)))
        .filter(|(name, _)| name.ends_with(".yaml"));
    let documents = texts.flat_map(|(_, text)| kube_yaml::documents(&text).unwrap());
    let objects: Vec<_> = documents
        .map(|document| without_nulls(document.value))
        .collect();
    assert!(objects.len() > 50);
    let (closed, offline) = (Port::closed(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&offline, edited(json!({"server": closed.url("https")}))).unwrap();
    assert_renders_as_the_oracle(&objects, offline.path());
}

/// As an SDK sends it.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(map) => map
            .into_iter()
            .filter(|(_, it)| !it.is_null())
            .map(|(key, it)| (key, without_nulls(it)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        other => other,
    }
}

#[test]
fn awkward_values_render_as_under_the_oracle() {
    let words = "some words that take up room ".repeat(6);
    let texts = json!([
        "",
        "on",
        "0644",
        "1e3",
        "1:30",
        "2001-02-03",
        "~",
        "a: b",
        "it's # not",
        "- x",
        " lead",
        "tab\there",
        "é😀<&>",
        "one\ntwo",
        "one\n\n",
        " one\ntwo \n",
        "\r\n",
        words,
        format!("{words}: 'x'"),
        format!("\t{words}"),
    ]);
    let keys = json!({"a10": 1, "a9": 2, "A": 3, "_": 4, "10": 5, "y": 6, words.trim(): {"x": []}});
    let spec = json!({"texts": texts, "keys": keys, "numbers": [0, -1, 0.5, 1e-7, 1_000_000, 1e15, 1e21, 1234567.5], "empty": {}});
    let objects = [
        json!({"apiVersion": "example.test/v1", "kind": "Thing", "spec": spec}),
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": secret(json!({"a": "b"}))}),
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "system:web"}}),
    ];
    assert_renders_as_the_oracle(&objects, ControlPlane::shared().kubeconfig());
}

#[test]
fn a_stack_renders_refreshes_and_is_destroyed_without_a_cluster() {
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        files = pulumi.ResourceOptions(provider=k8s.Provider("files", render_yaml_to_directory="out"))
        spec = {"max_replicas": 2, "scale_target_ref": {"kind": "Deployment", "name": "web"}}
        k8s.autoscaling.v1.HorizontalPodAutoscaler("scaler", metadata={"name": "web"}, spec=spec, opts=files)
        k8s.core.v1.ConfigMap("before", metadata={"name": "settings"}, opts=files)
    "#;
    let stack = Stack::python("", program);
    let out = stack.dir().join("out");
    stack.preview();
    assert!(!out.exists());
    stack.up();
    stack.refresh();

    stack.edit("__main__.py", "autoscaling.v1", "autoscaling.v2");
    stack.edit("__main__.py", "before", "after");
    assert_eq!(
        stack.up().changes(),
        ["create after", "delete before", "update scaler"]
    );
    let expected = [
        "autoscaling_v2-horizontalpodautoscaler-default-web",
        "v1-configmap-default-settings",
    ];
    assert_eq!(
        names(&out),
        expected.map(|name| format!("1-manifest/{name}.yaml"))
    );
    stack.destroy();
    assert_eq!(names(&out), [""; 0]);
}

#[test]
fn no_name_leads_out_of_the_directory() {
    let plugin = start(json!({"renderYamlToDirectory": "a/b/out"}));
    for name in ["/../../../up", "/root", "..", "a\\b\n"] {
        let mut object = config_map(name, json!({}));
        object.put(&["metadata", "namespace"], name);
        let mut resource = plugin.object("it", &object);
        resource.up(&object).unwrap();
        let [file] = &names(plugin.dir())[..] else {
            panic!("{:?}", names(plugin.dir()))
        };
        assert_eq!(
            Path::new(file).parent(),
            Some(Path::new("a/b/out/1-manifest"))
        );
        plugin
            .configure(json!({"renderYamlToDirectory": "a/b/out"}))
            .unwrap();
        resource.destroy().unwrap();
    }
    assert_eq!(names(plugin.dir()), [""; 0]);
}

#[test]
fn always_render_brings_back_a_file_and_a_secret_is_warned_of() {
    let object = config_map("settings", json!({"key": secret("hunter2")}));
    for (always, op) in [(false, Op::Same), (true, Op::Update)] {
        let plugin = start(json!({"renderYamlToDirectory": "out", "alwaysRender": always}));
        let (mut resource, file) = (
            plugin.object("it", &object),
            plugin
                .dir()
                .join("out/1-manifest/v1-configmap-default-settings.yaml"),
        );
        resource.up(&object).unwrap();
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        fs::remove_file(&file).unwrap();
        assert_eq!(
            (resource.up(&object).unwrap().op, file.exists()),
            (op, always)
        );
        assert_says(plugin.warnings().concat(), &["secret value in plaintext"]);
    }
}

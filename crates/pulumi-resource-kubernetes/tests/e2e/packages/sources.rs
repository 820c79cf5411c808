//! Where an extension's CRDs come from.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};
use testbed::tools::Tool;
use testbed::{ControlPlane, Plugin, Which, dedent};

use super::{add, assert_says, crd, install, object, offline, schema, schema_text, unique_group};

fn widgets(kind: &str) -> Value {
    crd(
        "shop.example.test",
        kind,
        object(json!({"spec": {"type": "string"}})),
    )
}

fn write(plugin: &Plugin, path: &str, text: impl ToString) {
    let file = plugin.dir().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text.to_string()).unwrap();
}

/// The package's name and its kinds.
fn kinds(plugin: &Plugin, arguments: &[&str]) -> String {
    let name = add(plugin, arguments).unwrap();
    let schema = schema(plugin, &name);
    let resources = schema["resources"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, it)| it["listInputs"].is_object());
    resources.fold(name + ":", |text, (token, _)| {
        format!("{text} {}", token.rsplit(':').next().unwrap())
    })
}

const YAML: &str = "
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: apples.shop.example.test}
    spec:
      group: shop.example.test
      names: {kind: Apple}
      versions:
        - name: v1
          schema:
            openAPIV3Schema:
              type: object
              description: |
                An apple.
                It grows.
";

#[test]
fn files_directories_globs_lists_and_urls_are_read() {
    let plugin = offline();
    write(
        &plugin,
        "fruit/a.yaml",
        format!("apiVersion: v1\nkind: Namespace\n---{}", dedent(YAML)),
    );
    write(
        &plugin,
        "fruit/b.json",
        json!({"apiVersion": "v1", "kind": "List", "items": [widgets("Banana")]}),
    );
    write(&plugin, "fruit/kustomization.yaml", "resources: [a.yaml]");
    write(&plugin, "fruit/README.md", "Not: a: manifest");
    write(&plugin, "fruit/deeper/c.yml", widgets("Cherry"));
    assert_eq!(kinds(&plugin, &["crd-manifest=fruit/a.yaml"]), "a: Apple");
    assert_eq!(
        kinds(&plugin, &["crd-manifest=fruit"]),
        "fruit: Apple Banana"
    );
    assert_eq!(
        kinds(
            &plugin,
            &["crd-manifest=fruit/*.yaml", "crd-manifest=fruit/*/*"]
        ),
        "crds: Apple Cherry"
    );

    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!(
        "crd-manifest=http://{}/v1/dates.yaml?raw=1",
        server.local_addr().unwrap()
    );
    std::thread::spawn(move || {
        let (mut stream, body) = (server.accept().unwrap().0, widgets("Date").to_string());
        BufReader::new(&stream)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty());
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
    });
    assert_eq!(kinds(&plugin, &[&url]), "dates: Date");
}

#[test]
fn a_file_as_an_editor_saves_it_gives_the_same_schema() {
    let (plugin, clean) = (offline(), dedent(YAML));
    let texts = [
        clean.clone(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("---\n# none\n---{clean}---\n"),
    ];
    let schemas = texts.map(|text| {
        write(&plugin, "apples.yaml", text);
        schema_text(
            &plugin,
            &add(&plugin, &["crd-manifest=apples.yaml"]).unwrap(),
        )
    });
    assert!(schemas.iter().all(|schema| *schema == schemas[0]));
}

#[test]
fn each_error_names_the_file_and_the_cause() {
    let plugin = offline();
    write(&plugin, "other.yaml", "apiVersion: v1\nkind: Namespace");
    write(&plugin, "empty.yaml", "");
    write(&plugin, "syntax.yaml", "a: 1\nb: [");
    write(
        &plugin,
        "broken.yaml",
        format!(
            "a: 1\n---{}",
            dedent(YAML).replace("type: object", "type: obj")
        ),
    );
    write(&plugin, "one.yaml", dedent(YAML));
    write(&plugin, "two.yaml", widgets("Apple"));
    let cases: [(&str, &[&str]); 8] = [
        ("crd-manifests=one.yaml", &["no argument `crd-manifests`"]),
        (
            "crd-manifest=absent.yaml",
            &["cannot read absent.yaml", "No such file"],
        ),
        (
            "crd-manifest=*.yml",
            &[
                "*.yml has no CustomResourceDefinition",
                "no YAML or JSON file",
            ],
        ),
        (
            "crd-manifest=one.yaml crd-manifest=other.yaml",
            &["other.yaml has no CustomResourceDefinition"],
        ),
        (
            "crd-manifest=empty.yaml",
            &["empty.yaml has no", "it is empty"],
        ),
        ("crd-manifest=syntax.yaml", &["syntax.yaml:"]),
        (
            "crd-manifest=broken.yaml",
            &[
                "broken.yaml:3",
                "apples.shop.example.test",
                "openAPIV3Schema.type must be",
            ],
        ),
        (
            "crd-manifest=one.yaml crd-manifest=two.yaml",
            &["two CRDs that differ", "one.yaml:2", "two.yaml:1"],
        ),
    ];
    for (line, parts) in cases {
        assert_says(
            add(&plugin, &line.split(' ').collect::<Vec<_>>()).unwrap_err(),
            parts,
        );
    }
}

#[test]
fn a_chart_gives_the_crds_of_its_folder_its_templates_and_its_hooks() {
    let plugin = Plugin::launch(Which::Ours, "/dev/null", |command| {
        command.env("PATH", Tool::Helm3.bin());
    });
    let mut hook = widgets("Cherry");
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    write(
        &plugin,
        "chart/Chart.yaml",
        "apiVersion: v2\nname: fruit\nversion: 1.0.0",
    );
    write(
        &plugin,
        "chart/templates/b.yaml",
        [
            "{{ if .Values.crds }}",
            &widgets("Banana").to_string(),
            "{{ end }}",
        ]
        .join("\n"),
    );
    write(&plugin, "on.yaml", "crds: true");
    assert_says(
        add(&plugin, &["crd-chart=./chart"]).unwrap_err(),
        &["chart fruit renders no", "crd-chart-values"],
    );
    write(&plugin, "chart/crds/a.yaml", dedent(YAML));
    write(&plugin, "chart/templates/c.yaml", hook);
    assert_eq!(
        kinds(&plugin, &["crd-chart=./chart", "crd-chart-values=on.yaml"]),
        "crds: Apple Banana Cherry"
    );
}

#[test]
fn the_cluster_gives_a_group_or_one_crd() {
    let (cluster, group) = (ControlPlane::shared(), unique_group("fruit"));
    install(
        cluster,
        &["Apple", "Banana"].map(|kind| crd(&group, kind, json!({"type": "object"}))),
    );
    let plugin = Plugin::launch(Which::Ours, cluster.kubeconfig(), |_| {});
    assert_eq!(
        kinds(&plugin, &[&format!("crd-cluster={group}")]),
        "crds: Apple Banana"
    );
    assert_eq!(
        kinds(&plugin, &[&format!("crd-cluster=bananas.{group}")]),
        "crds: Banana"
    );
    assert_says(
        add(&plugin, &["crd-cluster=absent.test"]).unwrap_err(),
        &["none has the group or the name absent.test"],
    );
    assert_says(
        add(
            &plugin,
            &["crd-cluster=a.test", "crd-cluster-context=absent"],
        )
        .unwrap_err(),
        &["context", "absent"],
    );
}

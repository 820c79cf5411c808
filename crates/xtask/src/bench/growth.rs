//! Whether ten times the input costs ten times as much, for each way in which an input can be large.

use anyhow::{Context, Error, Result};
use pulumi_provider::{GetSchemaRequest, ParameterizeRequest};
use serde_json::{Value, json};
use testbed::{ControlPlane, Plugin, block_on, secret};

use super::{Rivals, Scenario, Trial, usage};

pub(super) const SCENARIO: Scenario = Scenario {
    name: "growth",
    about: "the plugin's CPU time for an input, and for ten times it",
    rivals: Rivals::None,
    rounds: 3,
    run,
};

type Work = fn(&Plugin, usize) -> Result<()>;

/// What grows, its smaller size, and the work. The smaller size has to outlast a few samples of the CPU time.
const INPUTS: [(&str, usize, Work); 9] = [
    ("Documents in a file", 5000, documents),
    ("KiB in a ConfigMap's value", 100, |plugin, kib| {
        live(plugin, |it| config_map(json!({"a": it.repeat(kib << 10)})))
    }),
    ("Keys in a ConfigMap", 1000, |plugin, count| {
        live(plugin, |it| config_map(members(count, |_| it.into())))
    }),
    ("Secret values in a ConfigMap", 300, |plugin, count| {
        live(plugin, |it| {
            config_map(members(count, |number| {
                secret(format!("password-{it}-{number}"))
            }))
        })
    }),
    ("Variables in a container", 300, |plugin, count| {
        live(plugin, |it| {
            pod_template(
                "env",
                count,
                |number| json!({"name": format!("V{number}"), "value": it}),
            )
        })
    }),
    ("Ports in a container", 300, |plugin, count| {
        let port =
            |it: &str, number| json!({"containerPort": number, "name": format!("{it}{number}")});
        live(plugin, |it| {
            pod_template("ports", count, |number| port(it, number))
        })
    }),
    ("Levels in a CRD", 10, |plugin, depth| {
        live(plugin, |it| crd(nested(depth, it)))
    }),
    ("Properties in a CRD", 300, |plugin, count| {
        live(plugin, |it| crd(wide(count, it)))
    }),
    ("Properties in an extension", 3000, extension),
];

fn run(trial: &mut Trial) -> Result<()> {
    let cluster = ControlPlane::shared();
    for (what, small, work) in INPUTS {
        let milliseconds = |size| {
            let config = json!({"namespace": cluster.namespace("growth").name, "enableConfigMapMutable": true});
            let plugin = Plugin::start(trial.plugin.clone(), cluster.kubeconfig(), config);
            let cpu = |usage: Option<usage::Usage>| {
                usage
                    .map(|it| it.cpu_seconds * 1000.0)
                    .context("there is no /proc")
            };
            let pids = || vec![plugin.client().pid().cast_signed()];
            // What the first request of a kind costs once would flatter the ratio.
            work(&plugin, 1)?;
            let before = cpu(usage::during(pids, || ()).1)?;
            let (outcome, after) = usage::during(pids, || work(&plugin, size));
            outcome.and(cpu(after)).map(|after| after - before)
        };
        let (few, many) = (milliseconds(small)?, milliseconds(small * 10)?);
        trial.record(&format!("{what}: {small}, ms"), few);
        trial.record(&format!("{what}: {}, ms", small * 10), many);
        trial.record(&format!("{what}: ratio"), many / few);
    }
    Ok(())
}

/// Creates an object, changes every value in it, refreshes it and deletes it.
fn live(plugin: &Plugin, object: impl Fn(&str) -> Value) -> Result<()> {
    let mut resource = plugin.object("subject", &object("a"));
    for version in ["a", "b"].map(object) {
        resource
            .preview(&version)
            .and_then(|_| resource.up(&version))
            .map_err(Error::msg)?;
    }
    resource
        .refresh()
        .and_then(|_| resource.destroy())
        .map_err(Error::msg)
}

fn documents(plugin: &Plugin, count: usize) -> Result<()> {
    let document = |number| {
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings-{number}\n")
    };
    let text: String = (0..count).map(document).collect();
    plugin
        .invoke(
            "kubernetes:yaml:decode",
            &json!({"text": text, "defaultNamespace": "a"}),
        )
        .map(drop)
        .map_err(Error::msg)
}

fn extension(plugin: &Plugin, count: usize) -> Result<()> {
    std::fs::write(
        plugin.dir().join("crd.json"),
        crd(wide(count, "a")).to_string(),
    )?;
    let arguments = ParameterizeRequest::Args(vec![
        format!("name=wide{count}"),
        "crd-manifest=crd.json".into(),
    ]);
    let subpackage_name = block_on(plugin.client().parameterize(arguments))
        .map_err(Error::msg)?
        .name;
    let request = GetSchemaRequest {
        subpackage_name,
        ..GetSchemaRequest::default()
    };
    block_on(plugin.client().get_schema(request))
        .map(drop)
        .map_err(Error::msg)
}

fn members(count: usize, value: impl Fn(usize) -> Value) -> Value {
    (0..count)
        .map(|number| (format!("key{number}"), value(number)))
        .collect()
}

fn config_map(data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": data})
}

fn pod_template(list: &str, count: usize, item: impl Fn(usize) -> Value) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": "nginx", list: (1..=count).map(item).collect::<Value>()}]});
    json!({"apiVersion": "v1", "kind": "PodTemplate", "template": {"spec": spec}})
}

fn leaf(description: &str) -> Value {
    json!({"type": "object", "properties": {"text": {"type": "string", "description": description}}})
}

fn nested(depth: usize, description: &str) -> Value {
    let level = |inner| json!({"type": "object", "properties": {"inner": inner, "other": leaf(description)}});
    (1..depth).fold(leaf(description), |inner, _| level(inner))
}

fn wide(count: usize, description: &str) -> Value {
    json!({"type": "object", "properties": members(count, |_| leaf(description))})
}

fn crd(spec: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "wells.growth.example.test"},
        "spec": {
            "group": "growth.example.test", "scope": "Cluster", "names": {"kind": "Well", "plural": "wells"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

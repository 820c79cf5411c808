//! Whether ten times the input costs ten times as much, for each way in which an input can be
//! large.

use anyhow::{Context, Error, Result};
use pulumi_provider::{ConstructRequest, GetSchemaRequest, ParameterizeRequest};
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{ControlPlane, Plugin, block_on, secret};

use super::scenario::{Rivals, Scenario};
use super::trial::Trial;
use super::{helm, usage};

pub(super) const SCENARIO: Scenario = Scenario {
    name: "growth",
    about: "the plugin's CPU time for an input, and for ten times it",
    rivals: Rivals::None,
    rounds: 3,
    run,
};

/// The one kind of growth in which the official provider is measured too.
pub(super) const PODS: Scenario = Scenario {
    name: "pods",
    about: "the plugin's CPU time for a Deployment's rollout, and for ten times the pods",
    rivals: Rivals::Official,
    rounds: 1,
    run: |trial| measure(trial, "Pods of a Deployment", 200, rollout),
};

type Work = fn(&Plugin, usize) -> Result<()>;

/// What grows, its smaller size, and the work. The smaller size has to outlast a few samples of the
/// CPU time.
const INPUTS: [(&str, usize, Work); 12] = [
    ("Documents in a file", 5000, documents),
    ("KiB in a ConfigMap's value", 100, |plugin, kib| {
        lifecycle(plugin, |text| {
            config_map(json!({"a": text.repeat(kib << 10)}))
        })
    }),
    ("Keys in a ConfigMap", 1000, |plugin, count| {
        lifecycle(plugin, |text| config_map(members(count, |_| text.into())))
    }),
    ("Secret values in a ConfigMap", 300, |plugin, count| {
        lifecycle(plugin, |text| {
            config_map(members(count, |number| {
                secret(format!("password-{text}-{number}"))
            }))
        })
    }),
    ("Variables in a container", 300, |plugin, count| {
        lifecycle(plugin, |text| {
            pod_template(
                "env",
                count,
                |number| json!({"name": format!("V{number}"), "value": text}),
            )
        })
    }),
    ("Ports in a container", 300, |plugin, count| {
        lifecycle(plugin, |text| {
            pod_template("ports", count, |number| port(text, number))
        })
    }),
    ("Levels in a CRD", 10, |plugin, depth| {
        lifecycle(plugin, |text| crd(nested(depth, text)))
    }),
    ("Properties in a CRD", 300, |plugin, count| {
        lifecycle(plugin, |text| crd(wide(count, text)))
    }),
    ("Properties in an extension", 3000, extension),
    ("Objects and values in a Release", 120, |plugin, count| {
        release(plugin, count, Value::from)
    }),
    (
        "Objects and secret values in a Release",
        120,
        |plugin, count| release(plugin, count, secret),
    ),
    ("Objects and secret values in a Chart", 120, chart),
];

const CONFIG_MAP_FOR_EACH_VALUE: &str = "
{{- range $name, $text := .Values }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
data:
  text: {{ $text | quote }}
{{- end }}
";

fn run(trial: &mut Trial) -> Result<()> {
    for (what, small, work) in INPUTS {
        measure(trial, what, small, work)?;
    }
    Ok(())
}

fn measure(trial: &mut Trial, what: &str, small: usize, work: Work) -> Result<()> {
    let large = small * 10;
    let for_small = cpu_milliseconds(trial, work, small)?;
    let for_large = cpu_milliseconds(trial, work, large)?;
    trial.record(&format!("{what}: {small}, ms"), for_small);
    trial.record(&format!("{what}: {large}, ms"), for_large);
    trial.record(&format!("{what}: ratio"), for_large / for_small);
    Ok(())
}

/// The CPU time that a new plugin spends on work of this size. Helm's would hide how it grows.
fn cpu_milliseconds(trial: &Trial, work: Work, size: usize) -> Result<f64> {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("growth");
    let config = json!({"namespace": namespace.name, "enableConfigMapMutable": true});
    let plugin = Plugin::start(trial.plugin.clone(), cluster.kubeconfig(), config);
    let pids = || vec![plugin.client().pid().cast_signed()];
    // What the first request of a kind costs once would flatter the ratio.
    work(&plugin, 1)?;
    let ((), before) = usage::during(pids, || ());
    let (outcome, after) = usage::during(pids, || work(&plugin, size));
    outcome?;
    let (before, after) = before.zip(after).context("there is no /proc")?;
    Ok((after.own_cpu_seconds - before.own_cpu_seconds) * 1000.0)
}

/// Creates an object, changes every value in it, refreshes it and deletes it.
fn lifecycle(plugin: &Plugin, object: impl Fn(&str) -> Value) -> Result<()> {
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

/// Creates a Deployment and waits for its pods. Then it is deleted, so that they burden no other
/// measurement.
fn rollout(plugin: &Plugin, replicas: usize) -> Result<()> {
    let labels = json!({"app": "web"});
    let pod = json!({"containers": [{"name": "app", "image": "nginx"}]});
    let deployment = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }});
    let mut resource = plugin.object("subject", &deployment);
    resource.up(&deployment).map_err(Error::msg)?;
    resource.destroy().map_err(Error::msg)
}

/// Installs a release, changes every value in it, refreshes it and uninstalls it.
fn release(plugin: &Plugin, count: usize, mark: fn(String) -> Value) -> Result<()> {
    write_chart(plugin)?;
    let mut resource = plugin.resource("kubernetes:helm.sh/v3:Release", "subject");
    for edition in ["a", "b"] {
        let values = members(count, |number| mark(format!("password-{edition}-{number}")));
        let inputs = json!({"chart": "./app", "values": values, "skipAwait": true});
        resource.preview(&inputs).map_err(Error::msg)?;
        resource.up(&inputs).map_err(Error::msg)?;
    }
    resource.refresh().map_err(Error::msg)?;
    resource.destroy().map_err(Error::msg)
}

/// Renders a Chart, and registers its children.
fn chart(plugin: &Plugin, count: usize) -> Result<()> {
    write_chart(plugin)?;
    let values = members(count, |number| secret(format!("password-{number}")));
    let request = ConstructRequest {
        type_token: "kubernetes:helm.sh/v4:Chart".into(),
        name: format!("subject-{count}"),
        inputs: to_map(&json!({"chart": "./app", "values": values})),
        project: "test".into(),
        stack: "dev".into(),
        ..ConstructRequest::default()
    };
    block_on(plugin.client().construct(request)).map_err(Error::msg)?;
    Ok(())
}

fn write_chart(plugin: &Plugin) -> Result<()> {
    let chart = plugin.dir().join("app");
    std::fs::create_dir_all(chart.join("templates"))?;
    std::fs::write(chart.join("Chart.yaml"), helm::CHART_YAML)?;
    std::fs::write(chart.join("templates/all.yaml"), CONFIG_MAP_FOR_EACH_VALUE)?;
    Ok(())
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
    let items: Value = (1..=count).map(item).collect();
    let spec = json!({"containers": [{"name": "app", "image": "nginx", list: items}]});
    json!({"apiVersion": "v1", "kind": "PodTemplate", "template": {"spec": spec}})
}

fn port(name: &str, number: usize) -> Value {
    json!({"containerPort": number, "name": format!("{name}{number}")})
}

fn leaf(description: &str) -> Value {
    let text = json!({"type": "string", "description": description});
    json!({"type": "object", "properties": {"text": text}})
}

fn nested(depth: usize, description: &str) -> Value {
    let other = leaf(description);
    let mut schema = leaf(description);
    for _ in 1..depth {
        schema = json!({"type": "object", "properties": {"inner": schema, "other": other}});
    }
    schema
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
            "group": "growth.example.test",
            "scope": "Cluster",
            "names": {"kind": "Well", "plural": "wells"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

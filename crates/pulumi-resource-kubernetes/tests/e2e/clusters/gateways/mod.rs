//! Gateways, webhooks and APIs that are down.

mod admission;
mod discovery;
mod fronts;

use serde_json::{Value, json};
use testbed::{ControlPlane, FaultProxy, Namespace, Plugin, Resource, Which};

use crate::lifecycle::{assert_says, config_map};

/// Our plugin in a namespace, behind a proxy.
struct Site {
    ns: Namespace,
    proxy: FaultProxy,
    plugin: Plugin,
}

impl Site {
    fn new() -> Self {
        Self::on(ControlPlane::shared())
    }

    fn on(cluster: &ControlPlane) -> Self {
        let ns = cluster.namespace("gateways");
        let proxy = FaultProxy::start(cluster);
        let plugin = start(&proxy, &ns);
        Self { ns, proxy, plugin }
    }

    /// The plugin of a later run, which has asked the cluster nothing yet.
    fn next_run(&self) -> Plugin {
        start(&self.proxy, &self.ns)
    }

    #[track_caller]
    fn up(&self, object: &Value) -> Resource {
        let mut resource = self.plugin.object("it", object);
        resource.up(object).unwrap();
        resource
    }

    fn stored_value(&self) -> Option<Value> {
        let mut object = self.ns.get("v1", "ConfigMap", "settings")?;
        Some(object["data"]["key"].take())
    }
}

fn start(proxy: &FaultProxy, ns: &Namespace) -> Plugin {
    let config = json!({"namespace": ns.name, "enableConfigMapMutable": true});
    Plugin::start(Which::Ours, proxy.kubeconfig(), config)
}

fn settings(value: &str) -> Value {
    config_map("settings", json!({"key": value}))
}

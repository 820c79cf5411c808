//! Creating, changing, refreshing and deleting objects.

mod compact;
mod corpus;
mod deleting;
mod differential;
mod failures;
mod fixtures;
mod generate;
mod histories;
mod ownership;
mod patches;
mod planning;
mod secrets;
mod shared_secrets;
mod unknown_fields;

use kube_types::Object;
use serde_json::{Value, json};
use testbed::platforms::{Platform, Profile};
use testbed::{ControlPlane, Namespace, Op, Plugin, Resource, Which};

/// A namespace of a shared cluster, and our plugin working in it.
pub(crate) struct Site {
    pub namespace: Namespace,
    pub plugin: Plugin,
    pub platform: Platform,
}

impl Site {
    fn new() -> Self {
        Self::with(json!({}))
    }

    fn with(config: Value) -> Self {
        Self::on(Profile::chosen(), config)
    }

    pub fn on(profile: Profile, config: Value) -> Self {
        let platform = Platform::start(profile);
        Self {
            namespace: platform.namespace.clone(),
            plugin: start(Which::Ours, &platform, config),
            platform,
        }
    }

    /// One site for server-side apply, and one for client-side.
    fn in_both_modes() -> [Self; 2] {
        [true, false].map(|on| Self::with(json!({"enableServerSideApply": on})))
    }

    #[track_caller]
    pub fn up(&self, name: &str, object: &Value) -> Resource {
        let mut resource = self.plugin.object(name, object);
        resource.up(object).unwrap();
        resource
    }

    fn find(&self, object: &Value) -> Option<Value> {
        self.namespace
            .get(object.api_version(), object.kind(), object.name())
    }

    #[track_caller]
    pub fn live(&self, object: &Value) -> Value {
        self.find(object).expect("the object to exist")
    }

    pub fn kubectl(&self, args: &[&str]) {
        let cluster = self.platform.profile.cluster();
        cluster.kubectl(&[args, &["--namespace", &self.namespace.name]].concat());
    }

    #[track_caller]
    fn assert_warned(&self, parts: &[&str]) {
        let warnings = self.plugin.warnings();
        assert!(
            warnings
                .iter()
                .any(|warning| parts.iter().all(|part| warning.contains(part))),
            "{parts:?} in {warnings:#?}"
        );
    }
}

/// The official plugin does not get past every platform's front, so it goes straight to the server.
pub(crate) fn start(which: Which, platform: &Platform, mut config: Value) -> Plugin {
    config["namespace"] = platform.namespace.name.clone().into();
    let kubeconfig = match which {
        Which::Oracle => platform.profile.cluster().kubeconfig(),
        _ => platform.kubeconfig(),
    };
    Plugin::start(which, kubeconfig, config)
}

/// An update that its preview foretells, and that leaves no drift.
#[track_caller]
pub(crate) fn update(resource: &mut Resource, object: &Value) {
    assert_eq!(resource.preview(object).unwrap().op, Op::Update);
    assert_eq!(resource.up(object).unwrap().op, Op::Update);
    resource.refresh().unwrap();
    assert_eq!(resource.preview(object).unwrap().paths(), [] as [&str; 0]);
}

#[track_caller]
pub(crate) fn assert_says(error: impl ToString, parts: &[&str]) {
    let message = error.to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{parts:?} in {message}"
    );
}

pub(crate) fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

/// A Deployment named `web` with no pods, so that nothing waits for a rollout.
pub(crate) fn deployment() -> Value {
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
        "spec": {
            "replicas": 0,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"containers": [{"name": "main", "image": "example.test/web:1"}]},
            },
        },
    })
}

pub(crate) fn container(workload: &mut Value) -> &mut Value {
    &mut workload["spec"]["template"]["spec"]["containers"][0]
}

/// A CRD for the free-form kind `Thing`, in a group that no other test uses.
pub(crate) fn things(scope: &str) -> Value {
    let group = format!("{}.example.test", ControlPlane::shared().unique("things"));
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("things.{group}")},
        "spec": {
            "group": group, "scope": scope, "names": {"kind": "Thing", "plural": "things"},
            "versions": [{
                "name": "v1", "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "required": [], "x_kubernetes_preserve_unknown_fields": true}},
            }],
        },
    })
}

pub(crate) fn thing(crd: &Value, name: &str) -> Value {
    json!({"apiVersion": format!("{}/v1", crd["spec"]["group"].as_str().unwrap()), "kind": "Thing", "metadata": {"name": name}})
}

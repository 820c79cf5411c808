//! The tables with which `pulumi convert --from terraform` turns Terraform's resources into ours.

use serde_json::{Value, json};

use crate::facts::Facts;
use crate::names::{capitalised, snake_case};
use crate::openapi::{Node, Object};
use crate::package::{BASE, Entry, Index, Variant};

/// The Terraform providers that there is a table for.
pub const PROVIDERS: [&str; 2] = ["kubernetes", "helm"];

/// The kinds that Terraform names both bare and with `_v1`, by module.
const STABLE: [(&str, &[&str]); 10] = [
    (
        "admissionregistration.k8s.io/v1",
        &[
            "MutatingWebhookConfiguration",
            "ValidatingWebhookConfiguration",
        ],
    ),
    ("apps/v1", &["Deployment", "StatefulSet"]),
    ("batch/v1", &["Job"]),
    ("certificates.k8s.io/v1", &["CertificateSigningRequest"]),
    (
        "core/v1",
        &[
            "ConfigMap",
            "Endpoints",
            "LimitRange",
            "Namespace",
            "PersistentVolume",
            "PersistentVolumeClaim",
            "Pod",
            "ReplicationController",
            "ResourceQuota",
            "Secret",
            "Service",
            "ServiceAccount",
        ],
    ),
    (
        "networking.k8s.io/v1",
        &["Ingress", "IngressClass", "NetworkPolicy"],
    ),
    ("policy/v1", &["PodDisruptionBudget"]),
    (
        "rbac.authorization.k8s.io/v1",
        &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
    ),
    ("scheduling.k8s.io/v1", &["PriorityClass"]),
    ("storage.k8s.io/v1", &["StorageClass"]),
];

/// The other resources: the module, the kind, and what follows the kind in Terraform's name.
const OTHERS: [(&str, &str, &str); 10] = [
    ("apps/v1", "DaemonSet", "_v1"),
    ("autoscaling/v1", "HorizontalPodAutoscaler", "_v1"),
    ("autoscaling/v2", "HorizontalPodAutoscaler", ""),
    ("autoscaling/v2", "HorizontalPodAutoscaler", "_v2"),
    ("autoscaling/v2beta2", "HorizontalPodAutoscaler", "_v2beta2"),
    ("batch/v1", "CronJob", "_v1"),
    ("batch/v2alpha1", "CronJob", ""),
    ("node.k8s.io/v1", "RuntimeClass", "_v1"),
    ("policy/v1beta1", "PodSecurityPolicy", ""),
    ("policy/v1beta1", "PodSecurityPolicy", "_v1beta1"),
];

/// The table for one of [`PROVIDERS`].
pub fn mapping(provider: &str) -> Option<Value> {
    let resources = match provider {
        "kubernetes" => kubernetes(),
        "helm" => json!({"helm_release": {
            "tok": "kubernetes:helm.sh/v3:Release",
            "fields": {"disable_crd_hooks": {"name": "disableCRDHooks"}},
        }}),
        _ => return None,
    };
    Some(json!({"name": provider, "provider": {}, "dataSources": {}, "resources": resources}))
}

fn kubernetes() -> Value {
    let definitions = Facts::open().definitions;
    let index = Index::new(&definitions, false);
    let mut resources = Object::new();
    let mut add = |module: &str, kind: &str, suffix: &str| {
        let mut entries = index.entries();
        if let Some(entry) = entries.find(|entry| entry.member == kind && entry.module() == module)
        {
            let token = entry.token(BASE, Variant::Whole);
            let resource = json!({"tok": token, "fields": fields(&index, entry)});
            resources.insert(format!("kubernetes_{}{suffix}", snake_case(kind)), resource);
        }
    };
    for (module, kinds) in STABLE {
        for kind in kinds {
            add(module, kind, "");
            add(module, kind, "_v1");
        }
    }
    for (module, kind, suffix) in OTHERS {
        add(module, kind, suffix);
    }
    Value::Object(resources)
}

/// The hints for an object's blocks and attributes, by their names in Terraform.
fn fields(index: &Index, entry: &Entry) -> Object {
    let mut hints = Object::new();
    let mut singulars = Vec::new();
    for (name, node) in entry.node.properties() {
        if name == "status" || name == "managedFields" {
            continue;
        }
        let snake = snake_case(name);
        let mut hint = json!({});
        if let Some(fields) = block_fields(index, node) {
            hint = json!({"maxItemsOne": true, "fields": fields});
        } else if node.type_name() == "array"
            && let Some(fields) = block_fields(index, &node["items"])
        {
            if !fields.is_empty() {
                hint = json!({"element": {"fields": fields}});
            }
            // Terraform names most repeated blocks in the singular, but not all, so both forms are
            // mapped.
            if let Some(block) = singular(&snake) {
                singulars.push((block, name, hint.clone()));
            }
        }
        // Without a name, the converter capitalises each word but the first.
        if capitalised(&snake.replace('_', "-")) != capitalised(name) {
            hint["name"] = name.as_str().into();
        }
        if hint != json!({}) {
            hints.insert(snake, hint);
        }
    }
    for (block, name, mut hint) in singulars {
        let is_taken = entry
            .node
            .properties()
            .any(|(other, _)| snake_case(other) == block);
        if !is_taken {
            hint["name"] = name.as_str().into();
            hints.insert(block, hint);
        }
    }
    hints
}

/// The hints for the object that a node refers to, which is a block in Terraform.
fn block_fields(index: &Index, node: &Value) -> Option<Object> {
    let entry = index.get(node.target()?)?;
    Some(fields(index, entry))
}

fn singular(plural: &str) -> Option<String> {
    let endings = [
        ("ies", "y"),
        ("sses", "ss"),
        ("aliases", "alias"),
        ("tls", "tls"),
        ("ss", "ss"),
        ("s", ""),
    ];
    let singular = endings
        .into_iter()
        .find_map(|(many, one)| Some(format!("{}{one}", plural.strip_suffix(many)?)));
    singular.filter(|singular| singular != plural)
}

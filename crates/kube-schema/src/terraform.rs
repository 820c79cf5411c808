//! The tables with which `pulumi convert --from terraform` turns Terraform's resources into ours.

use serde_json::{Value, json};

use crate::base::Facts;
use crate::names::{capitalised, snake_case};
use crate::openapi::{Node, Object};
use crate::package::{BASE, Entry, Index};

/// The Terraform providers that there is a table for.
pub const PROVIDERS: [&str; 2] = ["kubernetes", "helm"];

/// The kinds that Terraform names both bare and with `_v1`, by module.
const STABLE: [(&str, &str); 10] = [
    (
        "admissionregistration.k8s.io/v1",
        "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
    ),
    ("apps/v1", "Deployment StatefulSet"),
    ("batch/v1", "Job"),
    ("certificates.k8s.io/v1", "CertificateSigningRequest"),
    (
        "core/v1",
        "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController \
         ResourceQuota Secret Service ServiceAccount",
    ),
    ("networking.k8s.io/v1", "Ingress IngressClass NetworkPolicy"),
    ("policy/v1", "PodDisruptionBudget"),
    (
        "rbac.authorization.k8s.io/v1",
        "ClusterRole ClusterRoleBinding Role RoleBinding",
    ),
    ("scheduling.k8s.io/v1", "PriorityClass"),
    ("storage.k8s.io/v1", "StorageClass"),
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
    let stable = STABLE
        .into_iter()
        .flat_map(|(module, kinds)| kinds.split(' ').map(move |kind| (module, kind)));
    let all = stable
        .flat_map(|(module, kind)| [(module, kind, ""), (module, kind, "_v1")])
        .chain(OTHERS);
    all.filter_map(|(module, kind, suffix)| {
        let entry = index
            .entries()
            .find(|entry| entry.member == kind && entry.module() == module)?;
        let resource = json!({"tok": entry.token(BASE, false), "fields": fields(&index, entry)});
        Some((format!("kubernetes_{}{suffix}", snake_case(kind)), resource))
    })
    .collect()
}

/// The hints for an object's blocks and attributes, by their names in Terraform.
fn fields(index: &Index, entry: &Entry) -> Object {
    let mut hints = Object::new();
    let mut singulars = Vec::new();
    for (name, node) in entry
        .node
        .properties()
        .filter(|(name, _)| !["status", "managedFields"].contains(&name.as_str()))
    {
        let block = |node: &Value| index.get(node.target()?).map(|entry| fields(index, entry));
        let item = node
            .element()
            .filter(|_| node.type_name() == "array")
            .and_then(block);
        let snake = snake_case(name);
        let mut hint = match (block(node), item) {
            (Some(fields), _) => json!({"maxItemsOne": true, "fields": fields}),
            (_, Some(fields)) => {
                let hint = if fields.is_empty() {
                    json!({})
                } else {
                    json!({"element": {"fields": fields}})
                };
                // Terraform names most repeated blocks in the singular, but not all, so both forms are mapped.
                singulars.extend(singular(&snake).map(|block| (block, name, hint.clone())));
                hint
            }
            _ => json!({}),
        };
        // Without a name, the converter capitalises each word but the first.
        if capitalised(&snake.replace('_', "-")) != capitalised(name) {
            hint["name"] = name.as_str().into();
        }
        hints.extend((hint != json!({})).then_some((snake, hint)));
    }
    for (block, name, mut hint) in singulars {
        hint["name"] = name.as_str().into();
        if entry
            .node
            .properties()
            .all(|(other, _)| snake_case(other) != block)
        {
            hints.insert(block, hint);
        }
    }
    hints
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

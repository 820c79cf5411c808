//! The orders in which Helm 3 installs and uninstalls kinds. A lower place comes first.

/// Other kinds follow these, by name.
const INSTALL_ORDER: [&str; 36] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodSecurityPolicy",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "SecretList",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleList",
    "ClusterRoleBinding",
    "ClusterRoleBindingList",
    "Role",
    "RoleList",
    "RoleBinding",
    "RoleBindingList",
    "Service",
    "DaemonSet",
    "Pod",
    "ReplicationController",
    "ReplicaSet",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
];

pub(super) fn install_place(kind: &str) -> (usize, String) {
    place_among(INSTALL_ORDER.iter(), kind)
}

/// The known kinds go in reverse, but a Service goes before the workloads that it sends traffic to.
pub fn uninstall_place(kind: &str) -> (usize, String) {
    const FIRST: [&str; 4] = ["APIService", "Ingress", "IngressClass", "Service"];
    place_among(FIRST.iter().chain(INSTALL_ORDER.iter().rev()), kind)
}

fn place_among<'a>(mut known: impl Iterator<Item = &'a &'a str>, kind: &str) -> (usize, String) {
    let position = known.position(|known| *known == kind);
    (position.unwrap_or(usize::MAX), kind.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_uninstall_ends_with_the_kinds_that_helm_does_not_know() {
        let expected = [
            "Ingress",
            "Service",
            "Deployment",
            "PersistentVolumeClaim",
            "ConfigMap",
            "Namespace",
            "Certificate",
            "Issuer",
        ];
        let mut kinds = expected;
        kinds.reverse();
        kinds.sort_by_key(|kind| uninstall_place(kind));
        assert_eq!(kinds, expected);
    }
}

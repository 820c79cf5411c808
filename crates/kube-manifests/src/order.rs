//! Which objects of a set depend on which, and an order that respects it.

use std::collections::{BTreeSet, HashMap};

use kube_types::Object as _;
use kube_types::object::group_of;

use crate::error::fail;
use crate::{Error, Id, Object, Result};

const DEPENDS_ON: &str = "config.kubernetes.io/depends-on";
const MUTATION: &str = "config.kubernetes.io/apply-time-mutation";

/// The kinds that lead each layer, with their groups.
const FIRST: [(&str, &str); 20] = [
    ("", "Namespace"),
    ("", "ResourceQuota"),
    ("storage.k8s.io", "StorageClass"),
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    (
        "admissionregistration.k8s.io",
        "MutatingWebhookConfiguration",
    ),
    ("", "ServiceAccount"),
    ("policy", "PodSecurityPolicy"),
    ("rbac.authorization.k8s.io", "Role"),
    ("rbac.authorization.k8s.io", "ClusterRole"),
    ("rbac.authorization.k8s.io", "RoleBinding"),
    ("rbac.authorization.k8s.io", "ClusterRoleBinding"),
    ("", "ConfigMap"),
    ("", "Secret"),
    ("", "Service"),
    ("", "LimitRange"),
    ("scheduling.k8s.io", "PriorityClass"),
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("policy", "PodDisruptionBudget"),
];

/// An object in its place.
#[derive(Clone, Debug, PartialEq)]
pub struct Ordered {
    /// The object.
    pub object: Object,
    /// The places of the objects that it depends on. All are before its own.
    pub dependencies: Vec<usize>,
}

/// Sorts objects so that each follows its Namespace, its CRD and what its annotations name.
pub fn order(objects: Vec<Object>) -> Result<Vec<Ordered>> {
    let ids: Vec<Id> = objects.iter().map(Object::id).collect();
    let edges = edges(&objects, &ids)?;
    let sequence = sequence(&ids, &edges).map_err(|cycle| {
        let names: Vec<_> = cycle
            .iter()
            .map(|&at| format!("{} ({})", ids[at], objects[at].origin))
            .collect();
        Error::new(format!("cyclic dependency: {}", names.join(" -> ")))
    })?;
    let mut places = vec![0; objects.len()];
    sequence
        .iter()
        .enumerate()
        .for_each(|(place, &at)| places[at] = place);
    let place = |(at, object): (usize, Object)| {
        let dependencies: BTreeSet<usize> =
            edges[at].iter().map(|&target| places[target]).collect();
        (
            places[at],
            Ordered {
                object,
                dependencies: dependencies.into_iter().collect(),
            },
        )
    };
    let mut placed: Vec<_> = objects.into_iter().enumerate().map(place).collect();
    placed.sort_by_key(|(place, _)| *place);
    Ok(placed.into_iter().map(|(_, ordered)| ordered).collect())
}

fn edges(objects: &[Object], ids: &[Id]) -> Result<Vec<BTreeSet<usize>>> {
    let by_id: HashMap<&Id, usize> = ids.iter().zip(0..).collect();
    let crds: HashMap<_, usize> = objects
        .iter()
        .zip(0..)
        .filter_map(|(it, at)| Some((it.defines()?, at)))
        .collect();
    let edges_of = |object: &Object| {
        let namespace = by_id.get(&Id::new("", "Namespace", "", object.namespace()));
        let namespace = namespace.filter(|_| !object.namespace().is_empty());
        let crd = crds.get(&(object.group(), object.kind()));
        let mut edges: BTreeSet<usize> = namespace.into_iter().chain(crd).copied().collect();
        for target in depends_on(object)?
            .into_iter()
            .chain(mutation_sources(object)?)
        {
            let Some(&at) = by_id.get(&target) else {
                let (origin, id) = (&object.origin, object.id());
                fail!(
                    "{origin}: external dependency: {id} depends on {target}, which is not among these objects"
                );
            };
            edges.insert(at);
        }
        Ok(edges)
    };
    objects.iter().map(edges_of).collect()
}

fn depends_on(object: &Object) -> Result<Vec<Id>> {
    let mut targets = Vec::new();
    for entry in object
        .annotation(DEPENDS_ON)
        .into_iter()
        .flat_map(|list| list.split(','))
    {
        let target = match entry.trim().split('/').collect::<Vec<_>>()[..] {
            [group, kind, name] => Id::new(group, kind, "", name),
            [group, "namespaces", namespace, kind, name] => Id::new(group, kind, namespace, name),
            _ => fail!(
                "{}: {DEPENDS_ON} has the malformed entry {entry:?}; write <group>/<kind>/<name> or \
                 <group>/namespaces/<namespace>/<kind>/<name>, with an empty group for core kinds",
                object.origin
            ),
        };
        if targets.contains(&target) {
            fail!(
                "{}: duplicate dependency: {DEPENDS_ON} names {target} twice",
                object.origin
            );
        }
        targets.push(target);
    }
    Ok(targets)
}

fn mutation_sources(object: &Object) -> Result<Vec<Id>> {
    let Some(text) = object.annotation(MUTATION) else {
        return Ok(Vec::new());
    };
    let substitutions = match kube_yaml::document(text) {
        Ok(serde_json::Value::Array(substitutions)) => substitutions,
        Ok(serde_json::Value::Null) => Vec::new(),
        _ => fail!(
            "{}: {MUTATION} is not a YAML list of substitutions",
            object.origin
        ),
    };
    let source = |substitution: &serde_json::Value| {
        let field = |name: &str| substitution["sourceRef"][name].as_str().unwrap_or_default();
        let from_version = group_of(field("apiVersion"));
        let group = if field("group").is_empty() {
            from_version
        } else {
            field("group")
        };
        Id::new(group, field("kind"), field("namespace"), field("name"))
    };
    Ok(substitutions.iter().map(source).collect())
}

/// The objects layer by layer, or a cycle.
fn sequence(ids: &[Id], edges: &[BTreeSet<usize>]) -> Result<Vec<usize>, Vec<usize>> {
    let mut waiting: Vec<usize> = edges.iter().map(BTreeSet::len).collect();
    let mut dependents = vec![Vec::new(); ids.len()];
    for (at, targets) in edges.iter().enumerate() {
        targets
            .iter()
            .for_each(|&target| dependents[target].push(at));
    }
    let mut sequence = Vec::new();
    let mut layer: Vec<usize> = (0..ids.len()).filter(|&at| waiting[at] == 0).collect();
    while !layer.is_empty() {
        layer.sort_by_key(|&at| (rank(&ids[at]), &ids[at], at));
        sequence.extend(&layer);
        let freed = layer
            .iter()
            .flat_map(|&at| &dependents[at])
            .copied()
            .filter(|&dependent| {
                waiting[dependent] -= 1;
                waiting[dependent] == 0
            });
        layer = freed.collect();
    }
    let mut path: Vec<usize> = Vec::new();
    let mut next = waiting.iter().position(|&count| count > 0);
    while let Some(at) = next {
        if let Some(start) = path.iter().position(|&seen| seen == at) {
            return Err([&path[start..], &[at]].concat());
        }
        path.push(at);
        next = edges[at]
            .iter()
            .copied()
            .find(|&target| waiting[target] > 0);
    }
    Ok(sequence)
}

fn rank(id: &Id) -> usize {
    match (id.group.as_str(), id.kind.as_str()) {
        ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration") => FIRST.len() + 1,
        kind => FIRST
            .iter()
            .position(|&first| first == kind)
            .unwrap_or(FIRST.len()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Manifest, Origin};

    fn map(name: &str, depends_on: &str) -> Object {
        let value = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}});
        let mut object = Object {
            value,
            origin: Origin {
                source: format!("{name}.yaml"),
                line: None,
            },
        };
        if !depends_on.is_empty() {
            object.annotate(DEPENDS_ON, depends_on);
        }
        object
    }

    #[test]
    fn objects_follow_their_namespace_crd_and_annotations() {
        let text = "items:
- {apiVersion: x.test/v1, kind: Widget, metadata: {name: w}}
- {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: v}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: j}}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: d
    annotations:
      config.kubernetes.io/apply-time-mutation: '[{sourceRef: {kind: Secret, name: s, namespace: a}}]'
      config.kubernetes.io/depends-on: ' batch/Job/j , /namespaces/a/Secret/s'
- {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}}
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: c}, spec: {group: x.test, names: {kind: Widget}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: a}}";
        let mut manifest = Manifest::parse(text, "f").unwrap();
        manifest.flatten().unwrap();
        let ordered = order(manifest.objects).unwrap();
        let found: Vec<_> = ordered
            .iter()
            .map(|it| format!("{}{:?}", it.object.name(), it.dependencies))
            .collect();
        assert_eq!(
            found,
            ["a[]", "c[]", "j[]", "v[]", "s[0]", "w[1]", "d[2, 4]"]
        );
    }

    #[test]
    fn bad_dependencies_are_named() {
        let cases = [
            (
                vec![map("a", "ConfigMap/b")],
                "a.yaml: config.kubernetes.io/depends-on has the malformed entry",
            ),
            (
                vec![map("a", "/ConfigMap/b")],
                "a.yaml: external dependency: ConfigMap a depends on ConfigMap b",
            ),
            (
                vec![map("a", "/ConfigMap/b,/ConfigMap/b"), map("b", "")],
                "a.yaml: duplicate dependency",
            ),
            (
                vec![
                    map("a", "/ConfigMap/b"),
                    map("b", "/ConfigMap/c"),
                    map("c", "/ConfigMap/b"),
                ],
                "cyclic dependency: ConfigMap b (b.yaml) -> ConfigMap c (c.yaml) -> ConfigMap b (b.yaml)",
            ),
        ];
        for (objects, expected) in cases {
            let error = order(objects).unwrap_err();
            assert!(error.message().starts_with(expected), "{error}");
        }
    }

    #[test]
    fn the_order_does_not_depend_on_how_the_objects_were_listed() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut objects: Vec<_> = (0..60_usize)
            .map(|n| {
                let targets: Vec<_> = (0..n)
                    .filter(|_| rng.u8(..12) == 0)
                    .map(|m| format!("/ConfigMap/m{m}"))
                    .collect();
                map(&format!("m{n}"), &targets.join(","))
            })
            .collect();
        let expected = order(objects.clone()).unwrap();
        assert!(
            expected
                .iter()
                .enumerate()
                .all(|(at, it)| it.dependencies.iter().all(|&target| target < at))
        );
        for _ in 0..10 {
            rng.shuffle(&mut objects);
            assert_eq!(order(objects.clone()).unwrap(), expected);
        }
    }
}

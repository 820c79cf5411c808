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
    let needs = dependencies(&objects, &ids)?;
    let sequence = sequence(&ids, &needs).map_err(|Cycle(indexes)| {
        let describe = |&index: &usize| format!("{} ({})", ids[index], objects[index].origin);
        let names: Vec<_> = indexes.iter().map(describe).collect();
        Error::new(format!("cyclic dependency: {}", names.join(" -> ")))
    })?;

    // An index is where an object was written, and a place is where it goes.
    let mut place_of = vec![0; objects.len()];
    for (place, &index) in sequence.iter().enumerate() {
        place_of[index] = place;
    }
    let mut sorted: Vec<(usize, Object)> = objects.into_iter().enumerate().collect();
    sorted.sort_by_key(|(index, _)| place_of[*index]);
    let ordered = sorted.into_iter().map(|(index, object)| {
        let mut dependencies: Vec<_> = needs[index].iter().map(|&need| place_of[need]).collect();
        dependencies.sort_unstable();
        Ordered {
            object,
            dependencies,
        }
    });
    Ok(ordered.collect())
}

/// For each object, the indexes of those that it needs.
fn dependencies(objects: &[Object], ids: &[Id]) -> Result<Vec<BTreeSet<usize>>> {
    let index_of: HashMap<&Id, usize> = ids.iter().zip(0..).collect();
    let mut crd_of_kind = HashMap::new();
    for (index, object) in objects.iter().enumerate() {
        if let Some(group_and_kind) = object.defines() {
            crd_of_kind.insert(group_and_kind, index);
        }
    }

    let mut all = Vec::new();
    for object in objects {
        let mut needs = BTreeSet::new();
        if !object.namespace().is_empty()
            && let Some(&namespace) =
                index_of.get(&Id::new("", "Namespace", "", object.namespace()))
        {
            needs.insert(namespace);
        }
        if let Some(&crd) = crd_of_kind.get(&(object.group(), object.kind())) {
            needs.insert(crd);
        }
        let mut targets = depends_on(object)?;
        targets.extend(mutation_sources(object)?);
        for target in targets {
            let Some(&index) = index_of.get(&target) else {
                fail!(
                    "{}: external dependency: {} depends on {target}, which is not among these \
                     objects",
                    object.origin,
                    object.id()
                );
            };
            needs.insert(index);
        }
        all.push(needs);
    }
    Ok(all)
}

/// The objects that the annotation `depends-on` names.
fn depends_on(object: &Object) -> Result<Vec<Id>> {
    let Some(list) = object.annotation(DEPENDS_ON) else {
        return Ok(Vec::new());
    };
    let mut targets = Vec::new();
    for entry in list.split(',') {
        let target = match entry.trim().split('/').collect::<Vec<_>>()[..] {
            [group, kind, name] => Id::new(group, kind, "", name),
            [group, "namespaces", namespace, kind, name] => Id::new(group, kind, namespace, name),
            _ => fail!(
                "{}: {DEPENDS_ON} has the malformed entry {entry:?}; write \
                 <group>/<kind>/<name> or <group>/namespaces/<namespace>/<kind>/<name>, with an \
                 empty group for core kinds",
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

/// The objects that the annotation `apply-time-mutation` reads from.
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
        let group = match field("group") {
            "" => group_of(field("apiVersion")),
            group => group,
        };
        Id::new(group, field("kind"), field("namespace"), field("name"))
    };
    Ok(substitutions.iter().map(source).collect())
}

/// The indexes of objects that each need the next. The last is the first again.
struct Cycle(Vec<usize>);

/// The indexes of the objects, layer by layer. A layer needs only the layers before it.
fn sequence(ids: &[Id], needs: &[BTreeSet<usize>]) -> Result<Vec<usize>, Cycle> {
    let mut unmet: Vec<usize> = needs.iter().map(BTreeSet::len).collect();
    let mut needed_by = vec![Vec::new(); ids.len()];
    for (index, targets) in needs.iter().enumerate() {
        for &target in targets {
            needed_by[target].push(index);
        }
    }

    let mut sequence = Vec::new();
    let mut layer: Vec<usize> = (0..ids.len()).filter(|&index| unmet[index] == 0).collect();
    while !layer.is_empty() {
        layer.sort_by_key(|&index| (rank(&ids[index]), &ids[index], index));
        let mut next_layer = Vec::new();
        for &index in &layer {
            for &dependent in &needed_by[index] {
                unmet[dependent] -= 1;
                if unmet[dependent] == 0 {
                    next_layer.push(dependent);
                }
            }
        }
        sequence.extend(layer);
        layer = next_layer;
    }
    match find_cycle(needs, &unmet) {
        Some(cycle) => Err(cycle),
        None => Ok(sequence),
    }
}

/// Follows unmet needs until an object comes up twice. `None` if all needs are met.
fn find_cycle(needs: &[BTreeSet<usize>], unmet: &[usize]) -> Option<Cycle> {
    let is_stuck = |index: &usize| unmet[*index] > 0;
    let mut path = Vec::new();
    let mut index = (0..unmet.len()).find(is_stuck)?;
    loop {
        let first_visit = path.iter().position(|&visited| visited == index);
        path.push(index);
        if let Some(start) = first_visit {
            return Some(Cycle(path.split_off(start)));
        }
        index = needs[index].iter().copied().find(is_stuck)?;
    }
}

/// Where a kind goes in its layer. A validating webhook goes last, since it could refuse the rest.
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
- apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: v}
- {apiVersion: batch/v1, kind: Job, metadata: {name: j}}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: d
    annotations:
      config.kubernetes.io/apply-time-mutation:
        '[{sourceRef: {kind: Secret, name: s, namespace: a}}]'
      config.kubernetes.io/depends-on: ' batch/Job/j , /namespaces/a/Secret/s'
- {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: a}}
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: c}
  spec: {group: x.test, names: {kind: Widget}}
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
                "cyclic dependency: ConfigMap b (b.yaml) -> ConfigMap c (c.yaml) -> ConfigMap b \
                 (b.yaml)",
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

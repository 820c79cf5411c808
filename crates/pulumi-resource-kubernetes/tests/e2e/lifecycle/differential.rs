//! The same generated objects through Check and Diff of both plugins.
//!
//! The differences that [`is_deliberate`] allows are listed in `docs/differences.md`.

use fastrand::Rng;
use kube_types::merge::patch_between;
use kube_types::table::Slot;
use kube_types::{Object, kinds};
use pulumi_provider::{Changes, DiffResponse};
use serde_json::{Value, json};
use testbed::platforms::{Platform, Profile};
use testbed::{Plugin, Resource, Which, exposed, secret};

use super::{generate, start};

const ROUNDS: usize = 4;

/// Kinds with rules of their own for replacement get more rounds.
const REPLACEABLE: [&str; 12] = [
    "ConfigMap",
    "Secret",
    "Service",
    "ResourceQuota",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "Deployment",
    "StatefulSet",
    "Job",
    "RoleBinding",
    "StorageClass",
];

struct Pair {
    ours: Plugin,
    oracle: Plugin,
    mismatches: Vec<String>,
    /// How many comparisons ended as unchanged, update and replace.
    verdicts: [usize; 3],
}

impl Pair {
    fn new(config: Value) -> Self {
        let platform = Platform::start(Profile::Bare);
        let [ours, oracle] =
            [Which::Ours, Which::Oracle].map(|which| start(which, &platform, config.clone()));
        Self {
            ours,
            oracle,
            mismatches: Vec::new(),
            verdicts: [0; 3],
        }
    }

    /// The oracle's result, after noting whether ours is the same.
    fn check(&mut self, resource: &Resource, object: &Value) -> Option<Value> {
        let [ours, oracle] =
            [&self.ours, &self.oracle].map(|plugin| resource.under(plugin).check(object).ok());
        if resource.id.is_empty() && !object["spec"]["misspelt"].is_null() {
            assert_eq!(ours, None, "we create no object that has an unknown field");
        } else if ours != oracle {
            let [ours, oracle] = [json!(ours), json!(oracle)];
            let (only_ours, only_theirs) =
                (patch_between(&oracle, &ours), patch_between(&ours, &oracle));
            self.mismatches.push(format!(
                "Check of {}\n  ours   {only_ours}\n  oracle {only_theirs}",
                object.kind()
            ));
        }
        oracle
    }

    fn compare(&mut self, old: &Value, new: &Value) {
        let mut resource = self.oracle.object("thing", old);
        let Some(inputs) = self.check(&resource, old) else {
            return;
        };
        // A server that stores what it is sent. A second Check re-encodes a Secret's data as the
        // server would.
        resource.outputs = if old.is_secret() {
            resource.check(&inputs).unwrap()
        } else {
            inputs.clone()
        };
        resource.outputs["__inputs"] = inputs.clone();
        resource.outputs["metadata"]["uid"] = "1".into();
        (resource.id, resource.inputs) = (exposed(&inputs).qualified_name(), inputs);
        if self.check(&resource, new).is_none() {
            return;
        }
        let (ours, oracle) =
            match [&self.ours, &self.oracle].map(|plugin| resource.under(plugin).diff(new)) {
                [Ok(ours), Ok(oracle)] => (ours, oracle),
                // We plan no replacement that the server is sure to refuse.
                [Err(error), Ok(oracle)]
                    if new["spec"]["priority"].is_string() && oracle.is_replacement() =>
                {
                    return assert!(
                        error.message().contains("`spec.priority` must be"),
                        "{error}"
                    );
                }
                // Nor do we write an object that has an unknown field.
                [Err(error), Ok(oracle)]
                    if !new["spec"]["misspelt"].is_null() && oracle.changes == Changes::Some =>
                {
                    return assert!(
                        error.message().contains("`spec.misspelt` is not"),
                        "{error}"
                    );
                }
                outcomes => panic!("{outcomes:?}: {old} to {new}"),
            };
        self.verdicts[usize::from(oracle.changes == Changes::Some)
            + usize::from(oracle.is_replacement())] += 1;
        let verdict = |diff: &DiffResponse| {
            (
                diff.changes,
                diff.is_replacement(),
                diff.delete_before_replace,
            )
        };
        if verdict(&ours) != verdict(&oracle)
            && !is_deliberate(&exposed(old), &exposed(new), &ours, &oracle)
        {
            self.mismatches.push(format!(
                "Diff of {} by {}\n  ours   {ours:?}\n  oracle {oracle:?}",
                old.kind(),
                patch_between(old, new)
            ));
        }
    }

    #[track_caller]
    fn assert_agree(self, least_of_each_verdict: usize) {
        assert!(
            self.mismatches.is_empty(),
            "{} mismatches:\n{}",
            self.mismatches.len(),
            self.mismatches[..self.mismatches.len().min(20)].join("\n")
        );
        assert!(
            self.verdicts
                .iter()
                .all(|count| *count >= least_of_each_verdict),
            "{:?}",
            self.verdicts
        );
    }
}

/// Ours only ever does less. It updates two mutable fields in place. It sees no change in an empty
/// value that the server drops, or in the namespace of a cluster-scoped kind that the cluster does
/// not serve.
fn is_deliberate(old: &Value, new: &Value, ours: &DiffResponse, oracle: &DiffResponse) -> bool {
    let is_dropped = |value: &Value| {
        *value == json!([]) || new.is_secret() && [json!(""), json!({})].contains(value)
    };
    let is_excused = |path: &String| {
        let pointer = format!("/{}", path.replace(['.', '['], "/").replace(']', ""));
        let values: Vec<_> = [old, new]
            .into_iter()
            .filter_map(|side| side.pointer(&pointer))
            .collect();
        match (new.api_version(), new.kind(), path.as_str()) {
            (_, "Job", "spec.parallelism") => true,
            ("policy/v1beta1", "PodDisruptionBudget", _) if path.starts_with("spec") => true,
            (api_version, kind, "metadata.namespace") => {
                kinds::is_namespaced(api_version, kind) == Some(false)
            }
            _ => !values.is_empty() && values.into_iter().all(is_dropped),
        }
    };
    let theirs = oracle.detailed_diff.iter().flatten();
    let mut extra = theirs.filter(|(path, diff)| {
        ours.detailed_diff
            .iter()
            .flatten()
            .all(|our| our != (*path, *diff))
    });
    !ours.is_replacement() && extra.all(|(path, _)| is_excused(path))
}

fn typed(kind: &kinds::Kind, mut body: Value) -> Value {
    body.put(&["apiVersion"], kind.api_version);
    body.put(&["kind"], kind.kind);
    body
}

/// Every field of a kind that the oracle knows too, or `None` if it does not know the kind.
fn common_fields(oracle: &Plugin, kind: &kinds::Kind) -> Option<Value> {
    let mut probe = typed(kind, generate::full(Slot::of(&typed(kind, json!({}))), 9));
    probe["metadata"] = json!({"name": "text", "labels": {"key": "text"}, "annotations": {"key": "text"}, "finalizers": ["text"]});
    if probe.is_secret() {
        return Some(probe);
    }
    probe["noSuchField"] = true.into();
    let mut known = exposed(&oracle.object("probe", &probe).check(&probe).ok()?);
    known.take_at(&["status"]);
    known.get("noSuchField").is_none().then_some(known)
}

fn generated_objects(
    config: Value,
    seed: u64,
    is_wanted: impl Fn(&kinds::Kind) -> bool,
) -> (Pair, usize) {
    let (mut pair, mut rng, mut kinds_compared) = (Pair::new(config), Rng::with_seed(seed), 0);
    for kind in kinds::all()
        .iter()
        .filter(|kind| kind.kind != "CustomResourceDefinition" && is_wanted(kind))
    {
        let Some(template) = common_fields(&pair.oracle, kind) else {
            continue;
        };
        let slot = Slot::of(&template);
        kinds_compared += 1;
        let is_favoured = REPLACEABLE.contains(&kind.kind) && kind.api_version.ends_with("v1");
        for _ in 0..if is_favoured { 8 * ROUNDS } else { ROUNDS } {
            let mut old = typed(kind, generate::some(&mut rng, slot, &template));
            // In a Secret the oracle drops this mark, which is a deliberate difference.
            if let Some(labels) = old
                .pointer_mut("/metadata/labels/a")
                .filter(|_| kind.kind != "Secret" && rng.bool())
            {
                *labels = secret(labels.take());
            }
            let mut new = old.clone();
            generate::edit(&mut rng, slot, &template, &mut new);
            pair.compare(&old, &typed(kind, new));
        }
    }
    (pair, kinds_compared)
}

#[test]
fn generated_objects_of_every_kind_get_the_same_inputs_and_verdict() {
    let (pair, kinds_compared) = generated_objects(json!({}), 1, |kind| kind.is_typed());
    assert!(kinds_compared > 100, "{kinds_compared}");
    pair.assert_agree(30);
}

#[test]
fn so_they_do_under_client_side_apply_with_mutable_data() {
    let config = json!({"enableServerSideApply": false, "enableConfigMapMutable": true, "enableSecretMutable": true});
    let (pair, _) = generated_objects(config, 2, |kind| {
        ["ConfigMap", "Secret", "Namespace", "Service"].contains(&kind.kind)
    });
    pair.assert_agree(3);
}

#[test]
fn quantities_are_written_alike() {
    let (mut pair, mut rng) = (Pair::new(json!({})), Rng::with_seed(3));
    for _ in 0..100 {
        let hard: Value = (0..10)
            .map(|index| (format!("r{index}"), generate::quantity(&mut rng)))
            .collect();
        let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": hard}});
        pair.check(&pair.oracle.object("quota", &quota), &quota)
            .unwrap();
    }
    pair.assert_agree(0);
}

#[test]
fn nulls_secrets_names_and_custom_kinds_are_treated_alike() {
    let mut pair = Pair::new(json!({}));
    let pod = |metadata, spec| json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    let custom = |body: Value| json!({"apiVersion": "example.test/v1", "kind": "AllowList", "anything": body});
    let objects = [
        pod(
            json!({"name": "a", "labels": null}),
            json!({"containers": [{"name": null, "resources": null}], "hostname": null}),
        ),
        pod(
            json!({"name": "a", "labels": {"a": null}}),
            json!({"containers": [], "nodeSelector": {"a": null}}),
        ),
        pod(
            json!({"name": "b"}),
            json!({"containers": [{"name": "a", "env": [{"name": "A", "value": secret("hidden")}]}]}),
        ),
        pod(
            json!({"name": "a", "namespace": "other", "uid": "1"}),
            json!({"containers": [], "priority": "high"}),
        ),
        pod(json!({}), json!({"containers": [], "misspelt": 1})),
        pod(
            json!({"name": "a"}),
            json!({"containers": [{"name": "a", "args": ["a", null]}], "initContainers": [{"image": "a"}]}),
        ),
    ];
    let customs = [
        custom(json!({"a": null, "b": [], "c": {}, "d": [1, 1.5]})),
        custom(json!({"a": 1, "x_kubernetes_list_type": "set", "b": secret(json!({"c": 1}))})),
        custom(json!({"kind": "Secret", "data": {"a": "1"}})),
    ];
    for group in [&objects[..], &customs] {
        group
            .iter()
            .for_each(|old| group.iter().for_each(|new| pair.compare(old, new)));
    }
    pair.assert_agree(1);
}

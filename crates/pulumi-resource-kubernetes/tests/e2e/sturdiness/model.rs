//! Random histories of edits, drift, refreshes, swaps with the official plugin and destroys.

use fastrand::Rng;
use kube_types::Object;
use serde_json::{Value, json};
use testbed::{ControlPlane, Namespace, Op, Plugin, Resource, Which};

use super::{cases, config_map, deployment};

const STEPS: usize = 14;

/// A field that a history may set, remove or disturb.
struct Field {
    path: &'static [&'static str],
    values: [Value; 2],
}

fn subjects() -> [(Value, Vec<Field>); 3] {
    let field = |path, a: Value, b: Value| Field {
        path,
        values: [a, b],
    };
    let label = || field(&["metadata", "labels", "tier"], "a".into(), "b".into());
    let rules = |verb| json!([{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]);
    [
        (
            config_map(json!({}), "0"),
            vec![
                label(),
                field(&["data", "mode"], "fast".into(), "slow".into()),
            ],
        ),
        (
            deployment(0, "nginx"),
            vec![
                label(),
                field(&["spec", "minReadySeconds"], 1.into(), 2.into()),
                field(
                    &["spec", "template", "spec", "nodeSelector", "disk"],
                    "ssd".into(),
                    "hdd".into(),
                ),
            ],
        ),
        (
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}}),
            vec![label(), field(&["rules"], rules("get"), rules("list"))],
        ),
    ]
}

struct History<'a> {
    ns: &'a Namespace,
    /// Ours, then the official one.
    plugins: &'a [Plugin; 2],
    turn: usize,
    program: Value,
    fields: Vec<Field>,
    resource: Resource,
    told: Vec<String>,
}

impl History<'_> {
    fn step(&mut self, rng: &mut Rng) {
        let field = &self.fields[rng.usize(..self.fields.len())];
        let (path, value) = (field.path, field.values[rng.usize(..2)].clone());
        let exists = !self.resource.id.is_empty();
        match rng.usize(..10) {
            0 | 1 if exists => self.swap(),
            2 | 3 if exists && !at(&self.program, path).is_null() => self.drift(path, value),
            4 if exists => {
                self.told.push("refresh".into());
                assert!(self.resource.refresh().unwrap());
            }
            5 if exists => return self.destroy(),
            6 => {
                self.told.push(format!("remove {path:?}"));
                self.program.take_at(path);
                self.up();
            }
            _ => {
                self.told.push(format!("set {path:?} to {value}"));
                self.program.put(path, value);
                self.up();
            }
        }
        if self.turn == 0 {
            assert_eq!(
                self.resource.preview(&self.program).unwrap().op,
                Op::Same,
                "{:#?}",
                self.told
            );
        }
    }

    fn swap(&mut self) {
        self.turn = 1 - self.turn;
        self.told
            .push(format!("swap to {}", ["ours", "the official"][self.turn]));
        let planned = self.resource.preview(&self.program).unwrap().op;
        self.resource = self.resource.under(&self.plugins[self.turn]);
        let now = self.resource.preview(&self.program).unwrap().op;
        // The official plugin sees a change in an empty map that the server dropped, whoever wrote
        // the state.
        assert!(
            now == Op::Same || now == planned,
            "{now:?} after {:#?}",
            self.told
        );
    }

    fn drift(&mut self, path: &[&str], value: Value) {
        self.told.push(format!("kubectl sets {path:?} to {value}"));
        let is_drift = *at(&self.program, path) != value;
        let mut patch = json!({});
        patch.put(path, value);
        let target = self.ns.object_path(
            self.program.api_version(),
            self.program.kind(),
            &self.resource.name(),
        );
        let target = format!("{target}?fieldManager=kubectl-edit");
        self.ns
            .request_as("PATCH", &target, "application/merge-patch+json", &patch)
            .success();
        self.resource.refresh().unwrap();
        // The official plugin reports a conflict with kubectl, so ours undoes the drift that either
        // has found.
        if self.turn == 1 {
            self.told.push("swap to ours".into());
            (self.turn, self.resource) = (0, self.resource.under(&self.plugins[0]));
        }
        assert_eq!(self.up() != Op::Same, is_drift, "{:#?}", self.told);
    }

    /// Deploys. What the preview said must happen, and the cluster must then match the program.
    fn up(&mut self) -> Op {
        let told = &self.told;
        let planned = self
            .resource
            .preview(&self.program)
            .unwrap_or_else(|error| panic!("{error} after {told:#?}"));
        let uid = self.resource.outputs.uid().to_owned();
        let done = self
            .resource
            .up(&self.program)
            .unwrap_or_else(|error| panic!("{error} after {told:#?}"));
        assert_eq!(
            (done.op, done.paths()),
            (planned.op, planned.paths()),
            "{told:#?}"
        );
        let objects = self.objects();
        let [live] = &objects[..] else {
            panic!("{objects:?} after {told:#?}")
        };
        assert_eq!(
            live.uid() == uid,
            matches!(planned.op, Op::Same | Op::Update),
            "{told:#?}"
        );
        for Field { path, .. } in &self.fields {
            assert_eq!(
                at(live, path),
                at(&self.program, path),
                "{path:?} after {told:#?}"
            );
        }
        done.op
    }

    fn destroy(&mut self) {
        self.told.push("destroy".into());
        self.resource.destroy().unwrap();
        assert_eq!(self.objects(), Vec::<Value>::new(), "{:#?}", self.told);
    }

    fn objects(&self) -> Vec<Value> {
        let all = self
            .ns
            .list(self.program.api_version(), self.program.kind());
        all.into_iter()
            .filter(|object| object.name() != "kube-root-ca.crt")
            .collect()
    }
}

fn at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, key| &value[key])
}

fn follow_histories(server_side: bool) {
    let cluster = ControlPlane::shared();
    let ns = cluster.namespace("model");
    let config = json!({"namespace": ns.name, "enableServerSideApply": server_side});
    let plugins = [Which::Ours, Which::Oracle]
        .map(|which| Plugin::start(which, cluster.kubeconfig(), config.clone()));
    for seed in 0..cases(3) {
        let mut rng = Rng::with_seed(seed);
        for (program, fields) in subjects() {
            let (resource, told) = (
                plugins[0].object("subject", &program),
                vec![format!("{seed}: {program}")],
            );
            let mut history = History {
                ns: &ns,
                plugins: &plugins,
                turn: 0,
                program,
                fields,
                resource,
                told,
            };
            (0..STEPS).for_each(|_| history.step(&mut rng));
            if !history.resource.id.is_empty() {
                history.destroy();
            }
        }
    }
}

#[test]
fn what_preview_said_is_what_up_does_under_server_side_apply() {
    follow_histories(true);
}

#[test]
fn what_preview_said_is_what_up_does_under_client_side_apply() {
    follow_histories(false);
}

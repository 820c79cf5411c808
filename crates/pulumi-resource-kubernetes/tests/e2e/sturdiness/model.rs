//! Random histories of edits, drift, refreshes, swaps with the official plugin and destroys.

use fastrand::Rng;
use kube_types::Object;
use serde_json::{Value, json};
use testbed::platforms::{Platform, Profile};
use testbed::{Op, Plugin, Resource, Which};

use super::{cases, config_map, deployment};
use crate::clusters::platforms::{service_account, small_job, webhook, webhooks};
use crate::lifecycle::start;

const STEPS: usize = 14;

/// A field that a history may set, remove or disturb.
struct Field {
    path: &'static [&'static str],
    values: [Value; 2],
    is_required: bool,
}

type Subject = (Value, Vec<Field>);

fn field(path: &'static [&'static str], a: Value, b: Value) -> Field {
    Field {
        path,
        values: [a, b],
        is_required: false,
    }
}

fn label() -> Field {
    field(&["metadata", "labels", "tier"], "a".into(), "b".into())
}

fn subjects() -> [Subject; 3] {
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

/// The objects that a platform has a hand in.
fn subjects_on(platform: &Platform) -> Vec<Subject> {
    match platform.profile {
        Profile::Bare | Profile::Gateway => subjects().into(),
        Profile::Busy => Vec::from_iter(
            subjects()
                .into_iter()
                .filter(|it| it.0.kind() == "Deployment"),
        ),
        Profile::OpenShift => {
            let (one, two) = (
                json!([{"name": "a"}]),
                json!([{"name": "b"}, {"name": "c"}]),
            );
            vec![(
                service_account(),
                vec![label(), field(&["imagePullSecrets"], one, two)],
            )]
        }
        Profile::Aks => {
            let by_label = json!([webhook(json!({"matchLabels": {"team": "a"}}))]);
            let expression = json!({"key": "team", "operator": "Exists"});
            let by_key = json!([webhook(json!({"matchExpressions": [expression]}))]);
            let fields = vec![label(), field(&["webhooks"], by_label, by_key)];
            vec![(webhooks(&platform.namespace.name), fields)]
        }
        Profile::Autopilot => {
            let asking = |cpu| {
                json!([{
                    "name": "app", "image": "nginx", "resources": {"requests": {"cpu": cpu}},
                    "imagePullPolicy": "Always", "terminationMessagePolicy": "File",
                    "terminationMessagePath": "/end",
                }])
            };
            let path = &["spec", "template", "spec", "containers"];
            let mut containers = field(path, asking("100m"), asking("500m"));
            containers.is_required = true;
            let mut web = deployment(0, "nginx");
            web.put(path, asking("100m"));
            vec![
                (web, vec![label(), containers]),
                (small_job(), vec![label()]),
            ]
        }
    }
}

struct History<'a> {
    platform: &'a Platform,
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
        let is_required = field.is_required;
        let exists = !self.resource.id.is_empty();
        match rng.usize(..10) {
            0 | 1 if exists && !self.is_adjusted() => self.swap(),
            0..5 if !exists && self.is_adjusted() => self.create_as_official(),
            2 | 3 if exists && !at(&self.program, path).is_null() => self.drift(path, value),
            4 if exists => {
                self.told.push("refresh".into());
                assert!(self.resource.refresh().unwrap());
            }
            5 if exists => return self.destroy(),
            6 if !is_required => {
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

    /// Whether the platform changes the object. The official plugin can then only create it.
    fn is_adjusted(&self) -> bool {
        matches!(
            self.platform.profile,
            Profile::OpenShift | Profile::Aks | Profile::Autopilot
        )
    }

    fn create_as_official(&mut self) {
        self.told.push("the official plugin creates it".into());
        self.resource = self.resource.under(&self.plugins[1]);
        self.up();
        self.resource = self.resource.under(&self.plugins[0]);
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
        let mut edited = self.program.clone();
        edited.put(path, value.clone());
        let profile = self.platform.profile;
        let adjusted = profile.adjusted(&edited);
        // Who sends a value that admission then changes has still taken the field.
        let takes_field = profile == Profile::Autopilot && *at(&adjusted, path) != value;
        let is_drift = takes_field || adjusted != profile.adjusted(&self.program);
        if self.is_adjusted() {
            // Only an addition that the state has seen can be told from those of an edit.
            self.resource.refresh().unwrap();
        }
        let mut patch = json!({});
        patch.put(path, value);
        let target = self.platform.namespace.object_path(
            self.program.api_version(),
            self.program.kind(),
            &self.resource.name(),
        );
        let target = format!("{target}?fieldManager=kubectl-edit");
        self.platform
            .namespace
            .request_as("PATCH", &target, "application/merge-patch+json", &patch)
            .success();
        self.platform.settle();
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
        self.platform.settle();
        let objects = self.objects();
        let [live] = &objects[..] else {
            panic!("{objects:?} after {told:#?}")
        };
        assert_eq!(
            live.uid() == uid,
            matches!(planned.op, Op::Same | Op::Update),
            "{told:#?}"
        );
        let expected = self.platform.profile.adjusted(&self.program);
        for Field { path, .. } in &self.fields {
            assert_eq!(
                at(live, path),
                at(&expected, path),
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
            .platform
            .namespace
            .list(self.program.api_version(), self.program.kind());
        let is_subject = |object: &Value| match object.namespace() {
            "" => object.name() == self.program.name(),
            _ => !["kube-root-ca.crt", "default"].contains(&object.name()),
        };
        all.into_iter().filter(is_subject).collect()
    }
}

fn at<'a>(object: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(object, |value, key| &value[key])
}

fn follow_histories(profile: Profile, server_side: bool, seeds: u64) {
    let platform = Platform::start(profile);
    let config = json!({"enableServerSideApply": server_side});
    let plugins = [Which::Ours, Which::Oracle].map(|which| start(which, &platform, config.clone()));
    for seed in 0..cases(seeds) {
        let mut rng = Rng::with_seed(seed);
        for (program, fields) in subjects_on(&platform) {
            let (resource, told) = (
                plugins[0].object("subject", &program),
                vec![format!("{seed}: {program}")],
            );
            let mut history = History {
                platform: &platform,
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
    follow_histories(Profile::Bare, true, 3);
}

#[test]
fn what_preview_said_is_what_up_does_under_client_side_apply() {
    follow_histories(Profile::Bare, false, 3);
}

fn follow_histories_in_both_modes(profile: Profile, seeds: u64) {
    for server_side in [true, false] {
        follow_histories(profile, server_side, seeds);
    }
}

#[test]
fn what_preview_said_is_what_up_does_on_openshift() {
    follow_histories_in_both_modes(Profile::OpenShift, 3);
}

#[test]
fn what_preview_said_is_what_up_does_on_aks() {
    follow_histories_in_both_modes(Profile::Aks, 3);
}

#[test]
fn what_preview_said_is_what_up_does_on_autopilot() {
    follow_histories_in_both_modes(Profile::Autopilot, 2);
}

#[test]
fn what_preview_said_is_what_up_does_with_a_busy_controller_far_away() {
    follow_histories_in_both_modes(Profile::Busy, 1);
}

#[test]
fn what_preview_said_is_what_up_does_behind_a_flaky_gateway() {
    follow_histories_in_both_modes(Profile::Gateway, 1);
}

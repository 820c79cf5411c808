//! A simulated node: scheduler, kubelet, load balancer and storage provisioner in one. No container ever runs.
//!
//! A container's image chooses its fate; see [`image`]. Any other valid image becomes ready, or completes in an init
//! container and under the restart policies `Never` and `OnFailure`. The real controllers do the rest.
//!
//! - The annotation [`FATE`] on a pod stands in for all its images, so a test can heal a pod when it chooses.
//! - A LoadBalancer Service or an Ingress gets an address, unless its [`FATE`] is [`image::NEVER_READY`].
//! - A claim is bound if it names no StorageClass, or one that exists and has a provisioner.
//! - A container's log is the value of its variable [`LOG`], or else a few lines that suit its fate.

mod addresses;
mod fate;
mod kubelet;
mod logs;
mod pods;
mod volumes;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

pub use fate::image;

use crate::control_plane::Api;
use crate::listener::Listener;

/// The node's name.
pub const NAME: &str = "simulated";
/// The annotation that overrides an object's fate. Its value is an image name.
pub const FATE: &str = "testbed/fate";
/// The environment variable that holds a container's log, as a literal or from a Secret.
pub const LOG: &str = "TESTBED_LOG";

/// How soon an object is looked at again when it waits for something other than a change to itself.
const RETRY: Duration = Duration::from_millis(500);

/// Moves one object on, and says whether to look at it again without a change.
type Reconcile = fn(&Api, &Value) -> Result<Next>;

#[derive(PartialEq)]
enum Next {
    OnChange,
    Soon,
}

/// The running node. Its threads end once it is dropped and the API server has gone.
pub(crate) struct Node {
    stopped: Arc<AtomicBool>,
    _logs: Listener,
}

impl Node {
    pub(crate) fn start(api: Api, tls: Arc<rustls::ServerConfig>) -> Result<Self> {
        let reader = api.clone();
        let logs = Listener::start(tls, move |stream| logs::serve(&reader, stream))?;
        api.create(registration(logs.port()));
        let stopped = Arc::new(AtomicBool::new(false));
        let duties: [(&str, Reconcile); 4] = [
            ("/api/v1/pods", pods::reconcile),
            ("/api/v1/services", addresses::reconcile_service),
            (
                "/apis/networking.k8s.io/v1/ingresses",
                addresses::reconcile_ingress,
            ),
            ("/api/v1/persistentvolumeclaims", volumes::reconcile),
        ];
        for (path, reconcile) in duties {
            let (sender, events) = mpsc::channel();
            let (watcher, worker, stopped) = (api.clone(), api.clone(), stopped.clone());
            thread::spawn(move || follow(&watcher, path, &sender, &stopped));
            thread::spawn(move || work(&worker, &events, reconcile));
        }
        Ok(Self {
            stopped,
            _logs: logs,
        })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
    }
}

fn registration(log_port: u16) -> Value {
    let room = json!({"cpu": "1000", "memory": "1000Gi", "pods": "10000"});
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": NAME,
            "labels": {"kubernetes.io/hostname": NAME, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"},
        },
        "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": log_port}},
            "capacity": room,
            "allocatable": room,
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
        },
    })
}

fn follow(api: &Api, path: &str, sender: &Sender<Value>, stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        for event in api.watch(path).into_iter().flatten() {
            if sender.send(event).is_err() {
                return;
            }
        }
        thread::sleep(RETRY);
    }
}

/// Reconciles the newest copy of each object that changed or is due again.
fn work(api: &Api, events: &Receiver<Value>, reconcile: Reconcile) {
    let mut due: HashMap<String, (Instant, Value)> = HashMap::new();
    loop {
        let wait = due
            .values()
            .map(|(at, _)| at.saturating_duration_since(Instant::now()))
            .min();
        let first = match events.recv_timeout(wait.unwrap_or(Duration::from_secs(3600))) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        for mut event in first.into_iter().chain(events.try_iter()) {
            let uid = text(&event["object"]["metadata"]["uid"]).to_owned();
            match text(&event["type"]) {
                "ADDED" | "MODIFIED" => due.insert(uid, (Instant::now(), event["object"].take())),
                _ => due.remove(&uid),
            };
        }
        due.retain(|_, (at, object)| {
            if *at > Instant::now() {
                return true;
            }
            *at = Instant::now() + RETRY;
            reconcile(api, object).map_or(true, |next| next == Next::Soon)
        });
    }
}

/// The path of a namespaced object under `base`, such as `/api/v1`.
fn path_of(base: &str, plural: &str, object: &Value) -> String {
    let metadata = &object["metadata"];
    format!(
        "{base}/namespaces/{}/{plural}/{}",
        text(&metadata["namespace"]),
        text(&metadata["name"])
    )
}

/// Merges `status` into the object, unless another has taken its name.
fn write_status(api: &Api, path: &str, object: &Value, status: &Value) -> Result<()> {
    let patch = json!({"metadata": {"uid": object["metadata"]["uid"]}, "status": status});
    let reply = api.send(
        "PATCH",
        &format!("{path}/status?fieldManager=simulated-node"),
        Some(&patch),
    )?;
    anyhow::ensure!(
        reply.code < 500,
        "write the status of {path}: {}",
        reply.body
    );
    Ok(())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

//! A simulated node: scheduler, kubelet, load balancer and storage provisioner in one. No container
//! ever runs.
//!
//! A container's image chooses its fate; see [`image`]. Any other valid image becomes ready, or
//! completes in an init container and under the restart policies `Never` and `OnFailure`. The real
//! controllers do the rest.
//!
//! - The annotation [`FATE`] on a pod stands in for all its images, so a test can heal a pod when
//!   it chooses.
//! - A LoadBalancer Service or an Ingress gets an address, unless its [`FATE`] is
//!   [`image::NEVER_READY`].
//! - A claim is bound if it names no StorageClass, or one that exists and has a provisioner.
//! - A container's log is the value of its variable [`LOG`], or else a few lines that suit its
//!   fate.

mod addresses;
mod fate;
mod kubelet;
mod logs;
mod objects;
mod pods;
mod reconcile;
mod volumes;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde_json::{Value, json};

pub use fate::{FATE, image};
pub use logs::LOG;
pub use pods::NAME;

use crate::api::Api;
use crate::listener::Listener;
use reconcile::Reconcile;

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
        let duties: [(&'static str, Reconcile); 4] = [
            ("/api/v1/pods", pods::reconcile),
            ("/api/v1/services", addresses::reconcile_service),
            (
                "/apis/networking.k8s.io/v1/ingresses",
                addresses::reconcile_ingress,
            ),
            ("/api/v1/persistentvolumeclaims", volumes::reconcile),
        ];
        for (path, reconcile) in duties {
            reconcile::start(&api, path, reconcile, &stopped);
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
            "labels": {
                "kubernetes.io/hostname": NAME,
                "kubernetes.io/os": "linux",
                "kubernetes.io/arch": "amd64",
            },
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

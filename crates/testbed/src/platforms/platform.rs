//! A profile at work in one namespace.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::controller::Controller;
use super::profile::Profile;
use super::webhook::{Admission, Webhook};
use crate::control_plane::Namespace;
use crate::faults::{Asked, Fault, FaultProxy};
use crate::link::SlowLink;

const ROUND_TRIP: Duration = Duration::from_millis(100);

/// The gateway fails one request in this many.
const REQUESTS_PER_FAULT: usize = 11;

/// A new namespace, and the parts that imitate a platform in it. They stop when this is dropped.
pub struct Platform {
    pub profile: Profile,
    pub namespace: Namespace,
    kubeconfig: PathBuf,
    controller: Option<Controller>,
    webhook: Option<Webhook>,
    link: Option<SlowLink>,
    gateway: Option<FaultProxy>,
}

impl Platform {
    /// Of the objects that have no namespace, it touches those whose name is the namespace's.
    pub fn start(profile: Profile) -> Self {
        let cluster = profile.cluster();
        let namespace = cluster.namespace("platform");
        let mut platform = Self {
            profile,
            namespace: namespace.clone(),
            kubeconfig: cluster.kubeconfig().to_owned(),
            controller: None,
            webhook: None,
            link: None,
            gateway: None,
        };
        match profile {
            Profile::Bare => {}
            Profile::OpenShift => platform.control(
                ("v1", "ServiceAccount"),
                "imagePullSecrets",
                "openshift-controller-manager",
            ),
            Profile::Aks => platform.control(
                (
                    "admissionregistration.k8s.io/v1",
                    "ValidatingWebhookConfiguration",
                ),
                "webhooks",
                "admissionsenforcer",
            ),
            Profile::Autopilot => {
                let admit = move |request: &Value| match &request["object"] {
                    Value::Null => Admission::Allow,
                    object => Admission::Change(profile.adjusted(object)),
                };
                let resources = ["jobs", "deployments"];
                platform.webhook = Some(Webhook::start(cluster, &namespace, &resources, admit));
            }
            Profile::Busy => {
                let link = SlowLink::start(cluster.kubeconfig(), ROUND_TRIP);
                platform.kubeconfig = link.kubeconfig();
                platform.link = Some(link);
                platform.controller = Some(Controller::busy(&namespace, ("apps/v1", "Deployment")));
            }
            Profile::Gateway => {
                let gateway = FaultProxy::start(cluster);
                gateway.follow(flaky());
                platform.kubeconfig = gateway.kubeconfig();
                platform.gateway = Some(gateway);
            }
        }
        platform
    }

    /// The plugin's way to the cluster.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Waits until the platform's controller, if it has one, has dealt with every write so far.
    pub fn settle(&self) {
        if let Some(controller) = &self.controller {
            controller.settle();
        }
    }

    /// Stops its controller, so that nothing puts back what an update drops.
    pub fn stop_controller(&mut self) {
        self.settle();
        self.controller = None;
    }

    /// Starts a controller that keeps a top-level field of a kind as the profile wants it.
    fn control(&mut self, kind: (&str, &str), field: &'static str, manager: &str) {
        let profile = self.profile;
        let namespace = self.namespace.name.clone();
        let reconcile = move |object: &Value| {
            let metadata = &object["metadata"];
            let is_ours = metadata["namespace"] == *namespace || metadata["name"] == *namespace;
            let adjusted = profile.adjusted(object);
            (is_ours && adjusted != *object).then(|| json!({field: adjusted[field]}))
        };
        self.controller = Some(Controller::start(&self.namespace, kind, manager, reconcile));
    }
}

fn flaky() -> impl FnMut(&Asked) -> Option<Fault> {
    let mut faults = [Fault::Refuse(502), Fault::Reset, Fault::LoseReply]
        .into_iter()
        .cycle();
    let mut requests = 0;
    move |asked| {
        requests += 1;
        // A watch's reply has no end to lose.
        if requests % REQUESTS_PER_FAULT != 0 || asked.is_watch() {
            return None;
        }
        faults.next()
    }
}

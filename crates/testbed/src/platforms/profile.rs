//! The platforms that are imitated, and what each makes of an object.

use serde_json::{Value, json};

use crate::control_plane::ControlPlane;

/// Autopilot's least request of CPU, in thousandths.
const LEAST_CPU: u32 = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// An API server next door, with nothing added.
    Bare,
    /// A controller appends a pull secret to each ServiceAccount.
    OpenShift,
    /// A controller appends an expression to the `namespaceSelector` of each validating webhook.
    Aks,
    /// Admission raises the CPU requests of Jobs and Deployments.
    Autopilot,
    /// A controller writes each Deployment's status 20 times a second, and the link is slow.
    Busy,
    /// A gateway closes each connection after one reply, and now and then fails a request.
    Gateway,
}

impl Profile {
    /// The one that the variable `TESTBED_PLATFORM` names.
    pub fn chosen() -> Self {
        match std::env::var("TESTBED_PLATFORM").as_deref() {
            Err(_) | Ok("bare") => Self::Bare,
            Ok("openshift") => Self::OpenShift,
            Ok("aks") => Self::Aks,
            Ok("autopilot") => Self::Autopilot,
            Ok("busy") => Self::Busy,
            Ok("gateway") => Self::Gateway,
            Ok(other) => panic!("TESTBED_PLATFORM is {other:?}; docs/testing.md lists its values"),
        }
    }

    /// The shared control plane that it runs on.
    pub fn cluster(self) -> &'static ControlPlane {
        match self {
            Self::Autopilot => ControlPlane::shared_with_webhooks(),
            _ => ControlPlane::shared(),
        }
    }

    /// What the platform makes of an object, apart from its status.
    pub fn adjusted(self, object: &Value) -> Value {
        let mut adjusted = object.clone();
        match (self, object["kind"].as_str().unwrap_or_default()) {
            (Self::OpenShift, "ServiceAccount") => {
                append(
                    &mut adjusted["imagePullSecrets"],
                    json!({"name": "dockercfg"}),
                );
            }
            (Self::Aks, "ValidatingWebhookConfiguration") => {
                for webhook in items(&mut adjusted, "/webhooks") {
                    let expression = json!({"key": "control-plane", "operator": "DoesNotExist"});
                    append(
                        &mut webhook["namespaceSelector"]["matchExpressions"],
                        expression,
                    );
                }
            }
            (Self::Autopilot, "Job" | "Deployment") => {
                items(&mut adjusted, "/spec/template/spec/containers").for_each(raise_cpu);
            }
            _ => {}
        }
        adjusted
    }
}

fn items<'a>(object: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> {
    let list = object.pointer_mut(pointer).and_then(Value::as_array_mut);
    list.into_iter().flatten()
}

fn append(list: &mut Value, item: Value) {
    let mut items = list.as_array().cloned().unwrap_or_default();
    if !items.contains(&item) {
        items.push(item);
    }
    *list = items.into();
}

/// A limit, if there is one, may not be under the request.
fn raise_cpu(container: &mut Value) {
    raise(&mut container["resources"]["requests"]["cpu"]);
    if let Some(limit) = container.pointer_mut("/resources/limits/cpu") {
        raise(limit);
    }
}

fn raise(cpu: &mut Value) {
    let text = cpu.as_str().unwrap_or("0m").strip_suffix('m');
    let thousandths: Option<u32> = text.and_then(|text| text.parse().ok());
    if thousandths.is_some_and(|thousandths| thousandths < LEAST_CPU) {
        *cpu = format!("{LEAST_CPU}m").into();
    }
}

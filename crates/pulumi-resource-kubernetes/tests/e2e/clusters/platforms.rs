//! Platforms that change what we write.

use serde_json::json;
use testbed::ControlPlane;
use testbed::platforms::{Admission, Controller, Webhook};

use crate::lifecycle::deployment;

#[test]
fn the_testbed_s_webhook_and_busy_controller_act() {
    let cluster = ControlPlane::shared_with_webhooks();
    let ns = cluster.namespace("parts");
    let _webhook = Webhook::start(cluster, &ns, &["deployments"], |request| {
        let mut object = request["object"].clone();
        object["spec"]["minReadySeconds"] = json!(7);
        Admission::Change(object)
    });
    assert_eq!(ns.create(deployment())["spec"]["minReadySeconds"], 7);
    Controller::busy(&ns, ("apps/v1", "Deployment")).settle();
    let web = ns.get("apps/v1", "Deployment", "web").unwrap();
    assert!(web["status"].to_string().contains("Busy"));
}

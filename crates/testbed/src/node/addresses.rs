//! Addresses for LoadBalancer Services and Ingresses.

use anyhow::Result;
use serde_json::{Value, json};

use super::fate::{FATE, image};
use super::objects::{items, path_of, write_status};
use super::reconcile::Next;
use crate::api::Api;

/// From a range reserved for documentation. Nothing dials it.
const ADDRESS: &str = "192.0.2.1";

pub(super) fn reconcile_service(api: &Api, service: &Value) -> Result<Next> {
    if service["spec"]["type"] != "LoadBalancer" {
        return Ok(Next::OnChange);
    }
    assign(api, &path_of("/api/v1", "services", service), service)
}

pub(super) fn reconcile_ingress(api: &Api, ingress: &Value) -> Result<Next> {
    assign(
        api,
        &path_of("/apis/networking.k8s.io/v1", "ingresses", ingress),
        ingress,
    )
}

fn assign(api: &Api, path: &str, object: &Value) -> Result<Next> {
    let withheld = object["metadata"]["annotations"][FATE] == image::NEVER_READY;
    if !withheld && items(&object["status"]["loadBalancer"]["ingress"]).is_empty() {
        write_status(
            api,
            path,
            object,
            &json!({"loadBalancer": {"ingress": [{"ip": ADDRESS}]}}),
        )?;
    }
    Ok(Next::OnChange)
}

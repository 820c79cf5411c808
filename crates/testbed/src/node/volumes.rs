//! Volumes for claims. The real controller binds the two.

use anyhow::Result;
use serde_json::{Value, json};

use super::objects::{items, text};
use super::reconcile::Next;
use crate::api::Api;

pub(super) fn reconcile(api: &Api, claim: &Value) -> Result<Next> {
    provision(api, claim, false)?;
    Ok(Next::OnChange)
}

/// Why the scheduler would refuse the pod on account of its claims, if it would.
pub(super) fn obstacle(api: &Api, pod: &Value) -> Result<Option<String>> {
    let namespace = text(&pod["metadata"]["namespace"]);
    let volumes = items(&pod["spec"]["volumes"]).iter();
    for name in volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str()) {
        let claim = api.send(
            "GET",
            &format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}"),
            None,
        )?;
        if claim.code == 404 {
            return Ok(Some(format!("persistentvolumeclaim \"{name}\" not found")));
        }
        if claim.body["status"]["phase"] != "Bound" {
            provision(api, &claim.body, true)?;
            return Ok(Some(
                "pod has unbound immediate PersistentVolumeClaims".into(),
            ));
        }
    }
    Ok(None)
}

fn provision(api: &Api, claim: &Value, has_consumer: bool) -> Result<()> {
    let metadata = &claim["metadata"];
    let spec = &claim["spec"];
    if !text(&spec["volumeName"]).is_empty()
        || !is_served(api, &spec["storageClassName"], has_consumer)?
    {
        return Ok(());
    }
    let volume = json!({
        "metadata": {"name": format!("pvc-{}", text(&metadata["uid"]))},
        "spec": {
            "capacity": spec["resources"]["requests"],
            "accessModes": spec["accessModes"],
            "volumeMode": spec["volumeMode"],
            "storageClassName": spec["storageClassName"],
            "claimRef": {
                "namespace": metadata["namespace"],
                "name": metadata["name"],
                "uid": metadata["uid"],
            },
            "csi": {"driver": "simulated.testbed", "volumeHandle": metadata["uid"]},
        },
    });
    api.send("POST", "/api/v1/persistentvolumes", Some(&volume))?;
    Ok(())
}

fn is_served(api: &Api, class: &Value, has_consumer: bool) -> Result<bool> {
    let Some(name) = class.as_str() else {
        return Ok(true);
    };
    let path = format!("/apis/storage.k8s.io/v1/storageclasses/{name}");
    let class = api.send("GET", &path, None)?.body;
    let provisions = class["provisioner"]
        .as_str()
        .is_some_and(|name| name != "kubernetes.io/no-provisioner");
    Ok(provisions && (has_consumer || class["volumeBindingMode"] == "Immediate"))
}

//! `rejectUnknownResources`: Check fails for an object that the cluster has no schema for, or that does not fit it.

use kube_types::object::{contains_unknown, group_of};
use kube_types::{Object, kinds};
use pulumi_provider::CheckFailure;
use serde_json::Value as Json;

use super::{Resources, lock};

impl Resources {
    pub(super) async fn reject_unknown(
        &self,
        object: &Json,
        is_patch: bool,
    ) -> Option<CheckFailure> {
        let (api_version, kind) = (object.api_version(), object.kind());
        // A CRD of this run may be newer than the one in the cluster, if there is one yet.
        let is_being_defined = lock(&self.custom_scopes)
            .contains_key(&(group_of(api_version).to_owned(), kind.to_owned()));
        if !self.session.options.reject_unknown_resources
            || is_being_defined
            || contains_unknown(object)
        {
            return None;
        }
        let cluster = self.session.target().await.cluster()?;
        let Some(resource) = cluster.resource(api_version, kind).await.ok()? else {
            let reason = format!(
                "the cluster does not serve {kind} in {api_version}, and `rejectUnknownResources` is set"
            );
            return Some(CheckFailure::new("kind", reason));
        };
        if is_patch || kinds::is_namespaced(api_version, kind).is_some() {
            return None;
        }
        let trial = cluster
            .post(&resource, Some(object.namespace()), object)
            .query("dryRun", "All");
        let refusal = trial
            .query("fieldValidation", "Strict")
            .send()
            .await
            .err()?;
        // Only this part of the server's answer is sure to hold names and no values.
        let (_, unknown) = refusal
            .status()?
            .message
            .split_once("strict decoding error: ")?;
        Some(CheckFailure::new(
            "",
            format!("{unknown}, and `rejectUnknownResources` is set"),
        ))
    }
}

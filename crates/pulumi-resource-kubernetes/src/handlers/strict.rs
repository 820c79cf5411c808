//! `rejectUnknownResources`: Check fails for an object that the cluster has no schema for, or that
//! does not fit it.

use kube_engine::{Cluster, Resource};
use kube_types::object::contains_unknown;
use kube_types::{Object, kinds};
use pulumi_provider::CheckFailure;
use serde_json::Value as Json;

use super::session::Session;
use crate::backend::cluster::try_strictly;
use crate::settings::REJECT_UNKNOWN_RESOURCES;

/// The object's kind must be served, and the fields of a custom kind must be in its schema.
pub(super) async fn check_object(session: &Session, object: &Json) -> Result<(), CheckFailure> {
    let Some((cluster, resource)) = find_served(session, object).await? else {
        return Ok(());
    };
    // The fields of a built-in kind have been checked against the embedded table.
    if kinds::is_namespaced(object.api_version(), object.kind()).is_some() {
        return Ok(());
    }
    match try_strictly(cluster, &resource, object).await {
        Some(unknown_fields) => Err(failure("", &unknown_fields)),
        None => Ok(()),
    }
}

/// A Patch is no whole object, so only its kind is checked.
pub(super) async fn check_patch(session: &Session, patch: &Json) -> Result<(), CheckFailure> {
    find_served(session, patch).await?;
    Ok(())
}

/// Where the cluster serves the object's kind. `None` if that is not to be asked, or cannot be.
async fn find_served<'a>(
    session: &'a Session,
    object: &Json,
) -> Result<Option<(&'a Cluster, Resource)>, CheckFailure> {
    if !session.settings.get(&REJECT_UNKNOWN_RESOURCES) || contains_unknown(object) {
        return Ok(None);
    }
    let api_version = object.api_version();
    let kind = object.kind();
    // A CRD of this run may be newer than the one in the cluster, if there is one yet.
    if session.scopes.declared(api_version, kind).is_some() {
        return Ok(None);
    }
    let Some(cluster) = session.connection.if_reachable().await else {
        return Ok(None);
    };
    match cluster.resource_now(api_version, kind).await {
        Ok(Some(resource)) => Ok(Some((cluster, resource))),
        Ok(None) => Err(failure(
            "kind",
            &format!("the cluster does not serve {kind} in {api_version}"),
        )),
        Err(_) => Ok(None),
    }
}

fn failure(property: &str, problem: &str) -> CheckFailure {
    let option = REJECT_UNKNOWN_RESOURCES.key();
    CheckFailure::new(property, format!("{problem}, and `{option}` is set"))
}

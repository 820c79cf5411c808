//! What to tell a user whose program names an old API version.

use kube_types::Object;
use kube_types::kinds::{self, Obsolete, Release};
use serde_json::Value as Json;

use crate::config::Session;

/// Whether the cluster's release has deprecated or removed the object's version. Current versions cost no request.
pub(super) async fn obsolete(session: &Session, object: &Json) -> Option<Obsolete> {
    let kind =
        kinds::find(object.api_version(), object.kind()).filter(|kind| kind.may_be_obsolete())?;
    let version = session.target().await.cluster()?.version().await.ok()?;
    kind.obsolete_at(Release(version.major, version.minor))
}

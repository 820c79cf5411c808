//! How long a wait may take.

use std::time::Duration;

use kube_types::Object;
use serde_json::Value as Json;

use crate::settings::{TIMEOUT, WAIT_FOR};

pub(super) const DEFAULT_LIMIT: Duration = Duration::from_secs(600);

/// The resource's custom timeout, or else its annotation, or else `default`.
pub(super) fn limit(
    custom_timeout: Option<Duration>,
    declared: &Json,
    default: Duration,
) -> Duration {
    match (custom_timeout, TIMEOUT.on(declared)) {
        (Some(timeout), _) if !timeout.is_zero() => timeout,
        (_, Some(annotated)) => annotated.0,
        _ => default,
    }
}

/// Kinds that are ready quickly or never get less time, unless the user waits for something else.
pub(super) fn default_limit_for(object: &Json) -> Duration {
    if object.api_version() != "v1" || object.annotation(WAIT_FOR.annotation()).is_some() {
        return DEFAULT_LIMIT;
    }
    match object.kind() {
        "PersistentVolume" | "PersistentVolumeClaim" | "ServiceAccount" => Duration::from_secs(300),
        "ResourceQuota" | "Secret" => Duration::from_secs(60),
        _ => DEFAULT_LIMIT,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn annotated(annotations: Json) -> Json {
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"annotations": annotations}})
    }

    #[test]
    fn the_request_beats_the_annotation_which_beats_the_default() {
        for (request, annotation, seconds) in [
            (Some(5), "7", 5),
            (Some(0), "7", 7),
            (None, "0", 0),
            (None, "-3", 0),
            (None, "7s", 600),
            (None, "", 600),
        ] {
            let found = limit(
                request.map(Duration::from_secs),
                &annotated(json!({TIMEOUT.annotation(): annotation})),
                DEFAULT_LIMIT,
            );
            assert_eq!(found.as_secs(), seconds, "{request:?} {annotation}");
        }
    }
}

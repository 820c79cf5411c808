//! The `pulumi.com/` annotations that steer a wait.

use std::sync::Arc;
use std::time::Duration;

use kube_engine::ready::{CustomRule, Expression, Rule};
use kube_types::{Object, is_unknown};
use pulumi_provider::{CheckFailure, Context};
use serde_json::Value;

use super::options::{parse_log_lines, parse_seconds};

pub(super) const WAIT_FOR: &str = "pulumi.com/waitFor";
const SKIP: &str = "pulumi.com/skipAwait";
const TIMEOUT: &str = "pulumi.com/timeoutSeconds";
const REPLACE_UNREADY: &str = "pulumi.com/replaceUnready";
const GRACE: &str = "pulumi.com/errorGraceSeconds";
const LOG_LINES: &str = "pulumi.com/crashLogLines";

/// What a Diff lists as the cause when an unready Job is replaced.
pub const REPLACE_UNREADY_PATH: &str = r#".metadata.annotations["pulumi.com/replaceUnready"]"#;

pub(super) const USUAL_LIMIT: Duration = Duration::from_secs(600);

/// Finds mistakes in the annotations of `inputs`, before anything is created. Unknown values pass.
pub fn check(cx: &Context, inputs: &Value) -> Vec<CheckFailure> {
    let known = |key: &str| {
        inputs
            .annotation(key)
            .filter(|_| !is_unknown(&inputs["metadata"]["annotations"][key]))
    };
    if let Some(value) = known(TIMEOUT).filter(|value| value.parse::<i64>().is_err()) {
        cx.warning(format_args!(
            "{TIMEOUT} is ignored, since {value:?} is not a whole number of seconds"
        ));
    }
    if known(REPLACE_UNREADY) == Some("true") && !replaces_unready(inputs) {
        cx.warning(format_args!(
            "{REPLACE_UNREADY} is not supported for this resource: it applies only to Jobs"
        ));
    }
    let is_awaited = !skips_wait(inputs) && inputs.annotation(SKIP) == known(SKIP);
    let conditions = known(WAIT_FOR).filter(|value| is_awaited && !value.is_empty());
    let mistakes = [
        (
            WAIT_FOR,
            conditions.and_then(|value| Expression::parse_list(value).err()),
        ),
        (
            GRACE,
            known(GRACE).and_then(|value| parse_seconds(value).err()),
        ),
        (
            LOG_LINES,
            known(LOG_LINES).and_then(|value| parse_log_lines(value).err()),
        ),
    ];
    let failure = |key: &str, reason| CheckFailure {
        property: format!("metadata.annotations[{key:?}]"),
        reason,
    };
    mistakes
        .into_iter()
        .filter_map(|(key, reason)| Some(failure(key, reason?)))
        .collect()
}

pub(super) fn skips_wait(declared: &Value) -> bool {
    declared.annotation(SKIP) == Some("true")
}

/// An object that owns nothing is gone in a moment, and a replacement of the same name needs that moment to pass.
pub(super) fn skips_deletion_wait(declared: &Value, deleting: &Value) -> bool {
    let goes_at_once = deleting["metadata"]["finalizers"]
        == serde_json::json!(["foregroundDeletion"])
        && matches!(
            deleting.kind(),
            "ConfigMap" | "Secret" | "Service" | "ServiceAccount"
        );
    skips_wait(declared) && !goes_at_once
}

/// Whether the object is a Job that is to be replaced while it is not ready.
pub fn replaces_unready(declared: &Value) -> bool {
    declared.annotation(REPLACE_UNREADY) == Some("true") && declared.is("batch", "Job")
}

/// The rule in the object's `waitFor`. Check has seen it, unless someone else put it there.
pub(super) fn wait_for(object: &Value) -> Result<Option<Rule>, String> {
    let Some(source) = object
        .annotation(WAIT_FOR)
        .filter(|source| !source.is_empty())
    else {
        return Ok(None);
    };
    let conditions = Expression::parse_list(source).map_err(|reason| {
        format!(
            "the annotation {WAIT_FOR} on {} is wrong: {reason}",
            object.qualified_name()
        )
    })?;
    Ok(Some(Rule::custom(Arc::new(CustomRule::waiting_for(
        conditions,
    )))))
}

/// The request's timeout, or else the annotation's, or else `usual`.
pub(super) fn limit(timeout: Option<Duration>, declared: &Value, usual: Duration) -> Duration {
    let annotated = declared
        .annotation(TIMEOUT)
        .and_then(|value| value.parse::<i64>().ok());
    let annotated = annotated.map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0)));
    timeout
        .filter(|timeout| !timeout.is_zero())
        .or(annotated)
        .unwrap_or(usual)
}

/// Kinds that are quick or never get less time, unless the user asked to wait for something else.
pub(super) fn usual_limit(object: &Value) -> Duration {
    match (
        object.api_version(),
        object.kind(),
        object.annotation(WAIT_FOR),
    ) {
        ("v1", "PersistentVolume" | "PersistentVolumeClaim" | "ServiceAccount", None) => {
            Duration::from_secs(300)
        }
        ("v1", "ResourceQuota" | "Secret", None) => Duration::from_secs(60),
        _ => USUAL_LIMIT,
    }
}

pub(super) fn grace(declared: &Value) -> Option<Duration> {
    parse_seconds(declared.annotation(GRACE)?).ok()
}

pub(super) fn log_lines(declared: &Value) -> Option<usize> {
    parse_log_lines(declared.annotation(LOG_LINES)?).ok()
}

#[cfg(test)]
mod tests {
    use kube_types::UNKNOWN;
    use serde_json::json;

    use super::*;

    fn annotated(annotations: Value) -> Value {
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
                &annotated(json!({TIMEOUT: annotation})),
                USUAL_LIMIT,
            );
            assert_eq!(found.as_secs(), seconds, "{request:?} {annotation}");
        }
    }

    #[test]
    fn check_refuses_only_what_is_known_and_would_be_used() {
        for (annotations, failures, warnings) in [
            (
                json!({WAIT_FOR: "condition=Ready", GRACE: "30", LOG_LINES: "0", TIMEOUT: "5"}),
                0,
                0,
            ),
            (
                json!({WAIT_FOR: "Ready", GRACE: "30s", LOG_LINES: "100000"}),
                3,
                0,
            ),
            (
                json!({WAIT_FOR: UNKNOWN, GRACE: UNKNOWN, TIMEOUT: UNKNOWN}),
                0,
                0,
            ),
            (json!({WAIT_FOR: "Ready", SKIP: "true"}), 0, 0),
            (json!({WAIT_FOR: "Ready", SKIP: UNKNOWN}), 0, 0),
            (json!({WAIT_FOR: ""}), 0, 0),
            (json!({TIMEOUT: "5m", REPLACE_UNREADY: "true"}), 0, 2),
        ] {
            let cx = Context::detached();
            let found = check(&cx, &annotated(annotations.clone()));
            assert_eq!(
                (found.len(), cx.logs().len()),
                (failures, warnings),
                "{annotations}"
            );
        }
    }
}

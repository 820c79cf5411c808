//! The message that says what an update will change among a release's objects.

use kube_manifests::{Manifest, Object};
use kube_types::Object as _;
use pulumi_provider::{Context, Segment};
use serde_json::Value as Json;

use super::objects::{Difference, MOST_FIELDS, by_id, differences, mask_keys};
use crate::model::masking::{MASK, shorten};
use crate::model::secrecy::Secrecy;

const LONGEST_VALUE: usize = 60;

pub(super) fn show_changes(
    cx: &Context,
    before: Manifest,
    after: Manifest,
    namespace: &str,
    secrecy: &Secrecy,
) {
    let before = by_id(before, namespace);
    let after = by_id(after, namespace);
    let mut lines = Vec::new();
    for (id, new) in &after {
        match before.get(id) {
            None => lines.push(format!("+ {}", new.id())),
            Some(old) => lines.extend(describe_update(cx, old, new, secrecy)),
        }
    }
    for (id, old) in &before {
        if after.contains_key(id) {
            continue;
        }
        // In an upgrade, unlike in an uninstall, Helm takes only this exact spelling.
        match old.annotation("helm.sh/resource-policy") {
            Some("keep") => lines.push(format!("- {} (stays in the cluster)", old.id())),
            _ => lines.push(format!("- {}", old.id())),
        }
    }
    if lines.is_empty() {
        cx.info("None of the release's objects changes.");
    } else {
        cx.info(format!(
            "The release's objects change:\n{}",
            lines.join("\n")
        ));
    }
}

fn describe_update(cx: &Context, old: &Object, new: &Object, secrecy: &Secrecy) -> Vec<String> {
    let differences = differences(&old.value, &new.value);
    if differences.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("~ {}", new.id())];
    for Difference {
        path,
        old: before,
        new: after,
    } in differences.iter().take(MOST_FIELDS)
    {
        let is_metadata = matches!(&path.segments()[0], Segment::Key(key) if key == "metadata");
        let is_secret_data = new.kind() == "Secret" && !is_metadata;
        let is_secret = is_secret_data || secrecy.is_in(before) || secrecy.is_in(after);
        let show = |value: &Json| match value {
            Json::Null => "(none)".to_owned(),
            _ if is_secret => MASK.to_owned(),
            _ => shorten(cx.redact(&value.to_string()), LONGEST_VALUE),
        };
        let path = mask_keys(path, secrecy);
        lines.push(format!("    {path}: {} => {}", show(before), show(after)));
    }
    if differences.len() > MOST_FIELDS {
        lines.push(format!("    and {} more", differences.len() - MOST_FIELDS));
    }
    lines
}

//! Messages about a release's objects: what an update will change, and what a refresh finds changed.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use kube_engine::Cluster;
use kube_manifests::{Id, Manifest, Object};
use kube_types::Object as _;
use kube_types::drift;
use kube_types::normalise::normalise;
use kube_types::pairing::Ownership;
use pulumi_provider::{Context, PropertyPath, Result, Segment};
use serde_json::Value as Json;

use crate::components::secrecy::Secrecy;

const MOST_FIELDS: usize = 20;
const LONGEST_VALUE: usize = 60;
const MASK: &str = "[secret]";

/// A field and its two values.
type Difference<'a> = (PropertyPath, &'a Json, &'a Json);

pub(super) fn changes(
    cx: &Context,
    before: Manifest,
    after: Manifest,
    namespace: &str,
    secrecy: &Secrecy,
) {
    let (before, after) = (by_id(before, namespace), by_id(after, namespace));
    let mut lines = Vec::new();
    for (id, new) in &after {
        match before.get(id) {
            None => lines.push(format!("+ {}", new.id())),
            Some(old) => {
                let fields = differences(&old.value, &new.value);
                let describe = |(path, old, new): &Difference<'_>| {
                    let is_data = id.kind == "Secret"
                        && !matches!(&path.segments()[0], Segment::Key(key) if key == "metadata");
                    let is_secret = is_data || secrecy.is_in(old) || secrecy.is_in(new);
                    format!(
                        "    {path}: {} => {}",
                        shown(cx, old, is_secret),
                        shown(cx, new, is_secret)
                    )
                };
                lines.extend((!fields.is_empty()).then(|| format!("~ {}", new.id())));
                lines.extend(fields.iter().take(MOST_FIELDS).map(describe));
                lines.extend(
                    (fields.len() > MOST_FIELDS)
                        .then(|| format!("    and {} more", fields.len() - MOST_FIELDS)),
                );
            }
        }
    }
    for (_, old) in before.iter().filter(|(id, _)| !after.contains_key(id)) {
        let kept = if old.annotation("helm.sh/resource-policy") == Some("keep") {
            " (stays in the cluster)"
        } else {
            ""
        };
        lines.push(format!("- {}{kept}", old.id()));
    }
    match lines.join("\n") {
        lines if lines.is_empty() => cx.info("None of the release's objects changes."),
        lines => cx.info(format!("The release's objects change:\n{lines}")),
    }
}

/// Names the fields, and shows no value: a live one may be anybody's secret.
pub(super) async fn drift(cx: &Context, cluster: &Cluster, manifest: Manifest, namespace: &str) {
    let objects = by_id(manifest, namespace);
    let found = join_all(
        objects
            .iter()
            .map(|(id, object)| drift_of(cluster, object, &id.namespace)),
    )
    .await;
    let line = |(object, found): (&Object, Result<Option<String>>)| {
        let found = found.unwrap_or_else(|error| Some(format!("cannot be read: {error}")))?;
        Some(format!("  {} {found}", object.id()))
    };
    let lines: Vec<_> = objects.values().zip(found).filter_map(line).collect();
    if !lines.is_empty() {
        cx.warning(format!(
            "These objects differ from the release until its next upgrade:\n{}",
            lines.join("\n")
        ));
    }
}

async fn drift_of(cluster: &Cluster, object: &Object, namespace: &str) -> Result<Option<String>> {
    let live = match cluster
        .resource(object.api_version(), object.kind())
        .await?
    {
        Some(resource) => {
            cluster
                .get(&resource, Some(namespace), object.name())
                .optional()
                .await?
        }
        None => None,
    };
    let Some(live) = live else {
        return Ok(Some("is missing".into()));
    };
    let mut declared = object.value.clone();
    normalise(&mut declared);
    let seen = drift::project(&declared, &live, &Ownership::default());
    let paths: Vec<_> = differences(&declared, &seen)
        .iter()
        .take(MOST_FIELDS)
        .map(|it| it.0.to_string())
        .collect();
    Ok((!paths.is_empty()).then(|| format!("has changed: {}", paths.join(", "))))
}

fn by_id(mut manifest: Manifest, namespace: &str) -> BTreeMap<Id, Object> {
    manifest.objects.retain(Object::is_typed);
    let mut flat = manifest.clone();
    let objects = if flat.flatten().is_ok() {
        flat.objects
    } else {
        manifest.objects
    };
    let entry = |object: Object| {
        let id = object.id();
        (
            if id.namespace.is_empty() {
                Id {
                    namespace: namespace.into(),
                    ..id
                }
            } else {
                id
            },
            object,
        )
    };
    objects.into_iter().map(entry).collect()
}

fn differences<'a>(old: &'a Json, new: &'a Json) -> Vec<Difference<'a>> {
    fn walk<'a>(old: &'a Json, new: &'a Json, path: PropertyPath, found: &mut Vec<Difference<'a>>) {
        match (old, new) {
            _ if old == new => {}
            (Json::Object(before), Json::Object(after)) => {
                let keys = before
                    .keys()
                    .chain(after.keys().filter(|key| !before.contains_key(*key)));
                keys.for_each(|key| walk(&old[key], &new[key], path.key(key), found));
            }
            (Json::Array(before), Json::Array(after)) => {
                (0..before.len().max(after.len()))
                    .for_each(|at| walk(&old[at], &new[at], path.index(at), found));
            }
            _ => found.push((path, old, new)),
        }
    }
    let mut found = Vec::new();
    walk(old, new, PropertyPath::root(), &mut found);
    found
}

fn shown(cx: &Context, value: &Json, is_secret: bool) -> String {
    let text = match value {
        Json::Null => return "(none)".into(),
        _ if is_secret => return MASK.into(),
        // Masked before it is cut, as half a secret would not be recognised.
        value => cx.redact(&value.to_string()),
    };
    text.char_indices()
        .nth(LONGEST_VALUE)
        .map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

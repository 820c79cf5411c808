//! The edits between two sets of inputs, and which of them would change nothing in the cluster.
//!
//! Drift is no part of this: a refresh writes it into the old inputs. So a value that the server
//! rewrote or dropped is no edit while the program stays the same.

use kube_types::pairing::{Counterparts, Ownership};
use kube_types::path::{Path, Step};
use kube_types::table::Slot;
use pulumi_provider::DiffKind;
use serde_json::Value as Json;

use crate::plan::effect::Reason;

pub(crate) struct Edit {
    pub path: Path,
    pub kind: DiffKind,
    /// Why it would change nothing in the live object, if that is so.
    pub harmless: Option<Reason>,
}

/// Every edit from `old` to `new`. Maps are compared by key, and lists by position.
pub(super) fn all(old: &Json, new: &Json, live: &Json, owners: &Ownership) -> Vec<Edit> {
    let mut edits = Vec::new();
    compare(Some(old), Some(new), &mut Path::default(), &mut edits);
    let mut in_live = Counterparts::new(old, live, owners);
    for edit in &mut edits {
        if is_empty_at(&edit.path, old, new) {
            edit.harmless = Some(Reason::EmptyValue);
        } else if live_agrees(edit, new, live, &mut in_live) {
            edit.harmless = Some(Reason::AlreadyInCluster);
        }
    }
    edits
}

/// The edits from `old` to `new` that would change the live object.
pub(crate) fn between(old: &Json, new: &Json, live: &Json, owners: &Ownership) -> Vec<Edit> {
    let mut edits = all(old, new, live, owners);
    edits.retain(|edit| edit.harmless.is_none());
    edits
}

/// The edits that take a value back to what was last sent, after a harmless edit.
///
/// Say that `1` was sent, and somebody set the live value to `2`. The program follows with `2`,
/// which is harmless, so the engine stores it and sends no update. If the program now goes back to
/// `1`, only the engine's `stored` inputs show an edit.
pub(super) fn reverted(
    last_sent: &Json,
    stored: &Json,
    new: &Json,
    live: &Json,
    owners: &Ownership,
) -> Vec<Edit> {
    let mut edits = between(stored, new, live, owners);
    edits.retain(|Edit { path, kind, .. }| {
        let value = path.find(new);
        *kind == DiffKind::Update && path.find(last_sent) == value && path.find(live) != value
    });
    edits
}

fn compare(old: Option<&Json>, new: Option<&Json>, path: &mut Path, edits: &mut Vec<Edit>) {
    if old == new {
        return;
    }
    let kind = match (old, new) {
        (Some(Json::Object(old)), Some(Json::Object(new))) => {
            let added_keys = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added_keys) {
                path.within(Step::Key(key.clone()), |path| {
                    compare(old.get(key), new.get(key), path, edits);
                });
            }
            return;
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                path.within(Step::Index(index), |path| {
                    compare(old.get(index), new.get(index), path, edits);
                });
            }
            return;
        }
        (None, _) => DiffKind::Add,
        (_, None) => DiffKind::Delete,
        _ => DiffKind::Update,
    };
    edits.push(Edit {
        path: path.clone(),
        kind,
        harmless: None,
    });
}

/// Whether both sides have nothing at a path, or a value such as `{}` that the server drops.
fn is_empty_at(path: &Path, old: &Json, new: &Json) -> bool {
    // Even an empty item takes a place in its list.
    if is_list_item(path) {
        return false;
    }
    let field = Slot::of(new).at(path);
    let is_empty = |side| {
        path.find(side)
            .is_none_or(|value| field.same_as_absent(value))
    };
    is_empty(old) && is_empty(new)
}

/// Whether the live object already is what the edit would make it.
///
/// `in_live` finds the live value for a path of the old inputs. It pairs list items by their keys,
/// since others may have put items in front of ours.
fn live_agrees(edit: &Edit, new: &Json, live: &Json, in_live: &mut Counterparts<'_>) -> bool {
    let path = &edit.path;
    // Without `managedFields`, no edit inside a list counts as harmless: only they tell the keys of
    // a custom kind's list. The setting `compactState` leaves them out of the state.
    let is_in_list = path.0.iter().any(|step| matches!(step, Step::Index(_)));
    if is_in_list && live["metadata"]["managedFields"].is_null() {
        return false;
    }
    match edit.kind {
        // `object.rs` judges the values that the program adds.
        DiffKind::Add => false,
        DiffKind::Delete => {
            let list_is_still_as_long = is_list_item(path) && path.find(live).is_some();
            !list_is_still_as_long && in_live.find(path).is_none()
        }
        DiffKind::Update => {
            let value = path.find(new);
            let agrees_by_key = in_live.find(path).is_none_or(|live| Some(live) == value);
            let agrees_by_position = path.find(live) == value;
            agrees_by_key && agrees_by_position
        }
    }
}

fn is_list_item(path: &Path) -> bool {
    matches!(path.0.last(), Some(Step::Index(_)))
}

#[cfg(test)]
mod tests {
    use kube_types::{Object, UNKNOWN};
    use serde_json::json;

    use super::*;

    fn changes(kind: &str, [mut old, mut new, live]: [Json; 3]) -> Vec<String> {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        for side in [&mut old, &mut new] {
            side.put(&["apiVersion"], api_version);
            side.put(&["kind"], kind);
        }
        between(&old, &new, &live, &Ownership::default())
            .iter()
            .map(|it| format!("{:?} {}", it.kind, it.path))
            .collect()
    }

    #[test]
    fn what_would_change_nothing_is_no_change() {
        for (kind, sides) in [
            (
                "v1 Secret",
                [json!({"data": {}}), json!({"data": {}}), json!({})],
            ),
            (
                "v1 Secret",
                [
                    json!({}),
                    json!({"data": {}, "type": ""}),
                    json!({"type": "Opaque"}),
                ],
            ),
            (
                "v1 Secret",
                [
                    json!({"type": ""}),
                    json!({"type": "Opaque"}),
                    json!({"type": "Opaque"}),
                ],
            ),
            (
                "a.test/v1 A",
                [
                    json!({"size": "1024Mi"}),
                    json!({"size": "1024Mi"}),
                    json!({"size": "1Gi"}),
                ],
            ),
            (
                "a.test/v1 A",
                [json!({"pruned": 1}), json!({"gone": null}), json!({})],
            ),
        ] {
            let shown = changes(kind, sides.clone());
            assert!(shown.is_empty(), "{sides:?}: {shown:?}");
        }
    }

    #[test]
    fn a_real_edit_always_shows() {
        let spec = |key: &str, value: Json| json!({"spec": {key: value}});
        let named = |names: &[&str]| {
            spec(
                "containers",
                names.iter().map(|name| json!({"name": name})).collect(),
            )
        };
        for (kind, old, new, expected) in [
            (
                "policy/v1 PodDisruptionBudget",
                json!({"spec": {}}),
                spec("selector", json!({})),
                vec!["Add spec.selector"],
            ),
            (
                "a.test/v1 A",
                spec("on", json!(false)),
                json!({"spec": {}}),
                vec!["Delete spec.on"],
            ),
            (
                "a.test/v1 A",
                spec("a", json!({"b": 1})),
                spec("a", json!(UNKNOWN)),
                vec!["Update spec.a"],
            ),
            (
                "v1 Pod",
                named(&["a", "b"]),
                named(&["b", "a"]),
                vec![
                    "Update spec.containers[0].name",
                    "Update spec.containers[1].name",
                ],
            ),
            (
                "v1 Pod",
                spec("containers", json!([{"args": ["a"]}])),
                spec("containers", json!([{"args": ["a", ""]}])),
                vec!["Add spec.containers[0].args[1]"],
            ),
        ] {
            assert_eq!(changes(kind, [old.clone(), new, old]), expected);
        }
    }

    /// The official provider plans nothing for such an edit, so its states keep the earlier inputs
    /// for good.
    #[test]
    fn a_list_that_was_edited_to_what_the_server_made_of_it_is_no_change() {
        let pod = |containers: Json| json!({"metadata": {"managedFields": []}, "spec": {"containers": containers}});
        let (a, x) = (
            json!({"name": "a", "image": "web"}),
            json!({"name": "x", "image": "web"}),
        );
        let mirrored = json!({"name": "a", "image": "mirror/web"});
        for (old, new, live, expected) in [
            (json!([a]), json!([mirrored]), json!([mirrored]), &[][..]),
            (json!([a, x]), json!([a]), json!([a]), &[]),
            (
                json!([a]),
                json!([x]),
                json!([x, a]),
                &["Update spec.containers[0].name"],
            ),
            (
                json!([a, x]),
                json!([a]),
                json!([x]),
                &["Delete spec.containers[1]"],
            ),
        ] {
            assert_eq!(changes("v1 Pod", [old, new, live].map(pod)), expected);
        }
    }

    #[test]
    fn an_injected_container_does_not_hide_a_removal_from_ours() {
        let pod = |containers| json!({"spec": {"containers": containers}});
        let live = pod(json!([{"name": "injected"}, {"name": "a", "tty": true}]));
        let mut tracked = live.clone();
        tracked.put(&["metadata", "managedFields"], json!([]));
        for (kind, live) in [("v1 Pod", tracked), ("a.test/v1 A", live)] {
            let shown = changes(
                kind,
                [
                    pod(json!([{"name": "a", "tty": true}])),
                    pod(json!([{"name": "a"}])),
                    live,
                ],
            );
            assert_eq!(shown, ["Delete spec.containers[0].tty"]);
        }
    }
}

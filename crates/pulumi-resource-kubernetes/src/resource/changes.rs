//! The changes between the inputs last sent and the new ones.

use kube_types::pairing::{Counterparts, Ownership};
use kube_types::path::{Path, Step};
use kube_types::table::Slot;
use pulumi_provider::DiffKind;
use serde_json::Value as Json;

#[derive(Debug, PartialEq)]
pub(super) struct Change {
    pub path: Path,
    pub kind: DiffKind,
}

/// Compares maps by key and lists by position, then leaves out each edit that would change nothing in `live`.
///
/// Drift is no part of this: a refresh writes it into `old`. So a value that the server rewrote or dropped is no change
/// while the program stays the same.
pub(super) fn between(old: &Json, new: &Json, live: &Json, owners: &Ownership) -> Vec<Change> {
    let mut changes = Vec::new();
    compare(Some(old), Some(new), &mut Path::default(), &mut changes);
    let (root, mut counterparts) = (Slot::of(new), Counterparts::new(old, live, owners));
    changes.retain(|Change { path, kind }| {
        let is_item = matches!(path.0.last(), Some(Step::Index(_)));
        let declares_nothing = |side| {
            !is_item
                && path
                    .find(side)
                    .is_none_or(|value| root.at(path).same_as_absent(value))
        };
        let is_in_list = path.0.iter().any(|step| matches!(step, Step::Index(_)));
        let mut answering = || counterparts.find(path);
        match kind {
            _ if declares_nothing(old) && declares_nothing(new) => false,
            DiffKind::Add => true,
            // Only the record of owners tells how the items of a custom kind's list pair up, and compact state has none.
            _ if is_in_list && live["metadata"]["managedFields"].is_null() => true,
            DiffKind::Delete => (is_item && path.find(live).is_some()) || answering().is_some(),
            // Within a list, the item at this position may be another one altogether.
            DiffKind::Update if answering().is_some_and(|live| Some(live) != path.find(new)) => {
                true
            }
            DiffKind::Update => path.find(live) != path.find(new),
        }
    });
    changes
}

/// The values that the program takes back to what was last sent, after an edit that `between` left out.
///
/// The engine stored that edit in `declared` and sent no update, so `sent` does not know of it.
pub(super) fn returns(
    sent: &Json,
    declared: &Json,
    new: &Json,
    live: &Json,
    owners: &Ownership,
) -> Vec<Change> {
    let mut changes = between(declared, new, live, owners);
    changes.retain(|Change { path, kind }| {
        *kind == DiffKind::Update
            && path.find(sent) == path.find(new)
            && path.find(live) != path.find(new)
    });
    changes
}

fn compare(old: Option<&Json>, new: Option<&Json>, path: &mut Path, changes: &mut Vec<Change>) {
    let kind = match (old, new) {
        _ if old == new => return,
        (Some(Json::Object(old)), Some(Json::Object(new))) => {
            for key in old
                .keys()
                .chain(new.keys().filter(|key| !old.contains_key(*key)))
            {
                path.within(Step::Key(key.clone()), |path| {
                    compare(old.get(key), new.get(key), path, changes)
                });
            }
            return;
        }
        (Some(Json::Array(old)), Some(Json::Array(new))) => {
            for index in 0..old.len().max(new.len()) {
                path.within(Step::Index(index), |path| {
                    compare(old.get(index), new.get(index), path, changes)
                });
            }
            return;
        }
        (None, _) => DiffKind::Add,
        (_, None) => DiffKind::Delete,
        _ => DiffKind::Update,
    };
    changes.push(Change {
        path: path.clone(),
        kind,
    });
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

    /// The official provider plans nothing for such an edit, so its states keep the earlier inputs for good.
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

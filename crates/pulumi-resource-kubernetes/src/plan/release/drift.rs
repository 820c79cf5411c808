//! Which fields of a release's object have drifted, and the patch that puts them back.

use kube_types::Object;
use kube_types::fields::FieldSet;
use kube_types::merge::patch_between;
use kube_types::normalise::normalise;
use kube_types::pairing::{Ownership, Place};
use pulumi_provider::PropertyPath;
use serde_json::Value as Json;

use crate::model::managers;
use crate::model::writers::{INJECTED, Writer};
use crate::plan::drift::forgiving_projection;

#[derive(Debug, Default)]
pub(crate) struct Drift {
    /// The fields to which a person gave another value.
    pub edited: Vec<PropertyPath>,
    /// The fields that are gone. No record says who removed one, and the API server may have.
    pub absent: Vec<PropertyPath>,
    /// The merge patch that restores both.
    pub patch: Json,
    /// The same, but it also removes what a person put beside an absent field, if there is any.
    /// That may stand in the field's place, as a port with another number and the same name does.
    pub displacing_patch: Option<Json>,
}

/// Which drift counts.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    All,
    AllButReplicas,
    AbsentFields,
}

/// Whether an object is meant to last. One that runs to an end may be cleaned up at any time.
pub(crate) fn is_watched(declared: &Json) -> bool {
    let runs_once = declared.is("batch", "Job") || declared.is("", "Pod");
    !runs_once && !declared.name().is_empty()
}

/// Whether `scaler` is an autoscaler that sets the replicas of `workload`.
pub(crate) fn scales(scaler: &Json, workload: &Json) -> bool {
    let target = &scaler["spec"]["scaleTargetRef"];
    let kind = target["kind"].as_str().unwrap_or("Deployment");
    target["name"] == workload.name() && kind == workload.kind()
}

/// How `live` has drifted from `declared`, which is an object of the release's manifest.
pub(crate) fn find(declared: &Json, live: &Json, extent: Extent) -> Drift {
    let mut declared = declared.clone();
    normalise(&mut declared);
    // Helm writes its own values over these.
    declared.take_at(&["metadata", "labels", "app.kubernetes.io/managed-by"]);
    if extent == Extent::AllButReplicas {
        declared.take_at(&["spec", "replicas"]);
    }
    let written_by =
        |writer| FieldSet::owned(live, |entry| Writer::in_object(entry, live) == writer);
    let people = Ownership {
        ours: written_by(Writer::Helm),
        others: written_by(Writer::Person),
    };
    let seen = forgiving_projection(&declared, live, &people);
    if seen == declared {
        return Drift::default();
    }

    let controllers = Ownership {
        ours: FieldSet::default(),
        others: written_by(Writer::Controller),
    };
    let kubectl = Ownership {
        ours: FieldSet::default(),
        others: FieldSet::owned(live, managers::is_by_hand),
    };
    let owners = Owners {
        kubectl: Place::root(&declared, &kubectl),
        people: Place::root(&declared, &people),
        controllers: Place::root(&declared, &controllers),
    };
    let search = |displaces| {
        let mut search = Search {
            extent,
            displaces,
            drift: Drift::default(),
        };
        let mut restored = live.clone();
        let root = PropertyPath::root();
        search.compare(&declared, &seen, &mut restored, owners, &root);
        let mut drift = search.drift;
        drift.patch = patch_between(live, &restored);
        drift
    };
    let mut drift = search(false);
    if !drift.absent.is_empty() {
        drift.displacing_patch = Some(search(true).patch).filter(|patch| *patch != drift.patch);
    }
    drift
}

impl Drift {
    /// What a person added is removed only if it clashes with what is restored.
    pub fn patch_for(&self, has_clash: bool) -> &Json {
        match &self.displacing_patch {
            Some(patch) if has_clash => patch,
            _ => &self.patch,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.edited.is_empty() && self.absent.is_empty()
    }
}

/// Who owns one position in a live object. In each, `others` are the owners.
#[derive(Clone, Copy)]
struct Owners<'a> {
    people: Place<'a>,
    /// Those of the people who cannot be a program under an unknown name.
    kubectl: Place<'a>,
    controllers: Place<'a>,
}

impl Owners<'_> {
    fn field(self, key: &str) -> Self {
        Self {
            people: self.people.field(key),
            kubectl: self.kubectl.field(key),
            controllers: self.controllers.field(key),
        }
    }

    fn item(self, live: &Json) -> Self {
        Self {
            people: self.people.item(live),
            kubectl: self.kubectl.item(live),
            controllers: self.controllers.item(live),
        }
    }

    /// Whether a controller owns all that is here.
    fn is_controlled(self) -> bool {
        self.controllers.others.is_some_and(FieldSet::is_whole)
    }

    /// Whether a person wrote here last. What admission changes stays Helm's.
    fn is_by_hand(self) -> bool {
        self.people.others.is_some() && !self.is_controlled()
    }

    /// Whether nobody but a person has written here.
    fn is_added_by_hand(self) -> bool {
        // Helm seems to own the whole of a list once none of its items is left.
        let is_helm_s = self.people.ours.is_some_and(|ours| !ours.is_whole());
        self.is_by_hand() && !is_helm_s && self.controllers.others.is_none()
    }
}

struct Search {
    extent: Extent,
    displaces: bool,
    drift: Drift,
}

impl Search {
    /// Notes the drift at one position, and undoes it in `live`. `seen` is the projection.
    fn compare(
        &mut self,
        declared: &Json,
        seen: &Json,
        live: &mut Json,
        owners: Owners<'_>,
        path: &PropertyPath,
    ) {
        if declared == seen || owners.is_controlled() {
            return;
        }
        match (declared, seen, live) {
            (Json::Object(members), _, Json::Object(live)) => {
                if self.displaces && members.keys().any(|key| seen.get(key).is_none()) {
                    live.retain(|key, _| {
                        members.contains_key(key) || !owners.field(key).is_added_by_hand()
                    });
                }
                for (key, member) in members.iter().filter(|(key, _)| *key != INJECTED) {
                    let path = path.key(key);
                    match (seen.get(key), live.get_mut(key)) {
                        (Some(seen), Some(live)) => {
                            self.compare(member, seen, live, owners.field(key), &path);
                        }
                        (Some(_), None) => {}
                        (None, _) => {
                            self.drift.absent.push(path);
                            live.insert(key.clone(), member.clone());
                        }
                    }
                }
            }
            (Json::Array(declared), Json::Array(seen), Json::Array(live)) => {
                self.compare_lists(declared, seen, live, owners, path);
            }
            // A chart leaves a text empty for its application to fill in, as with a certificate.
            _ if declared == "" && owners.kubectl.others.is_none() => {}
            (_, _, live) => {
                if self.counts_as_edit(owners, path) {
                    *live = declared.clone();
                }
            }
        }
    }

    fn compare_lists(
        &mut self,
        declared: &[Json],
        seen: &[Json],
        live: &mut Vec<Json>,
        owners: Owners<'_>,
        path: &PropertyPath,
    ) {
        let place = owners.people;
        if place.list_keys().is_none() && declared.len() != seen.len() {
            if self.counts_as_edit(owners, path) {
                *live = declared.to_vec();
            }
            return;
        }
        let in_seen = place.pair(declared, seen);
        if self.displaces && in_seen.contains(&None) {
            let paired = place.pair(declared, live);
            let mut positions = 0..;
            live.retain(|item| {
                paired.contains(&positions.next()) || !owners.item(item).is_added_by_hand()
            });
        }
        let in_live = place.pair(declared, live);
        let mut missing = Vec::new();
        for (index, item) in declared.iter().enumerate() {
            let path = path.index(index);
            if let (Some(in_seen), Some(in_live)) = (in_seen[index], in_live[index]) {
                let owners = owners.item(&live[in_live]);
                self.compare(item, &seen[in_seen], &mut live[in_live], owners, &path);
            } else {
                self.drift.absent.push(path);
                missing.push((index, item.clone()));
            }
        }
        for (index, item) in missing {
            // Helm's patch tells two ports of one number apart only by their order.
            let position = if self.displaces { index } else { live.len() };
            live.insert(position.min(live.len()), item);
        }
    }

    /// Notes another value as an edit, if it is one.
    fn counts_as_edit(&mut self, owners: Owners<'_>, path: &PropertyPath) -> bool {
        let counts = owners.is_by_hand() && self.extent != Extent::AbsentFields;
        if counts {
            self.drift.edited.push(path.clone());
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn workload(spec: Json) -> Json {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {}, "spec": spec})
    }

    fn owned(mut live: Json, entry: Json, spec_fields: Json) -> Json {
        live["metadata"]["managedFields"] = json!([entry]);
        live["metadata"]["managedFields"][0]["fieldsV1"] = json!({"f:spec": spec_fields});
        live
    }

    fn texts(paths: &[PropertyPath]) -> Vec<String> {
        paths.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn another_value_is_drift_only_if_a_person_wrote_it() {
        for (entry, is_drift) in [
            (json!({"manager": "kubectl-edit"}), true),
            (json!({"manager": "kubectl", "subresource": "scale"}), true),
            (json!({"manager": "kubectl", "operation": "Apply"}), true),
            (json!({"manager": "Mozilla"}), true),
            (json!({"manager": "helm"}), false),
            (json!({"manager": "pulumi-resource-kubernetes"}), false),
            (json!({"manager": "pulumi-kubernetes-1a2b"}), false),
            (json!({"manager": "kube-controller-manager"}), false),
            (json!({"manager": "main", "subresource": "scale"}), false),
            (json!({"manager": "main", "operation": "Apply"}), false),
        ] {
            let declared = workload(json!({"replicas": 1}));
            let live = workload(json!({"replicas": 4}));
            let live = owned(live, entry.clone(), json!({"f:replicas": {}}));
            let drift = find(&declared, &live, Extent::All);
            assert_eq!(!drift.is_empty(), is_drift, "{entry}");
            assert_eq!(drift.patch["spec"]["replicas"] == 1, is_drift, "{entry}");
            for extent in [Extent::AllButReplicas, Extent::AbsentFields] {
                assert!(find(&declared, &live, extent).is_empty());
            }
        }
    }

    #[test]
    fn an_empty_text_is_for_any_program_to_fill_in() {
        for (manager, is_drift) in [("kubectl-edit", true), ("external-secrets", false)] {
            let declared = json!({"apiVersion": "v1", "kind": "Secret", "data": {"key": ""}});
            let entry = json!({"manager": manager, "fieldsV1": {"f:data": {"f:key": {}}}});
            let mut live = declared.clone();
            live["data"]["key"] = "YQ==".into();
            live["metadata"] = json!({"managedFields": [entry]});
            assert_eq!(!find(&declared, &live, Extent::All).is_empty(), is_drift);
        }
    }

    #[test]
    fn list_items_are_judged_and_restored_among_those_of_others() {
        let pods = |containers| workload(json!({"template": {"spec": {"containers": containers}}}));
        let declared = pods(json!([{"name": "a", "image": "1"}, {"name": "b"}]));
        let live = pods(json!([{"name": "sidecar"}, {"name": "a", "image": "2"}]));
        let image = json!({r#"k:{"name":"a"}"#: {"f:image": {}}});
        let fields = json!({"f:template": {"f:spec": {"f:containers": image}}});
        let live = owned(live, json!({"manager": "kubectl-set"}), fields);
        let drift = find(&declared, &live, Extent::All);
        let list = "spec.template.spec.containers";
        assert_eq!(texts(&drift.edited), [format!("{list}[0].image")]);
        assert_eq!(texts(&drift.absent), [format!("{list}[1]")]);
        assert_eq!(
            drift.patch["spec"]["template"]["spec"]["containers"],
            json!([{"name": "sidecar"}, {"name": "a", "image": "1"}, {"name": "b"}])
        );
    }

    #[test]
    fn a_list_without_keys_has_one_owner() {
        let route = |hosts| {
            let spec = json!({"hosts": hosts});
            json!({"apiVersion": "example.test/v1", "kind": "Route", "metadata": {}, "spec": spec})
        };
        for hosts in [json!(["a"]), json!(["a", "x"]), json!(["a", "b", "c"])] {
            for (manager, is_drift) in [("kubectl", true), ("dns-operator", false), ("helm", false)]
            {
                let entry = json!({"manager": manager});
                let live = owned(route(hosts.clone()), entry, json!({"f:hosts": {}}));
                let drift = find(&route(json!(["a", "b"])), &live, Extent::All);
                assert_eq!(!drift.is_empty(), is_drift, "{manager} {hosts}");
                assert_eq!(drift.patch["spec"]["hosts"] == json!(["a", "b"]), is_drift);
            }
        }
    }
}

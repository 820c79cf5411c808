//! What somebody declared about a live object, as opposed to what the server and its controllers added.

use kube_types::fields::{self, Entry, FieldSet};
use kube_types::normalise::normalise;
use kube_types::object::LAST_APPLIED;
use kube_types::pairing::Ownership;
use kube_types::{Object, drift, kinds};
use serde_json::{Map, Value as Json, json};

use super::{defaults, tools};
use crate::resource::claim;

/// Annotations and labels that record the object's history, and that a program must not declare.
const BOOKKEEPING: [(&str, &str); 9] = [
    ("annotations", LAST_APPLIED),
    ("annotations", claim::ANNOTATION),
    ("annotations", "deployment.kubernetes.io/revision"),
    ("annotations", "deprecated.daemonset.template.generation"),
    ("annotations", "meta.helm.sh/release-name"),
    ("annotations", "meta.helm.sh/release-namespace"),
    ("annotations", "pv.kubernetes.io/bind-completed"),
    ("annotations", "pv.kubernetes.io/bound-by-controller"),
    ("labels", "kubernetes.io/metadata.name"),
];

/// Inputs, in the form that Check returns, that describe the object as it is now.
pub(super) fn inputs(live: &Json) -> Json {
    let mut inputs = last_applied(live).unwrap_or_else(|| by_ownership(live));
    inputs.take_at(&["status"]);
    inputs.take_at(&["metadata", "selfLink"]);
    inputs.take_at(&["metadata", "namespace"]);
    for (map, key) in BOOKKEEPING {
        // The server labels only a Namespace with its name.
        if map == "annotations" || live.is("", "Namespace") {
            inputs.take_at(&["metadata", map, key]);
        }
        if inputs["metadata"][map]
            .as_object()
            .is_some_and(Map::is_empty)
        {
            inputs.take_at(&["metadata", map]);
        }
    }
    inputs.put(&["apiVersion"], live.api_version());
    inputs.put(&["kind"], live.kind());
    inputs.put(&["metadata", "name"], live.name());
    if !live.namespace().is_empty() {
        inputs.put(&["metadata", "namespace"], live.namespace());
    }
    normalise(&mut inputs);
    inputs
}

/// The fields that `kubectl apply` was given, with the values that they have now.
fn last_applied(live: &Json) -> Option<Json> {
    let mut declared = kube_yaml::document(live.annotation(LAST_APPLIED)?).ok()?;
    // The annotation is out of date once another tool has taken to applying the object. Controllers copy it, too.
    let is_superseded = fields::entries(live)
        .any(|entry| entry.is_apply() && has_body(entry) && !is_controller(entry));
    if is_superseded
        || declared.kind() != live.kind()
        || declared.api_version() != live.api_version()
    {
        return None;
    }
    normalise(&mut declared);
    let owners = Ownership {
        others: FieldSet::owned(live, |_| true),
        ..Ownership::default()
    };
    Some(drift::project(&declared, live, &owners))
}

fn by_ownership(live: &Json) -> Json {
    let all: Vec<_> = fields::entries(live)
        .filter(|entry| !entry.is_subresource() || entry.manager() == "kubectl")
        .collect();
    // What an operator made has no other author.
    let has_author = all
        .iter()
        .any(|entry| !is_controller(*entry) && has_body(*entry));
    let is_author = |entry: &Entry<'_>| !is_controller(*entry) || (!has_author && has_body(*entry));
    let (applies, updates): (Vec<_>, Vec<_>) = all
        .iter()
        .copied()
        .filter(is_author)
        .partition(|entry| entry.is_apply());
    let is_applied = applies.iter().any(|entry| has_body(*entry));

    let applied: Vec<_> = applies.into_iter().map(Entry::fields).collect();
    let mut written: Vec<_> = updates.into_iter().map(Entry::fields).collect();
    if fields::entries(live).next().is_none() {
        written.push(FieldSet::subtree(&[], &Json::Null));
    }
    let authors = Authors {
        applied: applied.iter().collect(),
        written: written.iter().collect(),
    };
    let kind = kinds::is_namespaced(live.api_version(), live.kind()).map(|_| live.kind());
    let mut walk = Walk {
        kind,
        path: String::new(),
        edits_of_metadata_count: !is_applied,
    };
    walk.value(live, &authors).unwrap_or_else(|| json!({}))
}

fn has_body(entry: Entry<'_>) -> bool {
    let is_body = |key: &String| key != "f:metadata" && key != "f:status";
    entry.0["fieldsV1"]
        .as_object()
        .is_some_and(|fields| fields.keys().any(is_body))
}

fn is_controller(entry: Entry<'_>) -> bool {
    const SIGNS: [&str; 10] = [
        "controller",
        "operator",
        "manager",
        "injector",
        "scheduler",
        "autoscaler",
        "kubelet",
        "kube-apiserver",
        "k3s",
        "pulumi-claim",
    ];
    let name = entry.manager().to_lowercase();
    tools::of_manager(entry.manager()).is_none() && SIGNS.iter().any(|sign| name.contains(sign))
}

/// The parts of the authors' field sets that lie at one place in the object.
struct Authors<'a> {
    /// By server-side apply, which owns just what it was given.
    applied: Vec<&'a FieldSet>,
    /// By any other write, which owns the defaults too.
    written: Vec<&'a FieldSet>,
}

impl<'a> Authors<'a> {
    fn descend<I: IntoIterator<Item = &'a FieldSet>>(
        &self,
        step: impl Fn(&'a FieldSet) -> I,
    ) -> Self {
        let part = |sets: &[&'a FieldSet]| sets.iter().flat_map(|set| step(set)).collect();
        Self {
            applied: part(&self.applied),
            written: part(&self.written),
        }
    }

    fn is_empty(&self) -> bool {
        self.applied.is_empty() && self.written.is_empty()
    }
}

struct Walk<'a> {
    /// A built-in kind, whose defaults are known.
    kind: Option<&'a str>,
    /// The keys that lead here, each after a dot.
    path: String,
    /// An edit can take a declared field from the manager that applied it, but in metadata it mostly adds a note.
    edits_of_metadata_count: bool,
}

impl Walk<'_> {
    /// The authors' part of a value, or `None` if nothing of it is left.
    fn value(&mut self, live: &Json, authors: &Authors<'_>) -> Option<Json> {
        match live {
            Json::Object(map) => {
                let kept: Map<_, _> = map
                    .keys()
                    .filter_map(|key| Some((key.clone(), self.field(live, key, authors)?)))
                    .collect();
                (map.is_empty() || !kept.is_empty()).then(|| kept.into())
            }
            Json::Array(items) => {
                let owned = items
                    .iter()
                    .map(|item| (item, authors.descend(|set| set.item(item))));
                let kept: Vec<_> = owned
                    .filter(|(_, authors)| !authors.is_empty())
                    .map(|(item, authors)| self.value(item, &authors).unwrap_or_else(|| json!({})))
                    .collect();
                (items.is_empty() || !kept.is_empty()).then(|| kept.into())
            }
            scalar => Some(scalar.clone()),
        }
    }

    fn field(&mut self, parent: &Json, key: &str, authors: &Authors<'_>) -> Option<Json> {
        let is_spelt_out = authors
            .applied
            .iter()
            .any(|set| !set.is_whole() && set.field(key).is_some());
        // Who applies `stringData` is recorded as its owner, though the server stores it in `data`.
        let names = if key == "data" && self.path.is_empty() && parent.is_secret() {
            &[key, "stringData"][..]
        } else {
            &[key]
        };
        let mut authors =
            authors.descend(|set| names.iter().filter_map(move |name| set.field(name)));
        let is_note =
            self.path.ends_with(".metadata") && (key == "annotations" || self.path == ".metadata");
        if is_note && !self.edits_of_metadata_count {
            authors.written.clear();
        }
        let length = self.path.len();
        self.path.extend([".", key]);
        let is_default = self
            .kind
            .is_some_and(|kind| defaults::is_default(kind, &self.path, &parent[key], parent));
        let kept = (!authors.is_empty() && (is_spelt_out || !is_default))
            .then(|| self.value(&parent[key], &authors));
        self.path.truncate(length);
        kept.flatten()
    }
}

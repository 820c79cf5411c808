//! Pairs each resource that leaves the state with the new one that stands for the same thing.
//!
//! One pair may lead to others: an object's to its component's, and that to the component's other
//! children. So the rules are tried until none finds more. Where a rule fits several resources, it
//! pairs none of them.

use std::collections::{BTreeMap, HashMap};

use kube_types::Object;
use pulumi_provider::{Urn, is_saved_secret};
use serde_json::{Value as Json, json};

use super::resource::{Resource, Target, is_hidden};
use super::survey::{Survey, ancestors};
use crate::model::masking::MASK;
use crate::model::release::CHECKSUM;
use crate::model::token::ResourceType;

#[derive(Clone, Copy)]
pub(crate) struct Pair<'a> {
    pub old: Resource<'a>,
    pub new: Resource<'a>,
}

pub(crate) struct Moves<'a> {
    /// The resources that the engine would delete and create, parents first.
    pub pairs: Vec<Pair<'a>>,
    /// Those of the pairs that only look alike, since the program does not name their objects.
    pub lookalikes: Vec<Pair<'a>>,
    /// Its `leaving` and `arriving` have only what is in no pair.
    pub(super) survey: Survey<'a>,
    /// The old URN for each new one.
    old_urns: HashMap<&'a str, &'a str>,
    /// The old name for each that the preview generated.
    old_names: HashMap<String, String>,
}

/// What an old and a new resource must have in common. It is in the state's terms for both.
type Key<'a> = fn(&Moves<'a>, Resource<'a>) -> Option<Json>;

/// What to do with an old and a new resource that have generated names and look alike. A rename
/// gives such a pair, but so does removing one tenant's volume claim and adding another's.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lookalikes {
    Move,
    Leave,
}

/// Takes what `pulumi stack export` and `pulumi preview --json --show-sames` print.
pub(crate) fn find<'a>(export: &'a Json, preview: &'a Json, lookalikes: Lookalikes) -> Moves<'a> {
    let survey = Survey::of(export, preview);
    let kept = survey.kept.iter();
    let mut moves = Moves {
        pairs: Vec::new(),
        lookalikes: Vec::new(),
        old_urns: kept.map(|(old, new)| (new.urn(), old.urn())).collect(),
        old_names: HashMap::new(),
        survey,
    };
    // The surest come first, and each find starts the list again.
    let mut rules: Vec<fn(&mut Moves<'a>)> = vec![
        Moves::pair_by_uid,
        |moves| moves.pair_by(Moves::object),
        Moves::pair_providers_and_like_ancestors,
        |moves| moves.pair_by(Moves::place_under_parent),
        |moves| moves.pair_by(Moves::provider_options),
        Moves::pair_parents,
    ];
    if lookalikes == Lookalikes::Move {
        rules.push(|moves| moves.pair_lookalikes(Moves::unnamed_by_resource_name));
        rules.push(|moves| moves.pair_lookalikes(Moves::unnamed_by_inputs));
    }
    let mut finds_more = |rule: fn(&mut Moves<'a>)| {
        let before = moves.pairs.len();
        rule(&mut moves);
        moves.pairs.len() > before
    };
    while rules.iter().copied().any(&mut finds_more) {}
    moves.pairs.sort_by_cached_key(|pair| {
        let urn = Urn::from(pair.new.urn());
        (urn.qualified_type().to_owned(), urn)
    });
    moves
}

impl<'a> Moves<'a> {
    /// What the engine would still delete.
    pub fn leaving(&self) -> impl Iterator<Item = Resource<'a>> {
        self.survey.leaving.values().copied()
    }

    /// What the engine would still create.
    pub fn arriving(&self) -> impl Iterator<Item = Resource<'a>> {
        self.survey.arriving.values().copied()
    }

    /// Whether an alias on the parent is enough, since the engine derives the child's from it.
    pub fn inherits_alias(&self, pair: Pair<'a>) -> bool {
        let Pair { old, new } = pair;
        old.parent() != new.parent()
            && old.parent() == self.old_urn(new.parent())
            && old.token() == new.token()
            && old.name() == self.inherited_name(new)
    }

    /// Also those that the engine has paired itself.
    pub(super) fn all_pairs(&self) -> Vec<Pair<'a>> {
        let kept = self.survey.kept.iter().map(|&(old, new)| Pair { old, new });
        kept.chain(self.pairs.iter().copied()).collect()
    }

    /// Pairs the two, if both are still free and one can take the other's state.
    fn pair(&mut self, old: &str, new: &str) {
        let Survey {
            leaving, arriving, ..
        } = &mut self.survey;
        let (Some(&old), Some(&new)) = (leaving.get(old), arriving.get(new)) else {
            return;
        };
        let is_alike = old.is_component() == new.is_component()
            && old.is_external() == new.is_external()
            && (old.is_component() || old.package() == new.package());
        if !is_alike {
            return;
        }
        leaving.remove(old.urn());
        arriving.remove(new.urn());
        self.old_urns.insert(new.urn(), old.urn());
        if let (Some(old), Some(new)) = (old.target(), new.target())
            && new.is_generated
            && !new.id.name.is_empty()
        {
            self.old_names.insert(new.id.name, old.id.name);
        }
        self.pairs.push(Pair { old, new });
    }

    fn pair_by(&mut self, key: Key<'a>) {
        let mut groups: BTreeMap<String, [Vec<&'a str>; 2]> = BTreeMap::new();
        let sides = [&self.survey.leaving, &self.survey.arriving];
        for (side, resources) in sides.into_iter().enumerate() {
            for (&urn, &resource) in resources {
                if let Some(key) = key(self, resource) {
                    groups.entry(key.to_string()).or_default()[side].push(urn);
                }
            }
        }
        for [old, new] in groups.into_values() {
            if let ([old], [new]) = (&old[..], &new[..]) {
                self.pair(old, new);
            }
        }
    }

    fn pair_lookalikes(&mut self, key: Key<'a>) {
        let before = self.pairs.len();
        self.pair_by(key);
        self.lookalikes.extend(&self.pairs[before..]);
    }

    /// The provider has seen the old resource's very object in the new one's cluster.
    fn pair_by_uid(&mut self) {
        let mut claimants: BTreeMap<String, Vec<&'a str>> = BTreeMap::new();
        for (&new, old) in &self.survey.keepers {
            claimants.entry(old.clone()).or_default().push(new);
        }
        for (old, new) in claimants {
            if let [new] = new[..] {
                self.pair(&old, new);
            }
        }
    }

    fn pair_providers_and_like_ancestors(&mut self) {
        for Pair { old, new } in self.all_pairs() {
            self.pair(old.provider(), new.provider());
            let new_ancestors = ancestors(new, &self.survey.declared);
            for old in ancestors(old, &self.survey.stored) {
                for new in &new_ancestors {
                    if old.is_component() && old.token() == new.token() {
                        self.pair(old.urn(), new.urn());
                    }
                }
            }
        }
    }

    /// A component may have changed its type too.
    fn pair_parents(&mut self) {
        for Pair { old, new } in self.all_pairs() {
            let parent = self.survey.leaving.get(old.parent());
            if parent.is_some_and(|it| it.is_component()) {
                self.pair(old.parent(), new.parent());
            }
        }
    }

    fn object(&self, resource: Resource<'a>) -> Option<Json> {
        let target = resource.target()?;
        let is_named = !target.id.name.is_empty() && !is_hidden(&target.id.qualified_name());
        let name = self.old_name(&target.id.name);
        is_named.then(|| json!([self.whereabouts(resource, &target), name]))
    }

    /// The engine's own rule for the children of a resource that has an alias.
    fn place_under_parent(&self, resource: Resource<'a>) -> Option<Json> {
        // Another name is another object, wherever it stands in the program.
        let is_new = self.survey.arriving.contains_key(resource.urn());
        if is_new && resource.target().is_some_and(|it| it.is_fixed) {
            return None;
        }
        let parent = self.old_urn(resource.parent());
        let name = self.inherited_name(resource);
        Some(json!([parent, resource.token(), name]))
    }

    fn provider_options(&self, resource: Resource<'a>) -> Option<Json> {
        if !resource.is_provider() {
            return None;
        }
        let mut options = self.comparable(resource.inputs());
        options.take_at(&["version"]);
        options.take_at(&["__internal"]);
        // Two secret kubeconfigs look alike.
        (!is_hidden(&options.to_string())).then(|| json!([resource.token(), options]))
    }

    fn unnamed_by_resource_name(&self, resource: Resource<'a>) -> Option<Json> {
        let target = resource.target().filter(|it| it.is_generated)?;
        let whereabouts = self.whereabouts(resource, &target);
        Some(json!([whereabouts, resource.name()]))
    }

    fn unnamed_by_inputs(&self, resource: Resource<'a>) -> Option<Json> {
        let target = resource.target().filter(|it| it.is_generated)?;
        let mut inputs = self.comparable(resource.inputs());
        inputs.take_at(&["metadata", "name"]);
        if target.sort == ResourceType::Release {
            for key in ["name", "version", CHECKSUM] {
                inputs.take_at(&[key]);
            }
        }
        Some(json!([self.whereabouts(resource, &target), inputs]))
    }

    /// All that tells an object from others, but for its name. One provider means one cluster.
    fn whereabouts(&self, resource: Resource<'a>, target: &Target) -> Json {
        let provider = match resource.provider() {
            urn if Urn::from(urn).is_default_provider() => "default",
            urn => self.old_urn(urn),
        };
        let Target { sort, id, .. } = target;
        let namespace = self.old_name(&id.namespace);
        json!([provider, format!("{sort:?}"), id.group, id.kind, namespace])
    }

    /// The resource's name, with its parent's old name in place of the new one at its start.
    fn inherited_name(&self, resource: Resource<'a>) -> String {
        let name = resource.name();
        let parent = Urn::from(resource.parent());
        let old_parent = Urn::from(self.old_urn(resource.parent()));
        match name.strip_prefix(parent.name()) {
            Some(rest) => format!("{}{rest}", old_parent.name()),
            None => name,
        }
    }

    /// Inputs with their secrets masked as in a preview, and with the generated names of the state.
    fn comparable(&self, value: &Json) -> Json {
        match value {
            _ if is_saved_secret(value) => MASK.into(),
            Json::String(text) => self.old_name(text).into(),
            Json::Array(items) => items.iter().map(|it| self.comparable(it)).collect(),
            Json::Object(members) => members
                .iter()
                .map(|(key, it)| (key.as_str(), self.comparable(it)))
                .collect(),
            scalar => scalar.clone(),
        }
    }

    fn old_urn(&self, urn: &'a str) -> &'a str {
        self.old_urns.get(urn).copied().unwrap_or(urn)
    }

    fn old_name<'n>(&'n self, name: &'n str) -> &'n str {
        self.old_names.get(name).map_or(name, String::as_str)
    }
}

//! Which resources a preview keeps, adds and leaves out.

use std::collections::{BTreeMap, HashMap};

use pulumi_provider::Urn;
use serde_json::Value as Json;

use super::advice::keeper_in;
use super::resource::Resource;
use crate::model::json::items;

/// Resources by their URNs.
pub(super) type Resources<'a> = BTreeMap<&'a str, Resource<'a>>;

pub(super) struct Survey<'a> {
    /// All that the state has.
    pub stored: Resources<'a>,
    /// All that the program has.
    pub declared: Resources<'a>,
    /// Those that only the state has.
    pub leaving: Resources<'a>,
    /// Those that only the program has.
    pub arriving: Resources<'a>,
    /// The old and the new form of each that the engine keeps, under another URN or parent.
    pub kept: Vec<(Resource<'a>, Resource<'a>)>,
    /// For a new resource, the stored one whose object the provider found under its name.
    pub keepers: HashMap<&'a str, String>,
}

impl<'a> Survey<'a> {
    /// The preview must show unchanged resources too. Its deletes are not used, since an older CLI
    /// stops at the first that is protected.
    pub fn of(export: &'a Json, preview: &'a Json) -> Self {
        let stored = items(&export["deployment"]["resources"]).iter();
        let stored = stored.filter(|it| it["delete"] != true).map(Resource);
        let stored = Resources::from_iter(stored.map(|it| (it.urn(), it)));
        let mut survey = Self {
            leaving: stored.clone(),
            stored,
            declared: Resources::new(),
            arriving: Resources::new(),
            kept: Vec::new(),
            keepers: HashMap::new(),
        };
        for step in items(&preview["steps"]) {
            survey.add(step);
        }
        survey
            .leaving
            .retain(|urn, _| !Urn::from(*urn).is_default_provider());
        survey
            .arriving
            .retain(|urn, _| !Urn::from(*urn).is_default_provider());
        for diagnostic in items(&preview["diagnostics"]) {
            if let Some(urn) = diagnostic["urn"].as_str()
                && let Some(keeper) = diagnostic["message"].as_str().and_then(keeper_in)
            {
                survey.keepers.insert(urn, keeper);
            }
        }
        survey
    }

    fn add(&mut self, step: &'a Json) {
        let new = Resource(&step["newState"]);
        // A view is a row under a Release, and no resource.
        if new.urn().is_empty() || !new.text("viewOf").is_empty() {
            return;
        }
        if self.declared.insert(new.urn(), new).is_some() {
            return;
        }
        let old_urn = Resource(&step["oldState"]).urn();
        let old = self.stored.get(old_urn).or(self.stored.get(new.urn()));
        let Some(&old) = old else {
            self.arriving.insert(new.urn(), new);
            return;
        };
        self.leaving.remove(old.urn());
        if old.urn() != new.urn() || old.parent() != new.parent() {
            self.kept.push((old, new));
        }
    }
}

/// A resource's parent, that one's parent, and so on.
pub(super) fn ancestors<'a>(resource: Resource<'a>, among: &Resources<'a>) -> Vec<Resource<'a>> {
    let parent = |it: &Resource<'a>| among.get(it.parent()).copied();
    let chain = std::iter::successors(parent(&resource), parent);
    // A state that was edited by hand may have a cycle.
    chain.take(among.len()).collect()
}

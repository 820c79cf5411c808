//! DiffConfig, as far as the arguments alone decide it. `cluster_move.rs` decides the rest.

use std::collections::BTreeSet;
use std::path::PathBuf;

use pulumi_provider::{Map, Value};

use crate::settings::{CLUSTER, CLUSTER_IDENTIFIER, CONTEXT, KUBECONFIG, RENDER_DIRECTORY};

/// The options that choose the cluster.
const CLUSTER_KEYS: [&str; 3] = [KUBECONFIG.key(), CONTEXT.key(), CLUSTER.key()];

pub(crate) struct Facts<'a> {
    pub old: &'a Map,
    pub new: &'a Map,
    /// The render directories as absolute paths, so that two spellings of one folder are equal.
    pub old_directory: Option<PathBuf>,
    pub new_directory: Option<PathBuf>,
}

pub(crate) struct Plan {
    /// The options to show as changed.
    pub changed: Vec<String>,
    pub verdict: Verdict,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Unchanged,
    Update,
    /// These options replace the provider.
    Replace(Vec<&'static str>),
    /// These options replace the provider if they now lead to another cluster.
    ReplaceIfMoved(Vec<&'static str>),
}

pub(crate) fn diff(facts: &Facts<'_>) -> Plan {
    let keys: BTreeSet<&String> = facts.old.keys().chain(facts.new.keys()).collect();
    let mut changed: Vec<String> = keys
        .into_iter()
        .filter(|key| facts.has_changed(key))
        .cloned()
        .collect();
    if changed.is_empty() {
        return Plan {
            changed,
            verdict: Verdict::Unchanged,
        };
    }
    if let Some(key) = facts.unknown_cluster_key() {
        changed = vec![key.to_owned()];
    }
    Plan {
        changed,
        verdict: verdict(facts),
    }
}

fn verdict(facts: &Facts<'_>) -> Verdict {
    // If it were replaced, the old provider would delete the files that the new one had written.
    if facts.old_directory.is_some() && facts.old_directory == facts.new_directory {
        return Verdict::Update;
    }

    // Where both sides have an identifier, the user has taken the decision.
    let mut causes = Vec::new();
    let identifier = CLUSTER_IDENTIFIER.key();
    if given(facts.old, identifier).is_some() && given(facts.new, identifier).is_some() {
        if !facts.has_changed(identifier) {
            return Verdict::Update;
        }
        causes.push(identifier);
    }

    if let Some(key) = facts.unknown_cluster_key() {
        causes.push(key);
    } else if facts.moves_directory() {
        causes.push(RENDER_DIRECTORY.key());
    }
    if !causes.is_empty() {
        return Verdict::Replace(causes);
    }

    let changed_keys = CLUSTER_KEYS
        .into_iter()
        .filter(|key| facts.has_changed(key));
    match changed_keys.collect::<Vec<_>>() {
        keys if keys.is_empty() => Verdict::Update,
        keys => Verdict::ReplaceIfMoved(keys),
    }
}

impl Facts<'_> {
    fn has_changed(&self, key: &str) -> bool {
        given(self.old, key) != given(self.new, key)
    }

    fn is_unknown(&self, key: &str) -> bool {
        given(self.new, key).is_some_and(Value::contains_unknown)
    }

    /// An option that chooses the cluster and is not known yet. It may name another cluster.
    fn unknown_cluster_key(&self) -> Option<&'static str> {
        CLUSTER_KEYS.into_iter().find(|key| self.is_unknown(key))
    }

    fn moves_directory(&self) -> bool {
        let key = RENDER_DIRECTORY.key();
        self.has_changed(key) && (self.old_directory != self.new_directory || self.is_unknown(key))
    }
}

/// An argument that is not null. Whether it is secret does not matter.
fn given<'a>(arguments: &'a Map, key: &str) -> Option<&'a Value> {
    let value = arguments.get(key)?.exposed();
    (!value.is_null()).then_some(value)
}

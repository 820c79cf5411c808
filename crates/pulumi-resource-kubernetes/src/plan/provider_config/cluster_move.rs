//! Whether a new kubeconfig, context or cluster entry moves the provider to another cluster.
//!
//! [`compare_entries`] decides from the two kubeconfigs if it can. For a new address it cannot: the
//! handler asks both servers who they are, and [`NewAddress::decide`] goes by the answer.

use serde_json::Value as Json;

use crate::settings::CLUSTER_IDENTIFIER;

const IDENTIFIER: &str = CLUSTER_IDENTIFIER.key();

/// The cluster entry that one configuration picks from its kubeconfig.
pub(crate) struct Entry {
    /// The address, without any login that is written into it.
    pub server: String,
    /// The file and the data of the certificate authority.
    pub authority: [Json; 2],
    /// Whether the provider was given exactly one kubeconfig. The official provider replaces
    /// nothing for an ambient one, and cannot read a list.
    pub is_explicit: bool,
}

pub(crate) enum Comparison {
    Decided(Decision),
    NewAddress(NewAddress),
}

#[derive(Debug)]
pub(crate) enum Decision {
    Update { warning: Option<String> },
    Replace { warning: String },
    Fail { error: String },
}

pub(crate) struct NewAddress {
    from: String,
    to: String,
    /// Whether the answer can replace the provider. If not, it only chooses a warning.
    pub may_replace: bool,
}

/// Whether two addresses lead to one cluster.
pub(crate) enum Identity {
    Same,
    Different,
    /// There is no telling for this reason, and a second try would say the same.
    Unknowable(String),
    /// There is no telling just now, for this reason.
    Unsettled(String),
}

/// A new kubeconfig that cannot be read, or that lacks the entry, names no other cluster.
pub(crate) const NEW_ENTRY_UNREADABLE: Decision = Decision::Update { warning: None };

/// `picks_other_entry` says that the option `context` or `cluster` changes, not only `kubeconfig`.
pub(crate) fn old_entry_unreadable(new: &Entry, picks_other_entry: bool) -> Decision {
    // A path alone often differs between two people's machines.
    if !picks_other_entry {
        return Decision::Update { warning: None };
    }
    Decision::Update {
        warning: Some(format!(
            "The old configuration names no cluster that can be found here, so {} may be another \
             one. Nothing is replaced. If it is, run `pulumi refresh` after this update, so that \
             the objects are created there.",
            new.server
        )),
    }
}

pub(crate) fn compare_entries(old: &Entry, new: &Entry) -> Comparison {
    if old.server != new.server {
        return Comparison::NewAddress(NewAddress {
            from: old.server.clone(),
            to: new.server.clone(),
            may_replace: old.is_explicit && new.is_explicit,
        });
    }
    let mut warning = None;
    if old.authority != new.authority {
        warning = Some(format!(
            "The certificate authority of {} has changed, and nothing is replaced for that. If the \
             cluster was rebuilt, run `pulumi refresh` after this update, so that its objects are \
             created again.",
            new.server
        ));
    }
    Comparison::Decided(Decision::Update { warning })
}

impl NewAddress {
    pub fn decide(&self, identity: Identity) -> Decision {
        let Self { from, to, .. } = self;
        match identity {
            Identity::Same => Decision::Update { warning: None },
            Identity::Different if !self.may_replace => self.update_in_place("is"),
            _ if !self.may_replace => self.update_in_place("may be"),
            Identity::Different => Decision::Replace {
                warning: format!(
                    "{to} is another cluster than {from}, so every resource of this provider is \
                     replaced."
                ),
            },
            Identity::Unknowable(why) => Decision::Replace {
                warning: format!(
                    "{to} is taken to be another cluster than {from}, so every resource of this \
                     provider is replaced. They could not be compared: {why}. If they are the \
                     same, set `{IDENTIFIER}` in an update of its own first."
                ),
            },
            // A guess could turn a previewed update into a replacement.
            Identity::Unsettled(why) => Decision::Fail {
                error: format!(
                    "cannot tell whether {to} is the same cluster as {from}: {why}. To decide it \
                     yourself, set `{IDENTIFIER}` in an update of its own first; then keep its \
                     value to update, or change it to replace"
                ),
            },
        }
    }

    fn update_in_place(&self, is_or_may_be: &str) -> Decision {
        let Self { from, to, .. } = self;
        Decision::Update {
            warning: Some(format!(
                "{to} {is_or_may_be} another cluster than {from}. Nothing is replaced: objects \
                 stay at {from}, and later changes go to {to}. To move them, set `{IDENTIFIER}` in \
                 an update of its own first, and then change it along with the cluster."
            )),
        }
    }
}

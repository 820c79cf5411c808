//! Whether a new kubeconfig, context or cluster entry moves the provider to another cluster.
//!
//! [`compare_entries`] decides from the two kubeconfigs if it can. For a new address it cannot: the
//! handler asks both servers who they are, and [`NewAddress::decide`] goes by the answer. Nor
//! can it for a new certificate authority, where the handler looks for the stack's own resources.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::plan::witness::Presence;
use crate::settings::{ACCEPT_NEW_CLUSTER, CLUSTER_IDENTIFIER, DELETE_UNREACHABLE};

const IDENTIFIER: &str = CLUSTER_IDENTIFIER.key();
const ACCEPT: &str = ACCEPT_NEW_CLUSTER.variable();
const DELETE: &str = DELETE_UNREACHABLE.key();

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
    NewAuthority(NewAuthority),
    NewAddress(NewAddress),
}

#[derive(Debug)]
pub(crate) enum Decision {
    Update {
        warning: Option<String>,
    },
    Replace {
        warning: String,
    },
    /// Replace, and drop the old resources from the state if their cluster stays silent.
    Abandon {
        warning: String,
    },
    Fail {
        error: String,
    },
}

pub(crate) struct NewAuthority {
    server: String,
    may_replace: bool,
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
    /// The old address plainly leads to no cluster of ours, for this reason.
    OldIsGone(String),
    /// The new address answers. The old one does not, or its login fails, for this reason.
    OldIsSilent(String),
    /// Both answer, but the user may read nothing that tells.
    Hidden(String),
    /// There is no telling just now, for this reason.
    Unsettled(String),
}

/// What the user has set along with the new address. It counts only where the servers do not tell.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Hints {
    pub delete_unreachable: bool,
    /// The old configuration has no `clusterIdentifier`, and the new one has.
    pub has_new_identifier: bool,
}

/// The UIDs of the objects that could be read at one address, by each object's kind and name.
pub(crate) type Landmarks = BTreeMap<String, String>;

/// No two clusters give an object the same UID, and at one moment a name has only one.
///
/// An object that only one side shows tells nothing, since two users may see different things.
pub(crate) fn compare_landmarks(old: &Landmarks, new: &Landmarks) -> Option<Identity> {
    let mut identity = None;
    for (name, old_uid) in old {
        match new.get(name) {
            Some(new_uid) if new_uid == old_uid => return Some(Identity::Same),
            Some(_) => identity = Some(Identity::Different),
            None => {}
        }
    }
    identity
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
             one. Nothing is replaced. If it is, run `pulumi refresh` with {ACCEPT}=true \
             after this update, so that the objects are created there.",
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
    if old.authority != new.authority {
        return Comparison::NewAuthority(NewAuthority {
            server: new.server.clone(),
            may_replace: old.is_explicit && new.is_explicit,
        });
    }
    Comparison::Decided(Decision::Update { warning: None })
}

impl NewAuthority {
    /// `presence` is that of the provider's resources in the cluster that now answers.
    pub fn decide(&self, presence: Presence, accepts_new_cluster: bool) -> Decision {
        let server = &self.server;
        match presence {
            Presence::Here => Decision::Update { warning: None },
            // The old cluster no longer has the address, so it cannot be asked to delete anything.
            Presence::Elsewhere if self.may_replace && !accepts_new_cluster => Decision::Abandon {
                warning: format!(
                    "The cluster at {server} has been rebuilt, so every resource of this provider \
                     is replaced. If its objects were restored from a backup, run this update \
                     with {ACCEPT}=true, and then `pulumi refresh` likewise."
                ),
            },
            _ => Decision::Update {
                warning: Some(format!(
                    "The certificate authority of {server} has changed, and nothing is replaced \
                     for that. If the cluster was rebuilt, run `pulumi refresh` after this update, \
                     so that its objects are created again."
                )),
            },
        }
    }
}

impl NewAddress {
    pub fn decide(&self, identity: Identity, hints: Hints) -> Decision {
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
            Identity::OldIsGone(why) | Identity::OldIsSilent(why)
                if hints.delete_unreachable || hints.has_new_identifier =>
            {
                let ending = "The old resources are dropped from the state if their cluster does \
                              not answer";
                Decision::Abandon {
                    warning: self.uncompared(&why, ending),
                }
            }
            Identity::OldIsGone(why) => {
                let ending = "If the old cluster is gone, run with \
                              PULUMI_K8S_DELETE_UNREACHABLE=true to drop its resources from the \
                              state";
                Decision::Replace {
                    warning: self.uncompared(&why, ending),
                }
            }
            Identity::OldIsSilent(why) => self.fail(
                &why,
                &format!(
                    "If the old cluster is gone, set `{DELETE}` or a new `{IDENTIFIER}` along with \
                     this change, and every resource is replaced. If it has only moved, set \
                     `{IDENTIFIER}` in an update of its own first"
                ),
            ),
            // A replacement would delete through the old address what the new one still needs.
            Identity::Hidden(_) if hints.has_new_identifier => self.update_in_place("may be"),
            Identity::Hidden(why) => self.fail(
                &why,
                &format!(
                    "If it is the same, set `{IDENTIFIER}` along with this change. If it is not, \
                     set that in an update of its own first, and then change it along with the \
                     cluster"
                ),
            ),
            Identity::Unsettled(why) => self.fail(
                &why,
                &format!(
                    "To decide it yourself, set `{IDENTIFIER}` in an update of its own first; then \
                     keep its value to update, or change it to replace"
                ),
            ),
        }
    }

    fn uncompared(&self, why: &str, ending: &str) -> String {
        let Self { from, to, .. } = self;
        format!(
            "Every resource of this provider is replaced, since {to} could not be compared with \
             {from}: {why}. If they are one cluster, set `{IDENTIFIER}` in an update of its own \
             first. {ending}."
        )
    }

    /// A guess could turn a previewed update into a replacement.
    fn fail(&self, why: &str, remedy: &str) -> Decision {
        let Self { from, to, .. } = self;
        Decision::Fail {
            error: format!(
                "cannot tell whether {to} is the same cluster as {from}: {why}. {remedy}"
            ),
        }
    }

    fn update_in_place(&self, is_or_may_be: &str) -> Decision {
        let Self { from, to, .. } = self;
        Decision::Update {
            warning: Some(format!(
                "{to} {is_or_may_be} another cluster than {from}. Nothing is replaced: objects \
                 stay at {from}, and another cluster gets no changes to them. To move them, set \
                 `{IDENTIFIER}` in an update of its own first, and then change it along with the \
                 cluster."
            )),
        }
    }
}

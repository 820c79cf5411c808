//! Which clusters the stack's resources were deployed to, as far as this run has seen their state.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use futures_util::future::join_all;
use kube_engine::kubeconfig::Kubeconfig;
use kube_engine::{Cluster, Resource, Result};
use kube_manifests::helm::Record;
use kube_types::Object;
use parking_lot::Mutex;
use pulumi_provider::{Map, Urn};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::saved_state::SavedState;
use super::{client, helm_records};
use crate::plan::whereabouts::{Entry, Likeness, Mark};
use crate::plan::witness::{Presence, Residents, Sighting, Witness};
use crate::settings::Settings;

/// How many resources are looked for, where the marks leave doubt. Some may have been deleted.
const MOST_WITNESSES: usize = 16;
const DIGEST_BYTES: usize = 6;

#[derive(Default)]
pub(crate) struct Whereabouts {
    entry: Entry,
    /// Whether the kubeconfig is part of the provider's options, so that Pulumi sees it change.
    is_in_options: bool,
    /// The kind that holds the records of Releases, if they are in the cluster.
    record_holders: Option<Resource>,
    expected: Mutex<HashMap<Mark, Vec<Witness>>>,
    /// The marks that are known to be this cluster's.
    confirmed: Mutex<HashSet<Mark>>,
    /// The first resources whose state has no mark.
    unmarked: Mutex<Vec<Witness>>,
    /// The provider's own URN, if the state has it and it stays.
    pub provider: OnceLock<Urn>,
    /// What was found where no mark had come to tell.
    presence: OnceCell<Presence>,
}

impl Whereabouts {
    pub(super) fn new(kubeconfig: &Kubeconfig, settings: &Settings) -> Self {
        let fields = kubeconfig.cluster_fields(&client::overrides(settings));
        let fields = fields.unwrap_or_default();
        let authority = json!([
            fields["certificate-authority"],
            fields["certificate-authority-data"],
        ]);
        Self {
            entry: Entry {
                server: digest(&fields["server"]),
                authority: digest(&authority),
            },
            is_in_options: kubeconfig.is_given_as_text(),
            record_holders: helm_records::holders(settings),
            ..Self::default()
        }
    }

    /// Notes that the resource with these outputs is in the cluster of this mark.
    pub fn expect(&self, mark: Mark, outputs: &Map) {
        if self.has_new_authority(&mark) {
            return;
        }
        let mut expected = self.expected.lock();
        let witnesses = expected.entry(mark).or_default();
        if witnesses.len() < MOST_WITNESSES {
            witnesses.push(Witness::of(outputs));
        }
    }

    /// That is how a program says that its cluster was rebuilt, and DiffConfig has dealt with it.
    fn has_new_authority(&self, mark: &Mark) -> bool {
        self.is_in_options && self.entry.differs_only_in_authority(&mark.entry)
    }

    /// Notes a resource that the official provider or an earlier release wrote last.
    pub fn expect_unmarked(&self, outputs: &Map) {
        let mut unmarked = self.unmarked.lock();
        if unmarked.len() < MOST_WITNESSES {
            unmarked.extend(Some(Witness::of(outputs)).filter(|it| !it.name.is_empty()));
        }
    }

    /// Whether the provider has resources, and the run has met none with a mark.
    pub(super) fn needs_search(&self) -> bool {
        let has_resources = self.provider.get().is_some() || !self.unmarked.lock().is_empty();
        has_resources && self.expected.lock().is_empty()
    }

    /// Finds out, once in a run, whether the provider's resources are in this cluster.
    pub(super) async fn search(&self, cluster: &Cluster, saved: &SavedState, caller: &Urn) {
        let search = || async {
            let met = self.unmarked.lock().clone();
            if self.look_for(&met, cluster).await == Presence::Here {
                return Presence::Here;
            }
            // Those may have been deleted by hand. Only all of the provider's resources can tell.
            let Ok(saved) = saved.any(caller).await else {
                return Presence::Unknown;
            };
            let census = &saved.census;
            let residents = met.iter().find_map(|it| census.around(it));
            match residents.or_else(|| census.of_provider(self.provider.get()?)) {
                Some(all) if !all.marks.iter().any(|it| self.has_new_authority(it)) => {
                    self.presence_of(all, cluster).await
                }
                _ => Presence::Unknown,
            }
        };
        self.presence.get_or_init(search).await;
    }

    pub(super) async fn presence_of(&self, residents: &Residents, cluster: &Cluster) -> Presence {
        let here = self.mark_of(cluster).await;
        let any_is = |likeness| {
            residents
                .marks
                .iter()
                .any(|it| it.compare(&here) == likeness)
        };
        if any_is(Likeness::Same) {
            Presence::Here
        } else if any_is(Likeness::Other) {
            Presence::Elsewhere
        } else {
            self.look_for(&residents.witnesses, cluster).await
        }
    }

    pub(super) async fn mark_of(&self, cluster: &Cluster) -> Mark {
        Mark {
            uid: cluster.uid().await.to_owned(),
            entry: self.entry.clone(),
        }
    }

    /// Whether every mark so far is this cluster's.
    pub(super) async fn are_at(&self, cluster: &Cluster) -> bool {
        if self.presence.get().is_some_and(|it| it.stops_a_run()) {
            return false;
        }
        while let Some(mark) = self.unconfirmed() {
            let is_here = match mark.compare(&self.mark_of(cluster).await) {
                Likeness::Same => true,
                Likeness::Other => false,
                Likeness::Doubtful => {
                    let witnesses = self.expected.lock()[&mark].clone();
                    self.look_for(&witnesses, cluster).await == Presence::Here
                }
            };
            if !is_here {
                return false;
            }
            self.confirmed.lock().insert(mark);
        }
        true
    }

    /// Looks for the witnesses, a few at a time, until one is found.
    async fn look_for(&self, witnesses: &[Witness], cluster: &Cluster) -> Presence {
        let mut sightings = Vec::new();
        for some in witnesses.chunks(MOST_WITNESSES) {
            sightings.extend(join_all(some.iter().map(|it| self.sight(it, cluster))).await);
            if sightings.contains(&Sighting::Found) {
                break;
            }
        }
        Presence::of(&sightings)
    }

    async fn sight(&self, witness: &Witness, cluster: &Cluster) -> Sighting {
        let found = match &self.record_holders {
            _ if !witness.is_release() => uid_of_object(witness, cluster).await,
            Some(holders) => time_of_install(witness, cluster, holders).await,
            None => return Sighting::Unclear,
        };
        found.map_or(Sighting::Unclear, |uid| witness.judge(uid.as_deref()))
    }

    fn unconfirmed(&self) -> Option<Mark> {
        let expected = self.expected.lock();
        let confirmed = self.confirmed.lock();
        expected.keys().find(|it| !confirmed.contains(it)).cloned()
    }
}

fn digest(value: &Json) -> String {
    hex::encode(&Sha256::digest(value.to_string())[..DIGEST_BYTES])
}

async fn uid_of_object(witness: &Witness, cluster: &Cluster) -> Result<Option<String>> {
    let resource = cluster.resource_in_any_version(&witness.api_version, &witness.kind);
    let Some(resource) = resource.await? else {
        return Ok(None);
    };
    let request = cluster.get(&resource, Some(&witness.namespace), &witness.name);
    let object = request.metadata_only().optional().await?;
    Ok(object.map(|it| it.uid().to_owned()))
}

async fn time_of_install(
    witness: &Witness,
    cluster: &Cluster,
    holders: &Resource,
) -> Result<Option<String>> {
    let current = ",status!=superseded";
    let request = helm_records::list(cluster, holders, &witness.namespace, &witness.name, current);
    let mut list = request.send().await?;
    let Some(holder) = list.object.pointer_mut("/items/0") else {
        return Ok(None);
    };
    holder["kind"] = holders.kind.as_str().into();
    let record = Record::decode(holder);
    Ok(record.ok().map(|it| it.revision.first_deployed))
}

//! A release's records. They are read from the cluster, with no Helm, unless the driver keeps them
//! elsewhere.

use futures_util::future::try_join_all;
use kube_engine::{Cluster, Request, Resource};
use kube_manifests::helm::{Entry, Helm, Record, Revision, record};
use kube_types::Object;
use pulumi_provider::{Error, Map, Result};
use serde_json::{Value as Json, json};
use tokio_util::sync::CancellationToken;

use crate::backend::Live;
use crate::backend::helm_records;
use crate::helm::setup::Setup;
use crate::plan::release::identity::{self, Recorded, Verdict};

/// How many whole records one request may bring. Failed revisions pile up in a long history.
const MOST_AT_ONCE: usize = 3;

/// The records of one release. They can still be read after an interrupt, so that what was left
/// reaches the state.
pub(crate) struct Records<'a> {
    cluster: &'a Cluster,
    setup: &'a Setup,
    /// The kind that holds them, if they are in the cluster.
    holders: Option<Resource>,
    pub namespace: String,
    pub name: String,
}

impl<'a> Records<'a> {
    pub fn new(live: Live<'a>, setup: &'a Setup, namespace: &str, name: &str) -> Self {
        Self {
            cluster: live.cluster,
            setup,
            holders: helm_records::holders(live.settings),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        }
    }

    /// The latest revision, whatever its status. `None` only if there is no such release.
    pub async fn latest(&self) -> Result<Option<Record>> {
        if let Some(record) = self.latest_in_one_request().await? {
            return Ok(Some(record));
        }
        // An uninstall or a limit on the history can remove a revision between the two reads.
        let mut vanished = None;
        loop {
            let Some(last) = self.history().await?.pop() else {
                return Ok(None);
            };
            if let Some(record) = self.get(last.number).await? {
                return Ok(Some(record));
            }
            if vanished.replace(last.number) == Some(last.number) {
                let name = record::holder_name(&self.name, last.number);
                return Err(self.unreadable(format!("{name} is missing")));
            }
        }
    }

    /// The Release's id.
    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    /// Whether the release that a Release's `outputs` are of has been uninstalled, and `latest`
    /// belongs to another of the same name.
    pub async fn is_another(&self, outputs: &Map, latest: &Record) -> Result<bool> {
        let record = match identity::judge(outputs, &latest.revision) {
            Verdict::Ours => return Ok(false),
            Verdict::Another => return Ok(true),
            Verdict::AskRevision(number) if number == latest.revision.number => latest,
            Verdict::AskRevision(number) => match self.get(number).await? {
                Some(record) => &{ record },
                // A limit on the history has removed it.
                None => return Ok(false),
            },
        };
        let recorded = Recorded {
            revision: &record.revision,
            values: &record.values()?,
            is_unlabelled: record.is_unlabelled,
        };
        // `helm install --replace` continues the history of an uninstalled release.
        let was_replaced = record.revision.first_deployed != latest.revision.first_deployed;
        Ok(was_replaced || !identity::is_as_stored(outputs, &recorded))
    }

    /// What to say of a release that [`Self::is_another`].
    pub fn describe_another(&self, latest: &Record) -> String {
        let Revision { chart, version, .. } = &latest.revision;
        format!(
            "The Helm release {} is not the one that this stack installed: that was uninstalled, \
             and {chart} {version} was installed under its name",
            self.id()
        )
    }

    /// The revision that Helm upgrades from: the last that succeeded, or else the `latest`.
    pub async fn base_of_upgrade(&self, latest: Record) -> Result<Record> {
        if latest.revision.status == "deployed" {
            return Ok(latest);
        }
        let history = self.history().await?;
        let Some(deployed) = history.iter().rfind(|entry| entry.status == "deployed") else {
            return Ok(latest);
        };
        Ok(self.get(deployed.number).await?.unwrap_or(latest))
    }

    /// The number and the status of each revision, oldest first.
    pub async fn history(&self) -> Result<Vec<Entry>> {
        let mut history = match &self.holders {
            Some(holders) => {
                let request = self.list(holders, "").metadata_only();
                let list = self.send(request).await?;
                let items = list["items"].as_array().into_iter().flatten();
                items.filter_map(entry).collect()
            }
            None => {
                let helm = self.helm().await?;
                helm.history(&self.namespace, &self.name).await?
            }
        };
        history.sort_by_key(|entry| entry.number);
        Ok(history)
    }

    /// One revision, if it is still there.
    pub async fn get(&self, number: u64) -> Result<Option<Record>> {
        if self.holders.is_none() {
            if !self.history().await?.iter().any(|it| it.number == number) {
                return Ok(None);
            }
            let helm = self.helm().await?;
            return Ok(Some(
                helm.record(&self.namespace, &self.name, number).await?,
            ));
        }
        match self.holder(number).await? {
            Some(holder) => Ok(Some(Record::decode(&holder)?)),
            None => Ok(None),
        }
    }

    /// The Secret or ConfigMap of a revision, if there is one.
    pub(super) async fn holder(&self, number: u64) -> Result<Option<Json>> {
        let Some(holders) = &self.holders else {
            return Ok(None);
        };
        let name = record::holder_name(&self.name, number);
        let request = self.cluster.get(holders, Some(&self.namespace), &name);
        let holder = request.optional().await;
        holder.map_err(|error| self.unreadable(error))
    }

    /// Whether the records are in the cluster, where they can be amended.
    pub(super) fn can_be_amended(&self) -> bool {
        self.holders.is_some()
    }

    /// Writes back what [`Self::holder`] gave. This fails if Helm has written to it since.
    pub(super) async fn rewrite(&self, holder: &Json) -> Result<()> {
        if let Some(holders) = &self.holders {
            let namespace = Some(self.namespace.as_str());
            let request = self.cluster.put(holders, namespace, holder.name(), holder);
            request.send().await?;
        }
        Ok(())
    }

    /// Changes the record of a revision, if it is in the cluster.
    pub(super) async fn amend(
        &self,
        number: u64,
        change: impl FnOnce(&mut Json) -> kube_manifests::Result<()>,
    ) -> Result<()> {
        let Some(mut holder) = self.holder(number).await? else {
            return Ok(());
        };
        change(&mut holder)?;
        self.rewrite(&holder).await
    }

    /// Deletes every revision, if they are in the cluster. The latest goes last, so that a delete
    /// that is interrupted can go on from it.
    pub(super) async fn delete_all(&self) -> Result<()> {
        let Some(holders) = &self.holders else {
            return Ok(());
        };
        let delete = async |entry: &Entry| {
            let name = record::holder_name(&self.name, entry.number);
            let namespace = Some(self.namespace.as_str());
            let request = self.cluster.delete(holders, namespace, &name, &json!({}));
            request.optional().await
        };
        if let Some((latest, earlier)) = self.history().await?.split_last() {
            try_join_all(earlier.iter().map(delete)).await?;
            delete(latest).await?;
        }
        Ok(())
    }

    /// The latest revision, if those that are not superseded are few and tell which it is.
    async fn latest_in_one_request(&self) -> Result<Option<Record>> {
        let Some(holders) = &self.holders else {
            return Ok(None);
        };
        let request = self
            .list(holders, ",status!=superseded")
            .query("limit", MOST_AT_ONCE.to_string());
        let mut list = self.send(request).await?;
        if !list.meta("continue").is_empty() {
            return Ok(None);
        }
        let items = list["items"].as_array_mut().into_iter().flatten();
        let Some(last) = items.max_by_key(|holder| entry(holder).map(|entry| entry.number)) else {
            return Ok(None);
        };
        // A failed revision keeps its status, so a superseded one may be later.
        if entry(last).is_none_or(|entry| entry.status == "failed") {
            return Ok(None);
        }
        last["kind"] = holders.kind.as_str().into();
        Ok(Some(Record::decode(last)?))
    }

    fn list(&self, holders: &Resource, more_labels: &str) -> Request {
        helm_records::list(
            self.cluster,
            holders,
            &self.namespace,
            &self.name,
            more_labels,
        )
    }

    async fn send(&self, request: Request) -> Result<Json> {
        match request.send().await {
            Ok(reply) if reply.object.get("items").is_some() => Ok(reply.object),
            Ok(_) => Err(self.unreadable("the server's answer is not a list")),
            Err(error) => Err(self.unreadable(error)),
        }
    }

    async fn helm(&self) -> Result<Helm> {
        let never_cancelled = CancellationToken::new();
        let cluster = Some(self.cluster);
        self.setup.for_release(cluster, never_cancelled).await
    }

    fn unreadable(&self, reason: impl std::fmt::Display) -> Error {
        Error::new(format!(
            "cannot read the Helm release {}: {reason}",
            self.id()
        ))
    }
}

/// What the labels of a Secret or a ConfigMap say of the revision in it.
fn entry(holder: &Json) -> Option<Entry> {
    let labels = &holder["metadata"]["labels"];
    Some(Entry {
        number: labels["version"].as_str()?.parse().ok()?,
        status: labels["status"].as_str()?.to_owned(),
    })
}

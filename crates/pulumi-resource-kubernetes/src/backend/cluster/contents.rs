//! Whether a Namespace or a CRD may be deleted, given what would go with it.

use std::collections::HashSet;
use std::time::Duration;

use futures_util::future::join_all;
use kube_engine::write::{Contents, Unlisted};
use kube_types::Object;
use plugin_support::listing;
use pulumi_provider::{Context, Error, Result};
use serde_json::Value as Json;
use tokio::time::timeout;

use crate::backend::connection::Live;
use crate::backend::declared::id_of;
use crate::backend::helm_records;
use crate::plan::contents::{
    could_be_a_stack_s, deployed, describe, describe_each_kind, installed_release,
    is_kept_by_own_chart, keepers, release_with,
};
use crate::settings::{DELETE_ONLY_IF_EMPTY, Protected};

/// How long a broken API group or a slow list may hold up a look that can do without it.
pub(super) const LOOK_LIMIT: Duration = Duration::from_secs(3);
/// How much longer a kind gets that the API server stores itself.
const SECOND_LOOK_LIMIT: Duration = Duration::from_secs(5);
/// How long a look may take that needs every list.
const THOROUGH_LOOK_LIMIT: Duration = Duration::from_secs(20);
/// The engine starts its next delete well within this time.
const LAST_DELETE_AGO: Duration = Duration::from_secs(3);

/// A Namespace or a CRD that is about to be deleted.
pub(crate) struct Container<'a> {
    pub cx: &'a Context,
    pub live: Live<'a>,
    pub object: &'a Json,
    /// Its kind and id, for messages.
    pub title: &'a str,
    /// The id of the Helm release that it is part of, whose other objects go with it.
    pub release: Option<&'a str>,
}

impl Container<'_> {
    /// Refuses the delete, or says what goes with it. It waits up to `limit` for other deletes.
    pub async fn check(&self, inputs: &Json, limit: Duration) -> Result<()> {
        let contents = match self.live.settings.get_for(&DELETE_ONLY_IF_EMPTY, inputs) {
            Protected::Everything => return self.require_empty().await,
            Protected::Nothing => self.look(LOOK_LIMIT).await,
            Protected::Deployed => self.require_nothing_deployed(limit).await?,
        };
        self.say_what_goes(&contents);
        Ok(())
    }

    pub fn say_what_goes(&self, contents: &Contents) {
        let title = self.title;
        if !contents.objects.is_empty() {
            let objects = listing::in_line(describe_each_kind(self.object, &contents.objects));
            self.cx
                .warning(format!("Deleting {title} also deletes {objects}."));
        }
        // What a user may never list is not worth a warning on every destroy.
        let failed: Vec<_> = contents.unlisted.iter().filter(has_failed).collect();
        if !failed.is_empty() {
            self.cx.warning(format!(
                "Deleting {title} also deletes any objects of {}, which could not be listed.",
                listing::in_line(failed.iter().map(|it| &it.name))
            ));
        }
    }

    async fn look(&self, limit: Duration) -> Contents {
        let mut contents = Contents::of(self.live.cluster, self.object, limit).await;
        self.drop_release_s_own(&mut contents);
        contents
    }

    fn drop_release_s_own(&self, contents: &mut Contents) {
        if let Some(release) = self.release {
            contents
                .objects
                .retain(|it| release_with(it).as_deref() != Some(release));
        }
    }

    /// What cannot be listed does not count as empty.
    async fn require_empty(&self) -> Result<()> {
        let contents = self.look(THOROUGH_LOOK_LIMIT).await;
        let reason = if !contents.objects.is_empty() {
            format!(
                "it still holds {}",
                describe(self.object, &contents.objects)
            )
        } else if !contents.unlisted.is_empty() {
            format!("{} could not be listed", names(&contents.unlisted))
        } else {
            return Ok(());
        };
        Err(Error::new(format!(
            "{} was not deleted: {reason}. Empty it first, or turn off `{}`",
            self.title,
            DELETE_ONLY_IF_EMPTY.key()
        )))
    }

    /// Fails if it holds what others deployed, or what this stack keeps. It first waits up to
    /// `limit` for this run's other deletes.
    pub async fn require_nothing_deployed(&self, limit: Duration) -> Result<Contents> {
        let contents = self.look_for_deployed().await?;
        if self.deployed(&contents).await.is_empty() && contents.unlisted.is_empty() {
            return Ok(contents);
        }
        // They may be this stack's own, in a program that does not say what depends on what. So
        // may an API that is down.
        self.cx
            .status("waiting for the objects in it to be deleted");
        let _ = timeout(limit, self.live.deleting.pause_of(LAST_DELETE_AGO)).await;
        self.cx.status("");
        let contents = self.look_for_deployed().await?;
        let mut theirs = self.deployed(&contents).await;
        if theirs.is_empty() {
            self.require_answers(contents.unlisted.iter().collect())?;
            return Ok(contents);
        }
        match self.live.deleting.holdings(self.cx.urn()).await {
            Ok(ours) => {
                // The state has told of more pods.
                theirs = self.deployed(&contents).await;
                theirs.retain(|it| !ours.can_spare(it) || self.is_still_declared(it));
            }
            Err(error) if theirs.iter().any(|it| could_be_a_stack_s(it)) => {
                self.cx.warning(format!(
                    "Cannot tell which objects in {} are this stack's: {error}",
                    self.title
                ));
            }
            Err(_) => {}
        }
        self.require_none(theirs)?;
        self.require_answers(contents.unlisted.iter().collect())?;
        Ok(contents)
    }

    pub async fn require_nothing_deployed_now(&self) -> Result<Contents> {
        let contents = self.look_for_deployed().await?;
        self.require_none(self.deployed(&contents).await)?;
        self.require_answers(contents.unlisted.iter().collect())?;
        Ok(contents)
    }

    fn require_none(&self, theirs: Vec<&Json>) -> Result<()> {
        if theirs.is_empty() {
            return Ok(());
        }
        Err(self.refusal(&format!(
            "that would also delete {}, which another person, tool or stack deployed. Move or \
             delete them first, or if they are this stack's, make them depend on it",
            describe(self.object, theirs)
        )))
    }

    fn is_still_declared(&self, object: &Json) -> bool {
        let declared = self.live.declared;
        declared.has_object(&id_of(object))
            || release_with(object).is_some_and(|id| declared.has_release(&id))
    }

    async fn deployed<'c>(&self, contents: &'c Contents) -> Vec<&'c Json> {
        let releases = keepers(&contents.objects).into_iter();
        let looks = releases.map(|id| async move { self.is_uninstalled(&id).await.then_some(id) });
        let uninstalled: HashSet<String> = join_all(looks).await.into_iter().flatten().collect();
        let makers = self.live.deleting.makers();
        let mut theirs = deployed(self.object, &contents.objects, &uninstalled, &makers);
        theirs.retain(|it| !is_kept_by_own_chart(it, &makers) || self.is_still_declared(it));
        theirs
    }

    /// Doubt means no.
    async fn is_uninstalled(&self, release: &str) -> bool {
        let (namespace, name) = release.split_once('/').unwrap_or_default();
        for holders in [helm_records::secrets(), helm_records::config_maps()] {
            let request = helm_records::list(self.live.cluster, &holders, namespace, name, "");
            let Ok(Ok(list)) = timeout(LOOK_LIMIT, request.metadata_only().send()).await else {
                return false;
            };
            let mut records = list.object["items"].as_array().into_iter().flatten();
            if records.any(|record| installed_release(record).is_some()) {
                return false;
            }
        }
        true
    }

    /// Fails if a kind that the API server stores itself does not answer.
    async fn look_for_deployed(&self) -> Result<Contents> {
        if self.object.is_crd() {
            let contents = self.look(THOROUGH_LOOK_LIMIT).await;
            self.require_answers(contents.unlisted.iter().filter(has_failed).collect())?;
            return Ok(contents);
        }
        let cluster = self.live.cluster;
        let mut contents = Contents::of(cluster, self.object, LOOK_LIMIT).await;
        let silent = Box::pin(contents.insist(cluster, self.object, SECOND_LOOK_LIMIT)).await;
        self.require_answers(silent.iter().collect())?;
        self.drop_release_s_own(&mut contents);
        Ok(contents)
    }

    fn require_answers(&self, silent: Vec<&Unlisted>) -> Result<()> {
        let Some(first) = silent.first() else {
            return Ok(());
        };
        let cause = match &first.error {
            Some(error) => error.to_string(),
            None => "time ran out".to_owned(),
        };
        let remedy = if first.is_forbidden() {
            "Allow the provider to list them"
        } else {
            "Try again"
        };
        Err(self.refusal(&format!(
            "its objects of {} could not be listed: {cause}. {remedy}",
            names(silent)
        )))
    }

    fn refusal(&self, reason: &str) -> Error {
        Error::new(format!(
            "{} was not deleted: {reason}. To delete it with all that it holds, set `{}` to \
             `false`, or run with PULUMI_K8S_DELETE_ONLY_IF_EMPTY=false",
            self.title,
            DELETE_ONLY_IF_EMPTY.key()
        ))
    }
}

/// Whether a list failed for another reason than that the user may not make it.
fn has_failed(unlisted: &&Unlisted) -> bool {
    !unlisted.is_forbidden()
}

fn names<'a>(unlisted: impl IntoIterator<Item = &'a Unlisted>) -> String {
    listing::in_line(unlisted.into_iter().map(|it| &it.name))
}

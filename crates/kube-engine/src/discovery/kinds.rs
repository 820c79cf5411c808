//! Which kinds a cluster serves. Each group-version is asked about when one of its kinds is first
//! needed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use kube_types::object::group_of;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::documents::{self, AGGREGATED, Described, Entry};
use super::served::{Served, is_slowness};
use super::version::{self, Version};
use crate::client::Client;
use crate::error::{Error, Result};
use crate::percent::escape;
use crate::request::Request;
use crate::request::path::api_root;
use crate::resource::Resource;

/// How long a group-version that a caller needs may keep failing.
const NEEDED_LIMIT: Duration = Duration::from_secs(30);
/// How long a group-version may keep failing when all of them are listed.
const SURVEY_LIMIT: Duration = Duration::from_secs(8);
/// How many group-versions a survey asks about at once, so that none waits out its limit in a queue.
const SURVEY_WIDTH: usize = 32;

/// What to do about an API group that is down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfDown {
    Wait,
    Fail,
}

/// What the server last said about a group-version.
struct Answer {
    asked: Instant,
    received: Instant,
    if_down: IfDown,
    entries: Result<Vec<Entry>>,
}

impl Answer {
    fn find(&self, kind: &str) -> Result<Option<Resource>> {
        let entries = self.entries.as_ref().map_err(Clone::clone)?;
        Ok(documents::find(entries, kind))
    }
}

/// The last survey, and when it began.
struct Survey {
    asked: Instant,
    served: Result<Served>,
}

/// Locked while the server is asked, so that callers share one request.
type Slot = Arc<tokio::sync::Mutex<Option<Answer>>>;

/// What one server has said about itself.
pub(crate) struct Discovery {
    client: Arc<Client>,
    version: OnceCell<Result<Version>>,
    /// By group-version.
    answers: Mutex<HashMap<String, Slot>>,
    /// The core group, which does not change.
    core: OnceCell<Vec<Entry>>,
    /// Locked while the server is asked, so that callers share one survey.
    survey: tokio::sync::Mutex<Option<Survey>>,
}

impl Discovery {
    pub fn new(client: Arc<Client>) -> Self {
        Self {
            client,
            version: OnceCell::new(),
            answers: Mutex::default(),
            core: OnceCell::new(),
            survey: tokio::sync::Mutex::default(),
        }
    }

    pub async fn version(&self) -> Result<&Version> {
        self.first_contact(|| {}).await
    }

    /// The version. The call that has to ask for it runs `meanwhile` once it has logged in.
    pub async fn first_contact(&self, meanwhile: impl FnOnce()) -> Result<&Version> {
        if !self.version.initialized() {
            self.client.log_in().await?;
        }
        // A failed login says nothing about the server, so it is not kept as the answer.
        let fetch = || async {
            meanwhile();
            match Box::pin(version::fetch(&self.client)).await {
                Err(Error::Connection(failure)) if failure.kind.is_login() => Err(failure),
                answer => Ok(answer),
            }
        };
        let outcome = self.version.get_or_try_init(fetch).await?;
        outcome.as_ref().map_err(Clone::clone)
    }

    pub async fn resource(
        &self,
        api_version: &str,
        kind: &str,
        if_down: IfDown,
    ) -> Result<Option<Resource>> {
        let began = Instant::now();
        let slot = self.slot(api_version);
        let mut last_answer = slot.lock().await;
        if let Some(answer) = &*last_answer {
            let found = answer.find(kind);
            let is_good_enough = match &found {
                Ok(Some(_)) => true,
                // A CRD may have been installed since an earlier question.
                Ok(None) => answer.asked > began,
                Err(error) if error.is_api_down() && answer.if_down != if_down => false,
                Err(_) => answer.received > began,
            };
            if is_good_enough {
                return found;
            }
        }
        let asked = Instant::now();
        let mut entries = Box::pin(self.fetch_entries(api_version, NEEDED_LIMIT, if_down)).await;
        // A role may allow the list of all groups, which is all that kubectl reads, and no other.
        if entries.as_ref().is_err_and(Error::is_forbidden)
            && let Some(listed) = Box::pin(self.entries_in_list_of_all(api_version)).await
        {
            entries = Ok(listed);
        }
        let answer = last_answer.insert(Answer {
            asked,
            received: Instant::now(),
            if_down,
            entries,
        });
        answer.find(kind)
    }

    /// Finds a kind without waiting for its API group, and if it can, even while that is down.
    pub async fn describe_kind(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        match self.resource(api_version, kind, IfDown::Fail).await {
            Err(error) if error.is_api_down() => {
                let listed = Box::pin(self.entries_in_list_of_all(api_version)).await;
                let found = documents::find(&listed.unwrap_or_default(), kind);
                found.map(Some).ok_or(error)
            }
            outcome => outcome,
        }
    }

    /// Finds a kind in this version of its group or else in another, the preferred one first.
    pub async fn resource_in_any_version(
        &self,
        api_version: &str,
        kind: &str,
    ) -> Result<Option<Resource>> {
        let found = self.resource(api_version, kind, IfDown::Wait).await?;
        let group = group_of(api_version);
        if found.is_some() || group.is_empty() {
            return Ok(found);
        }
        let request = Request::get_path(&self.client, &format!("/apis/{}", escape(group)));
        let group = request.optional().await?.unwrap_or_default();
        for other in documents::read_group(&group) {
            if other != api_version
                && let Some(found) = self.resource(&other, kind, IfDown::Wait).await?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn forget_group(&self, group: &str) {
        let is_in_group = |api_version: &str| {
            api_version
                .split_once('/')
                .is_some_and(|(name, _)| name == group)
        };
        self.answers
            .lock()
            .retain(|api_version, _| !is_in_group(api_version));
    }

    pub async fn served(&self) -> Result<Served> {
        let began = Instant::now();
        let mut last_survey = self.survey.lock().await;
        if let Some(survey) = &*last_survey
            && survey.asked > began
        {
            return survey.served.clone();
        }
        let asked = Instant::now();
        let served = Box::pin(self.take_survey()).await;
        last_survey.insert(Survey { asked, served }).served.clone()
    }

    async fn take_survey(&self) -> Result<Served> {
        let fetch_core = || self.fetch_entries("v1", NEEDED_LIMIT, IfDown::Wait);
        let (core, groups) =
            tokio::try_join!(self.core.get_or_try_init(fetch_core), self.fetch_groups())?;
        let mut described = vec![("v1".to_owned(), Ok(core.clone()))];
        described.extend(groups);
        Ok(Served::of(described))
    }

    async fn fetch_groups(&self) -> Result<Vec<Described>> {
        let request = Request::get_path(&self.client, "/apis").accept(AGGREGATED);
        let groups = request.send().await?.object;
        if let Some(described) = documents::read_aggregated(&groups) {
            return Ok(described);
        }
        let requests = stream::iter(documents::read_api_versions(&groups)?)
            .map(|api_version| self.describe(api_version));
        Ok(requests.buffered(SURVEY_WIDTH).collect().await)
    }

    /// What the one document that has every group says of a group-version, if it has it.
    async fn entries_in_list_of_all(&self, api_version: &str) -> Option<Vec<Entry>> {
        let is_core = group_of(api_version).is_empty();
        let request = Request::get_path(&self.client, if is_core { "/api" } else { "/apis" });
        let reply = request.accept(AGGREGATED).send().await.ok()?;
        let mut all = documents::read_aggregated(&reply.object)?.into_iter();
        // A gateway may leave out what the user may not see, so the lack of it proves nothing.
        let (_, entries) = all.find(|(name, _)| name == api_version)?;
        entries.ok()
    }

    /// A group-version that is only slow gets more time than one that fails.
    async fn describe(&self, api_version: String) -> Described {
        let fetch = |limit| self.fetch_entries(&api_version, limit, IfDown::Fail);
        let mut entries = fetch(SURVEY_LIMIT).await;
        if entries.as_ref().is_err_and(is_slowness) {
            entries = fetch(NEEDED_LIMIT).await;
        }
        (api_version, entries)
    }

    fn slot(&self, api_version: &str) -> Slot {
        let mut answers = self.answers.lock();
        answers.entry(api_version.to_owned()).or_default().clone()
    }

    async fn fetch_entries(
        &self,
        api_version: &str,
        limit: Duration,
        if_down: IfDown,
    ) -> Result<Vec<Entry>> {
        let mut request = Request::get_path(&self.client, &api_root(api_version)?);
        if if_down == IfDown::Fail {
            request = request.in_a_hurry();
        }
        match request.deadline(Instant::now() + limit).optional().await? {
            Some(list) => documents::read_entries(api_version, &list),
            None => Ok(Vec::new()),
        }
    }
}

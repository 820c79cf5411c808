//! The task behind one watch: list, follow, resume after a break, list again after a 410, or poll
//! if it must.

use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use tokio::sync::watch::{Receiver, Sender};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use super::query::{Filter, Query};
use super::read::{self, WIDE_LIMIT};
use super::state::{Access, State};
use crate::client::Client;
use crate::error::{Error, Result, Status};
use crate::json::text;
use crate::request::Request;

/// A wide watch gives up when it grows past this many objects.
const WIDE_GROWTH_LIMIT: usize = 3 * WIDE_LIMIT;
/// The least time between two rounds of requests, which is also the interval of polling.
const PACE: Duration = Duration::from_secs(1);
/// The server is asked to end each watch after this long.
const WATCH_SECONDS: u64 = 60;
/// So a longer silence means a dead connection.
const SILENCE_LIMIT: Duration = Duration::from_secs(WATCH_SECONDS + 15);

/// How long a read that was allowed may be forbidden. A server that has restarted refuses everybody
/// until it has loaded its roles.
const FORBIDDEN_LIMIT: Duration = Duration::from_secs(20);

/// A running watch. Dropping it ends the task and closes the stream.
pub(super) struct Watch {
    pub is_wide: bool,
    state: Sender<State>,
    task: JoinHandle<()>,
}

impl Watch {
    pub fn start(client: &Arc<Client>, query: Query, start: State) -> Self {
        let step = if start.version.is_empty() {
            Step::List
        } else {
            Step::Watch
        };
        let is_wide = query.is_wide();
        let state = Sender::new(start);
        let runner = Runner {
            client: client.clone(),
            query,
            state: state.clone(),
            may_watch: true,
            forbidden_since: None,
        };
        Self {
            is_wide,
            state,
            task: tokio::spawn(runner.run(step)),
        }
    }

    /// Whether it has a list, and hears of each change since.
    pub fn is_current(&self) -> bool {
        self.state.borrow().is_current()
    }

    pub fn subscribe(&self) -> Receiver<State> {
        self.state.subscribe()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    List,
    Watch,
    /// Read the one object, for a user who may not list.
    Get,
    Stop,
}

struct Runner {
    client: Arc<Client>,
    query: Query,
    state: Sender<State>,
    /// False once the server has refused a watch. Then we poll.
    may_watch: bool,
    /// When the last way to read was first forbidden, if nothing has succeeded since.
    forbidden_since: Option<Instant>,
}

impl Runner {
    async fn run(mut self, mut step: Step) {
        loop {
            let began = Instant::now();
            let next = match step {
                Step::List => self.list().await,
                Step::Watch => self.watch().await,
                Step::Get => self.get().await,
                Step::Stop => return,
            };
            if next.is_ok() && self.forbidden_since.take().is_some() {
                // The watch may have been refused for the same passing reason.
                self.may_watch = true;
            }
            let next = next.unwrap_or_else(|error| self.after_error(step, error));
            let starts_new_round = next == step || (next == Step::List && self.may_watch);
            if starts_new_round {
                sleep_until(began + PACE).await;
            }
            step = next;
        }
    }

    async fn list(&self) -> Result<Step> {
        let prepare = |request| self.reporting_outages(request);
        let Some(listing) = read::list(&self.client, &self.query, prepare).await? else {
            return Ok(self.stop(Access::TooMany));
        };
        // Some aggregated APIs give no version to watch from.
        let can_watch = self.may_watch && !listing.version.is_empty();
        self.state.send_modify(|state| {
            state.replace(listing);
            state.is_polled = !can_watch;
        });
        Ok(if can_watch { Step::Watch } else { Step::List })
    }

    async fn get(&self) -> Result<Step> {
        let Filter::Name(name) = &self.query.filter else {
            return Ok(Step::List);
        };
        let listing = read::get(&self.client, &self.query, name).await?;
        self.state.send_modify(|state| state.replace(listing));
        Ok(Step::Get)
    }

    async fn watch(&self) -> Result<Step> {
        let query = &self.query;
        let version = self.state.borrow().version.clone();
        let all = Request::watch(&self.client, &query.resource, Some(&query.namespace));
        let request = query
            .restrict(all)
            .query("resourceVersion", version)
            .query("allowWatchBookmarks", "true")
            .query("timeoutSeconds", WATCH_SECONDS.to_string());
        let mut events = self.reporting_outages(request).stream().await?;
        self.state
            .send_if_modified(|state| state.outage.take().is_some());
        loop {
            let Ok(Ok(next)) = timeout(SILENCE_LIMIT, events.next_json()).await else {
                // The stream broke or fell silent.
                return Ok(Step::List);
            };
            let Some(mut event) = next else {
                // The server ended it in good order, so it can be resumed.
                return Ok(Step::Watch);
            };
            let object = event.take_at(&["object"]).unwrap_or_default();
            let event_type = text(&event["type"]);
            if event_type == "ERROR" {
                return Err(Status::from_object(&object).into());
            }
            self.state
                .send_modify(|state| state.apply(event_type, object));
            if query.is_wide() && self.state.borrow().objects.len() > WIDE_GROWTH_LIMIT {
                return Ok(self.stop(Access::TooMany));
            }
        }
    }

    fn after_error(&mut self, step: Step, error: Error) -> Step {
        let is_refused =
            error.is_not_found() || matches!(error.code(), Some(400 | 403 | 405 | 501));
        if is_refused {
            return self.after_refusal(step, error);
        }
        let is_version_expired = error.code() == Some(410);
        if !is_version_expired {
            self.state.send_modify(|state| state.outage = Some(error));
        }
        match step {
            Step::Get => Step::Get,
            _ => Step::List,
        }
    }

    /// Falls back from watching to listing, and from listing to reading by name.
    fn after_refusal(&mut self, step: Step, error: Error) -> Step {
        match step {
            Step::Watch => {
                self.may_watch = false;
                Step::List
            }
            Step::List if matches!(self.query.filter, Filter::Name(_)) => Step::Get,
            _ if error.is_forbidden() && self.may_be_allowed_again() => {
                self.state.send_modify(|state| state.outage = Some(error));
                step
            }
            _ => self.stop(Access::Denied(error)),
        }
    }

    fn may_be_allowed_again(&mut self) -> bool {
        let was_allowed = matches!(self.state.borrow().access, Access::Open);
        let since = self.forbidden_since.get_or_insert_with(Instant::now);
        was_allowed && since.elapsed() < FORBIDDEN_LIMIT
    }

    fn stop(&self, access: Access) -> Step {
        self.state.send_replace(State {
            access,
            ..State::default()
        });
        Step::Stop
    }

    /// Lets subscribers know while a request is being retried.
    fn reporting_outages(&self, request: Request) -> Request {
        let state = self.state.clone();
        request.on_retry(move |error| state.send_modify(|state| state.outage = Some(error.clone())))
    }
}

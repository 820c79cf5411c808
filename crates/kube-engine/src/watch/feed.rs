//! The task behind one watch: list, follow, resume after a break, list again after a 410, or poll if it must.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube_types::Object;
use serde_json::Value;
use tokio::sync::watch::{Receiver, Sender};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until, timeout};

use super::{Filter, Query};
use crate::{Cluster, Error, Request, Result, Status};

/// The most objects with which a wide feed starts. It gives up when it grows to three times as many.
const CROWD: usize = 100;
const PAGE: usize = 500;
/// The least time between two rounds of requests, which is also the interval of polling.
const PACE: Duration = Duration::from_secs(1);
/// The server is asked to end each watch after this long, so that a longer silence means a dead connection.
const WATCH_SECONDS: u64 = 60;
const SILENCE: Duration = Duration::from_secs(WATCH_SECONDS + 15);

#[derive(Debug, Default)]
pub(super) enum Access {
    #[default]
    Pending,
    Open,
    /// There are too many objects to hold them all.
    Crowded,
    Denied(Error),
}

#[derive(Debug, Default)]
pub(super) struct State {
    pub access: Access,
    pub objects: BTreeMap<String, Arc<Value>>,
    /// The resource version that `objects` is as new as. Empty when they were read by name.
    pub version: String,
    /// The last copy of the object that was deleted last.
    pub departed: Option<Arc<Value>>,
    pub trouble: Option<Error>,
}

impl State {
    /// The state of a watch by name that starts from a copy at hand, and so needs no list.
    pub fn starting_at(object: Arc<Value>) -> Self {
        let version = object.meta("resourceVersion").to_owned();
        Self {
            access: Access::Open,
            version,
            objects: [(object.name().to_owned(), object)].into(),
            ..Self::default()
        }
    }

    fn replace(&mut self, Listing { objects, version }: Listing) {
        self.objects = objects
            .into_iter()
            .map(|object| (object.name().to_owned(), Arc::new(object)))
            .collect();
        (self.access, self.version, self.trouble) = (Access::Open, version, None);
    }

    fn apply(&mut self, change: &str, object: Value) {
        self.version = object.meta("resourceVersion").to_owned();
        match change {
            "ADDED" | "MODIFIED" => drop(
                self.objects
                    .insert(object.name().to_owned(), Arc::new(object)),
            ),
            "DELETED" => {
                self.objects.remove(object.name());
                self.departed = Some(Arc::new(object));
            }
            _ => {}
        }
    }
}

/// A running watch. Dropping it ends the task and closes the stream.
pub(super) struct Feed {
    state: Sender<State>,
    task: JoinHandle<()>,
}

impl Feed {
    pub fn start(cluster: &Cluster, query: Query, start: State) -> Self {
        let step = if start.version.is_empty() {
            Step::List
        } else {
            Step::Watch
        };
        let state = Sender::new(start);
        let runner = Runner {
            cluster: cluster.clone(),
            query,
            state: state.clone(),
            may_watch: true,
        };
        Self {
            state,
            task: tokio::spawn(runner.run(step)),
        }
    }

    pub fn subscribe(&self) -> Receiver<State> {
        self.state.subscribe()
    }
}

impl Drop for Feed {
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
    cluster: Cluster,
    query: Query,
    state: Sender<State>,
    may_watch: bool,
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
            let next = next.unwrap_or_else(|error| self.after_error(step, error));
            if next == step || (next == Step::List && self.may_watch) {
                sleep_until(began + PACE).await;
            }
            step = next;
        }
    }

    async fn list(&self) -> Result<Step> {
        let Some(listing) = list(&self.cluster, &self.query, |request| {
            self.reporting(request)
        })
        .await?
        else {
            return Ok(self.stop(Access::Crowded));
        };
        // Some aggregated APIs give no version to watch from.
        let watchable = self.may_watch && !listing.version.is_empty();
        self.state.send_modify(|state| state.replace(listing));
        Ok(if watchable { Step::Watch } else { Step::List })
    }

    async fn get(&self) -> Result<Step> {
        let Filter::Name(name) = &self.query.filter else {
            return Ok(Step::List);
        };
        let objects = get(&self.cluster, &self.query, name)
            .await?
            .into_iter()
            .collect();
        self.state.send_modify(|state| {
            state.replace(Listing {
                objects,
                version: String::new(),
            })
        });
        Ok(Step::Get)
    }

    async fn watch(&self) -> Result<Step> {
        let version = self.state.borrow().version.clone();
        let request = self.query.restrict(
            self.cluster
                .watch(&self.query.resource, Some(&self.query.namespace)),
        );
        let request = request
            .query("resourceVersion", version)
            .query("allowWatchBookmarks", "true")
            .query("timeoutSeconds", WATCH_SECONDS.to_string());
        let mut events = self.reporting(request).stream().await?;
        self.state
            .send_if_modified(|state| state.trouble.take().is_some());
        loop {
            let mut event = match timeout(SILENCE, events.next_json()).await {
                Ok(Ok(Some(event))) => event,
                Ok(Ok(None)) => return Ok(Step::Watch),
                Ok(Err(_)) | Err(_) => return Ok(Step::List),
            };
            let object = event.take_at(&["object"]).unwrap_or_default();
            let change = event["type"].as_str().unwrap_or_default();
            if change == "ERROR" {
                return Err(Error::Api(Box::new(Status::from_object(&object))));
            }
            self.state.send_modify(|state| state.apply(change, object));
            if self.query.is_wide() && self.state.borrow().objects.len() > 3 * CROWD {
                return Ok(self.stop(Access::Crowded));
            }
        }
    }

    fn after_error(&mut self, step: Step, error: Error) -> Step {
        let refused = error.is_not_found() || matches!(error.code(), Some(400 | 403 | 405 | 501));
        match step {
            Step::Watch if refused => self.may_watch = false,
            _ if error.code() == Some(410) => {}
            Step::List if refused && matches!(self.query.filter, Filter::Name(_)) => {
                return Step::Get;
            }
            _ if refused => return self.stop(Access::Denied(error)),
            _ => self.state.send_modify(|state| state.trouble = Some(error)),
        }
        if step == Step::Get {
            Step::Get
        } else {
            Step::List
        }
    }

    fn stop(&self, access: Access) -> Step {
        self.state.send_replace(State {
            access,
            ..State::default()
        });
        Step::Stop
    }

    /// Lets subscribers know while a request is being retried.
    fn reporting(&self, request: Request) -> Request {
        let state = self.state.clone();
        request
            .on_retry(move |error| state.send_modify(|state| state.trouble = Some(error.clone())))
    }
}

#[derive(Default)]
pub(super) struct Listing {
    pub objects: Vec<Value>,
    version: String,
}

/// Every object that the query selects, or `None` if it is wide and they are many.
pub(super) async fn list(
    cluster: &Cluster,
    query: &Query,
    prepare: impl Fn(Request) -> Request,
) -> Result<Option<Listing>> {
    let limit = if query.is_wide() { CROWD } else { PAGE };
    let first = query
        .restrict(cluster.list(&query.resource, Some(&query.namespace)))
        .query("limit", limit.to_string());
    let mut request = first.clone();
    let mut listing = Listing::default();
    loop {
        let mut page = prepare(request).send().await?.object;
        let items = page
            .get_mut("items")
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default();
        for mut object in items {
            object.put(&["apiVersion"], query.resource.api_version.as_str());
            object.put(&["kind"], query.resource.kind.as_str());
            listing.objects.push(object);
        }
        match page.meta("continue") {
            "" => {
                return Ok(Some(Listing {
                    version: page.meta("resourceVersion").to_owned(),
                    ..listing
                }));
            }
            _ if query.is_wide() => return Ok(None),
            token => request = first.clone().query("continue", token),
        }
    }
}

pub(super) async fn get(cluster: &Cluster, query: &Query, name: &str) -> Result<Option<Value>> {
    cluster
        .get(&query.resource, Some(&query.namespace), name)
        .optional()
        .await
}

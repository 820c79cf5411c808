//! Feeding rules with objects from the cluster, by watch or by one look.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, select_all};
use serde_json::Value;
use tokio::time::{Instant, timeout, timeout_at};

use super::case::{Case, Goal, Occasion, World};
use super::{Problem, Progress, State, Verdict, rules};
use crate::watch::{self, Found, Presence, Query, Subscription, Tracked};
use crate::{Cluster, Resource};

/// How often the verdict is renewed when nothing changes, and how long a wait lasts before it looks at events.
const TICK: Duration = Duration::from_secs(1);
/// How long an explanation may wait for the objects that it would quote.
const EXPLANATION_LIMIT: Duration = Duration::from_secs(5);

/// The wait for one object to become ready. It makes no request if the written object is ready already.
pub struct Wait {
    resource: Resource,
    goal: Goal,
    written: Arc<Value>,
    began: Instant,
    tracked: Option<Tracked>,
    neighbours: Neighbours,
}

impl Wait {
    /// Prepares to wait for the object that a write returned.
    pub fn new(cluster: &Cluster, resource: &Resource, goal: Goal, written: Value) -> Self {
        let neighbours = Neighbours {
            cluster: cluster.clone(),
            current: HashMap::new(),
            earlier: HashMap::new(),
            pending: false,
        };
        let (resource, written) = (resource.clone(), Arc::new(written));
        Self {
            resource,
            goal,
            written,
            began: Instant::now(),
            tracked: None,
            neighbours,
        }
    }

    /// The newest copy seen.
    pub fn object(&self) -> &Value {
        self.tracked
            .as_ref()
            .map_or(&self.written, Tracked::latest)
            .as_ref()
    }

    /// The verdict with every detail that can be had within a few seconds.
    pub async fn explain(&mut self) -> Verdict {
        let deadline = Instant::now() + EXPLANATION_LIMIT;
        loop {
            let verdict = self.judge(true);
            if !self.is_provisional() || timeout_at(deadline, self.changed()).await.is_err() {
                return verdict;
            }
        }
    }

    fn judge(&mut self, thorough: bool) -> Verdict {
        let presence = self
            .tracked
            .as_mut()
            .map_or(Presence::Present, Tracked::refresh);
        let object = self.tracked.as_ref().map_or(&self.written, Tracked::latest);
        let occasion = Occasion::Wait {
            written: &self.written,
            elapsed: self.began.elapsed(),
        };
        let world = &mut self.neighbours;
        (world.earlier, world.pending) = (std::mem::take(&mut world.current), false);
        let verdict = rules::judge(&mut Case {
            object,
            goal: &self.goal,
            occasion,
            thorough,
            world,
        });
        // What the rule no longer asks about is no longer watched.
        self.neighbours.earlier.clear();
        if verdict.state != State::Waiting {
            return verdict;
        }
        match presence {
            Presence::Gone => Verdict::failed("it was deleted during the wait"),
            Presence::Denied(error) => Verdict::failed(format!(
                "it cannot be read, which waiting for it needs: {error}"
            )),
            Presence::Present => verdict.with(
                self.subscriptions()
                    .find_map(|it| it.trouble())
                    .map(out_of_touch),
            ),
        }
    }

    fn subscriptions(&mut self) -> impl Iterator<Item = &mut Subscription> {
        self.tracked
            .iter_mut()
            .map(Tracked::subscription)
            .chain(self.neighbours.current.values_mut())
    }
}

pub(super) fn out_of_touch(error: crate::Error) -> Problem {
    Problem::obstacle(format!(
        "this may be out of date, since the cluster does not answer: {error}"
    ))
}

impl Progress for Wait {
    fn verdict(&mut self) -> Verdict {
        self.judge(self.began.elapsed() >= TICK)
    }

    fn is_provisional(&self) -> bool {
        self.neighbours.pending
    }

    async fn changed(&mut self) {
        if self.tracked.is_none() {
            self.tracked = Some(Tracked::shared(
                &self.neighbours.cluster,
                &self.resource,
                self.written.clone(),
            ));
            return;
        }
        let changes: Vec<_> = self
            .subscriptions()
            .map(|subscription| Box::pin(subscription.changed()))
            .collect();
        let _ = timeout(TICK, select_all(changes)).await;
    }
}

/// Subscriptions to whatever the rule asked about when it last ran.
struct Neighbours {
    cluster: Cluster,
    current: HashMap<Query, Subscription>,
    earlier: HashMap<Query, Subscription>,
    pending: bool,
}

impl World for Neighbours {
    fn find(&mut self, query: Query) -> Found {
        let subscription = self.current.entry(query).or_insert_with_key(|query| {
            self.earlier
                .remove(query)
                .unwrap_or_else(|| Subscription::new(&self.cluster, query.clone()))
        });
        let found = subscription.found();
        self.pending |= matches!(found, Found::Pending);
        found
    }
}

/// Judges a live object once. It reads only what the rule asks for, and what cannot be read is left out.
pub async fn assess(cluster: &Cluster, goal: &Goal, object: &Value) -> Verdict {
    let mut looks = Looks::default();
    loop {
        let verdict = rules::judge(&mut Case {
            object,
            goal,
            occasion: Occasion::Checkup,
            thorough: true,
            world: &mut looks,
        });
        let wanted: Vec<Query> = looks
            .0
            .iter()
            .filter(|(_, found)| matches!(found, Found::Pending))
            .map(|(query, _)| query.clone())
            .collect();
        if wanted.is_empty() || verdict.state == State::Ready {
            return verdict;
        }
        let answers = join_all(
            wanted
                .iter()
                .map(|query| timeout(EXPLANATION_LIMIT, watch::look(cluster, query))),
        )
        .await;
        looks.0.extend(
            wanted.into_iter().zip(
                answers
                    .into_iter()
                    .map(|answer| answer.unwrap_or(Found::Hidden)),
            ),
        );
    }
}

#[derive(Default)]
struct Looks(HashMap<Query, Found>);

impl World for Looks {
    fn find(&mut self, query: Query) -> Found {
        self.0.entry(query).or_insert(Found::Pending).clone()
    }
}

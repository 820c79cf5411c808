//! Judging an object once, with no wait and no watch.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::time::timeout;

use super::context::{Lookup, Mode};
use super::rules::Goal;
use super::verdict::{State, Verdict};
use crate::cluster::Cluster;
use crate::watch::{Found, Query};

/// How long the read of a neighbour may take.
const READ_LIMIT: Duration = Duration::from_secs(5);

/// Judges a live object once. It reads only what the rule asks for and `answers` lacks, and what
/// cannot be read is left out.
pub async fn assess(
    cluster: &Cluster,
    goal: &Goal,
    object: &Value,
    answers: &mut Answers,
) -> Verdict {
    // The answers to one round of the rule's questions can lead it to ask more.
    let mut wants_details = false;
    loop {
        let verdict = goal.judge(object, Mode::HealthCheck, wants_details, answers);
        let questions = answers.pending();
        if verdict.state == State::Ready || (questions.is_empty() && wants_details) {
            return verdict;
        }
        // Details are read only of an object that has turned out not to be ready.
        wants_details |= questions.is_empty();
        let reads = questions
            .iter()
            .map(|query| timeout(READ_LIMIT, cluster.watches().read_once(query)));
        let outcomes = join_all(reads).await;
        for (query, outcome) in questions.into_iter().zip(outcomes) {
            answers
                .0
                .insert(query, outcome.unwrap_or(Found::Unreadable));
        }
    }
}

/// What a rule has asked for, and what has been read of it.
#[derive(Default)]
pub struct Answers(HashMap<Query, Found>);

impl Answers {
    fn pending(&self) -> Vec<Query> {
        let pending = self.0.iter().filter(|(_, found)| found.is_pending());
        pending.map(|(query, _)| query.clone()).collect()
    }
}

impl Lookup for Answers {
    fn find(&mut self, query: Query) -> Found {
        self.0.entry(query).or_insert(Found::Pending).clone()
    }
}

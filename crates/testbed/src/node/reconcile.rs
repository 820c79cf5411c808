//! The loop that looks at each object of a kind whenever it changes.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::objects::text;
use crate::api::Api;

/// How soon an object is looked at again when it waits for something other than a change to itself.
const RETRY: Duration = Duration::from_millis(500);

/// How long to sleep when no object is due. Any event ends it.
const IDLE: Duration = Duration::from_secs(3600);

/// Moves one object on, and says whether to look at it again without a change.
pub(super) type Reconcile = fn(&Api, &Value) -> Result<Next>;

pub(super) enum Next {
    OnChange,
    Soon,
}

/// Starts the threads that watch and reconcile the objects at `path`.
pub(super) fn start(
    api: &Api,
    path: &'static str,
    reconcile: Reconcile,
    stopped: &Arc<AtomicBool>,
) {
    let (sender, events) = mpsc::channel();
    let watcher = api.clone();
    let stopped = stopped.clone();
    thread::spawn(move || follow(&watcher, path, &sender, &stopped));
    let worker = api.clone();
    thread::spawn(move || work(&worker, &events, reconcile));
}

fn follow(api: &Api, path: &str, sender: &Sender<Value>, stopped: &AtomicBool) {
    while !stopped.load(Ordering::Relaxed) {
        for event in api.watch(path).into_iter().flatten() {
            if sender.send(event).is_err() {
                return;
            }
        }
        thread::sleep(RETRY);
    }
}

/// Reconciles the newest copy of each object that changed or is due again.
fn work(api: &Api, events: &Receiver<Value>, reconcile: Reconcile) {
    let mut due: HashMap<String, (Instant, Value)> = HashMap::new();
    loop {
        let wait = due
            .values()
            .map(|(at, _)| at.saturating_duration_since(Instant::now()))
            .min();
        let first = match events.recv_timeout(wait.unwrap_or(IDLE)) {
            Err(RecvTimeoutError::Disconnected) => return,
            received => received.ok(),
        };
        for mut event in first.into_iter().chain(events.try_iter()) {
            let uid = text(&event["object"]["metadata"]["uid"]).to_owned();
            match text(&event["type"]) {
                "ADDED" | "MODIFIED" => due.insert(uid, (Instant::now(), event["object"].take())),
                _ => due.remove(&uid),
            };
        }
        due.retain(|_, (at, object)| {
            if *at > Instant::now() {
                return true;
            }
            *at = Instant::now() + RETRY;
            match reconcile(api, object) {
                Ok(Next::OnChange) => false,
                Ok(Next::Soon) | Err(_) => true,
            }
        });
    }
}

//! Small controllers, which write to objects after others have.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::api::Api;
use crate::wait::eventually;

/// A controller looks at its objects 20 times a second.
const PERIOD: Duration = Duration::from_millis(50);

/// It stops when dropped.
pub struct Controller {
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    is_stopped: AtomicBool,
    /// How often it has looked at all of its objects, and found each as it should be or made it so.
    rounds: AtomicUsize,
}

impl Controller {
    /// Sends the merge patch that `reconcile` makes of each object of a kind, as the field manager
    /// `manager`. For a namespaced kind, it keeps to the namespace of `api`.
    pub fn start(
        api: &Api,
        (api_version, kind): (&str, &str),
        manager: &str,
        reconcile: impl Fn(&Value) -> Option<Value> + Send + 'static,
    ) -> Self {
        let suffix = format!("?fieldManager={manager}");
        Self::run(api, api_version, kind, suffix, move |object| {
            let mut patch = reconcile(object)?;
            patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
            Some(patch)
        })
    }

    /// Changes the status of each object of a kind 20 times a second. The kind needs the `status`
    /// subresource, and room for `status.conditions`, as a Deployment or a Service has.
    pub fn busy(api: &Api, (api_version, kind): (&str, &str)) -> Self {
        let beats = AtomicUsize::new(0);
        let suffix = "/status?fieldManager=busy-controller".to_owned();
        Self::run(api, api_version, kind, suffix, move |object| {
            let conditions = object["status"]["conditions"].as_array();
            let mut conditions = conditions.cloned().unwrap_or_default();
            conditions.retain(|condition| condition["type"] != "Busy");
            conditions.push(json!({
                "type": "Busy",
                "status": "True",
                "reason": "Working",
                "message": beats.fetch_add(1, Ordering::Relaxed).to_string(),
                "lastTransitionTime": "2026-01-01T00:00:00Z",
            }));
            // The version keeps it from undoing another controller's conditions.
            let version = &object["metadata"]["resourceVersion"];
            Some(json!({
                "metadata": {"resourceVersion": version},
                "status": {"conditions": conditions},
            }))
        })
    }

    /// Waits until it has dealt with every write so far.
    pub fn settle(&self) {
        let rounds = || self.progress.rounds.load(Ordering::SeqCst);
        // The round that is under way may have begun before the last write.
        let enough = rounds() + 2;
        eventually("the controller", || (rounds() >= enough).then_some(()));
    }

    /// `suffix` follows an object's path in each request.
    fn run(
        api: &Api,
        api_version: &str,
        kind: &str,
        suffix: String,
        reconcile: impl Fn(&Value) -> Option<Value> + Send + 'static,
    ) -> Self {
        let collection = api.collection_path(api_version, kind);
        let api = api.clone();
        // The items of a list do not say what kind they are.
        let kind = kind.to_owned();
        let reconcile = move |item: &Value| {
            let mut object = item.clone();
            object["kind"] = kind.as_str().into();
            reconcile(&object)
        };
        let progress = Arc::<Progress>::default();
        let shared = progress.clone();
        thread::spawn(move || {
            while !shared.is_stopped.load(Ordering::SeqCst) {
                let began = Instant::now();
                if round(&api, &collection, &suffix, &reconcile).is_some() {
                    shared.rounds.fetch_add(1, Ordering::SeqCst);
                }
                thread::sleep(PERIOD.saturating_sub(began.elapsed()));
            }
        });
        Self { progress }
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.progress.is_stopped.store(true, Ordering::SeqCst);
    }
}

/// `None` if a request failed.
fn round(
    api: &Api,
    collection: &str,
    suffix: &str,
    reconcile: &impl Fn(&Value) -> Option<Value>,
) -> Option<()> {
    let list = api.send("GET", collection, None).ok()?.body;
    let mut is_done = true;
    for object in list["items"].as_array()? {
        if let Some(patch) = reconcile(object) {
            let name = object["metadata"]["name"].as_str()?;
            let path = format!("{collection}/{name}{suffix}");
            is_done &= api.send("PATCH", &path, Some(&patch)).ok()?.code == 200;
        }
    }
    is_done.then_some(())
}

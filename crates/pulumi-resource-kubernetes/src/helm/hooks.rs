//! Runs a Chart's install and upgrade hooks, as Helm would around a release.
//!
//! Hooks are not resources. A ConfigMap, the record, notes what was rendered when they last
//! succeeded. With no record the run is an install. With another checksum it is an upgrade.
//! Otherwise no hook runs.

use std::time::Duration;

use kube_engine::write::{Propagation, Writer};
use kube_engine::{Cluster, Resource};
use kube_manifests::helm::{Hook, Rendered};
use kube_types::Object;
use pulumi_provider::{Context, Error, Map, Result, Value};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use crate::backend::cluster::{self, locate};
use crate::backend::{Live, Waiter};
use crate::model::scope::namespace_or;
use crate::settings::HOOKS_RAN_FOR;

/// Helm's default limit on each hook.
const LIMIT: Duration = Duration::from_secs(300);
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The events whose hooks run before and after the chart's objects.
#[derive(Clone, Copy)]
pub(crate) struct Events {
    pub before: &'static str,
    pub after: &'static str,
}

const INSTALL: Events = Events {
    before: "pre-install",
    after: "post-install",
};
const UPGRADE: Events = Events {
    before: "pre-upgrade",
    after: "post-upgrade",
};

pub(crate) struct Hooks {
    /// In the order that they run in.
    hooks: Vec<Hook>,
    /// Of all that was rendered.
    pub checksum: String,
    pub record_name: String,
    pub namespace: String,
}

impl Hooks {
    /// Takes the hooks that can run out of `rendered`, if there are any.
    pub fn take(rendered: &mut Rendered, release: &str, namespace: &str) -> Option<Self> {
        let checksum = rendered.checksum();
        let events = [INSTALL.before, INSTALL.after, UPGRADE.before, UPGRADE.after];
        let can_run = |hook: &mut Hook| events.iter().any(|event| runs_at(hook, event));
        let mut hooks: Vec<Hook> = rendered.hooks.extract_if(.., can_run).collect();
        if hooks.is_empty() {
            return None;
        }
        hooks.sort_by_key(|hook| (hook.weight(), hook.0.name().to_owned()));
        Some(Self {
            hooks,
            checksum,
            record_name: format!("{release}-pulumi-hooks"),
            namespace: namespace.to_owned(),
        })
    }

    /// The events of this run, by the record in the cluster.
    pub async fn due_events(&self, cluster: &Cluster) -> Result<Option<Events>> {
        let config_maps = Resource::new("v1", "ConfigMap", "configmaps", true);
        let request = cluster.get(&config_maps, Some(&self.namespace), &self.record_name);
        Ok(match request.optional().await? {
            None => Some(INSTALL),
            Some(record) if HOOKS_RAN_FOR.on(&record).as_ref() != Some(&self.checksum) => {
                Some(UPGRADE)
            }
            Some(_) => None,
        })
    }

    /// The inputs of the record. In a preview the checksum may be unknown.
    pub fn record(&self, checksum: Value) -> Map {
        let annotations = Value::from_iter([(HOOKS_RAN_FOR.annotation(), checksum)]);
        let metadata = Value::from_iter([
            ("name", self.record_name.as_str().into()),
            ("namespace", self.namespace.as_str().into()),
            ("annotations", annotations),
        ]);
        Map::from([
            ("apiVersion".into(), "v1".into()),
            ("kind".into(), "ConfigMap".into()),
            ("metadata".into(), metadata),
        ])
    }

    /// Says which hooks an update would run at an event.
    pub fn preview(&self, cx: &Context, event: &str) {
        for hook in self.hooks.iter().filter(|hook| runs_at(hook, event)) {
            cx.info(format!("The update runs {}.", title(hook, event)));
        }
    }

    /// Runs the hooks of an event one by one, up to the first that fails.
    pub async fn run(&self, cx: &Context, live: Live<'_>, event: &str) -> Result<()> {
        let runner = Runner {
            cx,
            live,
            namespace: &self.namespace,
        };
        let mut to_delete = Vec::new();
        let mut outcome = Ok(());
        for hook in self.hooks.iter().filter(|hook| runs_at(hook, event)) {
            let title = title(hook, event);
            cx.info(format!("Running {title}."));
            let mut writer = runner
                .locate(hook)
                .await
                .map_err(|error| error.context(&title))?;
            let result = match runner.start(hook, &mut writer).await {
                // An object of its name is then somebody else's, and no policy deletes that.
                Err(not_created) => Err(not_created),
                Ok(created) => {
                    let result = runner.follow(&writer, created).await;
                    let policy = if result.is_ok() {
                        "hook-succeeded"
                    } else {
                        "hook-failed"
                    };
                    if hook.is_deleted_by(policy) {
                        to_delete.push((hook, writer));
                    }
                    result
                }
            };
            if let Err(error) = result {
                outcome = Err(error.context(format!("{title} failed")));
                break;
            }
        }

        // Only now, since a later hook may need an earlier one, such as its ServiceAccount.
        for (hook, mut writer) in to_delete.into_iter().rev() {
            writer.deadline = Instant::now() + LIMIT;
            if let Err(error) = runner.delete(&writer).await
                && outcome.is_ok()
            {
                outcome = Err(error.context(format!("deleting the hook {}", hook.0.id())));
            }
        }
        outcome
    }
}

fn runs_at(hook: &Hook, event: &str) -> bool {
    hook.events().iter().any(|its_event| its_event == event)
}

fn title(hook: &Hook, event: &str) -> String {
    format!("the {event} hook {}", hook.0.id())
}

/// Creates, follows and deletes the object of one hook at a time.
struct Runner<'a> {
    cx: &'a Context,
    live: Live<'a>,
    namespace: &'a str,
}

#[derive(PartialEq)]
enum Progress {
    Running,
    Succeeded,
    Failed,
}

impl Runner<'_> {
    async fn locate(&self, hook: &Hook) -> Result<Writer> {
        let object = &hook.0.value;
        let Some(mut writer) = locate(self.live.cluster, object, LIMIT).await? else {
            return Err(Error::new("the cluster does not serve its kind"));
        };
        writer.namespace = namespace_or(object, self.namespace).to_owned();
        Ok(writer)
    }

    async fn start(&self, hook: &Hook, writer: &mut Writer) -> Result<Json> {
        if hook.is_deleted_by("before-hook-creation") {
            self.delete(writer).await?;
        }
        let created = cluster::post(writer, &hook.0.value).await?.object;
        // The hook may have had only a `generateName`.
        writer.name = created.name().to_owned();
        Ok(created)
    }

    async fn follow(&self, writer: &Writer, mut object: Json) -> Result<()> {
        while progress(&object) == Progress::Running && has_time_left(writer) {
            self.pause().await?;
            let current = writer.get().await?;
            object = current.ok_or_else(|| Error::new("it was deleted before it ended"))?;
        }
        let headline = match progress(&object) {
            Progress::Succeeded => return Ok(()),
            Progress::Failed => "it ended in an error".to_owned(),
            Progress::Running => format!("it did not end in {}s", LIMIT.as_secs()),
        };
        let waiter = Waiter::new(self.cx, self.live);
        let mut lines = vec![headline];
        lines.extend(waiter.explain(&[object], self.namespace).await);
        Err(Error::new(lines.join("\n")))
    }

    async fn delete(&self, writer: &Writer) -> Result<()> {
        if writer.name.is_empty() {
            return Ok(());
        }
        writer
            .delete(&Json::Null, Propagation::Background, |_| true)
            .await?;
        while writer.get().await?.is_some() {
            if !has_time_left(writer) {
                return Err(Error::new(format!(
                    "it was still there {}s after its deletion",
                    LIMIT.as_secs()
                )));
            }
            self.pause().await?;
        }
        Ok(())
    }

    async fn pause(&self) -> Result<()> {
        tokio::select! {
            biased;
            () = self.cx.cancelled() => Err(Error::new("cancelled")),
            () = sleep(POLL_INTERVAL) => Ok(()),
        }
    }
}

/// Whether there is time for a pause and the request after it.
fn has_time_left(writer: &Writer) -> bool {
    Instant::now() + 2 * POLL_INTERVAL < writer.deadline
}

/// Only a Job or a Pod runs. Anything else has succeeded once it exists.
fn progress(object: &Json) -> Progress {
    let status = &object["status"];
    if object.is("batch", "Job") {
        let conditions = status["conditions"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        let holds = |name: &str| {
            conditions
                .iter()
                .any(|it| it["type"] == name && it["status"] == "True")
        };
        if holds("Complete") {
            return Progress::Succeeded;
        }
        return if holds("Failed") {
            Progress::Failed
        } else {
            Progress::Running
        };
    }
    if object.is("", "Pod") {
        return match status["phase"].as_str() {
            Some("Succeeded") => Progress::Succeeded,
            Some("Failed") => Progress::Failed,
            _ => Progress::Running,
        };
    }
    Progress::Succeeded
}

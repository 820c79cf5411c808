//! Runs a Chart's install and upgrade hooks around the registration of its children, as Helm would around a release.
//!
//! Hooks are not resources. One more child, the record, notes what was rendered when they last succeeded. With no
//! record the run is an install, with another checksum it is an upgrade, and otherwise no hook runs.

use std::time::Duration;

use kube_engine::write::{Propagation, Writer};
use kube_engine::{Cluster, Resource};
use kube_manifests::helm::{Hook, Rendered};
use kube_types::Object as _;
use pulumi_provider::{Component, Context, Error, Map, Registered, Registration, Result, Value};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::children::Children;
use crate::resource::Resources;

const EVENTS: [&str; 4] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade"];
const CHECKSUM: &str = "pulumi.com/hooks-ran-for";
/// Helm's default limit on each hook.
const LIMIT: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(500);

pub(super) struct Hooks {
    /// By weight and then name.
    hooks: Vec<Hook>,
    checksum: String,
    /// The record's name.
    record: String,
    namespace: String,
}

impl Hooks {
    /// Takes the hooks that can run out of `rendered`, if there are any.
    pub fn take(rendered: &mut Rendered, release: &str, namespace: &str) -> Option<Self> {
        let checksum = rendered.checksum();
        let can_run = |hook: &mut Hook| {
            hook.events()
                .iter()
                .any(|event| EVENTS.contains(&event.as_str()))
        };
        let mut hooks: Vec<Hook> = rendered.hooks.extract_if(.., can_run).collect();
        hooks.sort_by_key(|hook| (hook.weight(), hook.0.name().to_owned()));
        let record = format!("{release}-pulumi-hooks");
        (!hooks.is_empty()).then(|| Self {
            hooks,
            checksum,
            record,
            namespace: namespace.to_owned(),
        })
    }

    pub async fn around(
        &self,
        resources: &Resources,
        component: &Component,
        children: Children,
        preview: bool,
    ) -> Result<Vec<Registered>> {
        let (cx, cluster) = (component.context(), resources.session.cluster().await?);
        let config_maps = Resource::new("v1", "ConfigMap", "configmaps", true);
        let [before, after] = match cluster
            .get(&config_maps, Some(&self.namespace), &self.record)
            .optional()
            .await?
        {
            None => ["pre-install", "post-install"],
            Some(record) if record.annotation(CHECKSUM) != Some(&self.checksum) => {
                ["pre-upgrade", "post-upgrade"]
            }
            Some(_) => ["", ""],
        };
        let runner = Runner {
            resources,
            cx,
            cluster,
            namespace: &self.namespace,
            preview,
        };
        children.register_foundation(component).await?;
        runner.run_all(before, &self.hooks).await?;
        let registered = children.register_all(component).await?;
        runner.run_all(after, &self.hooks).await?;
        component
            .register(self.record(component, self.checksum.as_str().into()))
            .await?;
        Ok(registered)
    }

    /// The record in a preview that cannot render the chart exactly.
    pub fn unknown_record(&self, component: &Component) -> Registration {
        self.record(component, Value::Unknown)
    }

    fn record(&self, component: &Component, checksum: Value) -> Registration {
        let metadata = Value::from_iter([
            ("name", self.record.as_str().into()),
            ("namespace", self.namespace.as_str().into()),
            ("annotations", Value::from_iter([(CHECKSUM, checksum)])),
        ]);
        let inputs = [
            ("apiVersion", "v1".into()),
            ("kind", "ConfigMap".into()),
            ("metadata", metadata),
        ];
        // Charts for different clusters may share a release's name and namespace.
        let name = format!(
            "{}:{}/{}",
            component.urn().name(),
            self.namespace,
            self.record
        );
        component.child(
            "kubernetes:core/v1:ConfigMap",
            name,
            Map::from(inputs.map(|(key, it)| (key.to_owned(), it))),
        )
    }
}

struct Runner<'a> {
    resources: &'a Resources,
    cx: &'a Context,
    cluster: &'a Cluster,
    namespace: &'a str,
    preview: bool,
}

impl Runner<'_> {
    async fn run_all(&self, event: &str, hooks: &[Hook]) -> Result<()> {
        let (mut ran, mut outcome) = (Vec::new(), Ok(()));
        for hook in hooks
            .iter()
            .filter(|hook| hook.events().iter().any(|it| it == event))
        {
            let title = format!("the {event} hook {}", hook.0.id());
            if self.preview {
                self.cx.info(format!("The update runs {title}."));
                continue;
            }
            self.cx.info(format!("Running {title}."));
            let mut writer = self
                .writer(hook)
                .await
                .map_err(|error| error.context(&title))?;
            let failed = |error: Error| error.context(format!("{title} failed"));
            // If it cannot be created, an object of its name is somebody else's, and no policy deletes that.
            let live = match self.start(hook, &mut writer).await {
                Ok(live) => live,
                Err(error) => {
                    outcome = Err(failed(error));
                    break;
                }
            };
            outcome = self.follow(&writer, live).await.map_err(failed);
            ran.push((
                hook,
                writer,
                if outcome.is_ok() {
                    "hook-succeeded"
                } else {
                    "hook-failed"
                },
            ));
            if outcome.is_err() {
                break;
            }
        }
        // Only now, since a later hook may need an earlier one, such as its ServiceAccount.
        for (hook, writer, _) in ran
            .iter()
            .rev()
            .filter(|(hook, _, policy)| hook.is_deleted_by(policy))
        {
            let deleted = self
                .delete(&Writer {
                    deadline: Instant::now() + LIMIT,
                    ..writer.clone()
                })
                .await;
            outcome = outcome.and(
                deleted
                    .map_err(|error| error.context(format!("deleting the hook {}", hook.0.id()))),
            );
        }
        outcome
    }

    async fn writer(&self, Hook(object): &Hook) -> Result<Writer> {
        let resource = self
            .cluster
            .resource(object.api_version(), object.kind())
            .await?;
        Ok(Writer {
            cluster: self.cluster.clone(),
            resource: resource.ok_or_else(|| Error::new("the cluster does not serve its kind"))?,
            namespace: Some(object.namespace())
                .filter(|it| !it.is_empty())
                .unwrap_or(self.namespace)
                .to_owned(),
            name: object.name().to_owned(),
            deadline: Instant::now() + LIMIT,
            dry_run: false,
        })
    }

    async fn start(&self, hook: &Hook, writer: &mut Writer) -> Result<Json> {
        if hook.is_deleted_by("before-hook-creation") {
            self.delete(writer).await?;
        }
        let live = writer
            .create(&hook.0.value, "pulumi-kubernetes")
            .await?
            .object;
        writer.name = live.name().to_owned();
        Ok(live)
    }

    async fn follow(&self, writer: &Writer, mut live: Json) -> Result<()> {
        loop {
            match has_succeeded(&live) {
                Some(true) => return Ok(()),
                None if Instant::now() + 2 * POLL < writer.deadline => self.pause().await?,
                _ => break,
            }
            live = writer
                .get()
                .await?
                .ok_or_else(|| Error::new("it was deleted before it ended"))?;
        }
        let headline = has_succeeded(&live)
            .map_or(format!("it did not end in {}s", LIMIT.as_secs()), |_| {
                "it ended in an error".into()
            });
        let reasons = self
            .resources
            .waiter(self.cx, self.cluster)
            .explain(&[live], self.namespace)
            .await;
        Err(Error::new([vec![headline], reasons].concat().join("\n")))
    }

    async fn delete(&self, writer: &Writer) -> Result<()> {
        if writer.name.is_empty() {
            return Ok(());
        }
        writer
            .delete(&Json::Null, Propagation::Background, |_| true)
            .await?;
        while writer.get().await?.is_some() {
            if Instant::now() + 2 * POLL > writer.deadline {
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
        self.cx
            .cancellation_token()
            .run_until_cancelled(sleep(POLL))
            .await
            .ok_or_else(|| Error::new("cancelled"))
    }
}

/// `None` while a Job or a Pod runs. Anything else is done once it exists.
fn has_succeeded(live: &Json) -> Option<bool> {
    let status = &live["status"];
    let holds = |kind: &str| {
        status["conditions"].as_array().is_some_and(|all| {
            all.iter()
                .any(|it| it["type"] == kind && it["status"] == "True")
        })
    };
    let (succeeded, failed) = match () {
        () if live.is("batch", "Job") => (holds("Complete"), holds("Failed")),
        () if live.is("", "Pod") => (status["phase"] == "Succeeded", status["phase"] == "Failed"),
        () => (true, false),
    };
    (succeeded || failed).then_some(succeeded)
}

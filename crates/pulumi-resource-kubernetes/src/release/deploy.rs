//! Create and Update: `helm install` and `helm upgrade`, their previews, and what a failure leaves in the state.

use std::time::Duration;

use kube_engine::Cluster;
use kube_manifests::Manifest;
use kube_manifests::helm::{Action, Chart, Deployment, Helm, Revision, Template};
use kube_types::Object as _;
use pulumi_provider::{
    Context, CreateRequest, CreateResponse, Error, Map, Partial, Result, UpdateRequest,
    UpdateResponse, Value,
};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::record::{self, is_on};
use super::state::{self, Observed};
use super::{Releases, crds, pending, pods, report};
use crate::components::secrecy::Secrecy;
use crate::helm::values::merge;
use crate::helm::{Caller, capabilities};
use crate::resource::Resources;

/// How long Helm is tried again for a kind that is missing, whose CRD another resource may be creating just now.
const PATIENCE: Duration = Duration::from_secs(31);
const NAME_IN_USE: &str = "Import it, or choose another `name`. To replace a Release under the same name, set the \
                           resource option `deleteBeforeReplace`";

/// One install or upgrade, ready to run.
struct Attempt<'a> {
    resources: &'a Resources,
    cx: &'a Context,
    cluster: &'a Cluster,
    helm: Helm,
    chart: Chart,
    action: Action,
    deployment: Deployment,
    record: &'a Map,
    /// The stored outputs, which an install does not have.
    old: &'a Map,
}

impl Releases<'_> {
    pub async fn create(self, cx: &Context, request: CreateRequest) -> Result<CreateResponse> {
        self.refuse_in_render_mode()?;
        let (record, old) = (&request.inputs, &Map::new());
        if request.preview {
            self.preview(cx, Action::Install, record, old).await;
            return Ok(CreateResponse {
                id: String::new(),
                outputs: state::previewed(record),
            });
        }
        let attempt = Attempt::new(self.0, cx, Action::Install, record, old).await?;
        Ok(CreateResponse {
            id: attempt.id(),
            outputs: attempt.run().await?,
        })
    }

    pub async fn update(self, cx: &Context, request: UpdateRequest) -> Result<UpdateResponse> {
        let UpdateRequest {
            old_outputs: old,
            news: mut record,
            ignore_changes,
            preview,
            ..
        } = request;
        super::reveal_plain(cx, &old);
        self.refuse_in_render_mode()?;
        if ignore_changes.iter().any(|path| path == "version") {
            record.extend(
                old.get("version")
                    .map(|deployed| ("version".to_owned(), deployed.clone())),
            );
        }
        if preview {
            self.preview(cx, Action::Upgrade, &record, &old).await;
            return Ok(UpdateResponse {
                outputs: state::previewed(&record),
            });
        }
        Ok(UpdateResponse {
            outputs: Attempt::new(self.0, cx, Action::Upgrade, &record, &old)
                .await?
                .run()
                .await?,
        })
    }

    /// Says what would change. It never fails, since the resources ahead of this one do not exist yet.
    async fn preview(self, cx: &Context, action: Action, record: &Map, old: &Map) {
        if record.values().any(Value::contains_unknown) {
            return cx.info("The objects that change cannot be shown until every input is known.");
        }
        let shown = async {
            Attempt::new(self.0, cx, action, record, old)
                .await?
                .preview()
                .await
        };
        if let Err(error) = shown.await {
            cx.warning(format!("The objects that change cannot be shown: {error}"));
        }
    }
}

impl<'a> Attempt<'a> {
    async fn new(
        resources: &'a Resources,
        cx: &'a Context,
        action: Action,
        record: &'a Map,
        old: &'a Map,
    ) -> Result<Self> {
        warn_of_quirks(cx, action, record, old);
        let installs = action == Action::Install;
        let deployment = Deployment {
            no_hooks: is_on(
                record,
                if installs {
                    "disableWebhooks"
                } else {
                    "disableCRDHooks"
                },
            ),
            disable_openapi_validation: installs && is_on(record, "disableOpenapiValidation"),
            ..record::deployment(record)?
        };
        let cluster = resources.session.cluster().await?;
        let helm = resources.helm(cx, Caller::Release, Some(cluster)).await?;
        let chart = helm.fetch(&record::source(cx, record).await?).await?;
        if chart.is_deprecated() {
            cx.warning(format!("The chart {} is deprecated.", chart.name()));
        }
        Ok(Self {
            resources,
            cx,
            cluster,
            helm,
            chart,
            action,
            deployment,
            record,
            old,
        })
    }

    fn id(&self) -> String {
        format!("{}/{}", self.deployment.namespace, self.deployment.name)
    }

    async fn preview(&self) -> Result<()> {
        let Self {
            cx,
            helm,
            chart,
            deployment,
            ..
        } = self;
        self.reconcile_crds(true).await?;
        let latest = helm.latest(&deployment.namespace, &deployment.name).await?;
        let (before, after) = match (self.action, latest) {
            (Action::Upgrade, None) => return Err(self.gone()),
            (Action::Upgrade, Some(latest)) => (
                helm.manifest(&latest).await?,
                helm.dry_run(self.action, chart, deployment).await?,
            ),
            (Action::Install, latest) => {
                if latest.is_some() && !deployment.replace {
                    cx.warning(format!(
                        "The Helm release {} exists, so installing it fails unless it is deleted first. {NAME_IN_USE}.",
                        self.id()
                    ));
                }
                // A trial install would refuse a kind whose CRD is yet to come.
                (Default::default(), self.render(true).await?)
            }
        };
        after
            .objects
            .iter()
            .filter(|object| object.is_crd())
            .for_each(|crd| self.resources.remember_crd(&crd.value));
        let secrecy = Secrecy::of(
            [self.record, self.old]
                .into_iter()
                .filter_map(|it| it.get("values")),
        );
        report::changes(cx, before, after, &deployment.namespace, &secrecy);
        Ok(())
    }

    async fn render(&self, skip_crds: bool) -> Result<Manifest> {
        let Self {
            cx,
            helm,
            chart,
            deployment,
            ..
        } = self;
        let mut values = deployment.values.clone();
        if self.action == Action::Upgrade
            && let Some(latest) = helm.latest(&deployment.namespace, &deployment.name).await?
        {
            values = merge(
                helm.inherited_values(&latest, deployment).await?.into(),
                values.into(),
            )
            .to_json();
        }
        let template = Template {
            name: deployment.name.clone(),
            namespace: deployment.namespace.clone(),
            values,
            skip_crds,
            ..capabilities(cx, Some(self.cluster), chart).await?
        };
        Ok(helm.template(chart, &template).await?.manifest)
    }

    fn gone(&self) -> Error {
        Error::new(format!(
            "the Helm release {} no longer exists: run `pulumi refresh`, and it is installed again",
            self.id()
        ))
    }

    async fn reconcile_crds(&self, preview: bool) -> Result<()> {
        if self.deployment.skip_crds {
            return Ok(());
        }
        let upgrades = self.resources.session.options.own.flag("upgradeCrds");
        let mut crds = self.chart.crds().unwrap_or_default().objects;
        if upgrades && crds.iter().any(crds::is_of_subchart) {
            // A subchart is often switched off because something else installs it. Only a rendering tells.
            let rendered = self.render(false).await?.objects;
            crds.retain(|crd| {
                !crds::is_of_subchart(crd) || rendered.iter().any(|it| it.value == crd.value)
            });
        }
        crds::reconcile(
            self.cx,
            self.cluster,
            &crds,
            crds::Terms {
                action: self.action,
                upgrades,
                preview,
            },
        )
        .await
    }

    async fn run(mut self) -> Result<Map> {
        let before = self
            .helm
            .latest(&self.deployment.namespace, &self.deployment.name)
            .await?;
        self.make_way(before.as_ref()).await?;
        if self.action == Action::Upgrade && is_on(self.record, "lint") {
            self.helm.lint(&self.chart, &self.deployment).await?;
        }
        self.reconcile_crds(false).await?;
        // This one still answers after an interrupt, so that what Helm left behind reaches the state.
        let settings = self
            .resources
            .helm_settings(Caller::Release, Some(self.cluster))?;
        let witness = self
            .resources
            .helm_with(settings, CancellationToken::new())
            .await?;
        let number = before.as_ref().map_or(0, |before| before.number) + 1;

        let mut reasons = Vec::new();
        let outcome = tokio::select! {
            outcome = self.deploy(number) => outcome,
            never = self.explain_before_rollback(&witness, &mut reasons) => match never {},
        };
        let (observed, failure) = match (self.observe(&witness, number).await, outcome) {
            (Ok(Some(observed)), Ok(())) => {
                if self.action == Action::Upgrade
                    && self.deployment.recreate_pods
                    && self.helm.is_v4()
                {
                    pods::recreate(
                        self.cx,
                        self.cluster,
                        &observed.manifest,
                        &self.deployment.namespace,
                    )
                    .await;
                }
                return Ok(observed.over(state::outputs(self.record), self.old));
            }
            (Ok(None), Ok(())) => return Err(self.gone()),
            // Another's release must not enter our state, where a destroy would uninstall it.
            (_, Err(error)) if error.message().contains("a name that is still in use") => {
                return Err(error);
            }
            (Ok(None), Err(error)) => {
                return Err(Error::new(
                    [vec![error.to_string()], reasons].concat().join("\n"),
                ));
            }
            (Ok(observed), Err(error)) => (observed, error),
            (Err(_), Err(error)) | (Err(error), Ok(())) => (None, error),
        };
        let mut outputs = state::outputs(self.record);
        if let Some(observed) = observed {
            if !self.deployment.atomic && !self.cx.is_cancelled() {
                reasons = self.explain(&witness, &observed.revision).await;
            }
            let Revision {
                name,
                namespace,
                number: latest,
                status,
                ..
            } = &observed.revision;
            let mut verdict = "has a failed status";
            if self.action == Action::Upgrade && *latest > number && status == "deployed" {
                // The old inputs are what is deployed. With the new ones, a refresh would lose the change.
                (outputs, verdict) = (self.old.clone(), "was rolled back");
            }
            self.cx.warning(format!(
                "The Helm release {} {verdict}. See `helm history {name} --namespace {namespace}`.",
                self.id()
            ));
            outputs = observed.over(outputs, self.old);
        }
        let created = if self.action == Action::Install {
            "was created, but "
        } else {
            ""
        };
        reasons.insert(
            0,
            format!(
                "the Helm release {} {created}failed to initialize completely: {failure}",
                self.id()
            ),
        );
        Err(Error::partial(Partial {
            id: self.id(),
            outputs,
            reasons,
            ..Partial::default()
        }))
    }

    /// Fails unless Helm can start on top of the `latest` revision.
    async fn make_way(&mut self, latest: Option<&Revision>) -> Result<()> {
        let is_install = self.action == Action::Install;
        match latest {
            None if is_install => Ok(()),
            None => Err(self.gone()),
            Some(latest)
                if latest.is_pending() && (!is_install || latest.status == "pending-install") =>
            {
                let settings = self.resources.helm_settings(Caller::Release, None)?;
                pending::clear(self.cx, self.cluster, &settings, latest).await?;
                // A killed install never reached the state, so it is installed again, over its failed record.
                self.deployment.replace = true;
                Ok(())
            }
            Some(_) if !is_install || self.deployment.replace => Ok(()),
            Some(_) => Err(Error::new(format!(
                "cannot re-use a name that is still in use: the Helm release {} exists. {NAME_IN_USE}",
                self.id()
            ))),
        }
    }

    async fn deploy(&self, number: u64) -> Result<()> {
        let give_up = Instant::now() + PATIENCE.min(self.deployment.timeout);
        loop {
            match self
                .helm
                .deploy(self.action, &self.chart, &self.deployment, number)
                .await
            {
                Err(error)
                    if error.message().contains("resource mapping not found")
                        && self.is_unrecorded(number).await =>
                {
                    if Instant::now() > give_up {
                        return Err(error.into());
                    }
                    self.cx
                        .status("Waiting for the cluster to serve a kind that the chart uses");
                    sleep(Duration::from_secs(1)).await;
                }
                outcome => return Ok(outcome?),
            }
        }
    }

    async fn is_unrecorded(&self, number: u64) -> bool {
        let latest = self
            .helm
            .latest(&self.deployment.namespace, &self.deployment.name)
            .await;
        latest.is_ok_and(|latest| latest.is_none_or(|latest| latest.number < number))
    }

    /// The latest revision, unless it is from before this attempt.
    async fn observe(&self, witness: &Helm, number: u64) -> Result<Option<Observed>> {
        match witness
            .latest(&self.deployment.namespace, &self.deployment.name)
            .await?
        {
            Some(latest) if latest.number >= number => {
                Observed::of(witness, latest).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// With `atomic`, Helm removes what failed as soon as the time is up, so the reasons are gathered just before.
    async fn explain_before_rollback(
        &self,
        witness: &Helm,
        reasons: &mut Vec<String>,
    ) -> std::convert::Infallible {
        if self.deployment.atomic {
            let timeout = self.deployment.timeout;
            sleep(timeout - (timeout / 2).min(Duration::from_secs(15))).await;
            loop {
                let latest = witness
                    .latest(&self.deployment.namespace, &self.deployment.name)
                    .await
                    .ok()
                    .flatten();
                if let Some(latest) = latest
                    .filter(|it| ["pending-install", "pending-upgrade"].contains(&&*it.status))
                {
                    *reasons = self.explain(witness, &latest).await;
                }
                if !reasons.is_empty() {
                    break;
                }
                sleep(Duration::from_secs(1)).await;
            }
        }
        std::future::pending().await
    }

    /// Why the objects and hooks of a revision are not ready.
    async fn explain(&self, witness: &Helm, revision: &Revision) -> Vec<String> {
        let (manifest, hooks) = tokio::join!(witness.manifest(revision), witness.hooks(revision));
        let objects = [manifest, hooks]
            .into_iter()
            .flatten()
            .flat_map(|manifest| manifest.objects);
        let objects: Vec<Json> = objects.map(|object| object.value).collect();
        self.resources
            .waiter(self.cx, self.cluster)
            .explain(&objects, &revision.namespace)
            .await
    }
}

/// Inputs that do not do what their names say. Mending them would change what an existing program deploys.
fn warn_of_quirks(cx: &Context, action: Action, record: &Map, old: &Map) {
    let has_values = |map: &Map| {
        map.get("values")
            .and_then(Value::as_object)
            .is_some_and(|values| !values.is_empty())
    };
    let (on, upgrades) = (|key| is_on(record, key), action == Action::Upgrade);
    for (applies, warning) in [
        (
            !upgrades && on("lint"),
            "`lint` applies only to upgrades, so this install is not linted.",
        ),
        (
            upgrades && on("disableWebhooks") && !on("disableCRDHooks"),
            "`disableWebhooks` applies only to the install, so this upgrade runs hooks. `disableCRDHooks` stops them.",
        ),
        (
            upgrades && on("disableCRDHooks") && !on("disableWebhooks"),
            "`disableCRDHooks` stops every hook of this upgrade, not only those for CRDs.",
        ),
        (
            upgrades && on("disableOpenapiValidation"),
            "`disableOpenapiValidation` applies only to the install, so this upgrade is validated.",
        ),
        (
            upgrades
                && has_values(old)
                && !has_values(record)
                && !on("resetValues")
                && !on("reuseValues"),
            "With no values given, Helm keeps those of the last revision. Set `resetValues` to return to the chart's.",
        ),
    ] {
        if applies {
            cx.warning(warning);
        }
    }
}

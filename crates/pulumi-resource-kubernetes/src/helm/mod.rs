//! What Chart, Release and `helm:template` share: how Helm is set up, and what it is told about the cluster.

pub(crate) mod values;

use std::env;
use std::path::PathBuf;

use kube_engine::Cluster;
use kube_manifests::Programs;
use kube_manifests::helm::{Chart, Helm, Settings, Template};
use pulumi_provider::{Context, Error, Result};
use tokio_util::sync::CancellationToken;

use crate::config::Source;
use crate::resource::Resources;

/// What charts are told when there is no cluster to ask.
const OFFLINE_VERSION: &str = "v1.20.0";

/// Each key of `helmReleaseSettings`, the variable that a Release falls back to, and Helm's own variable.
const SETTINGS: [(&str, &str, &str); 5] = [
    ("driver", "PULUMI_K8S_HELM_DRIVER", "HELM_DRIVER"),
    (
        "pluginsPath",
        "PULUMI_K8S_HELM_PLUGINS_PATH",
        "HELM_PLUGINS",
    ),
    (
        "registryConfigPath",
        "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH",
        "HELM_REGISTRY_CONFIG",
    ),
    (
        "repositoryConfigPath",
        "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH",
        "HELM_REPOSITORY_CONFIG",
    ),
    (
        "repositoryCache",
        "PULUMI_K8S_HELM_REPOSITORY_CACHE",
        "HELM_REPOSITORY_CACHE",
    ),
];

/// Who runs Helm. Each takes its settings from other places.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Caller {
    Invoke,
    Chart,
    Release,
}

impl Resources {
    pub fn helm_settings(&self, caller: Caller, cluster: Option<&Cluster>) -> Result<Settings> {
        let own = &self.session.options.own;
        let (given, client) = (
            own.object("helmReleaseSettings")?,
            own.object("kubeClientSettings")?,
        );
        let variable = |&(key, fallback, name): &(&str, &str, &'static str)| {
            let given = given[key]
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned);
            match caller {
                Caller::Invoke => None,
                Caller::Chart => Some((name, Some(given?))),
                Caller::Release => Some((name, given.or_else(|| env::var(fallback).ok()))),
            }
        };
        let number = |key: &str| {
            client[key]
                .as_f64()
                .or_else(|| client[key].as_str()?.trim().parse().ok())
        };
        Ok(Settings {
            environment: SETTINGS.iter().filter_map(variable).collect(),
            kubeconfig: cluster.map(|cluster| cluster.connection().to_kubeconfig()),
            qps: number("qps"),
            burst: number("burst").map(|burst| burst as u32),
            cache: match own.text("chartCache") {
                Some(directory) => (directory != "off").then(|| directory.into()),
                None => pulumi_home().map(|home| home.join("kubernetes-charts")),
            },
        })
    }

    /// Helm, which sees `cluster` or none, and stops when the user interrupts.
    pub async fn helm(
        &self,
        cx: &Context,
        caller: Caller,
        cluster: Option<&Cluster>,
    ) -> Result<Helm> {
        self.helm_with(
            self.helm_settings(caller, cluster)?,
            cx.cancellation_token(),
        )
        .await
    }

    pub async fn helm_with(&self, settings: Settings, cancel: CancellationToken) -> Result<Helm> {
        Ok(Helm::new(&self.programs, settings, cancel).await?)
    }
}

/// Helm and Kustomize, where the settings say or else wherever they are found.
pub(crate) fn programs(settings: &Source) -> Programs {
    Programs::new(
        settings.text("helmPath").map(PathBuf::from),
        settings.text("kustomizePath").map(PathBuf::from),
    )
}

fn pulumi_home() -> Option<PathBuf> {
    let given = env::var_os("PULUMI_HOME").filter(|home| !home.is_empty());
    given
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".pulumi")))
}

/// A template with `.Capabilities` filled in from the cluster as it is now, and nothing else.
pub(crate) async fn capabilities(
    cx: &Context,
    cluster: Option<&Cluster>,
    chart: &Chart,
) -> Result<Template> {
    let template = Template {
        kube_version: kube_version(cluster).await?,
        ..Template::default()
    };
    let Some(cluster) = cluster else {
        return Ok(template);
    };
    let served = cluster.served().await?;
    for (api_version, error) in &served.broken {
        // A kind follows, or a template fills one in. A URL in a chart's notes goes on in lower case.
        if chart.mentions_whole(&format!("{api_version}/")) {
            return Err(Error::new(format!(
                "the chart asks which kinds {api_version} has, which does not answer: {error}. Without them it could \
                 leave out objects, which would be deleted. Mend or remove that API, and try again"
            )));
        }
        cx.warning(format!(
            "The chart is not told of the kinds in {api_version}, which does not answer: {error}"
        ));
    }
    let kinds = served
        .resources
        .iter()
        .map(|resource| format!("{}/{}", resource.api_version, resource.kind));
    Ok(Template {
        api_versions: served.api_versions.iter().cloned().chain(kinds).collect(),
        ..template
    })
}

pub(crate) async fn kube_version(cluster: Option<&Cluster>) -> Result<String> {
    let Some(cluster) = cluster else {
        return Ok(OFFLINE_VERSION.into());
    };
    Ok(cluster.version().await?.git_version.clone())
}

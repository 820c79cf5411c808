//! What Configure makes of the configuration. It reads the kubeconfig, and dials nothing.

use kube_engine::kubeconfig::{Connection, Environment, Overrides};
use kube_engine::{Cluster, Settings};
use pulumi_provider::{Context, Error, Map, Result};

use super::Options;
use super::source::Source;
use crate::provider::VERSION;

pub(crate) struct Session {
    pub options: Options,
    cluster: kube_engine::Result<Cluster>,
}

/// Where objects go.
pub(crate) enum Target<'a> {
    Live(&'a Cluster),
    Unreachable(kube_engine::Error),
}

impl<'a> Target<'a> {
    /// The cluster, if there is one to ask.
    pub fn cluster(&self) -> Option<&'a Cluster> {
        match self {
            Target::Live(cluster) => Some(cluster),
            Target::Unreachable(_) => None,
        }
    }
}

impl Session {
    pub fn new(_: &Context, args: &Map) -> Result<Self> {
        let source = Source::new(args);
        let arg = |name| source.arg(name).map(str::to_owned);
        let overrides = Overrides { context: arg("context"), cluster: arg("cluster"), namespace: arg("namespace") };
        let connection = Connection::load(source.arg("kubeconfig"), &overrides, &Environment::of_process());
        let settings = Settings { user_agent: format!("pulumi-kubernetes-rs/{VERSION}"), ..Settings::default() };
        Ok(Self {
            cluster: connection.map(|connection| Cluster::new(connection, settings)).map_err(Into::into),
            options: Options::new(source),
        })
    }

    /// The namespace of objects that name none. Without a usable kubeconfig there may be none.
    pub fn default_namespace(&self) -> Option<&str> {
        self.options.own.arg("namespace").or_else(|| Some(self.cluster.as_ref().ok()?.default_namespace()))
    }

    /// Whether the cluster answers is decided once, on first need.
    pub async fn target(&self) -> Target<'_> {
        match &self.cluster {
            Ok(cluster) => cluster.version().await.map_or_else(Target::Unreachable, |_| Target::Live(cluster)),
            Err(error) => Target::Unreachable(error.clone()),
        }
    }

    /// The cluster, for a call that cannot do without it.
    pub async fn cluster(&self) -> Result<&Cluster> {
        match self.target().await {
            Target::Live(cluster) => Ok(cluster),
            Target::Unreachable(reason) => {
                Err(Error::from(reason).context("configured Kubernetes cluster is unreachable"))
            }
        }
    }
}

//! What Configure makes of the configuration. It reads the kubeconfig, and dials nothing.

use kube_engine::Cluster;
use pulumi_provider::{Context, Error, Map, Result};

use super::Options;
use super::source::Source;
use super::unreachable::PROOF_OF_ABSENCE;
use crate::render::Renderer;

/// The oldest release of Kubernetes that can be managed.
const OLDEST: (u32, u32) = (1, 13);

pub(crate) struct Session {
    pub options: Options,
    /// Set in render mode, where the cluster is only ever asked what it serves.
    pub renderer: Option<Renderer>,
    default_namespace: Option<String>,
    cluster: kube_engine::Result<Cluster>,
}

/// The cluster, or why there is none.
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
    pub fn new(cx: &Context, args: &Map) -> Result<Self> {
        let options = Options::new(cx, Source::new(args));
        let source = &options.own;
        source.object("helmReleaseSettings")?;
        let mut settings = source.client_settings()?;
        if options.delete_unreachable {
            settings.patience = PROOF_OF_ABSENCE;
        }
        let (kubeconfig, overrides) = (source.kubeconfig(), source.overrides());
        let usable = kubeconfig
            .as_ref()
            .ok()
            .filter(|kubeconfig| kubeconfig.cluster_fields(&overrides).is_ok());
        Ok(Self {
            default_namespace: usable
                .and_then(|usable| usable.namespace(&overrides).ok())
                .or(overrides.namespace),
            cluster: kubeconfig
                .and_then(|kubeconfig| source.cluster(&kubeconfig, settings))
                .map_err(Into::into),
            renderer: options.render_directory.clone().map(Renderer::new),
            options,
        })
    }

    /// The namespace of objects that name none. Without a usable kubeconfig there may be none.
    pub fn default_namespace(&self) -> Option<&str> {
        self.default_namespace.as_deref()
    }

    /// Whether the cluster answers is decided once, on first need.
    pub async fn target(&self) -> Target<'_> {
        let cluster = match &self.cluster {
            Ok(cluster) => cluster,
            Err(error) => return Target::Unreachable(error.clone()),
        };
        match cluster.version().await {
            Ok(version) if (version.major, version.minor) >= OLDEST => Target::Live(cluster),
            Ok(version) => Target::Unreachable(kube_engine::Error::InvalidReply(format!(
                "the minimum supported cluster version is v{}.{}, and it runs {}",
                OLDEST.0, OLDEST.1, version.git_version
            ))),
            Err(error) => Target::Unreachable(error),
        }
    }

    /// The cluster, for a call that cannot do without it.
    pub async fn cluster(&self) -> Result<&Cluster> {
        match self.target().await {
            Target::Live(cluster) => Ok(cluster),
            Target::Unreachable(reason) => Err(Error::new(unreachable(&reason))),
        }
    }
}

pub(super) fn unreachable(reason: &kube_engine::Error) -> String {
    format!("configured Kubernetes cluster is unreachable: {reason}")
}

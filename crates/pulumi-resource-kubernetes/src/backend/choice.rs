//! The one place that tells a cluster from a render directory.

use std::sync::Arc;

use pulumi_provider::{Context, Error, Map, Result};

use super::cluster;
use super::connection::{Connection, Live};
use super::operations::{Create, Created, Delete, Update};
use super::render::Renderer;
use super::unreachable::Refresh;
use crate::plan::destination::Destination;
use crate::settings::{ALWAYS_RENDER, RENDER_DIRECTORY, SKIP_UPDATE_UNREACHABLE, Settings};

pub(crate) enum Backend {
    /// Objects are written to the cluster.
    Cluster(Arc<Connection>),
    /// Objects are written to files. The ambient cluster, if there is one, is only ever read.
    Directory {
        renderer: Renderer,
        always_render: bool,
        ambient: Arc<Connection>,
    },
}

/// How a resource is to be read.
pub(crate) enum Reading<'a> {
    From(Live<'a>),
    /// There is nothing to look at, and the state stays as it is.
    KeepState,
    /// The cluster is gone, and the resource with it.
    Forget,
}

impl Backend {
    pub fn choose(settings: &Settings, connection: Arc<Connection>) -> Self {
        match settings.get(&RENDER_DIRECTORY) {
            None => Self::Cluster(connection),
            Some(directory) => Self::Directory {
                renderer: Renderer::new(directory),
                always_render: settings.get(&ALWAYS_RENDER),
                ambient: connection,
            },
        }
    }

    pub fn destination(&self) -> Destination {
        match self {
            Self::Cluster(_) => Destination::CLUSTER,
            Self::Directory { always_render, .. } => Destination::directory(*always_render),
        }
    }

    /// Whether a resource that the stack holds is to be left alone, whatever the program says.
    pub async fn skips_updates(&self, cx: &Context) -> bool {
        let Self::Cluster(connection) = self else {
            return false;
        };
        if !connection.settings().get(&SKIP_UPDATE_UNREACHABLE) {
            return false;
        }
        match connection.reach().await {
            Ok(_) => false,
            Err(unreachable) => {
                unreachable.warn_of_skipped_update(cx);
                true
            }
        }
    }

    pub async fn create(&self, cx: &Context, create: Create) -> Result<Created> {
        match self {
            Self::Cluster(connection) => {
                let is_preview = create.preview;
                let created = cluster::create(cx, connection, create).await?;
                if is_preview {
                    connection.fail_if_login_stalled()?;
                }
                Ok(created)
            }
            Self::Directory { renderer, .. } => renderer.create(cx, create),
        }
    }

    /// Gives the new outputs.
    pub async fn update(&self, cx: &Context, update: Update) -> Result<Map> {
        match self {
            Self::Cluster(connection) => {
                let is_preview = update.preview;
                let outputs = cluster::update(cx, connection, update).await?;
                if is_preview {
                    connection.fail_if_login_stalled()?;
                }
                Ok(outputs)
            }
            Self::Directory { renderer, .. } => renderer.update(cx, update),
        }
    }

    pub async fn delete(&self, cx: &Context, delete: Delete) -> Result<()> {
        match self {
            Self::Cluster(connection) => match connection.reach().await {
                Ok(live) => cluster::delete(cx, live, delete).await,
                Err(unreachable) => unreachable.delete(cx),
            },
            Self::Directory { renderer, .. } => renderer.delete(cx, &delete.state),
        }
    }

    /// `has_state` tells a refresh from an import or a `.get()`.
    pub async fn read_object(&self, cx: &Context, has_state: bool) -> Result<Reading<'_>> {
        match self {
            Self::Cluster(connection) => read_from(cx, connection, has_state).await,
            // Files are never read back.
            Self::Directory { .. } => Ok(Reading::KeepState),
        }
    }

    pub async fn read_release(&self, cx: &Context, has_state: bool) -> Result<Reading<'_>> {
        match self {
            Self::Cluster(connection) => read_from(cx, connection, has_state).await,
            // The ambient cluster may be any, so a release that is absent there need not be gone.
            Self::Directory { .. } if has_state => Ok(Reading::KeepState),
            Self::Directory { ambient, .. } => read_from(cx, ambient, has_state).await,
        }
    }

    /// The cluster that Helm may write to.
    pub fn cluster_for_release(&self) -> Result<&Connection> {
        match self {
            Self::Cluster(connection) => Ok(connection),
            Self::Directory { .. } => Err(Error::new(
                "a Release cannot be rendered, and a provider with `renderYamlToDirectory` writes \
                 to no cluster. Use a `helm.sh/v4` Chart, or another provider; `pulumi state \
                 delete` forgets a Release that exists",
            )),
        }
    }

    /// Fails if objects go to a cluster whose credential plugin never finished.
    pub fn fail_if_login_stalled(&self) -> Result<()> {
        match self {
            Self::Cluster(connection) => connection.fail_if_login_stalled(),
            Self::Directory { .. } => Ok(()),
        }
    }

    /// Fails if objects go to a cluster that does not answer.
    pub async fn require_reachable(&self) -> Result<()> {
        if let Self::Cluster(connection) = self {
            connection.require().await?;
        }
        Ok(())
    }
}

async fn read_from<'a>(
    cx: &Context,
    connection: &'a Connection,
    has_state: bool,
) -> Result<Reading<'a>> {
    match connection.reach().await {
        Ok(live) => Ok(Reading::From(live)),
        Err(unreachable) if !has_state => Err(unreachable.error()),
        Err(unreachable) => Ok(match unreachable.refresh(cx)? {
            Refresh::KeepState => Reading::KeepState,
            Refresh::Forget => Reading::Forget,
        }),
    }
}

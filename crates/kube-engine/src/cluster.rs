//! The handle on one cluster: its connections, its credentials and what is known about it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::credentials::Credentials;
use crate::discovery::Discovery;
use crate::error::{Error, Result};
use crate::kubeconfig::Connection;
use crate::limits::Limits;
use crate::transport::Transport;
use crate::watch::Watches;

/// The longest that deciding whether the cluster can be reached may take, once credentials are at hand.
const REACH_LIMIT: Duration = Duration::from_secs(28);

/// How a [`Cluster`] paces its requests.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The `User-Agent` header.
    pub user_agent: String,
    /// Requests per second. With neither this nor `burst` there is no rate limit.
    pub qps: Option<f64>,
    /// How many requests may be sent at once before `qps` applies.
    pub burst: Option<u32>,
    /// The limit on each attempt at a request. A stream must only begin within it.
    pub timeout: Option<Duration>,
    /// How long first contact keeps trying an address that is plainly not there.
    pub patience: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            user_agent: concat!("kube-engine/", env!("CARGO_PKG_VERSION")).to_owned(),
            qps: None,
            burst: None,
            timeout: None,
            patience: Duration::from_secs(2),
        }
    }
}

/// One cluster. Clones share connections, credentials and caches.
#[derive(Clone)]
pub struct Cluster(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub connection: Connection,
    pub settings: Settings,
    pub credentials: Credentials,
    pub transport: Transport,
    pub limits: Limits,
    pub discovery: Discovery,
    pub watches: Watches,
    version: OnceCell<Result<Version>>,
}

impl Cluster {
    /// Prepares to talk to a cluster. Nothing is read, run or dialled until the first request.
    pub fn new(connection: Connection, settings: Settings) -> Self {
        Self(Arc::new(Shared {
            credentials: Credentials::new(&connection),
            transport: Transport::new(connection.endpoint.clone()),
            limits: Limits::new(&settings),
            discovery: Discovery::default(),
            watches: Watches::default(),
            version: OnceCell::new(),
            connection,
            settings,
        }))
    }

    /// What this cluster was built from.
    pub fn connection(&self) -> &Connection {
        &self.0.connection
    }

    /// The namespace of objects that name none.
    pub fn default_namespace(&self) -> &str {
        self.0.connection.namespace()
    }

    /// The server's version, or why it cannot be reached. The first answer stands for the life of the cluster.
    pub async fn version(&self) -> Result<&Version> {
        self.0
            .version
            .get_or_init(|| Box::pin(self.first_contact()))
            .await
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Fetches credentials ahead of a request. A login can wait for a person, which a short deadline should not count.
    pub async fn log_in(&self) -> Result<()> {
        self.0.credentials.current().await?;
        Ok(())
    }

    async fn first_contact(&self) -> Result<Version> {
        self.log_in().await?;
        let deadline = Instant::now() + REACH_LIMIT;
        let ask = |path| {
            self.get_path(path)
                .deadline(deadline)
                .patience(self.0.settings.patience)
                .send()
        };
        let not_kubernetes = || {
            let server = self.0.connection.server();
            Error::InvalidReply(format!(
                "{server} is not a Kubernetes API server. Check the `server` address"
            ))
        };
        match ask("/version").await {
            Ok(reply) => Version::from_info(&reply.object).ok_or_else(not_kubernetes),
            Err(error) if matches!(error.code(), Some(403 | 404)) => match ask("/api").await {
                Ok(reply) if reply.object["versions"].is_array() => Ok(Version::undisclosed()),
                Err(error) if error.code() != Some(404) => Err(error),
                _ => Err(not_kubernetes()),
            },
            Err(error) => Err(error),
        }
    }
}

impl fmt::Debug for Cluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cluster")
            .field(&self.0.connection.server())
            .finish()
    }
}

/// An API server's version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The 1 of 1.34.
    pub major: u32,
    /// The 34 of 1.34.
    pub minor: u32,
    /// The full name, such as `v1.34.1-eks-113cf36`.
    pub git_version: String,
}

impl Version {
    /// A server that hides its version is taken to be old, so that nothing is called removed on a guess.
    fn undisclosed() -> Self {
        Self {
            major: 1,
            minor: 14,
            git_version: "v1.14.0".to_owned(),
        }
    }

    fn from_info(info: &Value) -> Option<Self> {
        let git_version = info["gitVersion"].as_str()?;
        let field = |key: &str| info[key].as_str()?.trim_end_matches('+').parse().ok();
        let part = |index| {
            git_version
                .trim_start_matches('v')
                .split(['.', '-', '+'])
                .nth(index)?
                .parse()
                .ok()
        };
        Some(
            match field("major")
                .zip(field("minor"))
                .or_else(|| part(0).zip(part(1)))
            {
                Some((major, minor)) => Self {
                    major,
                    minor,
                    git_version: git_version.to_owned(),
                },
                None => Self::undisclosed(),
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn versions_are_read_as_vendors_write_them() {
        let read = |info| Version::from_info(&info).map(|version| (version.major, version.minor));
        assert_eq!(
            read(json!({"major": "1", "minor": "30+", "gitVersion": "v1.30.4-eks-a7"})),
            Some((1, 30))
        );
        assert_eq!(
            read(json!({"major": "", "minor": "", "gitVersion": "v1.27.3+k3s1"})),
            Some((1, 27))
        );
        assert_eq!(read(json!({"gitVersion": "custom"})), Some((1, 14)));
        assert_eq!(read(json!({"version": "7"})), None);
    }
}

//! Failures to get any answer from a server.

/// A failure to get any answer, with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}. {remedy}")]
pub struct Failure {
    /// Which step failed.
    pub kind: FailureKind,
    /// What happened. It holds no credential.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

impl Failure {
    /// A failure with the usual remedy for its kind.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            remedy: kind.remedy().to_owned(),
        }
    }

    pub(crate) fn with_remedy(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: remedy.into(),
            ..self
        }
    }
}

/// The step at which a connection failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// No kubeconfig was named, and there is none in the usual place.
    NoConfig,
    /// The kubeconfig file that was named does not exist.
    MissingFile,
    /// The kubeconfig cannot be read, or a value in it is wrong.
    BadConfig,
    /// The kubeconfig lacks the chosen context or cluster.
    BadContext,
    /// No context was chosen, and the kubeconfig has no current one.
    NoContext,
    /// Credentials could not be had: a plugin failed, or a key or token cannot be read.
    Credentials,
    /// A credential plugin did not finish in time.
    StalledLogin,
    /// The server's name does not exist.
    Dns,
    /// Nothing listens at the server's address.
    Refused,
    /// Nothing at the server's address answered an attempt to connect.
    NoRoute,
    /// The proxy could not be reached, or would not pass us on.
    Proxy,
    /// The TLS handshake failed.
    Tls,
    /// An answer did not come in time, from the server or from the name service.
    Timeout,
    /// The connection broke.
    Reset,
}

impl FailureKind {
    /// Whether there were no credentials to send, so that the server was never asked.
    pub fn is_login(self) -> bool {
        matches!(self, Self::Credentials | Self::StalledLogin)
    }

    /// Whether the kubeconfig leads to no server at all.
    pub fn is_kubeconfig(self) -> bool {
        use FailureKind::{BadConfig, BadContext, MissingFile, NoConfig, NoContext};
        matches!(
            self,
            NoConfig | MissingFile | BadConfig | BadContext | NoContext
        )
    }

    /// Whether nothing is at the server's address.
    pub(crate) fn means_absent_server(self) -> bool {
        matches!(self, Self::Dns | Self::Refused | Self::NoRoute)
    }

    /// A few words for a trace.
    pub(crate) fn summary(self) -> &'static str {
        match self {
            Self::NoConfig
            | Self::MissingFile
            | Self::BadConfig
            | Self::BadContext
            | Self::NoContext => "unusable kubeconfig",
            Self::Credentials | Self::StalledLogin => "no credentials",
            Self::Dns => "no such host",
            Self::Refused => "connection refused",
            Self::NoRoute => "no route to the host",
            Self::Proxy => "proxy failure",
            Self::Tls => "TLS failure",
            Self::Timeout => "timeout",
            Self::Reset => "broken connection",
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::NoConfig | Self::MissingFile => {
                "Set `kubeconfig` or KUBECONFIG to the path of a kubeconfig file"
            }
            Self::BadConfig => "Correct the kubeconfig",
            Self::BadContext | Self::NoContext => {
                "Set `context` to one that `kubectl config get-contexts` lists"
            }
            Self::Credentials => "Log in again, or correct the user in the kubeconfig",
            Self::StalledLogin => "Log in first, for example with `kubectl version`, and try again",
            Self::Dns => "Check the `server` address, and the VPN if the name is private",
            Self::Refused => {
                "Check that the cluster is running, and the port in its `server` address"
            }
            Self::NoRoute => {
                "Check that the cluster is running, and that the VPN and firewall let this \
                 machine in"
            }
            Self::Proxy => "Check `proxy-url` in the kubeconfig, or HTTPS_PROXY and NO_PROXY",
            Self::Tls => "Check the `server` address, and fetch the cluster's current kubeconfig",
            Self::Timeout => "Check the network and the API server's health, then try again",
            Self::Reset => {
                "Check the API server's health and any load balancer in front of it, then try again"
            }
        }
    }
}

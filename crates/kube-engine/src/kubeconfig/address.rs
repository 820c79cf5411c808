//! A host and a port.

use std::fmt;

use http::Uri;
use plugin_support::url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    pub port: u16,
}

impl Address {
    /// `None` if the URL has no host, or a port that is not a number.
    pub(super) fn of(url: &Url, default_port: u16) -> Option<Self> {
        let uri: Uri = url.origin().parse().ok()?;
        let host = uri.host().filter(|host| !host.is_empty())?;
        let port = match url.host.strip_prefix(host)? {
            "" | ":" => default_port,
            _ => uri.port_u16()?,
        };
        Some(Self {
            host: host.trim_matches(['[', ']']).to_ascii_lowercase(),
            port,
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}

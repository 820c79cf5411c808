//! First contact with a server: whether it is an API server, and of which version.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use crate::client::Client;
use crate::error::{Error, Result};
use crate::json::text;
use crate::request::Request;

/// The longest that deciding whether the cluster can be reached may take, once credentials are at
/// hand.
const REACH_LIMIT: Duration = Duration::from_secs(28);

/// An API server's version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The 1 of 1.34.
    pub major: u32,
    /// The 34 of 1.34.
    pub minor: u32,
    /// The same as the server writes it, such as `34+`.
    pub minor_text: String,
    /// The full name, such as `v1.34.1-eks-113cf36`.
    pub git_version: String,
}

impl Version {
    /// A server that hides its version is taken to be old, so that nothing is called removed on
    /// a guess.
    fn undisclosed() -> Self {
        Self {
            major: 1,
            minor: 14,
            minor_text: "14".to_owned(),
            git_version: "v1.14.0".to_owned(),
        }
    }

    /// The version that a name such as `v1.34.1-eks-113cf36` stands for.
    pub fn named(git_version: &str) -> Option<Self> {
        let (major, minor) = numbers_in_name(git_version)?;
        Some(Self {
            major,
            minor,
            minor_text: minor.to_string(),
            git_version: git_version.to_owned(),
        })
    }

    /// Reads the answer to `/version`. `None` if it is not an API server's.
    fn from_info(info: &Value) -> Option<Self> {
        let git_version = info["gitVersion"].as_str()?;
        let numbers = numbers_in_fields(info).or_else(|| numbers_in_name(git_version));
        let Some((major, minor)) = numbers else {
            return Some(Self::undisclosed());
        };
        Some(Self {
            major,
            minor,
            minor_text: text(&info["minor"]).to_owned(),
            git_version: git_version.to_owned(),
        })
    }
}

/// Some vendors write a minor version as `30+`.
fn numbers_in_fields(info: &Value) -> Option<(u32, u32)> {
    let number = |key: &str| info[key].as_str()?.trim_end_matches('+').parse().ok();
    Some((number("major")?, number("minor")?))
}

fn numbers_in_name(git_version: &str) -> Option<(u32, u32)> {
    let mut parts = git_version.trim_start_matches('v').split(['.', '-', '+']);
    let major = parts.next()?.parse().ok()?;
    let minor = parts.next()?.parse().ok()?;
    Some((major, minor))
}

pub(super) async fn fetch(client: &Arc<Client>) -> Result<Version> {
    let deadline = Instant::now() + REACH_LIMIT;
    let get = |path| {
        Request::get_path(client, path)
            .deadline(deadline)
            .patience(client.settings.patience)
            .send()
    };
    let not_kubernetes = || {
        let server = client.connection.server();
        Error::InvalidReply(format!(
            "{server} is not a Kubernetes API server. Check the `server` address"
        ))
    };
    match get("/version").await {
        Ok(reply) => return Version::from_info(&reply.object).ok_or_else(not_kubernetes),
        // A server may hide its version.
        Err(error) if matches!(error.code(), Some(403 | 404)) => {}
        Err(error) => return Err(error),
    }
    match get("/api").await {
        Ok(reply) if reply.object["versions"].is_array() => Ok(Version::undisclosed()),
        Ok(_) => Err(not_kubernetes()),
        Err(error) if error.code() == Some(404) => Err(Error::InvalidReply(format!(
            "{}. Asked for /api, {error}",
            not_kubernetes()
        ))),
        Err(error) => Err(error),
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

//! Where a chart is, as the user gives it.

use std::path::Path;

use plugin_support::url::{self, Login, Url};
use serde_json::Value;

use crate::error::{Result, fail};

/// Where a chart is.
#[derive(Clone, Default)]
pub struct Source {
    /// A directory, an archive, a name in the repository, `alias/name`, an archive's URL or an
    /// `oci://` reference.
    pub chart: String,
    /// A version or a range. Empty means the newest.
    pub version: String,
    /// Whether the newest may be a prerelease.
    pub devel: bool,
    /// The repository, and how to get into it.
    pub repository: Repository,
    /// Whether an OCI registry speaks HTTP.
    pub plain_http: bool,
    /// Whether the chart's signature must hold.
    pub verify: bool,
    /// The public keys for `verify`. Empty means Helm's default keyring.
    pub keyring: Vec<u8>,
    /// What to do when a chart directory lacks a dependency, or has a stale one.
    pub dependencies: Dependencies,
    /// Which wins when `chart` is both a path and a name in a repository.
    pub preference: Preference,
}

/// Which wins when a chart's name is also a path on disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Preference {
    /// The path, as for Helm.
    Path,
    /// The repository if one is given, and else the path.
    #[default]
    Repository,
    /// As `Repository`, but `alias/name` of a known repository wins too.
    Alias,
}

/// A chart repository or registry. An empty field is not set.
#[derive(Clone, Default)]
pub struct Repository {
    /// Its URL, or the alias that `helm repo add` gave it.
    pub location: String,
    /// For basic authentication.
    pub username: String,
    /// For basic authentication.
    pub password: String,
    /// The authorities to trust, in PEM.
    pub ca: Vec<u8>,
    /// The client's certificate, in PEM.
    pub certificate: Vec<u8>,
    /// The client's key, in PEM.
    pub key: Vec<u8>,
}

/// How to get the dependencies that a chart directory lacks.
#[derive(Clone, Default, PartialEq)]
pub enum Dependencies {
    /// Not at all: fail.
    #[default]
    Require,
    /// Not at all: render without them.
    Optional {
        /// The user's values, which may turn them off.
        values: Value,
    },
    /// From the lock file, if there is one. Those that differ from it are replaced.
    Build,
    /// By resolving them afresh. So are those that are stale.
    Update,
}

/// What a [`Source`] turns out to name.
pub(super) enum Place<'a> {
    /// A directory or an archive on disk.
    Local,
    Remote(Remote<'a>),
}

/// A chart that has to be downloaded.
pub(super) enum Remote<'a> {
    /// An `oci://` reference.
    Registry(Url<'a>),
    /// The URL of an archive.
    Archive(Url<'a>),
    /// The URL of a repository, in which the chart has a name.
    Repository(Url<'a>),
    /// `alias/name`, of a repository that `helm repo add` knows.
    Alias(String),
}

impl Source {
    pub(super) fn place(&self) -> Result<Place<'_>> {
        let chart = &self.chart;
        let repository = &self.repository.location;
        if let Some(url) = Url::parse(chart) {
            return Ok(Place::Remote(match url.scheme {
                "oci" => Remote::Registry(url),
                _ => Remote::Archive(url),
            }));
        }
        let path = Path::new(chart);
        let is_on_disk = path.is_file() || path.join("Chart.yaml").is_file();
        if is_on_disk && self.preference == Preference::Path {
            return Ok(Place::Local);
        }
        if let Some(url) = Url::parse(repository) {
            if url.scheme == "oci" {
                let registry = url::display(repository);
                fail!("an OCI registry is not a repository; give the chart as {registry}/{chart}");
            }
            return Ok(Place::Remote(Remote::Repository(url)));
        }
        let is_bare_name = !chart.contains('/');
        if is_bare_name && !repository.is_empty() {
            return Ok(Place::Remote(Remote::Alias(format!(
                "{repository}/{chart}"
            ))));
        }
        if is_on_disk {
            return Ok(Place::Local);
        }
        if is_bare_name || path.is_absolute() || chart.starts_with('.') {
            fail!(
                "it is not an archive or a directory with a Chart.yaml, and no repository is given"
            );
        }
        Ok(Place::Remote(Remote::Alias(chart.clone())))
    }

    /// The login that is given with the repository, or else the one in `url`.
    pub(super) fn login(&self, url: &Url<'_>) -> Login {
        let given = Login {
            username: self.repository.username.clone(),
            password: self.repository.password.clone(),
        };
        if given == Login::default() {
            url.login().unwrap_or_default()
        } else {
            given
        }
    }
}

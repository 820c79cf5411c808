//! Finds a chart: on disk, in a repository, at a URL or in an OCI registry.

use std::fs;
use std::path::{Path, PathBuf};

use kube_yaml::to_json_string;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Chart, Helm, cache, sha256};
use crate::error::{Context, fail};
use crate::process::Flags;
use crate::scratch::Scratch;
use crate::{Error, Result, files};
use plugin_support::url::{self, Login, Url};

/// Where a chart is.
#[derive(Clone, Default)]
pub struct Source {
    /// A directory, an archive, a name in the repository, `alias/name`, an archive's URL or an `oci://` reference.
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
    /// What to do when a chart directory lacks a dependency.
    pub dependencies: Dependencies,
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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dependencies {
    /// Not at all: fail.
    #[default]
    Require,
    /// From the lock file, if there is one.
    Build,
    /// By resolving them afresh.
    Update,
}

enum Place<'a> {
    Local,
    Registry(Url<'a>),
    Archive(Url<'a>),
    Repository(Url<'a>),
    /// `alias/name`.
    Alias(String),
}

impl Source {
    fn place(&self) -> Result<Place<'_>> {
        let (chart, location) = (&self.chart, &self.repository.location);
        let path = Path::new(chart);
        Ok(match (Url::parse(chart), Url::parse(location)) {
            (Some(url), _) if url.scheme == "oci" => Place::Registry(url),
            (Some(url), _) => Place::Archive(url),
            (None, Some(url)) if url.scheme == "oci" => {
                fail!(
                    "an OCI registry is not a repository; give the chart as {}/{chart}",
                    url::display(location)
                )
            }
            (None, Some(url)) => Place::Repository(url),
            _ if !location.is_empty() && !chart.contains('/') => {
                Place::Alias(format!("{location}/{chart}"))
            }
            _ if path.is_file() || path.join("Chart.yaml").is_file() => Place::Local,
            _ if path.is_absolute() || chart.starts_with('.') || !chart.contains('/') => {
                fail!(
                    "it is not an archive or a directory with a Chart.yaml, and no repository is given"
                )
            }
            _ => Place::Alias(chart.clone()),
        })
    }

    fn login(&self, url: &Url<'_>) -> Login {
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

    /// The cache key of this chart, from `address`, at `version`. Verified charts are kept apart for each keyring.
    fn key(&self, address: &str, version: &str) -> String {
        let keyring = if self.verify {
            sha256(&self.keyring)
        } else {
            String::new()
        };
        format!("{address}\n{}\n{keyring}", version.trim_start_matches('v'))
    }
}

impl Helm {
    /// Finds a chart and makes it ready to render. A pinned chart that is in the cache needs no network.
    pub async fn fetch(&self, source: &Source) -> Result<Chart> {
        let find = async {
            let chart = match source.place()? {
                Place::Local => self.local(source).await?,
                place => self.remote(source, &place).await?,
            };
            if chart.is_library() {
                fail!("library charts are not installable");
            }
            Ok(chart)
        };
        find.await.context(format!(
            "cannot load the chart {}",
            url::display(&source.chart)
        ))
    }

    async fn local(&self, source: &Source) -> Result<Chart> {
        // Two resources may share a directory, and Helm rewrites `charts/` in place.
        static DEPENDENCIES: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let path = std::path::absolute(&source.chart).map_err(Error::new)?;
        if source.verify {
            let scratch = Scratch::new()?;
            let keyring = optional_file(&scratch, "keyring", &source.keyring)?;
            self.run(
                self.command(&["verify"])
                    .option("keyring", keyring)
                    .arg(&path),
            )
            .await?;
        }
        let _only_one = DEPENDENCIES.lock().await;
        let chart = Chart::load(&path, true)?;
        let missing = chart.missing_dependencies()?;
        let verb = match source.dependencies {
            _ if missing.is_empty() => return Ok(chart),
            Dependencies::Update => "update",
            Dependencies::Build if chart.has_lock_file() => "build",
            _ => fail!(
                "found in Chart.yaml, but missing in charts/ directory: {}; run `helm dependency build`, or set \
                 dependencyUpdate",
                missing.join(", ")
            ),
        };
        let mut command = self.command(&["dependency", verb]);
        command.switch(
            "plain-http",
            source.plain_http && self.program.version >= (3, 17, 0),
        );
        self.run(command.arg(&path))
            .await
            .context("cannot get its dependencies")?;
        Chart::load(&path, true)
    }

    async fn remote(&self, source: &Source, place: &Place<'_>) -> Result<Chart> {
        let address = match place {
            Place::Registry(url) | Place::Archive(url) => url.without_login(),
            Place::Repository(url) => format!("{} {}", url.without_login(), source.chart),
            Place::Alias(reference) => {
                format!("{} {reference}", self.aliased(reference).await?["url"])
            }
            Place::Local => source.chart.clone(),
        };
        let is_archive = matches!(place, Place::Archive(_));
        let is_self_contained = is_archive || address.contains("@sha256:");
        let key =
            |version: &str| source.key(&address, if is_self_contained { "" } else { version });
        // The default keyring can change behind our back, so what it verified is not remembered.
        let cache = self
            .settings
            .cache
            .as_deref()
            .filter(|_| !source.verify || !source.keyring.is_empty());
        let is_pinned = is_self_contained
            || semver::Version::parse(source.version.trim_start_matches('v')).is_ok();
        if let Some(archive) = cache
            .filter(|_| is_pinned)
            .and_then(|cache| cache::get(cache, &key(&source.version)))
        {
            return self.unpack(&archive);
        }
        let archive = self.pull(source, place).await?;
        let chart = self.unpack(&archive)?;
        // A URL without the version in it, such as `latest.tgz`, is expected to change.
        let is_stable = !is_archive || address.contains(&format!("-{}.tgz", chart.version()));
        if let Some(cache) = cache.filter(|_| is_stable) {
            // A cache that cannot be written only costs the next run a download.
            let _ = cache::put(cache, &key(&chart.version()), &archive);
        }
        Ok(chart)
    }

    fn unpack(&self, archive: &[u8]) -> Result<Chart> {
        Chart::load(
            &self
                .scratch
                .write(&format!("{}.tgz", sha256(archive)), archive)?,
            false,
        )
    }

    /// The entry of the user's `repositories.yaml` that `alias/name` refers to.
    async fn aliased(&self, reference: &str) -> Result<Value> {
        let alias = reference.split('/').next().unwrap_or_default();
        let entry = self
            .repositories()
            .await?
            .into_iter()
            .find(|entry| entry["name"] == alias);
        entry.ok_or_else(|| {
            Error::new(format!(
                "there is no such path, and no repository called {alias}; run `helm repo add {alias} <URL>`"
            ))
        })
    }

    async fn repositories(&self) -> Result<Vec<Value>> {
        let path = self.path_of("HELM_REPOSITORY_CONFIG").await?;
        let config = kube_yaml::document(&fs::read_to_string(&path).unwrap_or_default())
            .context(path.display())?;
        Ok(config["repositories"]
            .as_array()
            .cloned()
            .unwrap_or_default())
    }

    /// `alias/name` for the first of the user's repositories whose cached index lists this version of the chart.
    pub async fn find_in_repositories(&self, name: &str, version: &str) -> Result<Option<String>> {
        let indexes = self.path_of("HELM_REPOSITORY_CACHE").await?;
        let lists_it = |alias: &&str| {
            let text =
                fs::read_to_string(indexes.join(format!("{alias}-index.yaml"))).unwrap_or_default();
            let index = kube_yaml::document(&text).unwrap_or_default();
            index["entries"][name]
                .as_array()
                .is_some_and(|all| all.iter().any(|entry| entry["version"] == version))
        };
        let repositories = self.repositories().await?;
        let alias = repositories
            .iter()
            .filter_map(|entry| entry["name"].as_str())
            .find(lists_it);
        Ok(alias.map(|alias| format!("{alias}/{name}")))
    }

    /// Downloads the archive. Helm takes passwords as flags, which others can see, so they go into its config files.
    async fn pull(&self, source: &Source, place: &Place<'_>) -> Result<Vec<u8>> {
        let scratch = Scratch::new()?;
        let destination = scratch.path("pulled");
        fs::create_dir(&destination).map_err(Error::new)?;
        let tls = Tls::write(&scratch, &source.repository)?;
        let mut pull = self.command(&["pull"]);
        pull.option("destination", &destination)
            .switch("plain-http", source.plain_http);
        pull.switch("verify", source.verify).option(
            "keyring",
            optional_file(&scratch, "keyring", &source.keyring)?,
        );
        pull.option("ca-file", &tls.ca)
            .option("cert-file", &tls.certificate)
            .option("key-file", &tls.key);
        if !matches!(place, Place::Archive(_)) {
            pull.option("version", &source.version)
                .switch("devel", source.devel);
        }
        let private = PrivateRepository {
            scratch: &scratch,
            tls: &tls,
        };
        let reference = match place {
            Place::Registry(url) => {
                let login = source.login(url);
                if login != Login::default() {
                    // Docker Hub's login is looked up under an older address.
                    let is_hub = ["docker.io", "registry-1.docker.io"].contains(&url.host);
                    let hosts = [url.host]
                        .into_iter()
                        .chain(is_hub.then_some("https://index.docker.io/v1/"));
                    let auths: Value = hosts
                        .map(|host| (host, json!({"auth": login.basic()})))
                        .collect();
                    let config = json!({"auths": auths});
                    pull.env(
                        "HELM_REGISTRY_CONFIG",
                        scratch.write("registry.json", config.to_string())?,
                    );
                }
                url.without_login()
            }
            Place::Archive(url) => {
                private.declare(&url.origin(), &source.login(url))?;
                let entry = json!({"apiVersion": "v2", "name": "chart", "version": "1.0.0", "urls": [url.without_login()]});
                let index = json!({"apiVersion": "v1", "entries": {"chart": [entry]}});
                scratch.write(
                    &format!("indexes/{PRIVATE}-index.yaml"),
                    to_json_string(&index),
                )?;
                private.select(&mut pull, "chart")
            }
            Place::Repository(url) => {
                private.declare(&url.without_login(), &source.login(url))?;
                self.update_index(&private).await?;
                private.select(&mut pull, &source.chart)
            }
            Place::Alias(reference) if source.repository.username.is_empty() => reference.clone(),
            Place::Alias(reference) => {
                let entry = self.aliased(reference).await?;
                let url = Url::parse(entry["url"].as_str().unwrap_or_default());
                let url = url.ok_or_else(|| Error::new("its repository has no URL"))?;
                private.declare(&url.without_login(), &source.login(&url))?;
                self.update_index(&private).await?;
                private.select(
                    &mut pull,
                    reference.split_once('/').map_or("", |(_, name)| name),
                )
            }
            Place::Local => source.chart.clone(),
        };
        let finished = self
            .run_with_input(pull.arg("--").arg(reference), "")
            .await?;
        if !finished.succeeded {
            fail!("{}", without_private_alias(finished.complaint()));
        }
        let pulled = fs::read_dir(&destination)
            .map_err(Error::new)?
            .flatten()
            .map(|entry| entry.path());
        let archive = pulled
            .into_iter()
            .find(|path| path.extension().is_none_or(|extension| extension != "prov"));
        files::read(&archive.ok_or_else(|| Error::new("Helm downloaded nothing"))?)
    }

    async fn update_index(&self, private: &PrivateRepository<'_>) -> Result<()> {
        let mut update = self.command(&["repo", "update"]);
        private.select(&mut update, "");
        let finished = self.run_with_input(&mut update, "").await?;
        // Helm prints the cause on the line after this one, and older releases then report success.
        match finished
            .stdout
            .lines()
            .skip_while(|line| !line.contains("Unable to get an update"))
            .nth(1)
        {
            Some(cause) => fail!("cannot read the repository's index: {}", cause.trim()),
            None => finished.output().map(drop),
        }
    }
}

/// The alias of the one repository in a [`PrivateRepository`].
const PRIVATE: &str = "the-repository";

/// The user has never heard of our alias, and `helm repo update` would not update it.
fn without_private_alias(complaint: &str) -> String {
    if !complaint.contains(PRIVATE) {
        return complaint.to_owned();
    }
    complaint
        .replace(PRIVATE, "the repository's")
        .replace(". (try 'helm repo update')", "")
}

/// A `repositories.yaml` and an index cache of our own, so that the user's are left alone.
struct PrivateRepository<'a> {
    scratch: &'a Scratch,
    tls: &'a Tls,
}

impl PrivateRepository<'_> {
    fn declare(&self, url: &str, login: &Login) -> Result<()> {
        let Tls {
            ca,
            certificate,
            key,
        } = self.tls;
        let entry = json!({
            "name": PRIVATE, "url": url, "username": login.username, "password": login.password,
            "caFile": ca.to_string_lossy(), "certFile": certificate.to_string_lossy(), "keyFile": key.to_string_lossy(),
        });
        self.scratch
            .write(
                "repositories.yaml",
                to_json_string(&json!({"repositories": [entry]})),
            )
            .map(drop)
    }

    /// Points `command` at this repository, and returns the reference of the chart `name` in it.
    fn select(&self, command: &mut Command, name: &str) -> String {
        command.env(
            "HELM_REPOSITORY_CONFIG",
            self.scratch.path("repositories.yaml"),
        );
        command.env("HELM_REPOSITORY_CACHE", self.scratch.path("indexes"));
        format!("{PRIVATE}/{name}")
    }
}

/// The paths of a repository's TLS files. One that is not set is empty.
struct Tls {
    ca: PathBuf,
    certificate: PathBuf,
    key: PathBuf,
}

impl Tls {
    fn write(scratch: &Scratch, repository: &Repository) -> Result<Self> {
        Ok(Self {
            ca: optional_file(scratch, "ca.pem", &repository.ca)?,
            certificate: optional_file(scratch, "certificate.pem", &repository.certificate)?,
            key: optional_file(scratch, "key.pem", &repository.key)?,
        })
    }
}

fn optional_file(scratch: &Scratch, name: &str, content: &[u8]) -> Result<PathBuf> {
    if content.is_empty() {
        Ok(PathBuf::new())
    } else {
        scratch.write(name, content)
    }
}

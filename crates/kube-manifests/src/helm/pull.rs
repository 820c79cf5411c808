//! `helm pull`: downloads a chart's archive.
//!
//! Helm takes passwords as flags, which other users can see. So they go into config files that are
//! private to one download. A login that `helm repo add` saved is read where it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube_yaml::to_json_string;
use plugin_support::url::{self, Login, Url};
use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::repositories::{self, Saved};
use super::runner::Runner;
use super::source::{Remote, Source};
use super::{complaint, outage, range};
use crate::error::{Error, ErrorKind, Result, fail};
use crate::process::{Command, Finished};
use crate::scratch::Scratch;
use crate::{files, slots};

/// The alias of the one repository in our own `repositories.yaml`.
const PRIVATE_ALIAS: &str = "the-repository";
const REPOSITORIES_FILE: &str = "repositories.yaml";
const INDEXES_FOLDER: &str = "indexes";
/// What `helm pull --repo` says before the reason that it has no index.
const NO_INDEX: &str = "is not a valid chart repository or cannot be reached: ";
const DOCKER_HUB_HOSTS: [&str; 2] = ["docker.io", "registry-1.docker.io"];
/// The older address under which Docker Hub's login is looked up.
const DOCKER_HUB_LOGIN_KEY: &str = "https://index.docker.io/v1/";

/// The chart's archive. A process that takes longer than `patience` has had no answer.
pub(super) async fn pull(
    helm: &Runner,
    source: &Source,
    remote: &Remote<'_>,
    patience: Duration,
) -> Result<Vec<u8>> {
    let config = PrivateConfig::new(helm, source, patience)?;
    let destination = config.scratch.path("pulled");
    fs::create_dir(&destination).map_err(Error::new)?;
    let keyring = config
        .scratch
        .write_unless_empty("keyring", &source.keyring)?;

    let mut command = helm.command("pull");
    command
        .option("destination", &destination)
        .switch("plain-http", source.plain_http)
        .switch("verify", source.verify)
        .option("keyring", keyring)
        .option("ca-file", &config.ca)
        .option("cert-file", &config.certificate)
        .option("key-file", &config.key);
    // Helm 4 would serve an archive from its own cache, by the digest in an index that may be old.
    command.env("HELM_CONTENT_CACHE", config.scratch.path("content"));
    command.env("HELM_CACHE_HOME", config.scratch.path("cache"));
    if !matches!(remote, Remote::Archive(_)) {
        command.option("version", &source.version);
        command.switch("devel", source.devel);
    }
    let reference = config.give_access(&mut command, remote).await?;
    command.arg("--").arg(reference);

    let finished = config.run(&mut command).await?;
    if !finished.succeeded {
        return Err(explain(finished.complaint()));
    }
    read_archive_in(&destination)
}

/// Beside the archive there may be its signature.
fn read_archive_in(folder: &Path) -> Result<Vec<u8>> {
    for entry in fs::read_dir(folder).map_err(Error::new)?.flatten() {
        let path = entry.path();
        if path.extension().is_none_or(|extension| extension != "prov") {
            return files::read(&path);
        }
    }
    fail!("Helm downloaded nothing");
}

fn explain(complaint: &str) -> Error {
    if let Some((_, cause)) = complaint.split_once(NO_INDEX) {
        return index_error(cause);
    }
    if !complaint.contains(PRIVATE_ALIAS) {
        return outage::error(complaint);
    }
    // The user has never heard of our alias, and `helm repo update` would not update it.
    let complaint = complaint.replace(PRIVATE_ALIAS, "the repository's");
    outage::error(&complaint.replace(". (try 'helm repo update')", ""))
}

fn index_error(cause: &str) -> Error {
    outage::error(&format!("cannot read the repository's index: {cause}"))
}

/// A repository that Helm has been told of.
struct Declared {
    alias: String,
    /// The file that declares it, unless that is the user's own.
    file: Option<PathBuf>,
}

/// Helm's config files for one download, so that the user's are left alone.
struct PrivateConfig<'a> {
    helm: &'a Runner,
    source: &'a Source,
    patience: Duration,
    scratch: Scratch,
    // The paths of the TLS files. One that is not set is empty.
    ca: PathBuf,
    certificate: PathBuf,
    key: PathBuf,
}

impl<'a> PrivateConfig<'a> {
    fn new(helm: &'a Runner, source: &'a Source, patience: Duration) -> Result<Self> {
        let scratch = Scratch::new()?;
        let repository = &source.repository;
        Ok(Self {
            helm,
            source,
            patience,
            ca: scratch.write_unless_empty("ca.pem", &repository.ca)?,
            certificate: scratch.write_unless_empty("certificate.pem", &repository.certificate)?,
            key: scratch.write_secret("key.pem", &repository.key)?,
            scratch,
        })
    }

    /// The wait for a slot does not count as time without an answer.
    async fn run(&self, command: &mut Command) -> Result<Finished> {
        let running = async { timeout(self.patience, self.helm.start(command, None, None)).await };
        slots::at_first(running).await.unwrap_or_else(|_| {
            let cause = format!("the download took more than {} s", self.patience.as_secs());
            Err(Error::of_kind(ErrorKind::NoAnswer, cause))
        })
    }

    /// Gives `pull` what it needs to reach the chart, and returns what to call the chart.
    async fn give_access(&self, pull: &mut Command, remote: &Remote<'_>) -> Result<String> {
        match remote {
            Remote::Registry(url) => {
                self.log_in_to_registry(pull, url)?;
                Ok(url.without_login())
            }
            Remote::Archive(url) => self.use_archive(pull, url),
            Remote::Repository(url) => {
                let saved = repositories::access_to_repository(self.helm, url)?;
                self.use_repository(pull, url, saved, &self.source.chart)
                    .await
            }
            Remote::Alias(reference) => self.use_alias(pull, reference).await,
        }
    }

    async fn use_alias(&self, pull: &mut Command, reference: &str) -> Result<String> {
        // As for Helm, a range means what the user's last `helm repo update` found.
        if !range::is_exact(&self.source.version) && self.source.repository.username.is_empty() {
            let indexes = repositories::indexes_folder(self.helm);
            pull.env("HELM_REPOSITORY_CACHE", indexes);
            return Ok(reference.to_owned());
        }
        let entry = repositories::entry_of(self.helm, reference)?;
        let Some(url) = Url::parse(entry.url()) else {
            fail!("its repository has no URL");
        };
        let saved = entry.gives_access().then(|| entry.clone());
        let (_alias, name) = reference.split_once('/').unwrap_or_default();
        self.use_repository(pull, &url, saved, name).await
    }

    fn log_in_to_registry(&self, pull: &mut Command, url: &Url<'_>) -> Result<()> {
        let login = self.source.login(url);
        if login == Login::default() {
            return Ok(());
        }
        let auth = json!({"auth": login.basic()});
        let mut auths = Map::new();
        if DOCKER_HUB_HOSTS.contains(&url.host) {
            auths.insert(DOCKER_HUB_LOGIN_KEY.into(), auth.clone());
        }
        auths.insert(url.host.into(), auth);
        let config = json!({"auths": auths}).to_string();
        let file = self
            .scratch
            .write_secret("registry.json", config.as_bytes())?;
        pull.env("HELM_REGISTRY_CONFIG", file);
        Ok(())
    }

    /// Only a repository can have its login in a file, so the archive is made the one chart of a
    /// repository.
    fn use_archive(&self, pull: &mut Command, url: &Url<'_>) -> Result<String> {
        let saved = repositories::access_to_archive(self.helm, url)?;
        let repository = self.declare(&url.origin(), &self.source.login(url), saved)?;
        let entry = json!({
            "apiVersion": "v2",
            "name": "chart",
            "version": "1.0.0",
            "urls": [url.without_login()],
        });
        let index = json!({"apiVersion": "v1", "entries": {"chart": [entry]}});
        let file = repositories::index_file(Path::new(INDEXES_FOLDER), &repository.alias);
        self.scratch
            .write(&file.to_string_lossy(), to_json_string(&index))?;
        self.point_at(pull, &repository);
        Ok(format!("{}/chart", repository.alias))
    }

    /// Has the chart looked up in the repository's index as it is now.
    async fn use_repository(
        &self,
        pull: &mut Command,
        url: &Url<'_>,
        saved: Option<Saved>,
        chart: &str,
    ) -> Result<String> {
        let login = self.source.login(url);
        let location = url.without_login();
        // A query may hold a token.
        let is_public = saved.is_none() && login == Login::default() && url.rest == url.path();
        if is_public {
            // One process then gets both the index and the archive.
            pull.option("repo", location);
            pull.env(
                "HELM_REPOSITORY_CONFIG",
                self.scratch.path(REPOSITORIES_FILE),
            );
            return Ok(chart.to_owned());
        }
        let repository = self.declare(&location, &login, saved)?;
        self.download_index(&repository).await?;
        self.point_at(pull, &repository);
        Ok(format!("{}/{chart}", repository.alias))
    }

    /// The saved repository, or else one of our own that has what the source gives laid over it.
    fn declare(&self, url: &str, login: &Login, saved: Option<Saved>) -> Result<Declared> {
        let mut given = vec![
            ("username", login.username.clone()),
            ("password", login.password.clone()),
            ("caFile", self.ca.to_string_lossy().into()),
            ("certFile", self.certificate.to_string_lossy().into()),
            ("keyFile", self.key.to_string_lossy().into()),
        ];
        given.retain(|(_, value)| !value.is_empty());
        let mut entry = match saved {
            Some(saved) if given.is_empty() => {
                return Ok(Declared {
                    alias: saved.alias().to_owned(),
                    file: None,
                });
            }
            // A saved login goes only where Helm would send it.
            Some(saved) if *login == Login::default() => saved.0,
            Some(mut saved) => {
                saved.0["url"] = url.into();
                saved.0["password"] = login.password.as_str().into();
                saved.0
            }
            None => json!({"url": url}),
        };
        entry["name"] = PRIVATE_ALIAS.into();
        for (key, value) in given {
            entry[key] = Value::String(value);
        }
        let config = to_json_string(&json!({"repositories": [entry]}));
        Ok(Declared {
            alias: PRIVATE_ALIAS.to_owned(),
            file: Some(
                self.scratch
                    .write_secret(REPOSITORIES_FILE, config.as_bytes())?,
            ),
        })
    }

    fn point_at(&self, command: &mut Command, repository: &Declared) {
        if let Some(file) = &repository.file {
            command.env("HELM_REPOSITORY_CONFIG", file);
        }
        command.env("HELM_REPOSITORY_CACHE", self.scratch.path(INDEXES_FOLDER));
    }

    async fn download_index(&self, repository: &Declared) -> Result<()> {
        let mut command = self.helm.command("repo update");
        self.point_at(&mut command, repository);
        command.arg("--").arg(&repository.alias);
        let finished = self.run(&mut command).await?;
        if let Some(cause) = complaint::why_index_is_missing(&finished) {
            return Err(index_error(&url::without_logins(cause)));
        }
        complaint::output(finished)?;
        Ok(())
    }
}

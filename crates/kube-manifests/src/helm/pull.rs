//! `helm pull`: downloads a chart's archive.
//!
//! Helm takes passwords as flags, which other users can see. So they go into config files that are
//! private to one download.

use std::fs;
use std::path::{Path, PathBuf};

use kube_yaml::to_json_string;
use plugin_support::url::{Login, Url};
use serde_json::{Map, json};

use super::runner::Runner;
use super::source::{Remote, Source};
use super::{complaint, repositories};
use crate::error::{Error, Result, fail};
use crate::files;
use crate::process::Command;
use crate::scratch::Scratch;

/// The alias of the one repository in our own `repositories.yaml`.
const PRIVATE_ALIAS: &str = "the-repository";
const REPOSITORIES_FILE: &str = "repositories.yaml";
const INDEXES_FOLDER: &str = "indexes";
const DOCKER_HUB_HOSTS: [&str; 2] = ["docker.io", "registry-1.docker.io"];
/// The older address under which Docker Hub's login is looked up.
const DOCKER_HUB_LOGIN_KEY: &str = "https://index.docker.io/v1/";

/// The chart's archive.
pub(super) async fn pull(helm: &Runner, source: &Source, remote: &Remote<'_>) -> Result<Vec<u8>> {
    let config = PrivateConfig::new(helm, source)?;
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
    if !matches!(remote, Remote::Archive(_)) {
        command.option("version", &source.version);
        command.switch("devel", source.devel);
    }
    let reference = config.give_access(&mut command, remote).await?;
    command.arg("--").arg(reference);

    let finished = helm.run(&mut command).await?;
    if !finished.succeeded {
        fail!("{}", without_private_alias(finished.complaint()));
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

/// The user has never heard of our alias, and `helm repo update` would not update it.
fn without_private_alias(complaint: &str) -> String {
    if !complaint.contains(PRIVATE_ALIAS) {
        return complaint.to_owned();
    }
    complaint
        .replace(PRIVATE_ALIAS, "the repository's")
        .replace(". (try 'helm repo update')", "")
}

/// Helm's config files for one download, so that the user's are left alone.
struct PrivateConfig<'a> {
    helm: &'a Runner,
    source: &'a Source,
    scratch: Scratch,
    // The paths of the TLS files. One that is not set is empty.
    ca: PathBuf,
    certificate: PathBuf,
    key: PathBuf,
}

impl<'a> PrivateConfig<'a> {
    fn new(helm: &'a Runner, source: &'a Source) -> Result<Self> {
        let scratch = Scratch::new()?;
        let repository = &source.repository;
        Ok(Self {
            helm,
            source,
            ca: scratch.write_unless_empty("ca.pem", &repository.ca)?,
            certificate: scratch.write_unless_empty("certificate.pem", &repository.certificate)?,
            key: scratch.write_unless_empty("key.pem", &repository.key)?,
            scratch,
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
            Remote::Repository(url) => self.use_repository(pull, url, &self.source.chart).await,
            // The user's own files have all that is needed.
            Remote::Alias(reference) if self.source.repository.username.is_empty() => {
                Ok(reference.clone())
            }
            Remote::Alias(reference) => {
                let entry = repositories::entry_of(self.helm, reference).await?;
                let Some(url) = entry["url"].as_str().and_then(Url::parse) else {
                    fail!("its repository has no URL");
                };
                let (_alias, name) = reference.split_once('/').unwrap_or_default();
                self.use_repository(pull, &url, name).await
            }
        }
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
        let file = self.scratch.write("registry.json", config)?;
        pull.env("HELM_REGISTRY_CONFIG", file);
        Ok(())
    }

    /// Only a repository can have its login in a file, so the archive is made the one chart of a
    /// repository.
    fn use_archive(&self, pull: &mut Command, url: &Url<'_>) -> Result<String> {
        self.declare_repository(&url.origin(), &self.source.login(url))?;
        let entry = json!({
            "apiVersion": "v2",
            "name": "chart",
            "version": "1.0.0",
            "urls": [url.without_login()],
        });
        let index = json!({"apiVersion": "v1", "entries": {"chart": [entry]}});
        let index_file = format!("{INDEXES_FOLDER}/{PRIVATE_ALIAS}-index.yaml");
        self.scratch.write(&index_file, to_json_string(&index))?;
        self.point_at_repository(pull);
        Ok(format!("{PRIVATE_ALIAS}/chart"))
    }

    async fn use_repository(
        &self,
        pull: &mut Command,
        url: &Url<'_>,
        chart: &str,
    ) -> Result<String> {
        self.declare_repository(&url.without_login(), &self.source.login(url))?;
        self.download_index().await?;
        self.point_at_repository(pull);
        Ok(format!("{PRIVATE_ALIAS}/{chart}"))
    }

    fn declare_repository(&self, url: &str, login: &Login) -> Result<()> {
        let entry = json!({
            "name": PRIVATE_ALIAS,
            "url": url,
            "username": login.username,
            "password": login.password,
            "caFile": self.ca.to_string_lossy(),
            "certFile": self.certificate.to_string_lossy(),
            "keyFile": self.key.to_string_lossy(),
        });
        let config = to_json_string(&json!({"repositories": [entry]}));
        self.scratch.write(REPOSITORIES_FILE, config)?;
        Ok(())
    }

    fn point_at_repository(&self, command: &mut Command) {
        command.env(
            "HELM_REPOSITORY_CONFIG",
            self.scratch.path(REPOSITORIES_FILE),
        );
        command.env("HELM_REPOSITORY_CACHE", self.scratch.path(INDEXES_FOLDER));
    }

    async fn download_index(&self) -> Result<()> {
        let mut command = self.helm.command("repo update");
        self.point_at_repository(&mut command);
        let finished = self.helm.run(&mut command).await?;
        if let Some(cause) = complaint::why_index_is_missing(&finished) {
            fail!("cannot read the repository's index: {cause}");
        }
        complaint::output(finished)?;
        Ok(())
    }
}

//! Gets a chart from a repository or a registry, once in each run.
//!
//! A version can be published again, and an index can lag behind its archives. So only the archive
//! itself says what the digest is now, and the cache serves only when nothing answers.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::chart::Chart;
use super::digest::sha256;
use super::library::Download;
use super::pull::pull;
use super::runner::Runner;
use super::source::{Remote, Source};
use super::{cache, range, repositories};
use crate::error::{Error, ErrorKind, Result};

/// How long a download may take when the cache could stand in for it.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) async fn load(helm: &Runner, source: &Source, remote: &Remote<'_>) -> Result<Chart> {
    let address = Address::of(helm, source, remote)?;
    let library = &helm.settings.charts;
    let key = address.key_in_run(helm, source, &source.version);
    let downloading = Box::pin(download(helm, source, remote, &address));
    let download = library.download_once(key, downloading).await?;
    if !address.is_pinned(&source.version) {
        // A Release asks next for the version that its range gave.
        let key = address.key_in_run(helm, source, &download.chart.version());
        let same = std::future::ready(Ok(download.clone()));
        library.download_once(key, same).await?;
    }
    let mut chart = download.chart;
    chart.path = write_archive(helm, &download.archive)?;
    Ok(chart)
}

async fn download(
    helm: &Runner,
    source: &Source,
    remote: &Remote<'_>,
    address: &Address,
) -> Result<Download> {
    let cache = cache_for(helm, source);
    let cached = |version: &str| cache::get(cache?, &address.cache_key(source, version));
    let mut stand_in = None;
    if address.is_pinned(&source.version) {
        stand_in = cached(&source.version);
    }
    let archive = match stand_in {
        None => pull(helm, source, remote, Duration::MAX).await?,
        Some(stand_in) => match pull(helm, source, remote, PATIENCE).await {
            Err(error) if error.kind() == ErrorKind::NoAnswer => {
                return serve_alone(helm, stand_in, &error);
            }
            pulled => pulled?,
        },
    };

    let mut download = unpack(helm, archive)?;
    let version = download.chart.version();
    let Some(cache) = cache else {
        return Ok(download);
    };
    let earlier = cached(&version);
    if !address.always_gives(&version) || earlier.as_deref() == Some(&download.archive) {
        return Ok(download);
    }
    if let Some(Ok(earlier)) = earlier.map(|archive| unpack(helm, archive))
        && earlier.chart.checksum() != download.chart.checksum()
    {
        download.chart.warnings.push(format!(
            "Version {version} of the chart {} has been published again with other contents. The \
             new contents are used.",
            download.chart.name()
        ));
    }
    // A cache that cannot be written is only of no help in an outage.
    let _ = cache::put(
        cache,
        &address.cache_key(source, &version),
        &download.archive,
    );
    Ok(download)
}

fn serve_alone(helm: &Runner, archive: Vec<u8>, cause: &Error) -> Result<Download> {
    let mut download = unpack(helm, archive)?;
    download.chart.warnings.push(format!(
        "The repository of the chart {} does not answer, so version {} comes from the cache, and \
         may have been published again since: {cause}",
        download.chart.name(),
        download.chart.version()
    ));
    Ok(download)
}

fn cache_for<'a>(helm: &'a Runner, source: &Source) -> Option<&'a Path> {
    // The default keyring can change behind our back, so what it verified is not remembered.
    if source.verify && source.keyring.is_empty() {
        return None;
    }
    helm.settings.cache.as_deref()
}

fn unpack(helm: &Runner, archive: Vec<u8>) -> Result<Download> {
    Ok(Download {
        chart: Chart::load(&write_archive(helm, &archive)?, false)?,
        archive: archive.into(),
    })
}

/// Puts an archive where this piece of work's Helm can read it.
pub(super) fn write_archive(helm: &Runner, archive: &[u8]) -> Result<PathBuf> {
    let file_name = format!("{}.tgz", sha256(archive));
    helm.scratch.write(&file_name, archive)
}

/// What the cache calls a remote chart.
struct Address {
    text: String,
    is_archive: bool,
    /// The login in the URL.
    login: String,
    /// When the user last updated the index of an alias, by which its ranges are resolved.
    index_time: Option<SystemTime>,
}

impl Address {
    fn of(helm: &Runner, source: &Source, remote: &Remote<'_>) -> Result<Self> {
        let mut index_time = None;
        let (text, url) = match remote {
            Remote::Registry(url) | Remote::Archive(url) => (url.without_login(), Some(url)),
            Remote::Repository(url) => {
                let text = format!("{} {}", url.without_login(), source.chart);
                (text, Some(url))
            }
            Remote::Alias(reference) => {
                let entry = repositories::entry_of(helm, reference)?;
                let index = fs::metadata(entry.index_file(helm));
                index_time = index.and_then(|index| index.modified()).ok();
                (format!("{} {reference}", entry.0["url"]), None)
            }
        };
        let login = url.and_then(|url| url.login()).unwrap_or_default();
        Ok(Self {
            text,
            is_archive: matches!(remote, Remote::Archive(_)),
            login: login.basic(),
            index_time,
        })
    }

    /// Whether it names one archive, with no need of a version.
    fn is_complete(&self) -> bool {
        self.is_archive || self.text.contains("@sha256:") || self.tag().is_some()
    }

    /// The version at the end of an OCI reference.
    fn tag(&self) -> Option<&str> {
        let (_, name) = self.text.strip_prefix("oci://")?.rsplit_once('/')?;
        let (_, tag) = name.split_once(':')?;
        range::is_exact(tag).then_some(tag)
    }

    /// Whether it names one archive, together with `version`, which may be a range.
    fn is_pinned(&self, version: &str) -> bool {
        self.is_complete() || range::is_exact(version)
    }

    /// A URL without the version in it, such as `latest.tgz`, is expected to change.
    fn always_gives(&self, version: &str) -> bool {
        !self.is_archive || self.text.contains(&format!("-{version}.tgz"))
    }

    /// Verified charts are kept apart for each keyring.
    fn cache_key(&self, source: &Source, version: &str) -> String {
        let version = if self.is_complete() {
            ""
        } else {
            version.trim().trim_start_matches('v')
        };
        let keyring = if source.verify {
            sha256(&source.keyring)
        } else {
            String::new()
        };
        format!("{}\n{version}\n{keyring}", self.text)
    }

    /// All that decides what a download gives, and whether it is refused.
    fn key_in_run(&self, helm: &Runner, source: &Source, version: &str) -> String {
        let repository = &source.repository;
        let mut range = None;
        if !self.is_pinned(version) {
            range = Some((source.devel, self.index_time));
        }
        let access = (
            (&self.login, &repository.username, &repository.password),
            (&repository.ca, &repository.certificate, &repository.key),
            source.plain_http,
            repositories::path_in(helm, "HELM_REGISTRY_CONFIG"),
            repositories::path_in(helm, "HELM_REPOSITORY_CONFIG"),
        );
        let chart = self.cache_key(source, version);
        sha256(format!("{chart}\n{range:?}\n{access:?}"))
    }
}

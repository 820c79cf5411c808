//! Gets a chart ready to render: from disk, from the cache, or by a download.

use std::path::Path;

use plugin_support::url;

use super::chart::Chart;
use super::digest::sha256;
use super::pull::pull;
use super::runner::Runner;
use super::source::{Dependencies, Place, Remote, Source};
use super::{cache, repositories};
use crate::error::{Context, Error, Result, fail};
use crate::programs::Version;
use crate::scratch::Scratch;

const FIRST_WITH_PLAIN_HTTP_DEPENDENCIES: Version = (3, 17, 0);

/// Held while a local chart is read: two resources may share a directory, and Helm rewrites
/// `charts/` in place.
static LOCAL_CHARTS: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

pub(super) async fn fetch(helm: &Runner, source: &Source) -> Result<Chart> {
    let name = url::display(&source.chart);
    load(helm, source)
        .await
        .context(format!("cannot load the chart {name}"))
}

async fn load(helm: &Runner, source: &Source) -> Result<Chart> {
    let chart = match source.place()? {
        Place::Local => load_local(helm, source).await?,
        Place::Remote(remote) => load_remote(helm, source, &remote).await?,
    };
    if chart.is_library() {
        fail!("library charts are not installable");
    }
    Ok(chart)
}

async fn load_local(helm: &Runner, source: &Source) -> Result<Chart> {
    let path = std::path::absolute(&source.chart).map_err(Error::new)?;
    if source.verify {
        verify(helm, &path, &source.keyring).await?;
    }
    let _only_one = LOCAL_CHARTS.lock().await;
    let chart = Chart::load(&path, true)?;
    let missing = chart.missing_dependencies()?;
    if missing.is_empty() {
        return Ok(chart);
    }
    let mut command = match source.dependencies {
        Dependencies::Update => helm.command("dependency update"),
        Dependencies::Build if chart.has_lock_file() => helm.command("dependency build"),
        Dependencies::Build | Dependencies::Require => fail!(
            "found in Chart.yaml, but missing in charts/ directory: {}; run `helm dependency \
             build`, or set dependencyUpdate",
            missing.join(", ")
        ),
    };
    if helm.program.version >= FIRST_WITH_PLAIN_HTTP_DEPENDENCIES {
        command.switch("plain-http", source.plain_http);
    }
    command.arg(&path);
    helm.output(&mut command)
        .await
        .context("cannot get its dependencies")?;
    Chart::load(&path, true)
}

async fn verify(helm: &Runner, archive: &Path, keyring: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let mut command = helm.command("verify");
    command.option("keyring", scratch.write_unless_empty("keyring", keyring)?);
    helm.output(command.arg(archive)).await?;
    Ok(())
}

async fn load_remote(helm: &Runner, source: &Source, remote: &Remote<'_>) -> Result<Chart> {
    let address = Address::of(helm, source, remote).await?;
    let cache = cache_for(helm, source);
    if let Some(cache) = cache
        && address.is_pinned(&source.version)
        && let Some(archive) = cache::get(cache, &address.cache_key(source, &source.version))
    {
        return unpack(helm, &archive);
    }

    let archive = pull(helm, source, remote).await?;
    let chart = unpack(helm, &archive)?;
    let version = chart.version();
    if let Some(cache) = cache
        && address.always_gives(&version)
    {
        // A cache that cannot be written only costs the next run a download.
        let _ = cache::put(cache, &address.cache_key(source, &version), &archive);
    }
    Ok(chart)
}

fn cache_for<'a>(helm: &'a Runner, source: &Source) -> Option<&'a Path> {
    // The default keyring can change behind our back, so what it verified is not remembered.
    if source.verify && source.keyring.is_empty() {
        return None;
    }
    helm.settings.cache.as_deref()
}

fn unpack(helm: &Runner, archive: &[u8]) -> Result<Chart> {
    let file_name = format!("{}.tgz", sha256(archive));
    let path = helm.scratch.write(&file_name, archive)?;
    Chart::load(&path, false)
}

/// What the cache calls a remote chart.
struct Address {
    text: String,
    is_archive: bool,
}

impl Address {
    async fn of(helm: &Runner, source: &Source, remote: &Remote<'_>) -> Result<Self> {
        let text = match remote {
            Remote::Registry(url) | Remote::Archive(url) => url.without_login(),
            Remote::Repository(url) => format!("{} {}", url.without_login(), source.chart),
            Remote::Alias(reference) => {
                let entry = repositories::entry_of(helm, reference).await?;
                format!("{} {reference}", entry["url"])
            }
        };
        Ok(Self {
            text,
            is_archive: matches!(remote, Remote::Archive(_)),
        })
    }

    /// Whether it names one archive, with no need of a version.
    fn is_complete(&self) -> bool {
        self.is_archive || self.text.contains("@sha256:")
    }

    /// Whether it names one archive, together with `version`, which may be a range.
    fn is_pinned(&self, version: &str) -> bool {
        self.is_complete() || semver::Version::parse(version.trim_start_matches('v')).is_ok()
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
            version.trim_start_matches('v')
        };
        let keyring = if source.verify {
            sha256(&source.keyring)
        } else {
            String::new()
        };
        format!("{}\n{version}\n{keyring}", self.text)
    }
}

//! Gets a chart on disk ready to render, with the dependencies that it asks for.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::chart::Chart;
use super::dependencies;
use super::library::LocalCharts;
use super::runner::Runner;
use super::source::{Dependencies, Source};
use super::staleness::{self, Reason, Stale};
use crate::error::{Context, Error, Result, fail};
use crate::files;
use crate::programs::Version;
use crate::scratch::Scratch;

const FIRST_WITH_PLAIN_HTTP_DEPENDENCIES: Version = (3, 17, 0);

pub(super) async fn load(helm: &Runner, source: &Source) -> Result<Chart> {
    let path = std::path::absolute(&source.chart).map_err(Error::new)?;
    if source.verify {
        verify(helm, &path, &source.keyring).await?;
    }
    let mut charts = helm.settings.charts.local().await;
    let mut supplier = Supplier {
        helm,
        source,
        charts: &mut charts,
    };
    if source.dependencies == Dependencies::Update {
        supplier.update_sources(&path, &mut Vec::new()).await?;
    }
    supplier.complete(&path).await
}

async fn verify(helm: &Runner, archive: &Path, keyring: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let mut command = helm.command("verify");
    command.option("keyring", scratch.write_unless_empty("keyring", keyring)?);
    helm.output(command.arg(archive)).await?;
    Ok(())
}

/// Fills the `charts/` of a directory.
struct Supplier<'a> {
    helm: &'a Runner,
    source: &'a Source,
    charts: &'a mut LocalCharts,
}

impl Supplier<'_> {
    /// The chart, once it has all the dependencies that the source lets us get.
    async fn complete(&mut self, path: &Path) -> Result<Chart> {
        let mut chart = self.charts.load(path)?;
        let missing = dependencies::missing(&chart)?;
        let stale = self.find_stale(&chart)?;
        let is_not_as_locked = |it: &Stale| matches!(it.reason, Reason::NotAsLocked(_));
        let needs_build = !missing.is_empty() || stale.iter().any(is_not_as_locked);
        match self.source.dependencies {
            Dependencies::Update if !missing.is_empty() || !stale.is_empty() => {
                self.update(&chart, &stale).await?;
            }
            Dependencies::Build if needs_build && chart.has_lock_file() => {
                self.run("dependency build", &chart).await?;
            }
            Dependencies::Build | Dependencies::Require if !missing.is_empty() => fail!(
                "found in Chart.yaml, but missing in charts/ directory: {}; run `helm dependency \
                 build`, or set dependencyUpdate",
                dependencies::names(&missing)
            ),
            _ => {
                let name = chart.name();
                chart.warnings.extend(stale.iter().map(|stale| {
                    format!(
                        "The chart {name} is used as it is, though {stale}. Run `helm dependency \
                         update` in its folder."
                    )
                }));
                return Ok(chart);
            }
        }
        self.charts.load(path)
    }

    /// Updates what is stale in the `file://` dependencies, at any depth. Helm packages them as it
    /// finds them.
    async fn update_sources(&mut self, path: &Path, seen: &mut Vec<PathBuf>) -> Result<()> {
        let chart = self.charts.load(path)?;
        for inner in self.sources(&chart)?.into_values() {
            if seen.contains(&inner.path) {
                continue;
            }
            seen.push(inner.path.clone());
            Box::pin(self.update_sources(&inner.path, seen)).await?;
            let stale = self.find_stale(&inner)?;
            if !stale.is_empty() {
                let updated = self.update(&inner, &stale).await;
                updated.context(inner.path.display())?;
            }
        }
        Ok(())
    }

    /// The chart in each `file://` folder that exists, by the path that is declared.
    fn sources(&mut self, chart: &Chart) -> Result<BTreeMap<String, Chart>> {
        let mut sources = BTreeMap::new();
        for dependency in dependencies::declared(chart)? {
            if let Some(folder) = dependency.folder()
                && let Ok(path) = chart.path.join(folder).canonicalize()
                && path.join("Chart.yaml").is_file()
            {
                let source = self.charts.load(&path).context(&dependency.repository)?;
                sources.insert(folder.to_owned(), source);
            }
        }
        Ok(sources)
    }

    /// An archive is as its author packaged it.
    fn find_stale(&mut self, chart: &Chart) -> Result<Vec<Stale>> {
        if !chart.path.is_dir() {
            return Ok(Vec::new());
        }
        let mut stale = staleness::find(chart, &self.sources(chart)?)?;
        if let Some(known) = self.charts.beyond_updating.get(&chart.path) {
            stale.retain(|it| !known.contains(it));
        }
        Ok(stale)
    }

    async fn update(&mut self, chart: &Chart, stale: &[Stale]) -> Result<()> {
        let is_unpacked = |it: &&Stale| matches!(it.reason, Reason::UnpackedOutOfRange(_));
        if let Some(folder) = stale.iter().find(is_unpacked) {
            fail!(
                "{folder}. Helm replaces only archives: remove that folder, or ask for its version"
            );
        }
        self.run("dependency update", chart).await?;
        // Helm does nothing for a chart whose last dependency is gone.
        for dropped in stale.iter().filter(|it| it.reason == Reason::Dropped) {
            let path = chart.path.join(&dropped.path);
            if path.exists() {
                fs::remove_file(&path).context(path.display())?;
            }
        }
        let updated = self.charts.load(&chart.path)?;
        let left = staleness::find(&updated, &self.sources(&updated)?)?;
        self.charts.beyond_updating.insert(updated.path, left);
        Ok(())
    }

    async fn run(&self, subcommand: &'static str, chart: &Chart) -> Result<()> {
        let own = own_archives(chart)?;
        let mut command = self.helm.command(subcommand);
        if self.helm.program.version >= FIRST_WITH_PLAIN_HTTP_DEPENDENCIES {
            command.switch("plain-http", self.source.plain_http);
        }
        let outcome = self.helm.output(command.arg(&chart.path)).await;
        for (path, content) in own.iter().filter(|(path, _)| !path.exists()) {
            fs::write(path, content).context(path.display())?;
        }
        outcome.context("cannot get its dependencies")?;
        Ok(())
    }
}

/// The archives that the user put in `charts/` and never declared. Helm renders them, but deletes
/// them when it gets the others.
fn own_archives(chart: &Chart) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let mut archives = Vec::new();
    // Where one is missing the official provider has Helm get them too, and deploys what is left.
    if !dependencies::missing(chart)?.is_empty() {
        return Ok(archives);
    }
    let mut listed = dependencies::declared(chart)?;
    listed.extend(dependencies::locked(chart)?);
    for subchart in dependencies::subcharts(chart)? {
        if subchart.is_archive() && !listed.iter().any(|it| it.name == subchart.name) {
            let path = chart.path.join(subchart.path);
            let content = files::read(&path).context(path.display())?;
            archives.push((path, content));
        }
    }
    Ok(archives)
}

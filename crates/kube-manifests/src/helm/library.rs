//! The charts that one run has loaded, so that resources that name the same chart share the work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{Mutex, MutexGuard};

use super::chart::Chart;
use super::loader::Stamp;
use super::staleness::Stale;
use crate::error::{Error, ErrorKind, Result};

/// The charts that one run has loaded. It holds no files.
#[derive(Default)]
pub struct Library {
    local: Mutex<LocalCharts>,
    downloads: Mutex<HashMap<String, Arc<Mutex<Outcome>>>>,
}

/// A downloaded chart, and the archive that it came in.
#[derive(Clone)]
pub(super) struct Download {
    pub chart: Chart,
    pub archive: Arc<[u8]>,
}

#[derive(Default)]
enum Outcome {
    #[default]
    Untried,
    Failed(Error, Instant),
    Done(Download),
}

impl Library {
    /// Hold this while a local chart is read: two resources may share a directory, and Helm
    /// rewrites `charts/` in place.
    pub(super) async fn local(&self) -> MutexGuard<'_, LocalCharts> {
        self.local.lock().await
    }

    /// What `download` gave for this key, the first time that it succeeded. Only that first caller
    /// gets its warnings. A failure is shared by those who were waiting for it.
    pub(super) async fn download_once(
        &self,
        key: String,
        download: impl Future<Output = Result<Download>>,
    ) -> Result<Download> {
        let asked = Instant::now();
        let slot = self.downloads.lock().await.entry(key).or_default().clone();
        let mut outcome = slot.lock().await;
        match &*outcome {
            Outcome::Done(done) => return Ok(done.clone()),
            Outcome::Failed(error, ended) if *ended > asked => return Err(error.clone()),
            Outcome::Failed(..) | Outcome::Untried => {}
        }
        let result = download.await;
        match &result {
            Ok(done) => {
                let mut kept = done.clone();
                kept.chart.warnings.clear();
                *outcome = Outcome::Done(kept);
            }
            Err(error) if error.kind() == ErrorKind::Cancelled => {}
            Err(error) => *outcome = Outcome::Failed(error.clone(), Instant::now()),
        }
        result
    }
}

/// The directories and archives that have been read.
#[derive(Default)]
pub(super) struct LocalCharts {
    loaded: HashMap<PathBuf, (Stamp, Chart)>,
    /// What an update of each directory left as it was, so that another would too.
    pub beyond_updating: HashMap<PathBuf, Vec<Stale>>,
}

impl LocalCharts {
    /// Reads a chart, unless none of its files has changed since the last time.
    pub(super) fn load(&mut self, path: &Path) -> Result<Chart> {
        let Some(stamp) = Stamp::of(path)? else {
            return Chart::load(path, true);
        };
        if let Some((known, chart)) = self.loaded.get(path)
            && *known == stamp
        {
            return Ok(chart.clone());
        }
        let chart = Chart::load(path, true)?;
        self.loaded.insert(path.to_owned(), (stamp, chart.clone()));
        Ok(chart)
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn a_local_chart_is_read_again_only_if_a_file_may_have_changed() {
        let dir = tempfile::tempdir().unwrap();
        let mut charts = LocalCharts::default();
        let mut write = |name: &str, text: &str, modified: SystemTime| {
            let path = dir.path().join(name);
            fs::write(&path, text).unwrap();
            let file = File::options().write(true).open(path).unwrap();
            file.set_modified(modified).unwrap();
            charts.load(dir.path()).unwrap()
        };
        let now = SystemTime::now();
        let ago = |minutes: u64| now - Duration::from_secs(60 * minutes);
        assert_eq!(write("Chart.yaml", "name: a", ago(2)).name(), "a");
        assert_eq!(write("Chart.yaml", "name: b", ago(2)).name(), "a");
        let edited = write("Chart.yaml", "name: c", ago(1));
        assert_eq!(edited.name(), "c");
        let added = write("values.yaml", "", ago(1));
        assert_ne!(added.checksum(), edited.checksum());
        // Two edits within one tick of the file system's clock.
        let soon = now + Duration::from_secs(60);
        assert_eq!(write("Chart.yaml", "name: d", soon).name(), "d");
        assert_eq!(write("Chart.yaml", "name: e", soon).name(), "e");
    }
}

//! Reads the files of a chart's directory or archive into memory, as Helm would.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use kube_yaml::MAX_BYTES;

use super::ignore::Ignore;
use crate::error::{Context, fail};
use crate::{Error, Result, files};

/// How deep directories and archives may nest in a chart. A loop of links ends here.
const MAX_NESTING: usize = 32;
/// The coarsest step of a file system's clock.
const CLOCK_TICK: Duration = Duration::from_secs(2);

/// The files by their paths within the chart. An archived subchart is unpacked under
/// `charts/<archive>/`.
pub(super) fn load_files(path: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut loader = Loader::default();
    if path.is_dir() {
        for (name, path) in list_files(path)? {
            loader.file(name, files::read(&path).context(path.display())?, 0)?;
        }
    } else {
        let archive = files::read(path)?;
        loader
            .archive(&archive, "", 0)
            .context("it is not a chart archive")?;
    }
    Ok(loader.files)
}

/// The name, size and time of each of a chart's files. While they stay the same, so does the chart.
#[derive(PartialEq)]
pub(super) struct Stamp(Vec<(String, u64, SystemTime)>);

impl Stamp {
    /// `None` if a file is so new that another edit could leave its time as it is.
    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        let mut files = vec![(String::new(), path.to_owned())];
        if path.is_dir() {
            files = list_files(path)?;
        }
        let settled = SystemTime::now() - CLOCK_TICK;
        let mut stamps = Vec::new();
        for (name, path) in files {
            let metadata = fs::metadata(&path).context(path.display())?;
            match metadata.modified() {
                Ok(time) if time < settled => stamps.push((name, metadata.len(), time)),
                _ => return Ok(None),
            }
        }
        Ok(Some(Self(stamps)))
    }
}

/// The files of a chart's directory, each with its name within the chart.
fn list_files(path: &Path) -> Result<Vec<(String, PathBuf)>> {
    let rules = fs::read_to_string(path.join(".helmignore")).unwrap_or_default();
    let mut files = Vec::new();
    walk(path, "", &Ignore::parse(&rules), &mut files)?;
    Ok(files)
}

fn walk(
    path: &Path,
    prefix: &str,
    ignore: &Ignore,
    files: &mut Vec<(String, PathBuf)>,
) -> Result<()> {
    check_nesting(prefix.matches('/').count(), prefix)?;
    for entry in fs::read_dir(path).context(path.display())? {
        let path = entry.context(path.display())?.path();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("{prefix}{file_name}");
        let is_directory = path.is_dir();
        if ignore.ignores(&name, is_directory) {
            continue;
        }
        if is_directory {
            walk(&path, &format!("{name}/"), ignore, files)?;
        } else if path.is_file() {
            files.push((name, path));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Loader {
    files: BTreeMap<String, Vec<u8>>,
    /// The size of all that has been read.
    bytes: usize,
}

impl Loader {
    /// Reads an archive into memory. Nothing in it is ever written to disk.
    fn archive(&mut self, bytes: &[u8], prefix: &str, depth: usize) -> Result<()> {
        check_nesting(depth, prefix)?;
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(bytes));
        for entry in archive.entries().map_err(Error::new)? {
            let entry = entry.map_err(Error::new)?;
            let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
            if entry.header().entry_type().is_file()
                && let Some((_top_folder, name)) = path.split_once('/')
            {
                let content = files::read_bounded(entry)?;
                self.file(format!("{prefix}{name}"), content, depth)?;
            }
        }
        Ok(())
    }

    fn file(&mut self, name: String, content: Vec<u8>, depth: usize) -> Result<()> {
        self.bytes += name.len() + content.len();
        if self.bytes > MAX_BYTES {
            fail!(
                "its files are larger than the limit of {} MiB; list what is not the chart in \
                 .helmignore",
                MAX_BYTES >> 20
            );
        }
        let folder = name.rsplit('/').nth(1);
        if folder == Some("charts") && name.ends_with(".tgz") {
            return self
                .archive(&content, &format!("{name}/"), depth + 1)
                .context(name);
        }
        self.files.insert(name, content);
        Ok(())
    }
}

fn check_nesting(depth: usize, prefix: &str) -> Result<()> {
    if depth > MAX_NESTING {
        fail!("{prefix} nests deeper than the limit of {MAX_NESTING} levels");
    }
    Ok(())
}

//! Reads the files of a chart's directory or archive into memory, as Helm would.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use kube_yaml::MAX_BYTES;

use super::ignore::Ignore;
use crate::error::{Context, fail};
use crate::{Error, Result, files};

/// How deep directories and archives may nest in a chart. A loop of links ends here.
const MAX_NESTING: usize = 32;

/// The files by their paths within the chart. An archived subchart is unpacked under
/// `charts/<archive>/`.
pub(super) fn load_files(path: &Path) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut loader = Loader::default();
    if path.is_dir() {
        let rules = fs::read_to_string(path.join(".helmignore")).unwrap_or_default();
        loader.directory(path, "", &Ignore::parse(&rules), 0)?;
    } else {
        let archive = files::read(path)?;
        loader
            .archive(&archive, "", 0)
            .context("it is not a chart archive")?;
    }
    Ok(loader.files)
}

#[derive(Default)]
struct Loader {
    files: BTreeMap<String, Vec<u8>>,
    /// The size of all that has been read.
    bytes: usize,
}

impl Loader {
    fn directory(
        &mut self,
        path: &Path,
        prefix: &str,
        ignore: &Ignore,
        depth: usize,
    ) -> Result<()> {
        check_nesting(depth, prefix)?;
        for entry in fs::read_dir(path).context(path.display())? {
            let path = entry.context(path.display())?.path();
            let name = format!(
                "{prefix}{}",
                path.file_name().unwrap_or_default().to_string_lossy()
            );
            if ignore.ignores(&name, path.is_dir()) {
                continue;
            }
            if path.is_dir() {
                self.directory(&path, &format!("{name}/"), ignore, depth + 1)?;
            } else if path.is_file() {
                self.file(name, files::read(&path).context(path.display())?, depth)?;
            }
        }
        Ok(())
    }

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

//! A chart on disk: its metadata, its files and their checksum.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use kube_types::Object as _;
use kube_yaml::MAX_BYTES;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::ignore::Ignore;
use crate::error::{Context, fail};
use crate::{Error, Manifest, Result, files};

/// How deep directories and archives may nest in a chart. A loop of links ends here.
const MAX_NESTING: usize = 32;

/// A chart that Helm can read without the network.
pub struct Chart {
    pub(super) path: PathBuf,
    pub(super) is_local: bool,
    metadata: Value,
    /// By path within the chart. An archived subchart is unpacked under `charts/<archive>/`.
    files: BTreeMap<String, Vec<u8>>,
}

impl Chart {
    /// Reads a directory or an archive.
    pub(super) fn load(path: &Path, is_local: bool) -> Result<Self> {
        let mut loader = Loader::default();
        if path.is_dir() {
            let ignore =
                Ignore::parse(&fs::read_to_string(path.join(".helmignore")).unwrap_or_default());
            loader.directory(path, "", &ignore, 0)?;
        } else {
            loader
                .archive(&files::read(path)?, "", 0)
                .context("it is not a chart archive")?;
        }
        let mut chart = Self {
            path: path.to_owned(),
            is_local,
            metadata: Value::Null,
            files: loader.files,
        };
        chart.metadata = chart
            .settings("Chart.yaml")?
            .ok_or_else(|| Error::new("it has no Chart.yaml"))?;
        Ok(chart)
    }

    fn settings(&self, name: &str) -> Result<Option<Value>> {
        self.files
            .get(name)
            .map(|bytes| kube_yaml::document(&String::from_utf8_lossy(bytes)).context(name))
            .transpose()
    }

    /// Its name.
    pub fn name(&self) -> String {
        scalar_text(&self.metadata["name"])
    }

    /// Its version.
    pub fn version(&self) -> String {
        scalar_text(&self.metadata["version"])
    }

    /// Whether its authors have deprecated it.
    pub fn is_deprecated(&self) -> bool {
        self.metadata["deprecated"] == true
    }

    /// Whether it is the user's own directory or archive, not a download.
    pub fn is_local(&self) -> bool {
        self.is_local
    }

    pub(super) fn is_library(&self) -> bool {
        self.metadata["type"] == "library"
    }

    pub(super) fn has_lock_file(&self) -> bool {
        self.files.keys().any(|name| is_lock_file(name))
    }

    /// Whether any of its files holds this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.files
            .values()
            .any(|content| String::from_utf8_lossy(content).contains(text))
    }

    /// Whether any of its files holds this text, with no lower-case letter after it.
    pub fn mentions_whole(&self, text: &str) -> bool {
        let holds = |file: &str| {
            file.split(text)
                .skip(1)
                .any(|rest| !rest.starts_with(char::is_lowercase))
        };
        self.files
            .values()
            .any(|content| holds(&String::from_utf8_lossy(content)))
    }

    /// The declared dependencies that are not in `charts/`.
    pub(super) fn missing_dependencies(&self) -> Result<Vec<String>> {
        let mut present = Vec::new();
        for name in self.files.keys() {
            if matches!(
                name.split('/').collect::<Vec<_>>()[..],
                ["charts", _, "Chart.yaml"]
            ) {
                present.extend(
                    self.settings(name)?
                        .map(|metadata| scalar_text(&metadata["name"])),
                );
            }
        }
        let requirements = self.settings("requirements.yaml")?.unwrap_or_default();
        let declared = requirements["dependencies"]
            .as_array()
            .or(self.metadata["dependencies"].as_array());
        let names = declared
            .into_iter()
            .flatten()
            .map(|dependency| scalar_text(&dependency["name"]));
        Ok(names.filter(|name| !present.contains(name)).collect())
    }

    /// The SHA-256 of its files' names and contents, in hex. Times, modes and lock files do not count.
    pub fn checksum(&self) -> String {
        let mut digest = Sha256::new();
        for (name, content) in self.files.iter().filter(|(name, _)| !is_lock_file(name)) {
            digest.update(format!("{name}\0{}\0", content.len()));
            digest.update(content);
        }
        hex::encode(digest.finalize())
    }

    /// The CRDs in its `crds/`, and in those of its subcharts, whose origins start with `charts/`.
    pub fn crds(&self) -> Result<Manifest> {
        let mut manifest = Manifest::default();
        for (name, content) in self.files.iter().filter(|(name, _)| is_crd_file(name)) {
            manifest.append(Manifest::parse(&String::from_utf8_lossy(content), name)?);
        }
        manifest.objects.retain(crate::Object::is_crd);
        Ok(manifest)
    }
}

/// `version: 1.0` is a number to YAML and a string to Helm.
fn scalar_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn is_lock_file(name: &str) -> bool {
    matches!(name, "Chart.lock" | "requirements.lock")
}

/// Whether a path within a chart is a manifest in its `crds/` or in a subchart's.
pub(super) fn is_crd_file(mut name: &str) -> bool {
    while let Some((_, inside)) = name
        .strip_prefix("charts/")
        .and_then(|rest| rest.split_once('/'))
    {
        name = inside;
    }
    name.starts_with("crds/")
        && [".yaml", ".yml", ".json"]
            .iter()
            .any(|it| name.to_ascii_lowercase().ends_with(it))
}

#[derive(Default)]
struct Loader {
    files: BTreeMap<String, Vec<u8>>,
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
            if let Some((_, name)) = path
                .split_once('/')
                .filter(|_| entry.header().entry_type().is_file())
            {
                self.file(
                    format!("{prefix}{name}"),
                    files::read_bounded(entry)?,
                    depth,
                )?;
            }
        }
        Ok(())
    }

    fn file(&mut self, name: String, content: Vec<u8>, depth: usize) -> Result<()> {
        self.bytes += name.len() + content.len();
        if self.bytes > MAX_BYTES {
            fail!(
                "its files are larger than the limit of {} MiB; list what is not the chart in .helmignore",
                MAX_BYTES >> 20
            );
        }
        if name.ends_with(".tgz") && name.rsplit('/').nth(1) == Some("charts") {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::write_atomically;

    #[test]
    fn the_checksum_covers_what_helm_loads() {
        let dir = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            write_atomically(&dir.path().join(name), text.as_bytes()).unwrap();
            Chart::load(dir.path(), true).unwrap()
        };
        write(
            "Chart.yaml",
            "name: a\nversion: 1.5\ndependencies: [{name: db}, {name: cache}]",
        );
        write(".helmignore", "# editors\n*.swp\n.git/\n/docs/*.md\n");
        let chart = write("charts/renamed/Chart.yaml", "name: db");
        assert_eq!(
            (chart.version(), chart.missing_dependencies().unwrap()),
            ("1.5".into(), vec!["cache".into()])
        );
        for ignored in [
            "templates/a.swp",
            ".git/HEAD",
            "docs/a.md",
            "templates/.draft",
            "Chart.lock",
        ] {
            assert_eq!(
                write(ignored, "x").checksum(),
                chart.checksum(),
                "{ignored}"
            );
        }
        let mut seen = vec![chart.checksum()];
        for loaded in [
            "templates/a.yaml",
            "values.yaml",
            "docs/deep/a.md",
            "charts/renamed/values.yaml",
        ] {
            let checksum = write(loaded, "x").checksum();
            assert!(!seen.contains(&checksum), "{loaded}");
            seen.push(checksum);
        }
    }

    #[test]
    fn crds_are_found_in_subcharts_but_not_in_templates() {
        let cases = [
            ("crds/a.yaml", true),
            ("charts/b/crds/c/a.json", true),
            ("templates/crds/a.yaml", false),
            ("crds/README.md", false),
        ];
        for (name, expected) in cases {
            assert_eq!(is_crd_file(name), expected, "{name}");
        }
    }
}

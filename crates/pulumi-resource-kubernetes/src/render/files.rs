//! The names of rendered files, and writing them so that only their owner can read them.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use kube_manifests::create_private_directory;
use kube_types::Object;
use serde_json::Value as Json;

/// CRDs get a folder that sorts first, so that `kubectl apply -R` creates them before their objects.
const FOLDERS: [&str; 2] = ["0-crd", "1-manifest"];

pub(super) fn path(directory: &Path, object: &Json) -> PathBuf {
    let namespace = Some(object.namespace())
        .filter(|namespace| !namespace.is_empty())
        .unwrap_or("default");
    let api_version = object.api_version().replace(['/', ':'], "_");
    let name = format!(
        "{api_version}-{}-{namespace}-{}.yaml",
        object.kind().to_lowercase(),
        object.name()
    );
    directory
        .join(FOLDERS[usize::from(!object.is_crd())])
        .join(name.chars().map(in_file_name).collect::<String>())
}

/// Escapes what would lead out of the folder, or what the system cannot store.
fn in_file_name(c: char) -> String {
    let is_special = matches!(c, '/' | '\\' | '%')
        || c.is_ascii_control()
        || (cfg!(windows) && ":*?\"<>|".contains(c));
    if is_special {
        format!("%{:02X}", u32::from(c))
    } else {
        c.to_string()
    }
}

/// The file appears whole or not at all, and takes the place of a link instead of following it.
pub(super) fn write(directory: &Path, path: &Path, text: &str) -> io::Result<()> {
    FOLDERS
        .iter()
        .try_for_each(|folder| create_private_directory(&directory.join(folder)))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(directory))?;
    file.write_all(text.as_bytes())?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path).or_else(|error| {
        if error.kind() == ErrorKind::NotFound {
            Ok(())
        } else {
            Err(error)
        }
    })
}

//! The names of rendered files, and writing them so that only their owner can read them.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use kube_manifests::create_private_directory;
use kube_types::Object;
use plugin_support::platform::restrict_to_user;
use serde_json::Value as Json;

use crate::model::scope::namespace_or;

/// CRDs get a folder that sorts first, so that `kubectl apply -R` creates them before their
/// objects.
const CRD_FOLDER: &str = "0-crd";
const MANIFEST_FOLDER: &str = "1-manifest";

pub(super) fn path(directory: &Path, object: &Json) -> PathBuf {
    let folder = if object.is_crd() {
        CRD_FOLDER
    } else {
        MANIFEST_FOLDER
    };
    let api_version = object.api_version().replace(['/', ':'], "_");
    let kind = object.kind().to_lowercase();
    let namespace = namespace_or(object, "default");
    let name = format!("{api_version}-{kind}-{namespace}-{}.yaml", object.name());
    directory.join(folder).join(escape(&name))
}

/// Percent-encodes what would lead out of the folder, and what the system cannot store.
fn escape(name: &str) -> String {
    let mut escaped = String::new();
    for c in name.chars() {
        let is_reserved_on_windows = cfg!(windows) && ":*?\"<>|".contains(c);
        if matches!(c, '/' | '\\' | '%') || c.is_ascii_control() || is_reserved_on_windows {
            escaped += &format!("%{:02X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// The file appears whole or not at all. It takes the place of a link, and does not follow it.
pub(super) fn write(directory: &Path, path: &Path, text: &str) -> io::Result<()> {
    create_private_directory(&directory.join(CRD_FOLDER))?;
    create_private_directory(&directory.join(MANIFEST_FOLDER))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(directory))?;
    restrict_to_user(file.path())?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

pub(super) fn remove(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

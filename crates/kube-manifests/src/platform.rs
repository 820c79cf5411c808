//! All that differs between Unix and other systems.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// A builder of temporary directories that only the user can enter.
pub(crate) fn private_directories<'a>() -> tempfile::Builder<'a, 'a> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder
}

/// Creates a directory, and any that are missing above it, so that only the user can enter them.
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Lets the user, and nobody else, run a file.
pub(crate) fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// The system's folder for settings, as Helm has it.
pub(crate) fn config_home() -> PathBuf {
    match env::consts::OS {
        "windows" => env::var_os("APPDATA").unwrap_or_default().into(),
        "macos" => home().join("Library/Preferences"),
        _ => home().join(".config"),
    }
}

/// The system's folder for caches, as Helm has it.
pub(crate) fn cache_home() -> PathBuf {
    match env::consts::OS {
        "windows" => env::var_os("TEMP").unwrap_or_default().into(),
        "macos" => home().join("Library/Caches"),
        _ => home().join(".cache"),
    }
}

fn home() -> PathBuf {
    env::home_dir().unwrap_or_default()
}

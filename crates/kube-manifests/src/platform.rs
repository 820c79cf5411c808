//! All that differs between Unix and other systems.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use plugin_support::platform::restrict_to_user;
use plugin_support::url::{self, Url};

/// Whether every such machine has `sh` and its usual tools.
pub(crate) const RUNS_SHELL_SCRIPTS: bool = cfg!(unix);

/// Whether a command line has room for flags of this length, beside a few paths. Windows allows
/// 32,767 characters in all.
pub(crate) fn has_room_for_flags(length: usize) -> bool {
    cfg!(unix) || length < 24_000
}

/// A temporary directory in `parent` that only the user can enter.
pub(crate) fn private_directory(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let directory = builder.prefix(prefix).tempdir_in(parent)?;
    restrict_to_user(directory.path())?;
    Ok(directory)
}

/// Creates a directory, if it is missing, so that only the user can enter it.
#[cfg(unix)]
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::DirBuilderExt;
    let mut builder = fs::DirBuilder::new();
    builder.mode(0o700).recursive(true).create(path)
}

/// Creates a directory, if it is missing, so that only the user can enter it.
#[cfg(windows)]
pub fn create_private_directory(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    fs::create_dir_all(path)?;
    restrict_to_user(path)
}

/// Lets the user, and nobody else, run a file.
#[cfg(unix)]
pub(crate) fn make_executable(path: &Path) -> io::Result<()> {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(windows)]
pub(crate) fn make_executable(path: &Path) -> io::Result<()> {
    restrict_to_user(path)
}

/// The file that a `file:` URL names.
pub(crate) fn file_of(url: Url<'_>) -> PathBuf {
    if cfg!(windows) {
        file_on_windows(url).into()
    } else {
        url::decode(url.path()).into()
    }
}

/// The drive may come after two slashes or three. Any other host has a shared folder.
fn file_on_windows(url: Url<'_>) -> String {
    let has_drive = |path: &str| path.get(1..2) == Some(":");
    let whole = url::decode(&format!("{}{}", url.host, url.path()));
    if has_drive(&whole) {
        return whole;
    }
    if !matches!(url.host, "" | "localhost") {
        return format!("//{whole}");
    }
    let path = &whole[url.host.len()..];
    match path.strip_prefix('/') {
        Some(rest) if has_drive(rest) => rest.to_owned(),
        _ => path.to_owned(),
    }
}

/// A path by which the user's other processes can read a file while this one has it open.
#[cfg(target_os = "linux")]
pub(crate) fn path_of_open_file(file: &fs::File) -> Option<PathBuf> {
    let process = Path::new("/proc").join(fs::read_link("/proc/self").ok()?);
    let path = process.join(format!("fd/{}", std::os::fd::AsRawFd::as_raw_fd(file)));
    // Some sandboxes cannot open a file again that has no name.
    fs::File::open(&path).is_ok().then_some(path)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn path_of_open_file(_file: &fs::File) -> Option<PathBuf> {
    None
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_url_on_windows_has_a_drive_or_a_host() {
        for (url, expected) in [
            ("file:///C:/my%20app/a.yaml", "C:/my app/a.yaml"),
            ("file:///c%3A/a.yaml", "c:/a.yaml"),
            ("file://localhost/C:/a.yaml", "C:/a.yaml"),
            ("file://C:/a.yaml", "C:/a.yaml"),
            (r"file://C:\app\a.yaml", r"C:\app\a.yaml"),
            ("file:///app/a.yaml", "/app/a.yaml"),
            ("file://server/share/a.yaml", "//server/share/a.yaml"),
            ("file://", ""),
        ] {
            assert_eq!(file_on_windows(Url::parse(url).unwrap()), expected, "{url}");
        }
    }
}

//! Where the checkout and the inputs beside it are.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The root of the repository.
pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("this crate is two folders deep")
        .to_owned()
}

/// A file or folder under `<checkout>/../shared`, which holds real inputs that are not ours to
/// commit.
///
/// When it is absent this says that the test is skipped, and the test should return:
///
/// ```no_run
/// let Some(manifest) = testbed::shared("corpus/manifests/argo-cd.yaml") else { return };
/// ```
pub fn shared(path: &str) -> Option<PathBuf> {
    let path = checkout().join("../shared").join(path);
    let found = path.canonicalize().ok();
    if found.is_none() {
        let thread = std::thread::current();
        announce(&format!(
            "skipping {}: {} is absent",
            thread.name().unwrap_or("a test"),
            path.display()
        ));
    }
    found
}

/// Copies the contents of the folder `from` into `to`, which is created if need be.
pub fn copy_dir(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_dir(&entry.path(), &target)?;
        } else {
            // Not `fs::copy`: the copy of a read-only file must be writable.
            fs::write(target, fs::read(entry.path())?)?;
        }
    }
    Ok(())
}

/// Prints a line that the test harness does not capture.
pub(crate) fn announce(message: &str) {
    let _ = writeln!(io::stderr(), "{message}");
}

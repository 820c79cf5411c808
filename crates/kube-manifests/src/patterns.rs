//! The files that a glob pattern matches.
//!
//! The syntax is that of Go's `filepath.Glob`, in which `*` matches dotfiles but not `/`. In
//! addition, `**` between two slashes matches any number of folders. On Windows a backslash is a
//! slash, and escapes nothing.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::path::{Path, PathBuf};

use plugin_support::platform::with_slashes;
use plugin_support::url::Url;

use crate::error::Context;
use crate::{Result, go_glob};

const ANY_DEPTH: &str = "**";

/// The files that `entry` matches, sorted, if it has an unescaped `*`, `?` or `[`. Otherwise
/// `entry` itself.
pub fn expand(entry: &str) -> Result<Vec<String>> {
    if !is_pattern(entry) {
        return Ok(vec![entry.to_owned()]);
    }
    let mut pattern = with_slashes(entry);
    if pattern.rsplit('/').next() == Some(ANY_DEPTH) {
        pattern += "/*";
    }
    let paths = find("", &pattern).context(format!("cannot expand {entry}"))?;
    let files = paths.iter().filter(|path| !path.is_dir());
    Ok(files.map(|it| it.to_string_lossy().into_owned()).collect())
}

/// The files that `entry` matches only because `**` is more than one `*`.
pub fn at_other_depths(entry: &str) -> Result<Vec<String>> {
    if !is_pattern(entry) || split_at_any_depth(&with_slashes(entry)).is_none() {
        return Ok(Vec::new());
    }
    let at_one_depth = HashSet::<String>::from_iter(expand(&entry.replace(ANY_DEPTH, "*"))?);
    let mut files = expand(entry)?;
    files.retain(|file| !at_one_depth.contains(file));
    Ok(files)
}

/// Whether any folder exists in which `pattern` would look for files.
pub fn has_folder(pattern: &str) -> Result<bool> {
    let slashed = with_slashes(pattern);
    let Some((folder, _)) = slashed.rsplit_once('/') else {
        return Ok(true);
    };
    let found = find("", folder).context(format!("cannot expand {pattern}"))?;
    Ok(folder.is_empty() || found.iter().any(|path| is_folder(path)))
}

fn is_pattern(entry: &str) -> bool {
    go_glob::translate(entry).has_wildcard && Url::parse(entry).is_none()
}

/// The empty path is the working folder.
fn is_folder(path: &Path) -> bool {
    Path::new(".").join(path).is_dir()
}

/// What comes before the first `**`, with its slash, and what comes after it, without.
fn split_at_any_depth(pattern: &str) -> Option<(&str, &str)> {
    let mut start = 0;
    for part in pattern.split_inclusive('/') {
        if part.trim_end_matches('/') == ANY_DEPTH {
            return Some((&pattern[..start], &pattern[start + part.len()..]));
        }
        start += part.len();
    }
    None
}

/// The files and folders that `pattern` matches, starting from `base`.
fn find(base: impl AsRef<Path>, pattern: &str) -> Result<BTreeSet<PathBuf>> {
    let Some((before, after)) = split_at_any_depth(pattern) else {
        return find_at_one_depth(base.as_ref(), pattern);
    };
    let mut found = BTreeSet::new();
    for top in find_at_one_depth(base.as_ref(), before)? {
        for folder in folders_from(top)? {
            found.extend(find(folder, after)?);
        }
    }
    Ok(found)
}

fn find_at_one_depth(base: &Path, pattern: &str) -> Result<BTreeSet<PathBuf>> {
    if pattern.is_empty() {
        return Ok(BTreeSet::from([base.to_owned()]));
    }
    let mut whole = glob::Pattern::escape(&base.to_string_lossy());
    if !whole.is_empty() && !whole.ends_with(std::path::is_separator) {
        whole.push('/');
    }
    whole += &go_glob::translate(pattern).pattern;
    let paths = glob::glob(&whole)
        .map_err(|error| error.msg)
        .context("the pattern is malformed")?;
    paths.map(|it| it.context("cannot list a folder")).collect()
}

/// A folder and all those below it. Each comes once, however many links lead to it.
fn folders_from(top: PathBuf) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = VecDeque::from([top]);
    while let Some(path) = pending.pop_front() {
        if !is_folder(&path) {
            continue;
        }
        let real = Path::new(".").join(&path).canonicalize();
        if seen.insert(real.context(path.display())?) {
            pending.extend(find_at_one_depth(&path, "*")?);
            folders.push(path);
        }
    }
    Ok(folders)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree() -> (tempfile::TempDir, String) {
        let dir = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(dir.path().join("sub/deep")).unwrap();
        for name in [
            "b.yaml",
            "a.yaml",
            ".hidden.yaml",
            "sub/c.yaml",
            "sub/deep/d.yaml",
        ] {
            std::fs::write(dir.path().join(name), "").unwrap();
        }
        #[cfg(unix)]
        for link in ["sub/up", "sub/deep/up"] {
            std::os::unix::fs::symlink(".", dir.path().join(link)).unwrap();
        }
        let root = format!("{}/", dir.path().display());
        (dir, root)
    }

    #[test]
    fn globs_follow_go_and_two_stars_match_any_depth() {
        let (_dir, root) = tree();
        let cases: [(&str, &[&str]); 10] = [
            ("*.yaml", &[".hidden.yaml", "a.yaml", "b.yaml"]),
            (
                "**/[a-d].yaml",
                &["a.yaml", "b.yaml", "sub/c.yaml", "sub/deep/d.yaml"],
            ),
            ("sub/**", &["sub/c.yaml", "sub/deep/d.yaml"]),
            ("**/deep/**/*.yaml", &["sub/deep/d.yaml"]),
            ("sub/**.yaml", &["sub/c.yaml"]),
            ("gone/**/*.yaml", &[]),
            ("sub/*", &["sub/c.yaml"]),
            ("[^a].yaml", &["b.yaml"]),
            ("*.toml", &[]),
            ("missing.yaml", &["missing.yaml"]),
        ];
        for (pattern, expected) in cases {
            let found = expand(&format!("{root}{pattern}")).unwrap();
            let found = Vec::from_iter(found.iter().map(|path| with_slashes(&path[root.len()..])));
            assert_eq!(found, expected, "{pattern}");
        }
        assert_eq!(
            expand("https://example.test/a?b").unwrap(),
            ["https://example.test/a?b"]
        );
        assert!(expand("[a").unwrap_err().message().contains("malformed"));
    }

    #[cfg(unix)]
    #[test]
    fn a_backslash_escapes() {
        let (dir, root) = tree();
        for name in ["*.json", "a.json"] {
            std::fs::write(dir.path().join(name), "").unwrap();
        }
        let found = expand(&format!("{root}\\*.js?n")).unwrap();
        assert_eq!(found, [format!("{root}*.json")]);
    }

    #[test]
    fn a_folder_may_be_a_pattern_too() {
        let (_dir, root) = tree();
        for (pattern, expected) in [
            ("sub/*.toml", true),
            ("*/deep/*.toml", true),
            ("sub/deep/**/*.toml", true),
            ("gone/*.yaml", false),
            ("gone/**", false),
            ("gone/**/*.yaml", false),
            ("*/gone/*.yaml", false),
            ("a.yaml/*", false),
        ] {
            let found = has_folder(&format!("{root}{pattern}")).unwrap();
            assert_eq!(found, expected, "{pattern}");
        }
    }
}

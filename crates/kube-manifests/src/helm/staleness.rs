//! Whether a chart's `charts/` still holds what its `Chart.yaml` and its lock file ask for.
//!
//! Helm asks only whether a chart of each name is there.

use std::collections::BTreeMap;
use std::fmt;

use super::chart::Chart;
use super::dependencies::{self, Dependency, Subchart};
use super::package::is_package_of;
use crate::Result;

/// An entry of `charts/` that is out of date.
#[derive(Debug, PartialEq)]
pub(super) struct Stale {
    pub path: String,
    pub reason: Reason,
}

#[derive(Debug, PartialEq)]
pub(super) enum Reason {
    /// Its version is outside this range of `Chart.yaml`.
    OutOfRange(String),
    /// The same, for a folder, which Helm does not replace.
    UnpackedOutOfRange(String),
    /// The lock file has this other version.
    NotAsLocked(String),
    /// `Chart.yaml` names another repository than the lock file.
    Moved,
    /// It is not a package of what is now in this folder.
    Edited(String),
    /// There are more versions of it than are asked for.
    Surplus,
    /// The lock file has it, and `Chart.yaml` does not.
    Dropped,
}

impl fmt::Display for Stale {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.path)?;
        match &self.reason {
            Reason::OutOfRange(range) | Reason::UnpackedOutOfRange(range) => {
                write!(f, "is not of version {range}, which the chart asks for")
            }
            Reason::NotAsLocked(version) => {
                write!(f, "is not of version {version}, which the lock file has")
            }
            Reason::Moved => write!(f, "is from a repository that the chart no longer names"),
            Reason::Edited(folder) => write!(f, "differs from its source, {folder}"),
            Reason::Surplus => write!(f, "is there beside another version of itself"),
            Reason::Dropped => write!(f, "is no longer a dependency"),
        }
    }
}

/// `sources` has the chart in each `file://` folder that exists, by the path that is declared.
pub(super) fn find(chart: &Chart, sources: &BTreeMap<String, Chart>) -> Result<Vec<Stale>> {
    let declared = dependencies::declared(chart)?;
    let locked = dependencies::locked(chart)?;
    let subcharts = dependencies::subcharts(chart)?;
    let mut stale = Vec::new();
    for wanted in declared.iter().filter(|it| !it.repository.is_empty()) {
        let mut copies: Vec<_> = subcharts
            .iter()
            .filter(|copy| copy.name == wanted.name)
            .collect();
        // The one that Helm would use comes first.
        copies.sort_by_key(|copy| (!wanted.allows(&copy.version), !copy.is_archive()));
        let Some(copy) = copies.first() else {
            continue;
        };
        let reason = match wanted.folder() {
            None => against_range(wanted, copy).or_else(|| against_lock(wanted, &copies, &locked)),
            Some(folder) => match sources.get(folder) {
                Some(source) => against_source(chart, wanted, copy, source)?,
                None => None,
            },
        };
        stale.extend(reason.map(|reason| Stale {
            path: copy.path.clone(),
            reason,
        }));
    }
    stale.extend(left_over(&subcharts, &declared, &locked));
    Ok(stale)
}

fn against_range(wanted: &Dependency, copy: &Subchart) -> Option<Reason> {
    if wanted.allows(&copy.version) {
        None
    } else if copy.is_archive() {
        Some(Reason::OutOfRange(wanted.version.clone()))
    } else {
        Some(Reason::UnpackedOutOfRange(wanted.version.clone()))
    }
}

fn against_lock(
    wanted: &Dependency,
    copies: &[&Subchart],
    locked: &[Dependency],
) -> Option<Reason> {
    if !copies.iter().all(|copy| copy.is_archive()) {
        return None;
    }
    // An entry that the range has left behind says nothing of what is wanted.
    let entries: Vec<_> = locked
        .iter()
        .filter(|entry| entry.name == wanted.name && wanted.allows(&entry.version))
        .collect();
    let first = entries.first()?;
    let is_present = |entry: &&Dependency| copies.iter().any(|copy| entry.allows(&copy.version));
    if !entries.iter().any(is_present) {
        return Some(Reason::NotAsLocked(first.version.clone()));
    }
    // The lock file has the URL where the chart has an alias.
    let is_url = |it: &Dependency| it.repository.contains("://");
    let url = |it: &Dependency| it.repository.trim_end_matches('/').to_owned();
    let is_elsewhere = |entry: &&Dependency| is_url(entry) && url(entry) != url(wanted);
    (is_url(wanted) && entries.iter().all(is_elsewhere)).then_some(Reason::Moved)
}

fn against_source(
    chart: &Chart,
    wanted: &Dependency,
    copy: &Subchart,
    source: &Chart,
) -> Result<Option<Reason>> {
    let can_be_packaged = wanted.allows(&source.version());
    if !copy.is_archive() {
        // The folder may be its own source, and is then what the user means.
        return Ok(against_range(wanted, copy).filter(|_| can_be_packaged));
    }
    if !can_be_packaged {
        return Ok(against_range(wanted, copy));
    }
    if is_package_of(&chart.subchart(&copy.path)?, source)? {
        return Ok(None);
    }
    Ok(Some(Reason::Edited(wanted.repository.clone())))
}

/// The archives that an earlier update brought. One that neither file lists is the user's own.
fn left_over(subcharts: &[Subchart], declared: &[Dependency], locked: &[Dependency]) -> Vec<Stale> {
    let archives = || subcharts.iter().filter(|it| it.is_archive());
    let mut stale = Vec::new();
    for archive in archives() {
        let versions = archives().filter(|it| it.name == archive.name).count();
        let wanted = declared.iter().filter(|it| it.name == archive.name).count();
        let was_wanted = locked.iter().any(|it| it.name == archive.name);
        let is_kept = |it: &Dependency| it.name == archive.name && it.repository.is_empty();
        let is_allowed = |it: &Dependency| it.name == archive.name && it.allows(&archive.version);
        // Two aliases may have come to want one version. Helm would render the other too.
        let is_surplus = versions > wanted || (versions > 1 && !declared.iter().any(is_allowed));
        let reason = match wanted {
            0 if was_wanted => Reason::Dropped,
            1.. if is_surplus && !declared.iter().any(is_kept) => Reason::Surplus,
            _ => continue,
        };
        stale.push(Stale {
            path: archive.path.clone(),
            reason,
        });
    }
    stale
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reasons(declared: &str, locked: &str, present: &[(&str, &str)]) -> Vec<Reason> {
        let list = |entries: &str| format!("name: app\ndependencies: [{entries}]");
        let mut files = vec![
            ("Chart.yaml".to_owned(), list(declared)),
            ("Chart.lock".to_owned(), list(locked)),
        ];
        for (entry, version) in present {
            let metadata = format!("name: db\nversion: {version}");
            files.push((format!("charts/{entry}/Chart.yaml"), metadata));
        }
        let stale = find(&Chart::of_texts(files), &BTreeMap::new()).unwrap();
        stale.into_iter().map(|it| it.reason).collect()
    }

    #[test]
    fn archives_are_held_against_the_range_and_the_lock_file() {
        let db = |version: &str| format!("{{name: db, version: '{version}', repository: 'x://a'}}");
        let old = [("old.tgz", "1.0.0")];
        let both = [old[0], ("new.tgz", "2.0.0")];
        let (one, two) = (db("1.0.0"), db("2.0.0"));
        let pair = format!("{one}, {two}");
        let two_is_wanted = || vec![Reason::OutOfRange("2.0.0".into())];
        let cases: [(&str, &str, &[_], Vec<Reason>); 16] = [
            (&one, &one, &old, vec![]),
            (&db("^1"), "", &old, vec![]),
            (&db(""), "", &old, vec![]),
            (&one, &two, &old, vec![]),
            (&pair, &pair, &both, vec![]),
            ("", "", &old, vec![]),
            (&one.replace("x://a", "@alias"), &one, &old, vec![]),
            ("{name: db, version: 2.0.0}", "", &[("db", "1.0.0")], vec![]),
            (&two, &one, &old, two_is_wanted()),
            (&pair, &one, &old, two_is_wanted()),
            (
                &db("^1"),
                &db("1.1.0"),
                &old,
                vec![Reason::NotAsLocked("1.1.0".into())],
            ),
            (&one.replace("//a", "//b"), &one, &old, vec![Reason::Moved]),
            (&two, &two, &both, vec![Reason::Surplus, Reason::Surplus]),
            (
                &format!("{two}, {two}"),
                &pair,
                &both,
                vec![Reason::Surplus],
            ),
            ("", &one, &old, vec![Reason::Dropped]),
            (
                &two,
                "",
                &[("db", "1.0.0")],
                vec![Reason::UnpackedOutOfRange("2.0.0".into())],
            ),
        ];
        for (declared, locked, present, expected) in cases {
            let found = reasons(declared, locked, present);
            assert_eq!(found, expected, "{declared}; {locked}; {present:?}");
        }
    }
}

//! Ranges of versions, as Helm reads them. They differ from Cargo's: a bare version is exact, and
//! there are `||`, `!=` and `1.2 - 1.4`.

use std::cmp::Ordering;

use semver::{Prerelease, Version};

const OPERATOR_SIGNS: [char; 6] = ['=', '!', '<', '>', '~', '^'];
const WILDCARDS: [&str; 3] = ["x", "X", "*"];

/// Whether the text names one version, and is not a range.
pub(super) fn is_exact(range: &str) -> bool {
    Version::parse(range.trim().trim_start_matches('v')).is_ok()
}

/// Whether `version` is in `range`. `None` if either is malformed.
pub(super) fn allows(range: &str, version: &str) -> Option<bool> {
    let version = Bound::parse(version)?.version;
    let mut is_allowed = false;
    for alternative in range.split("||") {
        let terms = terms(alternative)?;
        let takes_prereleases = terms.iter().any(|(_, bound)| !bound.version.pre.is_empty());
        let mut holds = version.pre.is_empty() || takes_prereleases;
        for (operator, bound) in &terms {
            holds &= bound.admits(operator, &version)?;
        }
        is_allowed |= holds;
    }
    Some(is_allowed)
}

/// The operators and versions of a range with no `||`, which must all hold.
fn terms(text: &str) -> Option<Vec<(String, Bound)>> {
    let mut terms: Vec<(String, Bound)> = Vec::new();
    let mut operator = String::new();
    for word in text.replace(',', " ").split_whitespace() {
        if word == "-" {
            terms.last_mut()?.0 = ">=".into();
            operator = "<=".into();
            continue;
        }
        let version = word.trim_start_matches(OPERATOR_SIGNS);
        operator += &word[..word.len() - version.len()];
        if !version.is_empty() {
            terms.push((std::mem::take(&mut operator), Bound::parse(version)?));
        }
    }
    (!terms.is_empty() && operator.is_empty()).then_some(terms)
}

/// A version whose last numbers may be wildcards, or left out.
struct Bound {
    /// With 0 for each number that is not given.
    version: Version,
    /// How many numbers are given.
    given: usize,
}

impl Bound {
    fn parse(text: &str) -> Option<Self> {
        let without_build = text.trim_start_matches('v').split('+').next()?;
        let (core, prerelease) = without_build.split_once('-').unwrap_or((without_build, ""));
        let mut numbers = [0; 3];
        let mut given = 0;
        for part in core.split('.').take_while(|part| !WILDCARDS.contains(part)) {
            *numbers.get_mut(given)? = part.parse().ok()?;
            given += 1;
        }
        let mut version = Version::new(numbers[0], numbers[1], numbers[2]);
        version.pre = Prerelease::new(prerelease).ok()?;
        Some(Self { version, given })
    }

    fn admits(&self, operator: &str, version: &Version) -> Option<bool> {
        let own = numbers(&self.version);
        let shares = |count: usize| numbers(version)[..count] == own[..count];
        let is_at_least = *version >= self.version;
        let order = match self.given {
            3 => version.cmp(&self.version),
            given => numbers(version)[..given].cmp(&own[..given]),
        };
        Some(match operator {
            "" | "=" => is_at_least && order == Ordering::Equal,
            "!=" => order != Ordering::Equal,
            ">" => order == Ordering::Greater,
            "<=" | "=<" => order != Ordering::Greater,
            ">=" | "=>" => is_at_least,
            "<" => !is_at_least,
            "~" | "~>" => is_at_least && shares(self.given.min(2)),
            "^" => {
                let leading_zeros = own.iter().take_while(|number| **number == 0).count();
                is_at_least && shares(self.given.min(leading_zeros + 1))
            }
            _ => return None,
        })
    }
}

fn numbers(version: &Version) -> [u64; 3] {
    [version.major, version.minor, version.patch]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_they_mean_to_helm() {
        for (range, inside, outside) in [
            ("1.2.3", "v1.2.3+build", "1.2.4"),
            ("= v1.2.3", "1.2.3", "1.2.3-rc.1"),
            ("1.2", "1.2.9", "1.3.0"),
            ("1.x.x", "1.9.0", "2.0.0"),
            ("*", "7.0.0", "7.0.0-rc.1"),
            ("2.x.x-0", "2.1.0-rc.1", "3.0.0"),
            ("~1.2.3", "1.2.9", "1.3.0"),
            ("~> 1", "1.9", "2"),
            ("^1.2.3", "1.9.0", "1.2.2"),
            ("^0.2.3", "0.2.9", "0.3.0"),
            ("^0.0.3", "0.0.3", "0.0.4"),
            ("^0", "0.9.0", "1.0.0"),
            (">1.2", "1.3.0", "1.2.9"),
            ("<=1.2", "1.2.9", "1.3.0"),
            (">= 1.0.0, <2", "1.5.0", "2.0.0"),
            (">=1 !=1.5.x", "1.6.0", "1.5.2"),
            ("1.2 - 1.4.5", "1.4.5", "1.4.6"),
            ("^1 || ^3", "3.1.0", "2.0.0"),
            (">0.0.0-0", "1.0.0-rc.1", "0.0.0-0"),
        ] {
            assert_eq!(allows(range, inside), Some(true), "{range} {inside}");
            assert_eq!(allows(range, outside), Some(false), "{range} {outside}");
        }
        for range in ["", "latest", "1.2.3.4", ">=", "- 1", "<>1"] {
            assert_eq!(allows(range, "1.0.0"), None, "{range}");
        }
    }
}

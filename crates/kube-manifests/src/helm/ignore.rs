//! `.helmignore`: the files of a chart's directory that are not part of the chart.

use glob::{MatchOptions, Pattern};

use crate::go_glob;

/// Helm always ignores these.
const HIDDEN_TEMPLATES: &str = "templates/.?*";

pub(super) struct Ignore(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    negated: bool,
    directories_only: bool,
    /// Whether the pattern is for the whole path, not the last name in it.
    anchored: bool,
}

impl Ignore {
    /// A malformed rule is left for Helm to report.
    pub(super) fn parse(text: &str) -> Self {
        let without_byte_order_mark = text.trim_start_matches('\u{feff}');
        let rules = without_byte_order_mark
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .chain([HIDDEN_TEMPLATES])
            .filter_map(Rule::parse);
        Self(rules.collect())
    }

    /// Unlike in Git, a negated rule ignores everything that it does not match.
    pub(super) fn ignores(&self, path: &str, is_directory: bool) -> bool {
        self.0
            .iter()
            .any(|rule| rule.matches(path, is_directory) != rule.negated)
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        let body = line.strip_prefix('!').unwrap_or(line);
        let body = body.strip_suffix('/').unwrap_or(body);
        let glob = go_glob::translate(body.strip_prefix('/').unwrap_or(body));
        Some(Self {
            pattern: Pattern::new(&glob.pattern).ok()?,
            negated: line.starts_with('!'),
            directories_only: line.ends_with('/'),
            anchored: body.contains('/'),
        })
    }

    fn matches(&self, path: &str, is_directory: bool) -> bool {
        let subject = if self.anchored {
            path
        } else {
            path.rsplit('/').next().unwrap_or(path)
        };
        let options = MatchOptions {
            require_literal_separator: true,
            ..MatchOptions::new()
        };
        (is_directory || !self.directories_only) && self.pattern.matches_with(subject, options)
    }
}

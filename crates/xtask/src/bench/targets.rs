//! The figures that the project holds itself to, and whether a run meets them.

use super::trial::{Role, Trial, number};

/// The most that one of our figures may be.
enum Limit {
    Fixed(f64),
    /// The official provider's figure, divided by this.
    Fraction(f64),
    TimesOfficial(f64),
    TimesFloor(f64),
    /// A multiple of another figure of ours, and what the table calls that figure.
    TimesOwn(&'static str, f64, &'static str),
}

use Limit::{Fixed, Fraction, TimesFloor, TimesOfficial, TimesOwn};

struct Target {
    title: &'static str,
    scenario: &'static str,
    /// One of the figures that the scenario records.
    figure: &'static str,
    limit: Limit,
}

const TARGETS: &[Target] = &[
    Target {
        title: "Start to first previewed Create, ms",
        scenario: "startup",
        figure: "wall time, ms",
        limit: Fraction(10.0),
    },
    Target {
        title: "20 apps: up, s",
        scenario: "apps",
        figure: "up: wall time, s",
        limit: Fraction(5.0),
    },
    Target {
        title: "20 apps with probes, real node: up, s",
        scenario: "node",
        figure: "up with probes: wall time, s",
        limit: Fraction(3.0),
    },
    Target {
        title: "20 apps, 80 ms away: up, s",
        scenario: "distance",
        figure: "up: wall time, s",
        limit: Fraction(12.0),
    },
    Target {
        title: "20 apps, 80 ms away: preview of an edit, s",
        scenario: "distance",
        figure: "preview of an edit: wall time, s",
        limit: TimesOfficial(0.75),
    },
    Target {
        title: "20 apps, 80 ms away: update, s",
        scenario: "distance",
        figure: "update: wall time, s",
        limit: TimesOfficial(0.7),
    },
    Target {
        title: "20 apps, 80 ms away: refresh, s",
        scenario: "distance",
        figure: "refresh: wall time, s",
        limit: TimesOfficial(0.4),
    },
    Target {
        title: "20 apps, 80 ms away: destroy, s",
        scenario: "distance",
        figure: "destroy: wall time, s",
        limit: TimesOfficial(0.6),
    },
    Target {
        title: "Argo CD: up, s",
        scenario: "argo-cd",
        figure: "up: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "100 ConfigMaps: peak memory, MiB",
        scenario: "configmaps",
        figure: "up: plugin peak memory, MiB",
        limit: Fraction(12.0),
    },
    Target {
        title: "100 ConfigMaps: preview, s",
        scenario: "preview",
        figure: "preview: wall time, s",
        limit: TimesFloor(1.05),
    },
    Target {
        title: "The same, on the official state, s",
        scenario: "preview",
        figure: "preview of the official state: wall time, s",
        limit: TimesFloor(1.05),
    },
    Target {
        title: "100 ConfigMaps: requests to refresh",
        scenario: "configmaps",
        figure: "refresh: API requests",
        limit: Fixed(105.0),
    },
    Target {
        title: "100 ConfigMaps: requests to destroy",
        scenario: "configmaps",
        figure: "destroy: API requests",
        limit: Fixed(210.0),
    },
    Target {
        title: "Prometheus CRDs: peak memory, MiB",
        scenario: "prometheus",
        figure: "up: plugin peak memory, MiB",
        limit: Fraction(4.0),
    },
    Target {
        title: "Prometheus CRDs: plugin CPU in preview, s",
        scenario: "prometheus",
        figure: "preview: plugin CPU, s",
        limit: Fraction(10.0),
    },
    Target {
        title: "Prometheus CRDs: parsing, ms",
        scenario: "yaml",
        figure: "parse, ms",
        limit: Fixed(100.0),
    },
    Target {
        title: "Prometheus CRDs: an extension's schema, ms",
        scenario: "extension",
        figure: "from the manifest, ms",
        limit: Fixed(300.0),
    },
    Target {
        title: "500 objects: adoption in one command, s",
        scenario: "adoption",
        figure: "converter: wall time, s",
        limit: TimesOwn("list: wall time, s", 2.0, "a ready-made list"),
    },
    Target {
        title: "1,000 ConfigMaps: plugin CPU, s",
        scenario: "scale",
        figure: "up 1000: plugin CPU, s",
        limit: TimesOwn("up 100: plugin CPU, s", 11.0, "that of 100"),
    },
    Target {
        title: "1,000 ConfigMaps: peak memory, MiB",
        scenario: "scale",
        figure: "up 1000: plugin peak memory, MiB",
        limit: Fixed(40.0),
    },
    Target {
        title: "10 × a Deployment's pods: × CPU",
        scenario: "pods",
        figure: "Pods of a Deployment: ratio",
        limit: Fixed(15.0),
    },
    Target {
        title: "2,000 pods: plugin CPU, ms",
        scenario: "pods",
        figure: "Pods of a Deployment: 2000, ms",
        limit: TimesOfficial(1.0),
    },
    Target {
        title: "Binary, MiB",
        scenario: "startup",
        figure: "binary, MiB",
        limit: Fixed(20.0),
    },
    Target {
        title: "100 local commands, ms",
        scenario: "command",
        figure: "local: plugin, ms",
        limit: TimesOwn("local: sh, ms", 1.5, "sh"),
    },
    Target {
        title: "The same, less the bare calls, ms",
        scenario: "command",
        figure: "local: plugin less idle plugin, ms",
        limit: TimesOwn("local: sh, ms", 1.5, "sh"),
    },
    Target {
        title: "100 remote commands, s",
        scenario: "command",
        figure: "remote: plugin, s",
        limit: TimesOwn("remote: ssh, s", 1.5, "ssh"),
    },
    Target {
        title: "A copy of 1,000 files, s",
        scenario: "command",
        figure: "copy: plugin, s",
        limit: TimesOwn("copy: sftp, s", 1.5, "sftp"),
    },
    Target {
        title: "Large Chart: up, s",
        scenario: "large-chart",
        figure: "up: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: preview, s",
        scenario: "large-chart",
        figure: "preview: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: preview of an edit, s",
        scenario: "large-chart",
        figure: "preview of an edit: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: update, s",
        scenario: "large-chart",
        figure: "update: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: refresh, s",
        scenario: "large-chart",
        figure: "refresh: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: destroy, s",
        scenario: "large-chart",
        figure: "destroy: wall time, s",
        limit: Fraction(2.0),
    },
    Target {
        title: "Large Chart: peak memory, MiB",
        scenario: "large-chart",
        figure: "peak memory with programs, MiB",
        limit: Fraction(2.0),
    },
    Target {
        title: "cert-manager Release: up, s",
        scenario: "cert-manager",
        figure: "up: wall time, s",
        limit: TimesOfficial(0.6),
    },
    Target {
        title: "cert-manager Release: update, s",
        scenario: "cert-manager",
        figure: "update: wall time, s",
        limit: TimesOfficial(0.6),
    },
    Target {
        title: "cert-manager Release: peak memory, MiB",
        scenario: "cert-manager",
        figure: "peak memory with programs, MiB",
        limit: Fraction(2.0),
    },
    Target {
        title: "With its CRDs: up, s",
        scenario: "cert-manager-crds",
        figure: "up: wall time, s",
        limit: TimesOfficial(0.6),
    },
    Target {
        title: "With its CRDs: update, s",
        scenario: "cert-manager-crds",
        figure: "update: wall time, s",
        limit: TimesOfficial(0.6),
    },
    Target {
        title: "With its CRDs: peak memory, MiB",
        scenario: "cert-manager-crds",
        figure: "peak memory with programs, MiB",
        limit: Fraction(2.0),
    },
    Target {
        title: "20 Releases: up, s",
        scenario: "releases",
        figure: "up: wall time, s",
        limit: TimesOfficial(0.7),
    },
    Target {
        title: "20 Releases: update, s",
        scenario: "releases",
        figure: "update: wall time, s",
        limit: TimesOfficial(0.7),
    },
    Target {
        title: "20 Releases: refresh, s",
        scenario: "releases",
        figure: "refresh: wall time, s",
        limit: TimesOfficial(1.0),
    },
    Target {
        title: "20 Releases: programs run to refresh",
        scenario: "releases",
        figure: "refresh: programs run",
        limit: Fixed(0.0),
    },
    Target {
        title: "20 Releases: destroy, s",
        scenario: "releases",
        figure: "destroy: wall time, s",
        limit: TimesOfficial(1.2),
    },
    Target {
        title: "20 Releases: preview of an edit, s",
        scenario: "releases",
        figure: "preview of an edit: wall time, s",
        limit: TimesOfficial(1.6),
    },
    Target {
        title: "20 Releases: peak memory, MiB",
        scenario: "releases",
        figure: "peak memory with programs, MiB",
        limit: Fraction(2.0),
    },
    Target {
        title: "20 Charts: preview, s",
        scenario: "charts",
        figure: "preview: wall time, s",
        limit: TimesOfficial(1.15),
    },
    Target {
        title: "20 Charts: requests to preview",
        scenario: "charts",
        figure: "preview: API requests",
        limit: TimesOfficial(1.0),
    },
    Target {
        title: "20 Charts: requests to preview an edit",
        scenario: "charts",
        figure: "preview of an edit: API requests",
        limit: TimesOfficial(1.0),
    },
    Target {
        title: "20 Charts: peak memory, MiB",
        scenario: "charts",
        figure: "peak memory with programs, MiB",
        limit: Fraction(2.0),
    },
    Target {
        title: "10 × a Release's objects and values: × CPU",
        scenario: "growth",
        figure: "Objects and values in a Release: ratio",
        limit: Fixed(15.0),
    },
];

/// The targets' titles, in order.
pub(super) fn titles() -> impl Iterator<Item = &'static str> {
    TARGETS.iter().map(|target| target.title)
}

/// A target that was measured.
pub(super) struct Row {
    pub title: &'static str,
    pub ours: f64,
    pub official: Option<f64>,
    rule: String,
    limit: f64,
}

/// The targets that these scenarios' trials have figures for.
pub(super) fn judge(results: &[(&str, Vec<Trial>)]) -> Vec<Row> {
    let row = |target: &Target| {
        let (_, trials) = results.iter().find(|(name, _)| *name == target.scenario)?;
        judge_target(target, trials)
    };
    TARGETS.iter().filter_map(row).collect()
}

fn judge_target(target: &Target, trials: &[Trial]) -> Option<Row> {
    let median = |role, figure| {
        let trial = trials.iter().find(|trial| trial.role == role)?;
        trial.median(figure)
    };
    let official = median(Role::Official, target.figure);
    let limit = match target.limit {
        Fixed(limit) => limit,
        Fraction(divisor) => official? / divisor,
        TimesOfficial(factor) => official? * factor,
        TimesFloor(factor) => median(Role::Floor, target.figure)? * factor,
        TimesOwn(other, factor, _) => median(Role::Ours, other)? * factor,
    };
    let rule = match target.limit {
        Fixed(_) => String::new(),
        Fraction(divisor) => format!(" (1/{divisor})"),
        TimesOfficial(factor) => format!(" ({factor} × official)"),
        TimesFloor(factor) => format!(" ({factor} × floor)"),
        TimesOwn(_, factor, name) => format!(" ({factor} × {name})"),
    };
    Some(Row {
        title: target.title,
        ours: median(Role::Ours, target.figure)?,
        official,
        rule,
        limit,
    })
}

pub(super) fn table(rows: &[Row]) -> String {
    let mut table = "| | Ours | Official | Target | Met |\n|---|--:|--:|--:|---|\n".to_owned();
    for row in rows {
        let title = row.title;
        let ours = number(row.ours);
        let official = row.official.map(number).unwrap_or_default();
        let target = number(row.limit) + &row.rule;
        let met = if row.ours <= row.limit { "yes" } else { "no" };
        table += &format!("| {title} | {ours} | {official} | {target} | {met} |\n");
    }
    table
}

#[cfg(test)]
mod tests {
    use testbed::Which;

    use super::*;

    #[test]
    fn only_measured_targets_are_judged() {
        let trials = [(Role::Ours, 8.0), (Role::Official, 35.0)].map(|(role, seconds)| {
            let mut trial = Trial::new(role, Which::Ours);
            trial.record("up: wall time, s", seconds);
            trial
        });
        let table = table(&judge(&[("apps", trials.into())]));
        assert_eq!(
            table.lines().skip(2).collect::<Vec<_>>(),
            ["| 20 apps: up, s | 8 | 35 | 7 (1/5) | no |"]
        );
    }
}

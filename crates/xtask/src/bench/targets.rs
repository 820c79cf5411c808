//! The figures that the project holds itself to, and whether a run meets them.

use super::trial::{Role, Trial, number};

/// The most that one of our figures may be.
enum Limit {
    Fixed(f64),
    /// The official provider's figure, divided by this.
    Fraction(f64),
    TimesFloor(f64),
    /// A multiple of another figure of ours.
    TimesOwn(&'static str, f64),
}

use Limit::{Fixed, Fraction, TimesFloor, TimesOwn};

/// A title, a scenario, one of its figures, and the limit.
const TARGETS: &[(&str, &str, &str, Limit)] = &[
    (
        "Start to first previewed Create, ms",
        "startup",
        "wall time, ms",
        Fraction(10.0),
    ),
    ("20 apps: up, s", "apps", "up: wall time, s", Fraction(5.0)),
    (
        "Argo CD: up, s",
        "argo-cd",
        "up: wall time, s",
        Fraction(2.0),
    ),
    (
        "100 ConfigMaps: peak memory, MiB",
        "configmaps",
        "up: plugin peak memory, MiB",
        Fraction(12.0),
    ),
    (
        "100 ConfigMaps: preview, s",
        "preview",
        "preview: wall time, s",
        TimesFloor(1.05),
    ),
    (
        "The same, on the official state, s",
        "preview",
        "preview of the official state: wall time, s",
        TimesFloor(1.05),
    ),
    (
        "100 ConfigMaps: requests to refresh",
        "configmaps",
        "refresh: API requests",
        Fixed(105.0),
    ),
    (
        "100 ConfigMaps: requests to destroy",
        "configmaps",
        "destroy: API requests",
        Fixed(210.0),
    ),
    (
        "Prometheus CRDs: peak memory, MiB",
        "prometheus",
        "up: plugin peak memory, MiB",
        Fraction(4.0),
    ),
    (
        "Prometheus CRDs: plugin CPU in preview, s",
        "prometheus",
        "preview: plugin CPU, s",
        Fraction(10.0),
    ),
    (
        "Prometheus CRDs: parsing, ms",
        "yaml",
        "parse, ms",
        Fixed(100.0),
    ),
    (
        "Prometheus CRDs: an extension's schema, ms",
        "extension",
        "from the manifest, ms",
        Fixed(300.0),
    ),
    (
        "1,000 ConfigMaps: plugin CPU, s",
        "scale",
        "up 1000: plugin CPU, s",
        TimesOwn("up 100: plugin CPU, s", 11.0),
    ),
    (
        "1,000 ConfigMaps: peak memory, MiB",
        "scale",
        "up 1000: plugin peak memory, MiB",
        Fixed(40.0),
    ),
    ("Binary, MiB", "startup", "binary, MiB", Fixed(20.0)),
];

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
    let row = |(title, scenario, figure, limit): &(&'static str, &str, &str, Limit)| {
        let trials = &results.iter().find(|(name, _)| name == scenario)?.1;
        let median = |role, figure| {
            trials
                .iter()
                .find(|trial| trial.role == role)?
                .median(figure)
        };
        let official = median(Role::Official, figure);
        let (rule, limit) = match *limit {
            Fixed(limit) => (String::new(), limit),
            Fraction(divisor) => (format!(" (1/{divisor})"), official? / divisor),
            TimesFloor(factor) => (
                format!(" ({factor} × floor)"),
                median(Role::Floor, figure)? * factor,
            ),
            TimesOwn(other, factor) => (
                format!(" ({factor} × that of 100)"),
                median(Role::Ours, other)? * factor,
            ),
        };
        Some(Row {
            title,
            ours: median(Role::Ours, figure)?,
            official,
            rule,
            limit,
        })
    };
    TARGETS.iter().filter_map(row).collect()
}

pub(super) fn table(rows: &[Row]) -> String {
    let line = |Row {
                    title,
                    ours,
                    official,
                    rule,
                    limit,
                }: &Row| {
        let (official, met) = (
            official.map(number).unwrap_or_default(),
            if ours <= limit { "yes" } else { "no" },
        );
        format!(
            "| {title} | {} | {official} | {}{rule} | {met} |\n",
            number(*ours),
            number(*limit)
        )
    };
    format!(
        "| | Ours | Official | Target | Met |\n|---|--:|--:|--:|---|\n{}",
        rows.iter().map(line).collect::<String>()
    )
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

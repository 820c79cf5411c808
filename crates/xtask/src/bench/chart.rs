//! The README's chart: a pair of bars for each target that the official provider was measured on
//! too.

use super::targets::{self, Row};
use super::trial::number;

const WIDTH: usize = 720;
/// Where the titles end and the bars start.
const BARS_START: f64 = 300.0;
const FULL_BAR: f64 = 360.0;
const ROW_HEIGHT: usize = 38;
const BAR_HEIGHT: usize = 13;
const GREY: &str = "#9aa3ad";
const BLUE: &str = "#1f6feb";

/// A target that is not among `rows` keeps the bars that it has in the `earlier` chart.
pub(super) fn draw(rows: &[Row], earlier: &str) -> String {
    let mut bars = String::new();
    // The legend takes the first row.
    let mut top = ROW_HEIGHT;
    for text in targets::titles() {
        let figures = match rows.iter().find(|row| row.title == text) {
            Some(row) => row.official.map(|official| (official, row.ours)),
            None => figures_in(earlier, text),
        };
        let Some((official, ours)) = figures else {
            continue;
        };
        let longest = official.max(ours);
        if longest == 0.0 {
            continue;
        }
        bars += &title(text, top);
        bars += &bar(official, longest, top, GREY);
        bars += &bar(ours, longest, top + BAR_HEIGHT + 1, BLUE);
        top += ROW_HEIGHT;
    }
    let size = format!("width=\"{WIDTH}\" height=\"{top}\"");
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} font-family=\"sans-serif\" \
         font-size=\"13\">\n\
         <!-- Drawn by `cargo xtask bench`. -->\n\
         <rect {size} fill=\"#fff\"/>\n\
         <text x=\"{BARS_START}\" y=\"22\"><tspan fill=\"{GREY}\">■</tspan> official \
         <tspan fill=\"{BLUE}\">■</tspan> ours (less is better)</text>\n\
         {bars}</svg>\n"
    )
}

/// The official figure and ours, which label the two bars after a title.
fn figures_in(chart: &str, title: &str) -> Option<(f64, f64)> {
    let (_, after_title) = chart.split_once(&format!(">{title}</text>\n"))?;
    let mut labels = after_title.lines().map(|bar| {
        let (_, label) = bar.strip_suffix("</text>")?.rsplit_once('>')?;
        label.parse().ok()
    });
    Some((labels.next()??, labels.next()??))
}

fn title(text: &str, top: usize) -> String {
    let x = BARS_START - 10.0;
    let y = top + 18;
    format!("<text x=\"{x}\" y=\"{y}\" text-anchor=\"end\">{text}</text>\n")
}

/// A bar, with its value after it.
fn bar(value: f64, longest: f64, top: usize, colour: &str) -> String {
    let width = FULL_BAR * value / longest;
    let label = number(value);
    let label_x = BARS_START + width + 5.0;
    let label_y = top + 11;
    format!(
        "<rect x=\"{BARS_START}\" y=\"{top}\" width=\"{width:.0}\" height=\"{BAR_HEIGHT}\" \
         fill=\"{colour}\"/><text x=\"{label_x:.0}\" y=\"{label_y}\">{label}</text>\n"
    )
}

#[cfg(test)]
mod tests {
    use testbed::Which;

    use super::*;
    use crate::bench::trial::{Role, Trial};

    fn up(scenario: &str, official: f64, ours: f64) -> Vec<Row> {
        let trials = [(Role::Ours, ours), (Role::Official, official)].map(|(role, seconds)| {
            let mut trial = Trial::new(role, Which::Ours);
            trial.record("up: wall time, s", seconds);
            trial
        });
        targets::judge(&[(scenario, trials.into())])
    }

    #[test]
    fn a_run_redraws_its_own_bars_and_keeps_the_others() {
        let mut chart = draw(&up("apps", 30.0, 3.5), "");
        chart = draw(&up("releases", 9.0, 9.0), &chart);
        chart = draw(&up("releases", 2.0, 1.0), &chart);
        assert_eq!(figures_in(&chart, "20 apps: up, s"), Some((30.0, 3.5)));
        assert_eq!(figures_in(&chart, "20 Releases: up, s"), Some((2.0, 1.0)));
        assert_eq!(figures_in(&chart, "Argo CD: up, s"), None);
    }
}

//! The README's chart: a pair of bars for each target that the official provider was measured on
//! too.

use super::targets::Row;
use super::trial::number;

const WIDTH: usize = 720;
/// Where the titles end and the bars start.
const BARS_START: f64 = 300.0;
const FULL_BAR: f64 = 360.0;
const ROW_HEIGHT: usize = 38;
const BAR_HEIGHT: usize = 13;
const GREY: &str = "#9aa3ad";
const BLUE: &str = "#1f6feb";

pub(super) fn draw(rows: &[Row]) -> String {
    let mut bars = String::new();
    // The legend takes the first row.
    let mut top = ROW_HEIGHT;
    for row in rows {
        let Some(official) = row.official else {
            continue;
        };
        let longest = official.max(row.ours);
        bars += &title(row.title, top);
        bars += &bar(official, longest, top, GREY);
        bars += &bar(row.ours, longest, top + BAR_HEIGHT + 1, BLUE);
        top += ROW_HEIGHT;
    }
    let size = format!("width=\"{WIDTH}\" height=\"{top}\"");
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} font-family=\"sans-serif\" \
         font-size=\"13\">\n\
         <!-- Drawn by `cargo xtask bench all`. -->\n\
         <rect {size} fill=\"#fff\"/>\n\
         <text x=\"{BARS_START}\" y=\"22\"><tspan fill=\"{GREY}\">■</tspan> official \
         <tspan fill=\"{BLUE}\">■</tspan> ours (less is better)</text>\n\
         {bars}</svg>\n"
    )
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

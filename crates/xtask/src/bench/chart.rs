//! The README's chart: a pair of bars for each target that the official provider was measured on too.

use super::targets::Row;
use super::trial::number;

const LABELS: f64 = 300.0;
const FULL_BAR: f64 = 360.0;
const ROW: usize = 38;
const COLOURS: [&str; 2] = ["#9aa3ad", "#1f6feb"];

pub(super) fn draw(rows: &[Row]) -> String {
    let pairs: Vec<_> = rows
        .iter()
        .filter_map(|row| Some((row.title, [row.official?, row.ours])))
        .collect();
    let (height, [grey, blue]) = (ROW * (pairs.len() + 1), COLOURS);
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" font-family="sans-serif" font-size="13">
<!-- Drawn by `cargo xtask bench all`. -->
<rect width="720" height="{height}" fill="#fff"/>
<text x="{LABELS}" y="22"><tspan fill="{grey}">■</tspan> official <tspan fill="{blue}">■</tspan> ours (less is better)</text>
"##
    );
    for (index, (title, values)) in pairs.into_iter().enumerate() {
        let top = ROW * (index + 1);
        svg += &format!(
            "<text x=\"{}\" y=\"{}\" text-anchor=\"end\">{title}</text>\n",
            LABELS - 10.0,
            top + 18
        );
        for ((value, colour), y) in values.into_iter().zip(COLOURS).zip([top, top + 14]) {
            let width = FULL_BAR * value / values[0].max(values[1]);
            svg += &format!(
                "<rect x=\"{LABELS}\" y=\"{y}\" width=\"{width:.0}\" height=\"13\" fill=\"{colour}\"/>"
            );
            svg += &format!(
                "<text x=\"{:.0}\" y=\"{}\">{}</text>\n",
                LABELS + width + 5.0,
                y + 11,
                number(value)
            );
        }
    }
    svg + "</svg>\n"
}

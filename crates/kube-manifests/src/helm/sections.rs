//! Helm's rendered text, in which a header names the file that each section came from.

use std::fmt::Display;

use super::chart::{Chart, is_crd_file};
use crate::{Manifest, Result};

/// What Helm prints before each rendered document.
const HEADER: &str = "---\n# Source: ";
/// The source of a section that has no header.
pub(super) const UNNAMED: &str = "manifest";

/// Helm's output as pairs of a source and what was rendered from it.
pub(super) fn sections(text: &str) -> Vec<(&str, &str)> {
    let mut sections = Vec::new();
    let mut start = 0;
    for (header, _) in text.match_indices(HEADER) {
        let starts_line = text[..header].ends_with('\n');
        if starts_line {
            sections.push(split_header(&text[start..header]));
            start = header;
        }
    }
    sections.push(split_header(&text[start..]));
    sections
}

fn split_header(section: &str) -> (&str, &str) {
    section
        .strip_prefix(HEADER)
        .and_then(|rest| rest.split_once('\n'))
        .unwrap_or((UNNAMED, section))
}

/// A section as Helm prints it.
pub(super) fn with_header(source: &str, section: impl Display) -> String {
    format!("{HEADER}{source}\n{section}")
}

/// The files of `crds/` that Helm printed first, as pairs of a source and its text, and the rest.
///
/// Helm copies such a file whole, and it may hold what looks like a header. So its end is found
/// from the chart's copy.
pub(super) fn split_crds<'a>(
    mut text: &'a str,
    chart: &Chart,
) -> (Vec<(&'a str, &'a str)>, &'a str) {
    let mut crds = Vec::new();
    loop {
        let (source, rest) = split_header(text);
        if !is_from_crds(source) {
            return (crds, text);
        }
        let file_name = source.rsplit('/').next().unwrap_or_default();
        let copies = chart
            .crd_files()
            .filter(|(name, _)| name.ends_with(file_name));
        let length = copies
            .map(|(_, content)| as_printed(content))
            .filter(|content| rest.as_bytes().starts_with(content))
            .map(<[u8]>::len)
            .max();
        let after = rest.get(length.unwrap_or(0)..).unwrap_or_default();
        let next_header = match after.find(&format!("\n{HEADER}")) {
            Some(line_end) => &after[line_end + 1..],
            None => "",
        };
        crds.push((source, &rest[..rest.len() - next_header.len()]));
        text = next_header;
    }
}

/// Helm drops a byte order mark, and the blanks at the end of the last file.
fn as_printed(content: &[u8]) -> &[u8] {
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(content);
    content.trim_ascii_end()
}

/// Whether a source, which starts with the chart's name, is in a `crds/`.
fn is_from_crds(source: &str) -> bool {
    is_crd_file(source.split_once('/').map_or(source, |(_, inside)| inside))
}

/// Reads a release's manifest, naming each object's template as its origin.
pub(super) fn parse_manifest(text: &str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    for (source, section) in sections(text) {
        manifest.append(parse_installed(source, section)?);
    }
    Ok(manifest)
}

/// Reads a section of a release, of which Helm may have ignored a part.
pub(super) fn parse_installed(source: &str, section: &str) -> Result<Manifest> {
    Manifest::parse_installed(section, &format!("rendered {source}"))
}

pub(super) fn parse_section(source: &str, section: &str) -> Result<Manifest> {
    Manifest::parse(section, &format!("rendered {source}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_inside_a_value_does_not_start_a_section() {
        let text =
            "---\n# Source: c/a.yaml\na: |\n  ---\n# Source: no\n---\n# Source: c/b.yaml\nb: 1\n";
        assert_eq!(
            sections(text),
            [
                ("c/a.yaml", "a: |\n  ---\n# Source: no\n"),
                ("c/b.yaml", "b: 1\n")
            ]
        );
    }
}

//! Helm's rendered text, in which a header names the file that each section came from.

use std::fmt::Display;

use super::chart::is_crd_file;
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

/// Whether a source, which starts with the chart's name, is in a `crds/`.
pub(super) fn is_from_crds(source: &str) -> bool {
    is_crd_file(source.split_once('/').map_or(source, |(_, inside)| inside))
}

/// Reads a release's manifest, naming each object's template as its origin.
pub(super) fn parse_manifest(text: &str) -> Result<Manifest> {
    let mut manifest = Manifest::default();
    for (source, section) in sections(text) {
        manifest.append(parse_section(source, section)?);
    }
    Ok(manifest)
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

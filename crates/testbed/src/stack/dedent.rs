//! Programs that are written inside a test.

/// Removes the indentation that all lines share, so that a program can be indented with the test
/// around it.
pub fn dedent(text: &str) -> String {
    let indents = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    text.trim_end()
        .lines()
        .map(|line| format!("{}\n", line.get(indent..).unwrap_or("")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dedent_keeps_relative_indentation() {
        assert_eq!(dedent("\n    if a:\n\n        b\n  "), "\nif a:\n\n    b\n");
        assert_eq!(dedent("a\n  b"), "a\n  b\n");
    }
}

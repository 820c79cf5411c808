//! "Did you mean ...?"

/// The name that `given` is most likely a misspelling of, if any is close.
///
/// Case, `_` and `-` do not count. About a third of the letters may be wrong.
pub fn nearest<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = fold(given);
    let length = given.chars().count();
    let most_edits = (length + 1) / 3;
    let (edits, name) = names
        .into_iter()
        .map(|name| (name, fold(name)))
        // This keeps a very long text cheap.
        .filter(|(_, folded)| folded.chars().count().abs_diff(length) <= most_edits)
        .map(|(name, folded)| (strsim::osa_distance(&given, &folded), name))
        .min()?;
    (edits <= most_edits).then_some(name)
}

fn fold(name: &str) -> String {
    name.replace(['_', '-'], "").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        let names = ["from", "id", "imagePullPolicy", "replicas"];
        for (given, expected) in [
            ("form", Some("from")),
            ("replica", Some("replicas")),
            ("imagePullPolcy", Some("imagePullPolicy")),
            ("IMAGE_PULL_POLICY", Some("imagePullPolicy")),
            ("image", None),
            ("to", None),
            ("drop", None),
            ("", None),
        ] {
            assert_eq!(nearest(given, names), expected, "{given}");
        }
    }
}

//! Giving a chart's templates the `.Capabilities.HelmVersion` that the official provider gives.
//!
//! A Helm program reports its own build there, and no flag changes that. So Helm gets a copy of the
//! chart in which each use of a field is a constant.

use std::collections::BTreeMap;

use super::chart::Chart;

const HELM_VERSION: &str = ".Capabilities.HelmVersion";

/// Each field, and what it is where Helm 3.20.2 is a library, as a constant of Go's templates.
const FIELDS: [(&str, &str); 3] = [
    (".Version", "\"v3.20\""),
    (".GitCommit", "\"\""),
    (".GitTreeState", "\"\""),
];

/// New contents for the templates that use such a field.
pub(super) fn rewritten_templates(chart: &Chart) -> BTreeMap<String, String> {
    let mut rewritten = BTreeMap::new();
    for (name, text) in chart.templates() {
        if text.contains(HELM_VERSION) {
            rewritten.insert(name.clone(), rewrite(text));
        }
    }
    rewritten.retain(|name, new| new.as_bytes() != chart.files()[name]);
    rewritten
}

fn rewrite(mut text: &str) -> String {
    let mut new = String::new();
    while let Some(start) = text.find("{{") {
        new += &text[..start];
        text = &text[start..];
        while !text.is_empty() && !text.starts_with("}}") {
            let (token, rest) = text.split_at(token_length(text));
            // After a bracket, a chain of fields belongs to what is in the brackets.
            let constant = constant_for(token).filter(|_| !new.ends_with(')'));
            new += constant.unwrap_or(token);
            text = rest;
        }
    }
    new + text
}

fn constant_for(token: &str) -> Option<&'static str> {
    let (_, field) = token.split_once(HELM_VERSION)?;
    let (_, constant) = FIELDS.iter().find(|(name, _)| *name == field)?;
    token.starts_with(['.', '$']).then_some(*constant)
}

/// The length of the comment, quotation, chain of fields or other character that starts an action's
/// remaining text.
fn token_length(text: &str) -> usize {
    let is_in_chain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    let first = text.chars().next().unwrap_or_default();
    let end = match first {
        '/' if text.starts_with("/*") => text.find("*/").map(|end| end + "*/".len()),
        '"' | '\'' | '`' => quotation_length(text, first),
        _ if is_in_chain(first) => text.find(|c| !is_in_chain(c)),
        _ => Some(first.len_utf8()),
    };
    end.unwrap_or(text.len())
}

fn quotation_length(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((position, character)) = characters.next() {
        if character == quote {
            return Some(position + 1);
        }
        if character == '\\' && quote != '`' {
            characters.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_field_in_an_action_becomes_a_constant() {
        let spelt = |text: &str| text.replace('@', ".Capabilities.HelmVersion.Version");
        for (template, expected) in [
            ("é {{ @ }} @", r#"é {{ "v3.20" }} @"#),
            ("{{-  f ($@) .a@|g}}", r#"{{-  f ("v3.20") "v3.20"|g}}"#),
            (r#"{{ f "}}\" @" $a@ }}"#, r#"{{ f "}}\" @" "v3.20" }}"#),
            (
                "{{/* it's @ */}}{{ @ }}",
                r#"{{/* it's @ */}}{{ "v3.20" }}"#,
            ),
            ("{{ (f .)@ `@` @s }}", "{{ (f .)@ `@` @s }}"),
            ("{{ \"@", "{{ \"@"),
        ] {
            assert_eq!(rewrite(&spelt(template)), spelt(expected));
        }
    }
}

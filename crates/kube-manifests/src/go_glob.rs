//! Go's glob syntax, which Helm and Pulumi programs use, in that of the `glob` crate.

pub(crate) struct Glob {
    pub(crate) pattern: String,
    /// Whether it has a `*`, `?` or `[` that is not escaped.
    pub(crate) has_wildcard: bool,
}

pub(crate) fn translate(go_pattern: &str) -> Glob {
    let mut pattern = String::new();
    let mut has_wildcard = false;
    let mut in_brackets = false;
    let mut characters = go_pattern.chars().peekable();
    while let Some(character) = characters.next() {
        // On Windows a backslash separates folders.
        if character == '\\' && cfg!(not(windows)) {
            let escaped = characters.next().unwrap_or('\\');
            if in_brackets {
                pattern.push(escaped);
            } else {
                pattern += &glob::Pattern::escape(&escaped.to_string());
            }
            continue;
        }
        pattern.push(character);
        has_wildcard |= matches!(character, '*' | '?' | '[');
        match character {
            '[' => {
                in_brackets = true;
                if characters.next_if_eq(&'^').is_some() {
                    pattern.push('!');
                }
            }
            ']' => in_brackets = false,
            // To Go, `**` is the same as `*`.
            '*' if !in_brackets => while characters.next_if_eq(&'*').is_some() {},
            _ => {}
        }
    }
    Glob {
        pattern,
        has_wildcard,
    }
}

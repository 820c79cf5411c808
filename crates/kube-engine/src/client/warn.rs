//! The layer that collects the server's warnings.

use std::str::Chars;

use http::HeaderMap;
use http::header::WARNING;

/// The code of every warning that Kubernetes sends. Caches on the way use others.
const KUBERNETES_CODE: &str = "299 ";

/// The texts of headers such as `Warning: 299 - "text", 299 - "more"`.
pub(super) fn warnings(headers: &HeaderMap) -> Vec<String> {
    let mut texts = Vec::new();
    for header in headers.get_all(WARNING) {
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut chars = header.chars();
        loop {
            let preamble: String = chars.by_ref().take_while(|&c| c != '"').collect();
            if preamble.is_empty() {
                break;
            }
            let text = read_to_closing_quote(&mut chars);
            let code_and_agent = preamble.trim_start_matches([',', ' ']);
            if code_and_agent.starts_with(KUBERNETES_CODE) && !text.is_empty() {
                texts.push(text);
            }
        }
    }
    texts
}

fn read_to_closing_quote(chars: &mut Chars) -> String {
    let mut text = String::new();
    loop {
        match chars.next() {
            None | Some('"') => return text,
            Some('\\') => text.extend(chars.next()),
            Some(other) => text.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warnings_are_unquoted_and_split() {
        let mut headers = HeaderMap::new();
        headers.append(
            "warning",
            r#"299 - "unknown field \"a, b\"", 299 - "two""#.parse().unwrap(),
        );
        headers.append(
            "warning",
            r#"110 cache "stale" "Sat, 25 Aug 2012 23:34:45 GMT""#
                .parse()
                .unwrap(),
        );
        assert_eq!(warnings(&headers), [r#"unknown field "a, b""#, "two"]);
    }
}

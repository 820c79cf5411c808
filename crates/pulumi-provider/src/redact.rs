//! Masks secrets in outgoing text.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};

use crate::value::MASK;
use crate::{AssetSource, Value};

/// Anything shorter occurs in every message, and masking it would only give it away.
const SHORTEST: usize = 3;
/// From this length a secret is unlikely to be part of an innocent word.
const DISTINCTIVE: usize = 8;
/// Longer secrets are forgotten when their call ends, which bounds the memory of a long deployment.
const LONGEST_KEPT: usize = 4096;

type Patterns = RwLock<HashSet<Arc<str>>>;

/// The secrets of one call, and the distinctive ones of all calls: a pod's log may quote another resource's secret.
#[derive(Default)]
pub(crate) struct Redactor {
    call: Patterns,
    process: Arc<Patterns>,
    /// Texts that no call masks, since they are known not to be secret.
    public: Arc<Patterns>,
}

impl Redactor {
    /// A redactor for another call of the same process.
    pub(crate) fn sibling(&self) -> Self {
        Self {
            call: Patterns::default(),
            process: self.process.clone(),
            public: self.public.clone(),
        }
    }

    pub(crate) fn reveal(&self, text: &str) {
        insert(&self.public, [text.trim()]);
    }

    fn is_public(&self, text: &str) -> bool {
        self.public
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .contains(text)
    }

    pub(crate) fn learn(&self, secret: &str) {
        let is_kept = (DISTINCTIVE..=LONGEST_KEPT).contains(&secret.trim().len());
        self.learn_into(if is_kept { &self.process } else { &self.call }, secret);
    }

    pub(crate) fn learn_for_call(&self, secret: &str) {
        self.learn_into(&self.call, secret);
    }

    fn learn_into(&self, kept: &Patterns, secret: &str) {
        let trimmed = secret.trim();
        if !is_telling(trimmed) || self.is_public(trimmed) {
            return;
        }
        let quoted = serde_json::Value::from(trimmed).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        let escaped_by_go = escaped
            .replace('<', "\\u003c")
            .replace('>', "\\u003e")
            .replace('&', "\\u0026");
        insert(
            kept,
            [
                trimmed,
                escaped,
                &escaped_by_go,
                &STANDARD.encode(secret),
                &STANDARD_NO_PAD.encode(secret),
            ],
        );
        if trimmed.contains('\n') {
            // Output is often logged a line at a time.
            insert(
                &self.call,
                trimmed
                    .lines()
                    .map(str::trim)
                    .filter(|line| is_telling(line)),
            );
        }
    }

    /// Learns the secret parts of `value`, which is all of it if `secret`.
    pub(crate) fn learn_from(&self, value: &Value, secret: bool) {
        match value {
            Value::Secret(inner) => self.learn_from(inner, true),
            Value::Output(output) => self.learn_from(&output.value, secret),
            Value::Array(items) => items.iter().for_each(|item| self.learn_from(item, secret)),
            Value::Object(map) => map
                .values()
                .for_each(|value| self.learn_from(value, secret)),
            Value::String(text) if secret => self.learn(text),
            Value::Number(number) if secret => self.learn(&number.to_string()),
            Value::Asset(asset) if secret => {
                if let AssetSource::Text(text) = &asset.source {
                    self.learn(text);
                }
            }
            _ => {}
        }
    }

    /// Whether a secret is in `text`, even as part of a word.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        let occurs = |patterns: &Patterns| {
            patterns
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
                .any(|pattern| text.contains(&**pattern))
        };
        occurs(&self.call) || occurs(&self.process)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut found = Vec::new();
        for patterns in [&self.call, &*self.process] {
            for pattern in patterns
                .read()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
            {
                if text.contains(&**pattern) && !self.is_public(pattern) {
                    found.extend(occurrences(text, pattern));
                }
            }
        }
        found.sort_by_key(|range| range.start);
        let (mut redacted, mut done) = (String::new(), 0);
        for range in found {
            if range.start >= done {
                redacted.extend([&text[done..range.start], MASK]);
            }
            done = done.max(range.end);
        }
        redacted + &text[done..]
    }
}

fn is_telling(text: &str) -> bool {
    text.len() >= SHORTEST && !matches!(text, "true" | "false")
}

fn insert<'a>(patterns: &Patterns, texts: impl IntoIterator<Item = &'a str>) {
    patterns
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .extend(texts.into_iter().map(Arc::from));
}

fn occurrences<'a>(text: &'a str, pattern: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_word = |range: &Range<usize>| {
        !text[..range.start].ends_with(char::is_alphanumeric)
            && !text[range.end..].starts_with(char::is_alphanumeric)
    };
    let ranges = text
        .match_indices(pattern)
        .map(|(start, _)| start..start + pattern.len());
    ranges.filter(move |range| pattern.len() >= DISTINCTIVE || is_word(range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_in_each_form() {
        for (secrets, text, expected) in [
            (&["s3cr3t-value"][..], "xs3cr3t-valuex", "x[secret]x"),
            (
                &["s3cr3t-value!"],
                "is czNjcjN0LXZhbHVlIQ==.",
                "is [secret].",
            ),
            (
                &["a\"b<c>\tdefg"],
                r#""a\"b<c>\tdefg" "a\"b\u003cc\u003e\tdefg""#,
                r#""[secret]" "[secret]""#,
            ),
            (
                &["first line\nsecond line\n"],
                "got: second line",
                "got: [secret]",
            ),
            (
                &["user\npw12345\n}\n"],
                "pw12345 } users",
                "[secret] } users",
            ),
            (&["abcdefgh", "efghijkl"], "-abcdefghijkl-", "-[secret]-"),
            (&["pod"], "3 pods, 1 pod", "3 pods, 1 [secret]"),
            (&["1", "", "true"], "1 of 1 is true", "1 of 1 is true"),
            (&["secret"], "a secret", "a [secret]"),
        ] {
            let redactor = Redactor::default();
            secrets.iter().for_each(|secret| redactor.learn(secret));
            assert_eq!(redactor.redact(text), expected);
        }
    }

    #[test]
    fn only_distinctive_secrets_outlive_their_call() {
        let first = Redactor::default();
        first.learn_from(
            &Value::secret(serde_json::json!({"a": ["admin", "long-password"], "pin": 1234})),
            false,
        );
        first.learn_for_call("production");
        assert_eq!(
            first.redact("admin long-password 1234 pin production"),
            "[secret] [secret] [secret] pin [secret]"
        );
        assert_eq!(
            first.sibling().redact("admin long-password production"),
            "admin [secret] production"
        );
    }
}

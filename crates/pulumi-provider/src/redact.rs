//! Masks secrets in outgoing text.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::RwLock;
use plugin_support::FormSet;
use plugin_support::secret::{self, DISTINCTIVE, SHORTEST_WORD};

use crate::value::MASK;
use crate::{AssetSource, Value};

/// Longer secrets are forgotten when their call ends, which bounds the memory of a long deployment.
const LONGEST_KEPT: usize = 4096;

type Forms = RwLock<FormSet>;

/// The secrets of one call, and the distinctive ones of all calls: a pod's log may quote another
/// resource's secret.
#[derive(Default)]
pub(crate) struct Redactor {
    call: Forms,
    shared: Arc<Shared>,
    /// The redactor of [`start_background`](Self::start_background).
    background: Option<Arc<Redactor>>,
}

/// What all the redactors of a process know.
#[derive(Default)]
struct Shared {
    /// The forms of the secrets that outlive their call.
    secrets: Forms,
    /// Texts that no call masks, since they are known not to be secret.
    public: RwLock<HashSet<Box<str>>>,
}

impl Redactor {
    /// A redactor for another call of the same process.
    pub(crate) fn sibling(&self) -> Self {
        Self {
            call: Forms::default(),
            shared: self.shared.clone(),
            background: self.background.clone(),
        }
    }

    /// A redactor for tasks that work for any call. It masks every secret that a later sibling
    /// learns, of any length, and forgets none.
    pub(crate) fn start_background(&mut self) -> Arc<Self> {
        let background = Arc::new(self.sibling());
        self.background = Some(background.clone());
        background
    }

    pub(crate) fn reveal(&self, text: &str) {
        self.shared.public.write().insert(text.trim().into());
    }

    fn is_public(&self, text: &str) -> bool {
        self.shared.public.read().contains(text)
    }

    /// Learns a secret for all calls if it is distinctive, and otherwise for this one.
    pub(crate) fn learn(&self, secret: &str) {
        let outlives_call = (DISTINCTIVE..=LONGEST_KEPT).contains(&secret.trim().len());
        self.learn_forms(secret, outlives_call);
    }

    pub(crate) fn learn_for_call(&self, secret: &str) {
        self.learn_forms(secret, false);
    }

    fn learn_forms(&self, secret: &str, outlives_call: bool) {
        let trimmed = secret.trim();
        if !is_worth_masking(trimmed) || self.is_public(trimmed) {
            return;
        }
        let forms = secret::forms(secret);
        if outlives_call {
            self.shared.secrets.write().extend(forms);
        } else {
            for form in forms {
                self.keep_for_call(&form);
            }
        }
        if trimmed.contains('\n') {
            for line in secret::lines(trimmed).filter(|line| is_worth_masking(line)) {
                self.keep_for_call(line);
            }
        }
    }

    fn keep_for_call(&self, form: &str) {
        if let Some(background) = &self.background {
            background.keep_for_call(form);
        }
        self.call.write().insert(form);
    }

    /// Learns the secret parts of `value`, which is all of it if `is_secret`.
    pub(crate) fn learn_from(&self, value: &Value, is_secret: bool) {
        match value {
            Value::Secret(inner) => self.learn_from(inner, true),
            Value::Output(output) => self.learn_from(&output.value, is_secret),
            Value::Array(items) => {
                for item in items {
                    self.learn_from(item, is_secret);
                }
            }
            Value::Object(map) => {
                for member in map.values() {
                    self.learn_from(member, is_secret);
                }
            }
            Value::String(text) if is_secret => self.learn(text),
            Value::Number(number) if is_secret => self.learn(&number.to_string()),
            Value::Asset(asset) if is_secret => {
                if let AssetSource::Text(text) = &asset.source {
                    self.learn(text);
                }
            }
            _ => {}
        }
    }

    /// Whether a secret is in `text`, even as part of a word.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        let occurs = |forms: &Forms| forms.read().matches(text).next().is_some();
        occurs(&self.call) || occurs(&self.shared.secrets)
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        let mut found = Vec::new();
        for forms in [&self.call, &self.shared.secrets] {
            found.extend(forms.read().occurrences(text));
        }
        found.retain(|range| !self.is_public(&text[range.clone()]));
        mask(text, found)
    }
}

/// A very short text or a boolean occurs in every message, and masking it would only give it away.
fn is_worth_masking(text: &str) -> bool {
    text.len() >= SHORTEST_WORD && !matches!(text, "true" | "false")
}

/// Ranges that overlap get one mask.
fn mask(text: &str, mut ranges: Vec<Range<usize>>) -> String {
    ranges.sort_by_key(|range| range.start);
    let mut masked = String::new();
    let mut copied_to = 0;
    for range in ranges {
        if range.start >= copied_to {
            masked.push_str(&text[copied_to..range.start]);
            masked.push_str(MASK);
        }
        copied_to = copied_to.max(range.end);
    }
    masked + &text[copied_to..]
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

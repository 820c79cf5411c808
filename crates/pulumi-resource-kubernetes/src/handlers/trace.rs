//! Why a Diff came out as it did, for `pulumi up --debug`.

use std::fmt::Display;

use pulumi_provider::{DiffRequest, Map, PropertyPath, Segment};

use crate::model::document::{Document, Secrets};
use crate::plan::effect::Change;

/// How many edits of one resource get a line.
const MOST_EDITS: usize = 50;

/// The trace of one Diff.
pub(super) struct DiffTrace {
    /// The secret parts of each set of properties that is compared.
    secrets: Vec<Secrets>,
}

impl DiffTrace {
    /// `None` unless the user has asked for the trace.
    pub fn start(request: &DiffRequest) -> Option<Self> {
        let compared = [&request.old_outputs, &request.old_inputs, &request.news];
        tracing::enabled!(tracing::Level::DEBUG).then(|| Self::of(compared))
    }

    fn of(compared: [&Map; 3]) -> Self {
        let secrets = compared.map(|properties| Document::from(properties.clone()).secrets);
        Self {
            secrets: secrets.into(),
        }
    }

    /// Emits a line for each edit, and one for the verdict. Edits that replace come first.
    pub fn finish<P: Display>(self, changes: &[Change<P>], verdict: impl Display) {
        let mut changes: Vec<_> = changes.iter().collect();
        changes.sort_by_key(|change| (!change.replaces(), !change.has_effect()));
        for change in changes.iter().take(MOST_EDITS) {
            let place = self.describe_place(&change.path.to_string());
            tracing::debug!("Diff: {place} {}", change.explanation());
        }
        if changes.len() > MOST_EDITS {
            tracing::debug!("Diff: and {} more edits", changes.len() - MOST_EDITS);
        }
        tracing::debug!("Diff: {verdict}");
    }

    /// The keys inside a secret may be secret too, and the redactor knows only values.
    fn describe_place(&self, path: &str) -> String {
        let Ok(parsed) = PropertyPath::parse(path) else {
            return "a field".to_owned();
        };
        let mut secrets: Vec<&Secrets> = self.secrets.iter().collect();
        let mut shown = PropertyPath::root();
        for segment in parsed.segments() {
            if secrets.contains(&&Secrets::Whole) {
                return format!("a field in the secret `{shown}`");
            }
            if let Segment::Key(key) = segment {
                secrets = secrets.iter().map(|part| part.under(key)).collect();
            }
            shown.push(segment.clone());
        }
        format!("`{path}`")
    }
}

#[cfg(test)]
mod tests {
    use pulumi_provider::{Value, properties};

    use super::*;

    #[test]
    fn a_path_is_shown_only_as_far_as_a_secret() {
        let keys = Value::secret(properties! { "sk-old": "admin" });
        let old = properties! { "values": { "keys": keys, "password": Value::secret("a") } };
        let new =
            properties! { "env": [Value::secret("a")], "values": { "keys": { "sk-new": "b" } } };
        let trace = DiffTrace::of([&old, &Map::new(), &new]);
        for (path, expected) in [
            ("values.keys.sk-old", "a field in the secret `values.keys`"),
            (
                r#"values.keys["sk.new"].a"#,
                "a field in the secret `values.keys`",
            ),
            ("env[0].name", "a field in the secret `env`"),
            ("values.password", "`values.password`"),
            ("ports[0].name", "`ports[0].name`"),
        ] {
            assert_eq!(trace.describe_place(path), expected);
        }
    }
}

//! How a message names a field.

use pulumi_provider::{PropertyPath, Segment};

use super::document::Secrets;

/// Shows the path only as far as the first part that any of `secrets` marks.
///
/// The keys inside a secret may be secret too, and the redactor knows only values.
pub(crate) fn describe_place(path: &str, secrets: &[Secrets]) -> String {
    let Ok(parsed) = PropertyPath::parse(path) else {
        return "a field".to_owned();
    };
    let mut secrets: Vec<&Secrets> = secrets.iter().collect();
    let mut shown = PropertyPath::root();
    for segment in parsed.segments() {
        if secrets.contains(&&Secrets::Whole) {
            return format!("a field in the secret `{shown}`");
        }
        let key = match segment {
            Segment::Key(key) => Some(key.as_str()),
            // In the path of an edit, this is a key that is spelt `*`.
            Segment::Wildcard => Some("*"),
            Segment::Index(_) => None,
        };
        if let Some(key) = key {
            secrets = secrets.iter().map(|part| part.under(key)).collect();
        }
        shown.push(segment.clone());
    }
    format!("`{path}`")
}

#[cfg(test)]
mod tests {
    use pulumi_provider::{Value, properties};

    use super::*;
    use crate::model::document::Document;

    #[test]
    fn a_path_is_shown_only_as_far_as_a_secret() {
        let keys = Value::secret(properties! { "sk-old": "admin" });
        let old = properties! { "hosts": { "*": keys.clone() }, "values": { "keys": keys, "password": Value::secret("a") } };
        let new =
            properties! { "env": [Value::secret("a")], "values": { "keys": { "sk-new": "b" } } };
        let secrets = [old, new].map(|properties| Document::from(properties).secrets);
        for (path, expected) in [
            ("values.keys.sk-old", "a field in the secret `values.keys`"),
            (
                r#"values.keys["sk.new"].a"#,
                "a field in the secret `values.keys`",
            ),
            (r#"hosts["*"].sk-old"#, "a field in the secret `hosts[*]`"),
            ("env[0].name", "a field in the secret `env`"),
            ("values.password", "`values.password`"),
            ("ports[0].name", "`ports[0].name`"),
        ] {
            assert_eq!(describe_place(path, &secrets), expected);
        }
    }
}

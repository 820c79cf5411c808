//! The values that look like passwords, in places that Kubernetes does not keep secret.

use std::sync::LazyLock;

use kube_types::Object;
use kube_types::path::{Path, Step};
use plugin_support::secret::DISTINCTIVE;
use regex::Regex;
use serde_json::Value as Json;

use crate::model::annotation_copies::repeats;
use crate::model::password_names::names_a_password;

/// These say which object is meant, and are stored unencrypted all over.
const SELECTORS: [&str; 4] = ["labels", "matchLabels", "nodeSelector", "selector"];

/// A password that a text assigns, a login in a URL, or a private key. `$`, `<`, `{` and `%` start
/// placeholders.
static IN_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let assigned = r#"(password|passwd|secret|token|(api|secret)[_-]?key)["']?[ \t]*[:=][ \t]*["']?[^\s"'$<{%]"#;
    let login = r"://[^/\s:@]*:[^/\s@$][^/\s@]*@";
    Regex::new(&format!("(?i){assigned}|{login}|PRIVATE KEY-----")).expect("the pattern is valid")
});

/// Where an object, or a chart's values, has a likely password or one of the `known` ones.
pub(super) fn find(object: &Json, known: &[String]) -> Vec<Path> {
    let mut search = Search {
        known,
        found: Vec::new(),
    };
    // A schema only describes passwords.
    if !object.is_crd() {
        search.visit(object, "", &mut Path::default());
    }
    search.found
}

/// The annotations among an object's `properties` that repeat one of its `secrets`.
pub(super) fn copies_in_annotations(live: &Json, properties: &Json, secrets: &[Path]) -> Vec<Path> {
    let mut values = Vec::from_iter(secrets.iter().filter_map(|path| path.find(properties)));
    if live.is_secret() {
        let encoded = live["data"].as_object().into_iter().flatten();
        values.extend(encoded.map(|(_, it)| it).filter(|it| *it != ""));
    }
    let is_copy = |annotation: &str| values.iter().any(|it| repeats(annotation, it));
    let annotations = properties["metadata"]["annotations"].as_object();
    let annotations = annotations.into_iter().flatten();
    let copies = annotations.filter(|(_, it)| it.as_str().is_some_and(is_copy));
    let path = |(key, _): (&String, _)| Path::of(&["metadata", "annotations", key]);
    copies.map(path).collect()
}

struct Search<'a> {
    known: &'a [String],
    found: Vec<Path>,
}

impl Search<'_> {
    /// `name` is what the value goes by.
    fn visit(&mut self, value: &Json, name: &str, path: &mut Path) {
        match value {
            Json::Object(members) => {
                for (key, member) in members {
                    let is_identity = name == "metadata" && matches!(&**key, "name" | "namespace");
                    if is_identity || (member.is_object() && SELECTORS.contains(&&**key)) {
                        continue;
                    }
                    let name = match (&**key, value["name"].as_str()) {
                        ("value", Some(variable)) => variable,
                        _ => key,
                    };
                    path.within(Step::Key(key.clone()), |path| {
                        self.visit(member, name, path)
                    });
                }
            }
            Json::Array(items) => {
                let mut flag = "";
                for (index, item) in items.iter().enumerate() {
                    path.within(Step::Index(index), |path| self.visit(item, flag, path));
                    flag = item.as_str().filter(|it| is_bare_flag(it)).unwrap_or("");
                }
            }
            Json::String(text) if self.is_password(text, name) => self.found.push(path.clone()),
            Json::Number(number) if !number.is_f64() && names_a_password(name) => {
                self.found.push(path.clone());
            }
            _ => {}
        }
    }

    fn is_password(&self, text: &str, name: &str) -> bool {
        if matches!(text, "" | "true" | "false") {
            return false;
        }
        let is_in_text = |known: &String| {
            known == text || (known.len() >= DISTINCTIVE && text.contains(known.as_str()))
        };
        let is_variable = text.starts_with("$(") && text.ends_with(')');
        (names_a_password(name) && !is_variable)
            || IN_TEXT.is_match(text)
            || self.known.iter().any(is_in_text)
    }
}

fn is_bare_flag(argument: &str) -> bool {
    argument.starts_with("--") && !argument.contains('=')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn passwords_are_told_from_what_only_mentions_them() {
        let known = ["correct-horse".to_owned()];
        for (object, expected) in [
            (json!({"adminPassword": "x"}), "adminPassword"),
            (json!({"DB_PASS": 1234}), "DB_PASS"),
            (json!([{"name": "API_KEY", "value": "x"}]), "[0].value"),
            (json!(["--token", "x", "y"]), "[1]"),
            (json!(["--password=x", "y"]), "[0]"),
            (json!({"url": "postgres://app:x@db/shop"}), "url"),
            (json!({"file": "user: a\npassword: \"x\"\n"}), "file"),
            (json!({"pem": "-----BEGIN EC PRIVATE KEY-----"}), "pem"),
            (json!({"dsn": "app/correct-horse@db"}), "dsn"),
            (json!({"password": "", "token": "$(TOKEN)"}), ""),
            (json!({"existingSecret": "db", "secretName": "db"}), ""),
            (json!({"bypass": "x", "url": "https://db:5432/a@b"}), ""),
            (json!(["--password=$(PASSWORD)"]), ""),
            (json!({"automountServiceAccountToken": true}), ""),
            (json!({"labels": {"secret": "db"}}), ""),
            (json!({"metadata": {"name": "correct-horse"}}), ""),
        ] {
            let found: Vec<_> = find(&object, &known).iter().map(Path::to_string).collect();
            assert_eq!(found.join(" "), expected, "{object}");
        }
    }
}

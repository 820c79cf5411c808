//! The keys inside a secret, which may be secret too, as in a map from API keys to roles.

use kube_types::table::{Shape, Slot};
use pulumi_provider::{DiffResponse, Map, PropertyPath, Segment, Value};
use serde_json::json;

use super::marks::{self, Place, Places};
use super::masking::MASK;
use super::state::INPUTS;

/// As in `http2` and `x509`.
const MOST_DIGITS: usize = 3;

/// Whether a key reads as the name of a field, such as `imagePullPolicy`, and not as data.
pub(crate) fn is_field_name(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_lowercase())
        && key.chars().all(|c| c.is_ascii_alphanumeric())
        && key.chars().filter(char::is_ascii_digit).count() <= MOST_DIGITS
}

/// Whether a key of the value in this slot names a field. No key of a map of texts does.
fn is_field_of(slot: Slot, key: &str) -> bool {
    let is_text = |entry: Slot| matches!(entry.shape(), Shape::String | Shape::Bytes);
    is_field_name(key) && !matches!(slot.shape(), Shape::Map(entry) if is_text(entry))
}

pub(crate) struct SecretKeys {
    /// The places under which a key may be secret.
    places: Places,
    /// The object's type. It is not followed into a list, which is marked for any one secret in it.
    root: Slot,
}

impl SecretKeys {
    /// A Secret's data is always marked, and its keys are no secret.
    pub fn of(compared: &[&Map], kind: &str) -> Self {
        let mut places = Places::from_iter(compared.iter().copied().flat_map(marks::secret_places));
        if kind == "Secret" {
            places.retain(|place| place[0] != "data" && place[0] != "stringData");
        }
        places.retain(|place| place[0] != INPUTS);
        let mut versions = compared.iter().filter_map(|it| it.get("apiVersion"));
        let api_version = versions.find_map(Value::as_str);
        let root = Slot::of(&json!({"apiVersion": api_version, "kind": kind}));
        Self { places, root }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether an object's `managedFields` name more of a secret map than its fields. A list is
    /// marked for any one secret in it, so its keys tell nothing.
    pub fn show_in_managed_fields(&self, object: &Map) -> bool {
        let is_map = |place: &&Place| {
            marks::plain_at(object, place)
                .and_then(Value::as_object)
                .is_some()
        };
        self.places.iter().filter(is_map).any(|place| {
            managed_fields(object).iter().any(|entry| {
                let descend = |fields: Option<_>, key| Value::get(fields?, &format!("f:{key}"));
                let fields = place.iter().fold(entry.get("fieldsV1"), descend);
                let slot = place.iter().fold(self.root, |slot, key| slot.child(key));
                fields.is_some_and(|it| names_data(it, slot))
            })
        })
    }

    /// The CLI prints these paths. Each keeps its length and its fields' names, since the engine
    /// also matches `replaceOnChanges` against it.
    pub fn mask(&self, mut response: DiffResponse) -> DiffResponse {
        if self.is_empty() {
            return response;
        }
        if let Some(detailed) = &mut response.detailed_diff {
            for (path, diff) in std::mem::take(detailed) {
                detailed.entry(self.masked(path)).or_insert(diff).replace |= diff.replace;
            }
        }
        let replaces = std::mem::take(&mut response.replaces).into_iter();
        response.replaces = replaces.map(|path| self.masked(path)).collect();
        response.replaces.dedup();
        response
    }

    fn masked(&self, path: String) -> String {
        let Ok(parsed) = PropertyPath::parse(&path) else {
            return path;
        };
        let mut place = Vec::new();
        let mut masked = PropertyPath::root();
        let mut slot = self.root;
        for segment in parsed.segments() {
            let is_in_secret = self.places.contains(&place);
            let holder = slot;
            slot = match segment {
                Segment::Key(key) => slot.child(key),
                _ => Slot::ANY,
            };
            match segment {
                Segment::Key(key) if is_in_secret && !is_field_of(holder, key) => {
                    masked.push(Segment::Key(MASK.into()));
                    continue;
                }
                Segment::Key(key) if !is_in_secret => place.push(key.clone()),
                _ => {}
            }
            masked.push(segment.clone());
        }
        if masked == parsed {
            return path;
        }
        masked.to_string()
    }
}

pub(crate) fn managed_fields(object: &Map) -> &[Value] {
    let entries = object
        .get("metadata")
        .and_then(|it| it.get("managedFields"));
    entries.and_then(Value::as_array).unwrap_or_default()
}

/// In a set of fields, `f:` starts a map's key, and `.` stands for the map itself.
fn names_data(fields: &Value, slot: Slot) -> bool {
    let mut members = fields.as_object().into_iter().flatten();
    members.any(|(key, member)| match key.strip_prefix("f:") {
        Some(key) => !is_field_of(slot, key) || names_data(member, slot.child(key)),
        None => key != ".",
    })
}

#[cfg(test)]
mod tests {
    use pulumi_provider::properties;

    use super::*;

    #[test]
    fn only_a_key_in_a_secret_that_is_no_field_name_is_masked() {
        let old = properties! { "apiVersion": "v1", "data": Value::secret("any") };
        let new = properties! { "spec": { "users": [Value::secret("any")] } };
        let keys = |kind| SecretKeys::of(&[&old, &new], kind);
        for (kind, path, expected) in [
            ("ConfigMap", "data.sk-live-1", r#"data["[secret]"]"#),
            ("ConfigMap", "data.a1b2c3d4", r#"data["[secret]"]"#),
            ("ConfigMap", "data.alice", r#"data["[secret]"]"#),
            ("Widget", "data.password", "data.password"),
            ("ConfigMap", "data", "data"),
            ("Secret", r#"data["tls.key"]"#, r#"data["tls.key"]"#),
            ("Widget", "spec.users[0].image", "spec.users[0].image"),
            ("Widget", "spec.other.a-b", "spec.other.a-b"),
            (
                "Widget",
                r#"spec.users[0]["al@example.test"].role"#,
                r#"spec.users[0]["[secret]"].role"#,
            ),
        ] {
            assert_eq!(keys(kind).masked(path.to_owned()), expected);
        }
    }
}

//! The resource option `ignoreChanges`.

use kube_types::pairing::{Ownership, Place};
use kube_types::path::{Path, Step};
use pulumi_provider::{PropertyPath, Result, Segment};
use serde_json::{Map, Value as Json};

use crate::model::document::with_dashes;

/// A path that may hold wildcards.
type Pattern = Vec<Segment>;

#[derive(Default)]
pub(crate) struct IgnoreChanges(Vec<Pattern>);

impl IgnoreChanges {
    pub fn parse(paths: &[String]) -> Result<Self> {
        let mut patterns = Vec::new();
        for path in paths {
            let path =
                PropertyPath::parse(path).map_err(|error| error.context("in `ignoreChanges`"))?;
            patterns.push(path.segments().iter().map(as_in_cluster).collect());
        }
        Ok(Self(patterns))
    }

    /// Whether a path is at or below an ignored one.
    pub fn covers(&self, path: &Path) -> bool {
        self.0.iter().any(|pattern| {
            let mut pairs = pattern.iter().zip(&path.0);
            pattern.len() <= path.0.len() && pairs.all(|(segment, step)| matches(segment, step))
        })
    }

    /// Edits the `body` of an update, so that it leaves the ignored fields as they are in `live`.
    ///
    /// A field that only others own is left out, so that we gain no share in it. Any other is sent
    /// with its live value.
    pub fn defer_to(&self, live: &Json, body: &mut Json, owners: &Ownership) {
        for pattern in &self.0 {
            defer(pattern, body, live, Place::root(body, owners));
        }
    }
}

fn as_in_cluster(segment: &Segment) -> Segment {
    match segment {
        Segment::Key(key) => Segment::Key(with_dashes(key.clone())),
        other => other.clone(),
    }
}

fn matches(segment: &Segment, step: &Step) -> bool {
    match (segment, step) {
        (Segment::Key(wanted), Step::Key(key)) => wanted == key,
        (Segment::Index(wanted), Step::Index(index)) => wanted == index,
        (other, _) => *other == Segment::Wildcard,
    }
}

fn defer(pattern: &[Segment], body: &mut Json, live: &Json, place: Place<'_>) {
    let [segment, rest @ ..] = pattern else {
        *body = live.clone();
        return;
    };
    match (body, live) {
        (Json::Object(body), Json::Object(live)) => {
            for (key, live_value) in live {
                if matches(segment, &Step::Key(key.clone())) {
                    defer_member(rest, body, key, live_value, place);
                }
            }
        }
        (Json::Array(body), Json::Array(live)) => {
            let live_positions = place.pair(body, live);
            for (index, (item, live_position)) in body.iter_mut().zip(live_positions).enumerate() {
                if let Some(position) = live_position
                    && matches(segment, &Step::Index(index))
                {
                    defer(rest, item, &live[position], place.item(&live[position]));
                }
            }
        }
        _ => {}
    }
}

/// `rest` is what is left of the pattern below `key`.
fn defer_member(
    rest: &[Segment],
    body: &mut Map<String, Json>,
    key: &str,
    live_value: &Json,
    parent: Place<'_>,
) {
    let place = parent.field(key);
    let is_the_ignored_field = rest.is_empty();
    let Some(declared) = body.get_mut(key) else {
        // Leaving out a field that we own would remove it.
        if is_the_ignored_field && place.ours.is_some() {
            body.insert(key.to_owned(), live_value.clone());
        }
        return;
    };
    // Inside a value that has one owner, a part cannot be left out without changing the whole.
    let can_be_left_out = !parent.others.is_some_and(|others| others.is_whole());
    if is_the_ignored_field && can_be_left_out && place.is_theirs() {
        body.remove(key);
    } else {
        defer(rest, declared, live_value, place);
    }
}

#[cfg(test)]
mod tests {
    use kube_types::fields::FieldSet;
    use serde_json::json;

    use super::*;

    fn ignoring(path: &str) -> IgnoreChanges {
        IgnoreChanges::parse(&[path.to_owned()]).unwrap()
    }

    #[test]
    fn a_path_covers_what_is_below_it() {
        let path = Path(vec![
            Step::Key("a-b".into()),
            Step::Index(1),
            Step::Key("c.d".into()),
        ]);
        for (pattern, covered) in [
            ("a-b", true),
            (r#"a-b[*]["c.d"]"#, true),
            ("*[1]", true),
            ("a-b[0]", false),
            ("a", false),
        ] {
            assert_eq!(ignoring(pattern).covers(&path), covered, "{pattern}");
        }
    }

    #[test]
    fn an_update_defers_to_the_live_value_or_to_its_owner() {
        let pod = |containers| json!({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}});
        let mut live = pod(
            json!([{"name": "injected", "image": "x"}, {"name": "a", "image": "2"}, {"name": "b", "image": "2"}]),
        );
        live["metadata"] = json!({"managedFields": [{"fieldsV1": {"f:spec": {"f:containers": {r#"k:{"name":"b"}"#: {"f:image": {}}}}}}]});
        let owners = Ownership {
            ours: FieldSet::default(),
            others: FieldSet::owned(&live, |_| true),
        };
        let mut body = pod(json!([{"name": "a", "image": "1"}, {"name": "b", "image": "1"}]));
        ignoring("spec.containers[*].image").defer_to(&live, &mut body, &owners);
        assert_eq!(
            body,
            pod(json!([{"name": "a", "image": "2"}, {"name": "b"}]))
        );
    }
}

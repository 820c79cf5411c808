//! The `ignoreChanges` option.

use kube_types::pairing::{Ownership, Place};
use kube_types::path::{Path, Step};
use pulumi_provider::{PropertyPath, Result, Segment};
use serde_json::Value as Json;

use super::document::with_dashes;

pub(super) struct Ignored(Vec<Vec<Segment>>);

impl Ignored {
    pub fn parse(paths: &[String]) -> Result<Self> {
        let respell = |segment: &Segment| match segment {
            Segment::Key(key) => Segment::Key(with_dashes(key.clone())),
            other => other.clone(),
        };
        let parse = |path: &String| {
            Ok(PropertyPath::parse(path)?
                .segments()
                .iter()
                .map(respell)
                .collect())
        };
        paths
            .iter()
            .map(parse)
            .collect::<Result<_>>()
            .map(Self)
            .map_err(|error| error.context("in `ignoreChanges`"))
    }

    pub fn covers(&self, path: &Path) -> bool {
        let covers = |pattern: &Vec<Segment>| {
            pattern.len() <= path.0.len()
                && pattern
                    .iter()
                    .zip(&path.0)
                    .all(|(segment, step)| matches(segment, step))
        };
        self.0.iter().any(covers)
    }

    /// Edits what an update sends so that it leaves the ignored fields as they are in `live`.
    ///
    /// A field that only others own is left out, so that we gain no share in it. Any other is sent with its live value.
    pub fn defer_to(&self, live: &Json, body: &mut Json, owners: &Ownership) {
        for pattern in &self.0 {
            defer(pattern, body, live, Place::root(body, owners));
        }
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
    match (pattern, body, live) {
        ([segment, rest @ ..], Json::Object(body), Json::Object(live)) => {
            for (key, live) in live
                .iter()
                .filter(|(key, _)| matches(segment, &Step::Key((*key).clone())))
            {
                // Inside a value that has one owner, a part cannot be left out without changing the whole.
                let is_separable = !place.others.is_some_and(|others| others.is_whole());
                let place = place.field(key);
                match body.get_mut(key) {
                    Some(_) if rest.is_empty() && is_separable && place.is_theirs() => {
                        drop(body.remove(key))
                    }
                    Some(declared) => defer(rest, declared, live, place),
                    // Leaving out a field that we own would remove it.
                    None if rest.is_empty() && place.ours.is_some() => {
                        drop(body.insert(key.clone(), live.clone()))
                    }
                    None => {}
                }
            }
        }
        ([segment, rest @ ..], Json::Array(body), Json::Array(live)) => {
            let pairs = place.pair(body, live);
            for (index, (declared, pair)) in body.iter_mut().zip(pairs).enumerate() {
                if let Some(live) = pair
                    .map(|at| &live[at])
                    .filter(|_| matches(segment, &Step::Index(index)))
                {
                    defer(rest, declared, live, place.item(live));
                }
            }
        }
        ([], body, live) => *body = live.clone(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use kube_types::fields::FieldSet;
    use serde_json::json;

    use super::*;

    fn ignoring(path: &str) -> Ignored {
        Ignored::parse(&[path.to_owned()]).unwrap()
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

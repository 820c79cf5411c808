//! The integers of a manifest that Pulumi's numbers, which are floats, would round.
//!
//! A component hands their digits to its child in an input that Check takes out. The state holds
//! the rounded number, as under the official provider, and the cluster gets the exact one.

use std::collections::BTreeMap;

use kube_types::Object;
use kube_types::path::{Path, Step};
use pulumi_provider::{Map, Value};
use serde_json::{Number, Value as Json};

/// The input with the digits. An SDK's transforms would drop a key that starts with `__`.
const INPUT: &str = "pulumiExactIntegers";

/// From here on, several integers share one float.
const FIRST_AMBIGUOUS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// The members of a CRD's schema that Kubernetes keeps as floats.
const FLOATS_IN_SCHEMAS: [&str; 3] = ["maximum", "minimum", "multipleOf"];

/// Integers by their JSON pointers.
#[derive(Clone, Default)]
pub(crate) struct Exact(BTreeMap<String, Number>);

impl Exact {
    /// The integers of an object that a float would change.
    pub fn among(object: &Json) -> Self {
        let mut exact = BTreeMap::new();
        for (path, number) in large(object) {
            if number.as_i128().is_some_and(|it| it as f64 as i128 != it) {
                exact.insert(pointer(&path), number.clone());
            }
        }
        Self(exact)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn attach_to(self, inputs: &mut Map) {
        if self.is_empty() {
            return;
        }
        let may_be_secret = inputs.values().any(Value::contains_secret);
        let digits = |(pointer, number): (String, Number)| (pointer, number.to_string().into());
        let digits: Map = self.0.into_iter().map(digits).collect();
        inputs.insert(INPUT.into(), Value::Object(digits).secret_if(may_be_secret));
    }

    pub fn take_from(inputs: &mut Map) -> Self {
        let digits = inputs.remove(INPUT).unwrap_or_default();
        let parse = |(pointer, digits): (&String, &Value)| {
            Some((pointer.clone(), digits.as_str()?.parse().ok()?))
        };
        let entries = digits.as_object().into_iter().flatten();
        Self(entries.filter_map(parse).collect())
    }

    /// Puts each integer in the place of its rounded form, and says whether there was any. A number
    /// that a transform has changed stays.
    pub fn restore(&self, object: &mut Json) -> bool {
        let mut has_changed = false;
        for (pointer, exact) in &self.0 {
            if let Some(Json::Number(number)) = object.pointer_mut(pointer)
                && number.as_f64() == exact.as_f64()
                && number != exact
            {
                *number = exact.clone();
                has_changed = true;
            }
        }
        has_changed
    }
}

/// The numbers of an object that may stand for several integers, once they are floats.
pub(crate) fn large(object: &Json) -> Vec<(Path, &Number)> {
    let mut found = Vec::new();
    collect_large(object, &mut Path::default(), &mut found);
    if object.is_crd() {
        found.retain(|(path, _)| {
            !matches!(path.0.last(), Some(Step::Key(key)) if FLOATS_IN_SCHEMAS.contains(&key.as_str()))
        });
    }
    found
}

fn collect_large<'a>(value: &'a Json, path: &mut Path, found: &mut Vec<(Path, &'a Number)>) {
    match value {
        Json::Number(number)
            if number
                .as_f64()
                .is_some_and(|it| it.abs() >= FIRST_AMBIGUOUS) =>
        {
            found.push((path.clone(), number));
        }
        Json::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                path.within(Step::Index(index), |path| collect_large(item, path, found));
            }
        }
        Json::Object(members) => {
            for (key, member) in members.iter().filter(|(_, it)| !it.is_string()) {
                let step = Step::Key(key.clone());
                path.within(step, |path| collect_large(member, path, found));
            }
        }
        _ => {}
    }
}

fn pointer(path: &Path) -> String {
    let part = |step: &Step| match step {
        Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Step::Index(index) => format!("/{index}"),
    };
    path.0.iter().map(part).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_integer_survives_the_trip_through_floats_unless_it_is_edited_on_the_way() {
        let object = json!({"a/b": [9007199254740993_i64, i64::MAX, -9007199254740993_i64, 7]});
        let mut inputs = Value::from(object.clone()).as_object().unwrap().clone();
        Exact::among(&object).attach_to(&mut inputs);
        let exact = Exact::take_from(&mut inputs);
        let mut arrived = Value::Object(inputs).to_json();
        assert_ne!(arrived, object);
        assert!(exact.restore(&mut arrived));
        assert_eq!(arrived, object);
        assert!(!exact.restore(&mut json!({"a/b": [1]})));
    }
}

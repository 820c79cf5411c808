//! A chart's values: `valueYamlFiles` in order and then `values`, merged with their secrets and unknowns in place.

use pulumi_provider::{Context, Error, Map, Result, Value};

use crate::components::inputs::{Input, Inputs};

pub(crate) async fn read(cx: &Context, inputs: &Inputs<'_>) -> Result<Value> {
    if inputs
        .get("valueYamlFiles")
        .is_some_and(|files| files.value.contains_unknown())
    {
        return Ok(Value::Unknown);
    }
    let mut merged = Value::Object(Map::new());
    for file in inputs.list("valueYamlFiles")? {
        let (text, name) = file.asset_text(cx).await?;
        let is_secret = file.value.is_secret() || inputs.is_secret("valueYamlFiles");
        let Value::Object(members) = parse(cx, &text, &name)? else {
            continue;
        };
        merged = merge(
            merged,
            members
                .into_iter()
                .map(|(key, value)| (key, value.secret_if(is_secret)))
                .collect(),
        );
    }
    if let Some(values) = inputs.get("values") {
        if values.value.as_object().is_none() && !values.value.is_unknown() {
            return Err(values.misfit("a map"));
        }
        merged = merge(merged, resolve(cx, values).await?);
    }
    cx.hide_secrets_in(&merged);
    Ok(merged)
}

/// A map, or null for an empty file.
fn parse(cx: &Context, text: &str, name: &str) -> Result<Value> {
    let documents = kube_yaml::settings(text).map_err(|error| {
        Error::new(format!(
            "{name}:{}:{}: {}",
            error.line, error.column, error.reason
        ))
    })?;
    let mut documents = documents.into_iter();
    let Some(first) = documents.next() else {
        return Ok(Value::Null);
    };
    if !first.value.is_object() {
        return Err(Error::new(format!(
            "{name}:{}: values must be a map, with lines such as `key: value`",
            first.line
        )));
    }
    for line in first.inexact_numbers {
        cx.warning(format!(
            "{name}:{line}: this integer is too large to keep its exact value; quote it to make it a string"
        ));
    }
    if let Some(second) = documents.next() {
        cx.warning(format!(
            "{name}:{}: only the first document is used; put this one in a file of its own",
            second.line
        ));
    }
    Ok(first.value.into())
}

/// Replaces assets with their text. A list is secret as a whole if anything in it is.
async fn resolve(cx: &Context, input: Input<'_>) -> Result<Value> {
    let resolved = match input.value.exposed() {
        Value::Asset(_) => input.asset_text(cx).await?.0.into(),
        Value::Archive(_) | Value::Resource(_) => {
            return Err(input.misfit("plain data or an asset"));
        }
        Value::Array(items) => {
            let mut resolved = Vec::new();
            for (index, value) in items.iter().enumerate() {
                resolved.push(
                    Box::pin(resolve(
                        cx,
                        Input {
                            value,
                            path: input.path.index(index),
                        },
                    ))
                    .await?,
                );
            }
            Value::Array(resolved)
        }
        Value::Object(members) => {
            let mut resolved = Map::new();
            for (key, value) in members {
                resolved.insert(
                    key.clone(),
                    Box::pin(resolve(
                        cx,
                        Input {
                            value,
                            path: input.path.key(key),
                        },
                    ))
                    .await?,
                );
            }
            Value::Object(resolved)
        }
        scalar => scalar.clone(),
    };
    Ok(resolved.secret_if(input.value.is_secret()))
}

/// Maps merge deeply. Anything else, null included, replaces.
pub(crate) fn merge(mut base: Value, mut over: Value) -> Value {
    let is_secret = over.is_secret();
    if base.is_unknown() && over.as_object().is_some() {
        return base;
    }
    let (Some(members), Some(overriding)) = (base.as_object_mut(), over.as_object_mut()) else {
        return over;
    };
    for (key, value) in std::mem::take(overriding) {
        let earlier = members.remove(&key).unwrap_or_default();
        members.insert(key, merge(earlier, value));
    }
    base.secret_if(is_secret)
}

/// Marks `value` secret wherever `like` is. A list is secret as a whole, since its items may have moved.
pub(crate) fn keep_secrecy(value: Value, like: &Value) -> Value {
    match (value, like) {
        (Value::Object(members), Value::Object(like)) => {
            let member = |(key, value): (String, Value)| {
                let value = keep_secrecy(value, like.get(&key).unwrap_or(&Value::Null));
                (key, value)
            };
            members.into_iter().map(member).collect()
        }
        (value, like) if like.contains_secret() => Value::secret(value.into_plain()),
        (value, _) => value,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_merge_and_everything_else_replaces() {
        let base = json!({"a": {"b": 1, "c": 2}, "list": [1, 2], "gone": {"x": 1}, "text": "t"});
        let over = json!({"a": {"c": 3}, "list": [3], "gone": null, "text": {"now": "a map"}});
        let expected =
            json!({"a": {"b": 1, "c": 3}, "list": [3], "gone": null, "text": {"now": "a map"}});
        assert_eq!(merge(base.into(), over.into()).to_json(), expected);
    }

    #[test]
    fn a_merge_loses_no_secret_and_guesses_no_unknown() {
        let base = Value::from_iter([("a", Value::secret(json!({"b": 1}))), ("u", Value::Unknown)]);
        let merged = merge(
            base,
            json!({"a": {"c": 2}, "u": {"v": 1}, "plain": 1}).into(),
        );
        assert_eq!(
            format!("{merged:?}"),
            r#"{"a": [secret], "plain": 1, "u": [unknown]}"#
        );
        let stored = keep_secrecy(json!({"a": "changed", "plain": 2}).into(), &merged);
        assert_eq!(format!("{stored:?}"), r#"{"a": [secret], "plain": 2}"#);
    }
}

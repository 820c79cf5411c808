//! Giving a chart's templates the nulls that the reference Helm would give them.
//!
//! Releases of Helm disagree about a key with no value in `values.yaml`. The reference mostly keeps
//! it, 3.19 drops it in a subchart, and 4.2 drops it everywhere. They agree about a null among the
//! user's values: it deletes a default if there is one, and otherwise stays. So another Helm gets a
//! copy of the chart whose nulls have moved to the user's values.

use std::collections::{BTreeMap, BTreeSet};

use kube_yaml::to_json_string;
use serde_json::{Map, Value};

/// The key of the values that a chart shares with its subcharts.
const GLOBAL: &str = "global";

type Files = BTreeMap<String, Vec<u8>>;
type Values = Map<String, Value>;

/// What to render in place of a chart and its values.
pub(super) struct Moved {
    pub values: Value,
    /// Whether the copy may yet differ from the reference. That lets the charts' maps of globals
    /// leak into each other, so a null there cannot be moved if another chart has a value for it.
    pub is_in_doubt: bool,
    /// New contents for some of the chart's `values.yaml` files.
    pub rewritten: BTreeMap<String, String>,
}

/// `None` if there is no null that Helms could disagree about.
pub(super) fn move_nulls(files: &Files, given: &Value) -> Option<Moved> {
    let given = given.as_object().cloned().unwrap_or_default();
    let mut walk = Walk {
        files,
        tags: Value::Null,
        subchart_globals: Vec::new(),
        rewritten: BTreeMap::new(),
    };
    let merged = walk.merged_values("", given.clone(), false);
    if walk.rewritten.is_empty() {
        return None;
    }
    let given_globals = globals_in(&given);
    let default_globals = globals_in(&walk.map_in("", "values.yaml"));
    // Subcharts keep a copy of a global that the user's null has deleted from the top chart.
    let leaves_copy =
        !walk.subchart_globals.is_empty() && deletes_any(&given_globals, &default_globals);
    let mut globals = walk.subchart_globals.clone();
    globals.extend([given_globals, default_globals]);
    let has_third_level = files.keys().any(|name| name.matches("charts/").count() > 1);
    let is_contested = |own: &Values| {
        let mut others = globals.iter();
        others.any(|other| contest(own, other, has_third_level))
    };
    Some(Moved {
        is_in_doubt: leaves_copy || walk.subchart_globals.iter().any(is_contested),
        values: overlay(only_nulls(&merged), given).into(),
        rewritten: walk.rewritten,
    })
}

/// A walk over a chart and its subcharts. Each is known by its folder, such as `charts/db/`.
struct Walk<'a> {
    files: &'a Files,
    /// The top chart's `tags`, which switch subcharts at every depth.
    tags: Value,
    /// The globals among each subchart's defaults, and among the values that it is given.
    subchart_globals: Vec<Values>,
    rewritten: BTreeMap<String, String>,
}

impl Walk<'_> {
    /// A chart's defaults under the values from above, with those of its enabled subcharts.
    ///
    /// Helm copies a subchart's defaults into a parent that declares dependencies. `is_copied` says
    /// that this has happened above.
    fn merged_values(&mut self, folder: &str, given: Values, is_copied: bool) -> Values {
        let defaults = self.map_in(folder, "values.yaml");
        if !folder.is_empty() {
            self.subchart_globals.push(globals_in(&defaults));
            self.subchart_globals.push(globals_in(&given));
        }
        let mut stripped = without_nulls(&defaults);
        for (key, default) in &defaults {
            // At a chart's top level the reference lets one null delete another, as all Helms do.
            if default.is_null() && (is_copied || given.get(key) == Some(&Value::Null)) {
                stripped.insert(key.clone(), Value::Null);
            }
        }
        if !only_nulls(&defaults).is_empty() {
            let text = to_json_string(&stripped.into()) + "\n";
            self.rewritten.insert(format!("{folder}values.yaml"), text);
        }

        let mut merged = overlay(defaults, given);
        if folder.is_empty() {
            self.tags = merged.get("tags").cloned().unwrap_or_default();
        }
        let declared = self.dependencies(folder);
        let is_copied = is_copied || !declared.is_empty();
        for (subfolder, key, dependency) in self.subcharts(folder, &declared) {
            let from_above = merged.get(&key).and_then(Value::as_object).cloned();
            let mut values =
                self.merged_values(&subfolder, from_above.unwrap_or_default(), is_copied);
            if let (Some(own), Some(shared)) = (values.get_mut(GLOBAL), merged.get(GLOBAL)) {
                remove_overridden(own, shared);
            }
            let before = merged.insert(key.clone(), values.into());
            if !self.is_enabled(&dependency, &merged) {
                merged.remove(&key);
                merged.extend(before.map(|values| (key, values)));
            }
        }
        merged
    }

    fn dependencies(&self, folder: &str) -> Vec<Value> {
        let mut metadata = self.map_in(folder, "Chart.yaml");
        metadata.extend(self.map_in(folder, "requirements.yaml"));
        let declared = metadata.get("dependencies").and_then(Value::as_array);
        declared.cloned().unwrap_or_default()
    }

    /// Each use of a subchart: its folder, its key among the values, and its declaration or null.
    fn subcharts(&self, folder: &str, declared: &[Value]) -> Vec<(String, String, Value)> {
        let charts = format!("{folder}charts/");
        let mut subfolders = BTreeSet::new();
        for name in self.files.keys() {
            if let Some((subfolder, "Chart.yaml")) = name
                .strip_prefix(&charts)
                .and_then(|rest| rest.split_once('/'))
                && !subfolder.starts_with(['_', '.'])
            {
                subfolders.insert(format!("{charts}{subfolder}/"));
            }
        }
        let mut uses = Vec::new();
        for subfolder in subfolders {
            let name = Value::from(self.map_in(&subfolder, "Chart.yaml"))["name"].take();
            let mut dependencies = declared.to_vec();
            dependencies.retain(|dependency| dependency["name"] == name);
            if dependencies.is_empty() {
                dependencies.push(Value::Null);
            }
            for dependency in dependencies {
                let key = dependency["alias"].as_str().or(name.as_str());
                let key = key.unwrap_or_default().to_owned();
                uses.push((subfolder.clone(), key, dependency));
            }
        }
        uses
    }

    /// The first condition that is a boolean decides. Without one, the tags do.
    fn is_enabled(&self, dependency: &Value, values: &Values) -> bool {
        let conditions = dependency["condition"].as_str().unwrap_or_default();
        for condition in conditions.trim().split(',') {
            let mut keys = condition.split('.');
            let top = keys.next().and_then(|key| values.get(key));
            let found = top.and_then(|top| keys.try_fold(top, |value, key| value.get(key)));
            if let Some(Value::Bool(is_enabled)) = found {
                return *is_enabled;
            }
        }
        let tags = dependency["tags"].as_array().into_iter().flatten();
        let switches: Vec<bool> = tags
            .filter_map(|tag| self.tags[tag.as_str()?].as_bool())
            .collect();
        switches.is_empty() || switches.contains(&true)
    }

    /// A file that is missing or malformed counts as empty. Helm is the one to complain of it.
    fn map_in(&self, folder: &str, file: &str) -> Values {
        let Some(content) = self.files.get(&format!("{folder}{file}")) else {
            return Values::new();
        };
        let text = kube_yaml::decode(content.clone()).unwrap_or_default();
        let documents = kube_yaml::settings(&text).unwrap_or_default();
        match documents.into_iter().next().map(|first| first.value) {
            Some(Value::Object(members)) => members,
            _ => Values::new(),
        }
    }
}

fn overlay(mut lower: Values, upper: Values) -> Values {
    for (key, value) in upper {
        let merged = match (lower.remove(&key), value) {
            (Some(Value::Object(lower)), Value::Object(upper)) => overlay(lower, upper).into(),
            (_, value) => value,
        };
        lower.insert(key, merged);
    }
    lower
}

fn globals_in(values: &Values) -> Values {
    let globals = values.get(GLOBAL).and_then(Value::as_object);
    globals.cloned().unwrap_or_default()
}

fn deletes_any(upper: &Values, lower: &Values) -> bool {
    upper
        .iter()
        .any(|(key, value)| match (value, lower.get(key)) {
            (Value::Object(upper), Some(Value::Object(lower))) => deletes_any(upper, lower),
            (Value::Null, Some(default)) => !default.is_null(),
            _ => false,
        })
}

/// Whether a null could leak between a subchart's globals and another chart's. The charts share
/// each map there, and a global of any type can leak through one subchart to its own subcharts.
fn contest(own: &Values, other: &Values, has_third_level: bool) -> bool {
    own.iter()
        .any(|(key, value)| match (value, other.get(key)) {
            (Value::Object(own), Some(Value::Object(other))) => maps_disagree(own, other),
            (Value::Null, Some(Value::Null)) => false,
            (Value::Null, Some(value)) | (value, Some(Value::Null)) => {
                has_third_level || value.is_object()
            }
            _ => false,
        })
}

/// Whether `own` has a null that `other` lacks, or a value where `other` has a null.
fn maps_disagree(own: &Values, other: &Values) -> bool {
    own.iter()
        .any(|(key, value)| match (value, other.get(key)) {
            (Value::Object(own), Some(Value::Object(other))) => maps_disagree(own, other),
            (Value::Object(own), None) => !only_nulls(own).is_empty(),
            (value, other) => value.is_null() != other.is_some_and(Value::is_null),
        })
}

/// Helm itself lays a parent's globals over a subchart's.
fn remove_overridden(lower: &mut Value, upper: &Value) {
    let (Value::Object(lower), Value::Object(upper)) = (lower, upper) else {
        return;
    };
    for (key, value) in upper {
        match lower.get_mut(key) {
            Some(inner) if inner.is_object() => remove_overridden(inner, value),
            _ => {
                lower.remove(key);
            }
        }
    }
}

fn without_nulls(values: &Values) -> Values {
    let keep = |(key, value): (&String, &Value)| match value {
        Value::Null => None,
        Value::Object(members) => Some((key.clone(), without_nulls(members).into())),
        other => Some((key.clone(), other.clone())),
    };
    values.iter().filter_map(keep).collect()
}

/// The nulls, and the maps that lead to them.
fn only_nulls(values: &Values) -> Values {
    let mut kept = Values::new();
    for (key, value) in values {
        if value.is_null() {
            kept.insert(key.clone(), Value::Null);
        } else if let Some(nulls) = value.as_object().map(only_nulls)
            && !nulls.is_empty()
        {
            kept.insert(key.clone(), nulls.into());
        }
    }
    kept
}

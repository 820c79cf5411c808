//! Puts back the marks that the SDK took off an older Chart's values, or an older ConfigGroup's text.
//!
//! The SDK has a function make the objects, and registers them. Check then looks for the stack's
//! secrets: in a ConfigGroup's child itself, and for a Chart's child in what its chart was given.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::try_join_all;
use pulumi_provider::{Context, Map, Result, Urn, Value};
use serde_json::Value as Json;

use super::invokes::render_older_chart;
use super::older_secrets::RenderedChart;
use super::session::Session;
use crate::model::known_secrets::{Evidence, KnownSecrets};
use crate::model::marks::{self, Place, Places};
use crate::model::masking::reveal_neighbours_of_secrets;
use crate::model::parent::Parent;
use crate::model::state::stored_kind;

/// Where a child has secrets.
#[derive(Default)]
struct Found {
    sure: Places,
    guessed: Places,
}

/// Marks the `inputs` of a child, whose stored ones are `olds`.
pub(super) async fn restore(
    cx: &Context,
    session: &Session,
    urn: &Urn,
    olds: &Map,
    inputs: &mut Map,
) -> Result<()> {
    let older = &session.older_secrets;
    let is_of_group = Parent::is_text_of_older_group(urn);
    let mut charts = Vec::new();
    if Parent::of(urn) == Parent::OlderChart {
        charts = older.charts();
    }
    if charts.is_empty() && !is_of_group {
        return Ok(());
    }
    // A secret that this run has made is new to the child too.
    let since = older.last_call().filter(|_| has_new_text(olds, inputs));
    let known = session.secrets.of_stack.known(urn, since).await;
    if let Some(gap) = &known.gap
        && older.should_warn()
    {
        cx.warning(format!(
            "The stack's secrets cannot be read, so every value of an older Chart or ConfigGroup \
             counts as one. Put `pulumi` on PATH, and any passphrase in PULUMI_CONFIG_PASSPHRASE. \
             The cause: {gap}"
        ));
    }

    let mut found = Found::default();
    if is_of_group {
        found.search(&known, inputs);
    }
    for evidence in [Evidence::Sure, Evidence::Likely] {
        let renders = charts.iter();
        let renders = renders.map(|chart| objects_with(cx, session, chart, &known, evidence));
        for objects in try_join_all(renders).await? {
            found.compare(&objects, inputs, evidence);
        }
    }
    for chart in &charts {
        found.compare(&chart.by_name, inputs, Evidence::Likely);
    }
    older.note_guesses(urn, found.cover(inputs));
    Ok(())
}

/// The objects of a chart that depend on known secrets, with their marks.
async fn objects_with(
    cx: &Context,
    session: &Session,
    chart: &RenderedChart,
    known: &Arc<KnownSecrets>,
    evidence: Evidence,
) -> Result<Arc<Vec<Map>>> {
    let mut finding = chart.findings[evidence as usize].lock().await;
    if finding.known.ptr_eq(&Arc::downgrade(known)) {
        return Ok(finding.objects.clone());
    }
    let values = known.mark(&chart.values, evidence);
    let adds_nothing =
        evidence == Evidence::Likely && values == known.mark(&chart.values, Evidence::Sure);
    if values.contains_secret() && values != finding.values && !adds_nothing {
        cx.hide_secrets_in(&values);
        // What there is to say of the chart was said when the SDK asked for it.
        let quiet = Context::detached();
        let mark = |_: &Json| values.clone();
        let rendering =
            Box::pin(render_older_chart(&quiet, session, &chart.options, &mark)).await?;
        for object in &rendering.marked {
            reveal_neighbours_of_secrets(cx, object);
        }
        finding.objects = Arc::new(rendering.marked);
        finding.values = values;
    }
    finding.known = Arc::downgrade(known);
    Ok(finding.objects.clone())
}

impl Found {
    /// Finds the secrets that a program has put into a text, or that are the whole text.
    fn search(&mut self, known: &KnownSecrets, inputs: &Map) {
        self.compare(&known.objects, inputs, Evidence::Sure);
        // A schema is megabytes of common words.
        if stored_kind(inputs) == "CustomResourceDefinition" {
            return;
        }
        self.sure.extend(known.places_in(inputs, Evidence::Sure));
        // A label is likelier to be the application's name, and would make all `metadata` secret.
        let is_label = |place: &Place| place.iter().any(|key| key == "labels");
        let likely = known.places_in(inputs, Evidence::Likely).into_iter();
        self.guessed.extend(likely.filter(|it| !is_label(it)));
    }

    /// Takes the marks of the child's namesake. A transformation may have changed its name, so it
    /// also takes those of any object of its kind that has the same value.
    fn compare(&mut self, objects: &[Map], inputs: &Map, evidence: Evidence) {
        let kind = stored_kind(inputs);
        for marked in objects.iter().filter(|it| stored_kind(it) == kind) {
            let mut places = marks::secret_places(marked);
            let is_namesake = is_namesake(marked, inputs);
            if !is_namesake {
                places.retain(|place| json_at(marked, place) == json_at(inputs, place));
            }
            if evidence == Evidence::Sure && is_namesake {
                self.sure.extend(places);
            } else {
                self.guessed.extend(places);
            }
        }
    }

    /// Marks all of it, and gives the places that hold only guesses.
    fn cover(mut self, inputs: &mut Map) -> Places {
        self.sure.retain(|place| marks::is_exposed(inputs, place));
        self.guessed.retain(|it| marks::is_exposed(inputs, it));
        for place in self.sure.union(&self.guessed) {
            marks::cover(inputs, place);
        }
        let holds_sure = |place: &Place| self.sure.iter().any(|it| it.starts_with(place));
        self.guessed.retain(|place| !holds_sure(place));
        self.guessed
    }
}

/// The function gives a namespace to an object that has none.
fn is_namesake(marked: &Map, inputs: &Map) -> bool {
    let namespace = meta(marked, "namespace");
    meta(marked, "name") == meta(inputs, "name")
        && (namespace.is_none() || namespace == meta(inputs, "namespace"))
}

fn meta<'a>(object: &'a Map, key: &str) -> Option<&'a str> {
    object.get("metadata")?.get(key)?.as_str()
}

fn json_at(object: &Map, place: &[String]) -> Option<Json> {
    marks::plain_at(object, place).map(Value::to_json)
}

fn has_new_text(olds: &Map, news: &Map) -> bool {
    let [old, new] = [olds, news].map(|inputs| {
        let mut texts = HashSet::new();
        inputs.values().for_each(|it| collect_texts(it, &mut texts));
        texts
    });
    !new.is_subset(&old)
}

fn collect_texts<'a>(value: &'a Value, texts: &mut HashSet<&'a str>) {
    match value.exposed() {
        Value::Array(items) => items.iter().for_each(|it| collect_texts(it, texts)),
        Value::Object(members) => members.values().for_each(|it| collect_texts(it, texts)),
        other => texts.extend(other.as_str()),
    }
}

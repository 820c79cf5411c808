//! What an older Chart leaves out, as under the official provider: a dependency or a hook.
//!
//! A Chart that is deployed must stay as it is, and gets a warning. A new one is refused. Its
//! function cannot tell the two apart, so the creates of its children do.

use std::sync::Arc;

use kube_manifests::helm::Hook;
use kube_manifests::{Id, Manifest};
use kube_types::Object;
use parking_lot::Mutex;
use pulumi_provider::{Context, Error, Map, Result};

use crate::backend::{Connection, id_of};
use crate::model::parent::Parent;
use crate::plan::witness::Witness;

const DEPLOYING_EVENTS: [&str; 4] = ["pre-install", "post-install", "pre-upgrade", "post-upgrade"];

#[derive(Default)]
pub(super) struct OlderGaps(Mutex<Vec<Arc<Gap>>>);

struct Gap {
    /// The objects that the chart does have.
    objects: Vec<Id>,
    /// What it lacks, and the remedy.
    explanation: String,
}

impl Gap {
    fn is_around(&self, child: &Witness) -> bool {
        self.objects.iter().any(|id| {
            let is_in_place = id.namespace.is_empty() || id.namespace == child.namespace;
            id.kind == child.kind && id.name == child.name && is_in_place
        })
    }
}

impl OlderGaps {
    pub fn note_dependencies(&self, manifest: &Manifest, names: &str) {
        let explanation = format!(
            "These dependencies are not in the chart's charts/ directory: {names}. Run `helm \
             dependency build`, or take them out of Chart.yaml"
        );
        self.note(manifest, explanation);
    }

    /// `omitted` are the hooks that were taken for tests.
    pub fn note_hooks(&self, cx: &Context, manifest: &Manifest, omitted: &[Hook]) {
        let is_needed = |hook: &&Hook| DEPLOYING_EVENTS.iter().any(|event| hook.runs_at(event));
        for Hook(hook) in omitted.iter().filter(is_needed) {
            let explanation = format!(
                "The hook {} {} is left out, since its text reads as a test's. Set \
                 `includeTestHookResources`, or use a `helm.v4.Chart`",
                hook.kind(),
                hook.name()
            );
            cx.warning(format!("{explanation}."));
            self.note(manifest, explanation);
        }
    }

    fn note(&self, manifest: &Manifest, explanation: String) {
        let objects = manifest.objects.iter().map(|it| id_of(&it.value)).collect();
        self.0.lock().push(Arc::new(Gap {
            objects,
            explanation,
        }));
    }

    /// Fails the create of a child of a Chart that has a gap, unless the state has that Chart.
    pub async fn refuse_new(
        &self,
        cx: &Context,
        connection: &Connection,
        inputs: &Map,
    ) -> Result<()> {
        if Parent::of(cx.urn()) != Parent::OlderChart {
            return Ok(());
        }
        let child = Witness::of(inputs);
        let gap = self
            .0
            .lock()
            .iter()
            .find(|it| it.is_around(&child))
            .cloned();
        let Some(gap) = gap else {
            return Ok(());
        };
        let saved = connection.saved.any(cx.urn()).await;
        if saved.is_ok_and(|saved| saved.census.witnesses().any(|it| gap.is_around(it))) {
            return Ok(());
        }
        Err(Error::new(format!(
            "{} {} was not created, since its Chart would be incomplete. {}",
            child.kind, child.name, gap.explanation
        )))
    }
}

//! What a component's source holds.

use kube_manifests::Manifest;
use kube_manifests::helm::Hook;

use super::hooks::ChartHooks;
use crate::model::secrecy::Secrecy;

#[derive(Default)]
pub(super) struct Content {
    pub manifest: Manifest,
    /// The component's `namespace` input, for those that have one.
    pub namespace: Option<String>,
    pub secrecy: Secrecy,
    /// The source whose objects are secret throughout.
    pub secret_source: Option<&'static str>,
    /// The hooks of a chart that may run.
    pub hooks: Option<ChartHooks>,
    /// Those that will not.
    pub skipped_hooks: Vec<Hook>,
}

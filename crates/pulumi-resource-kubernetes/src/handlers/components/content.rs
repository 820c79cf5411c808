//! What a component's source holds.

use kube_manifests::Manifest;

use crate::helm::hooks::Hooks;
use crate::model::secrecy::Secrecy;

#[derive(Default)]
pub(super) struct Content {
    pub manifest: Manifest,
    /// The component's `namespace` input, for those that have one.
    pub namespace: Option<String>,
    pub secrecy: Secrecy,
    /// The source whose objects are secret throughout.
    pub secret_source: Option<&'static str>,
    /// The hooks of a chart, if they are to run.
    pub hooks: Option<Hooks>,
}

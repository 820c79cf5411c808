//! Where Helm and Kustomize are looked for.

use std::path::PathBuf;

use kube_manifests::Programs;
use pulumi_provider::installed_folders;

use crate::settings::{HELM_PATH, KUSTOMIZE_PATH, Settings};

/// Helm and Kustomize, where the settings say or else wherever they are found.
pub(crate) fn programs(settings: &Settings) -> Programs {
    programs_with(settings.get(&HELM_PATH), settings.get(&KUSTOMIZE_PATH))
}

/// A plugin on `PATH` has no bundle of its own, and uses the one that `install` made.
pub(crate) fn programs_with(helm: Option<PathBuf>, kustomize: Option<PathBuf>) -> Programs {
    Programs::new(helm, kustomize).sharing(installed_folders("kubernetes"))
}

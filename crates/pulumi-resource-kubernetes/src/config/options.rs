//! The options that the provider's calls read.

use std::env;
use std::path::PathBuf;

use super::source::Source;

pub(crate) struct Options {
    pub server_side_apply: bool,
    pub patch_force: bool,
    pub upsert_existing_objects: bool,
    pub config_map_mutable: bool,
    pub secret_mutable: bool,
    pub suppress_deprecation_warnings: bool,
    pub suppress_helm_hook_warnings: bool,
    /// The value of the `app.kubernetes.io/managed-by` label.
    pub managed_by: String,
    pub render_directory: Option<PathBuf>,
    /// For options of our own.
    pub own: Source,
}

impl Options {
    pub(super) fn new(source: Source) -> Self {
        let on = |name, variable| source.switch(name, variable).unwrap_or(false);
        Self {
            server_side_apply: source
                .switch("enableServerSideApply", "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY")
                .unwrap_or(true),
            patch_force: on("enablePatchForce", "PULUMI_K8S_ENABLE_PATCH_FORCE"),
            upsert_existing_objects: on("upsertExistingObjects", "PULUMI_K8S_UPSERT_EXISTING_OBJECTS"),
            config_map_mutable: on("enableConfigMapMutable", "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE"),
            secret_mutable: on("enableSecretMutable", "PULUMI_K8S_ENABLE_SECRET_MUTABLE"),
            suppress_deprecation_warnings: on(
                "suppressDeprecationWarnings",
                "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
            ),
            suppress_helm_hook_warnings: on("suppressHelmHookWarnings", "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS"),
            managed_by: env::var("PULUMI_KUBERNETES_MANAGED_BY_LABEL").unwrap_or_else(|_| "pulumi".to_owned()),
            render_directory: source.arg("renderYamlToDirectory").map(PathBuf::from),
            own: source,
        }
    }
}

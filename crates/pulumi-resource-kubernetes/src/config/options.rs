//! The options that the provider's calls read.

use std::path::PathBuf;

use pulumi_provider::Context;

use super::source::{Source, is_on};

/// Switches that are read where they are used. A value that is silently false is reported here, once.
const OTHER_SWITCHES: [&str; 7] = [
    "awaitAll",
    "compactState",
    "deleteOnlyIfEmpty",
    "runHelmHooks",
    "sendUnknownFields",
    "strictMode",
    "upgradeCrds",
];

pub(crate) struct Options {
    pub server_side_apply: bool,
    pub patch_force: bool,
    pub upsert_existing_objects: bool,
    pub config_map_mutable: bool,
    pub secret_mutable: bool,
    pub suppress_deprecation_warnings: bool,
    pub suppress_helm_hook_warnings: bool,
    pub delete_unreachable: bool,
    pub skip_update_unreachable: bool,
    pub reject_unknown_resources: bool,
    pub always_render: bool,
    /// The value of the `app.kubernetes.io/managed-by` label.
    pub managed_by: String,
    pub render_directory: Option<PathBuf>,
    /// For options of our own.
    pub own: Source,
}

impl Options {
    pub(super) fn new(cx: &Context, source: Source) -> Self {
        let switch =
            |name, variable| source.switch(cx, name, Some(&format!("PULUMI_K8S_{variable}")));
        let on = |name, variable| switch(name, variable).unwrap_or(false);
        for name in OTHER_SWITCHES {
            if let Some(text) = source.text(name) {
                is_on(cx, name, &text);
            }
        }
        Self {
            server_side_apply: switch("enableServerSideApply", "ENABLE_SERVER_SIDE_APPLY")
                .unwrap_or(true),
            patch_force: on("enablePatchForce", "ENABLE_PATCH_FORCE"),
            upsert_existing_objects: on("upsertExistingObjects", "UPSERT_EXISTING_OBJECTS"),
            config_map_mutable: on("enableConfigMapMutable", "ENABLE_CONFIGMAP_MUTABLE"),
            secret_mutable: on("enableSecretMutable", "ENABLE_SECRET_MUTABLE"),
            suppress_deprecation_warnings: on(
                "suppressDeprecationWarnings",
                "SUPPRESS_DEPRECATION_WARNINGS",
            ),
            suppress_helm_hook_warnings: on(
                "suppressHelmHookWarnings",
                "SUPPRESS_HELM_HOOK_WARNINGS",
            ),
            delete_unreachable: on("deleteUnreachable", "DELETE_UNREACHABLE"),
            skip_update_unreachable: on("skipUpdateUnreachable", "SKIP_UPDATE_UNREACHABLE"),
            reject_unknown_resources: source
                .switch(cx, "rejectUnknownResources", None)
                .unwrap_or(false),
            always_render: source.switch(cx, "alwaysRender", None).unwrap_or(false),
            managed_by: source
                .environment
                .get("PULUMI_KUBERNETES_MANAGED_BY_LABEL")
                .unwrap_or("pulumi")
                .to_owned(),
            render_directory: source.arg("renderYamlToDirectory").map(PathBuf::from),
            own: source,
        }
    }
}

//! The table of settings.
//!
//! A row is a description, a constant's name, a type from `types.rs`, and the fields of [`Row`]
//! that apply. The description goes into `docs/configuration.md`, so its links start from there.

use std::path::PathBuf;
use std::time::Duration;

use super::row::{Row, Setting, settings};
use super::types::{
    Conditions, LogLines, LooseSwitch, Names, Presets, Protected, Rules, TimeLimit,
};

pub(super) fn all_rows() -> impl Iterator<Item = &'static Row> {
    [OFFICIAL_OPTIONS, OUR_OWN, OFFICIAL_ANNOTATIONS, BOOKKEEPING]
        .into_iter()
        .flatten()
}

settings! {
    OFFICIAL_OPTIONS:

    /// The [kubeconfig](#kubeconfig): its text, a path or a list of paths
    KUBECONFIG: Option<String> { option: "kubeconfig" }

    /// The context to use, in place of `current-context`
    CONTEXT: Option<String> { option: "context" }

    /// The cluster entry to use, in place of the context's
    CLUSTER: Option<String> { option: "cluster" }

    /// The namespace of objects that name none. Without it the context's is used, then the pod's,
    /// then `default`. Changing it replaces those objects
    NAMESPACE: Option<String> { option: "namespace" }

    /// Decides [whether the cluster is another one](#changing-the-kubeconfig)
    CLUSTER_IDENTIFIER: Option<String> { option: "clusterIdentifier" }

    /// `false` selects client-side apply, which is the default under
    /// [SDK 3.x](switching.md#stacks-on-sdk-3x)
    SERVER_SIDE_APPLY: bool {
        option: "enableServerSideApply",
        variable: "PULUMI_K8S_ENABLE_SERVER_SIDE_APPLY",
        default: "true",
    }

    /// Take declared fields from [any owner](lifecycle.md#who-owns-a-field), for every object
    PATCH_FORCE_EVERYWHERE: bool {
        option: "enablePatchForce",
        variable: "PULUMI_K8S_ENABLE_PATCH_FORCE",
    }

    /// A create takes over an object that already exists
    UPSERT_EXISTING_OBJECTS: bool {
        option: "upsertExistingObjects",
        variable: "PULUMI_K8S_UPSERT_EXISTING_OBJECTS",
    }

    /// Update a ConfigMap's data in place
    CONFIG_MAP_MUTABLE: bool {
        option: "enableConfigMapMutable",
        variable: "PULUMI_K8S_ENABLE_CONFIGMAP_MUTABLE",
        any_case: true,
    }

    /// Update a Secret's data in place
    SECRET_MUTABLE: bool {
        option: "enableSecretMutable",
        variable: "PULUMI_K8S_ENABLE_SECRET_MUTABLE",
        any_case: true,
    }

    /// Drop resources from the state when [their cluster is gone](#an-unreachable-cluster)
    DELETE_UNREACHABLE: bool {
        option: "deleteUnreachable",
        variable: "PULUMI_K8S_DELETE_UNREACHABLE",
    }

    /// Leave resources as they are while their cluster does not answer
    SKIP_UPDATE_UNREACHABLE: bool {
        option: "skipUpdateUnreachable",
        variable: "PULUMI_K8S_SKIP_UPDATE_UNREACHABLE",
    }

    /// [Write files](#render-mode) in this folder, and nothing to a cluster
    RENDER_DIRECTORY: Option<PathBuf> { option: "renderYamlToDirectory" }

    /// Write every file on every `up`
    ALWAYS_RENDER: bool { option: "alwaysRender" }

    /// Hide warnings about deprecated APIs, but not about removed ones
    SUPPRESS_DEPRECATION_WARNINGS: bool {
        option: "suppressDeprecationWarnings",
        variable: "PULUMI_K8S_SUPPRESS_DEPRECATION_WARNINGS",
    }

    /// Hide the warning that a Helm hook is skipped, or is created as an ordinary object
    SUPPRESS_HELM_HOOK_WARNINGS: bool {
        option: "suppressHelmHookWarnings",
        variable: "PULUMI_K8S_SUPPRESS_HELM_HOOK_WARNINGS",
    }

    /// Where Helm stores releases, such as `secret` or `configmap`
    HELM_DRIVER: Option<String> {
        option: "helmReleaseSettings.driver",
        variable: "PULUMI_K8S_HELM_DRIVER",
    }

    /// The folder of Helm's plugins
    HELM_PLUGINS_PATH: Option<String> {
        option: "helmReleaseSettings.pluginsPath",
        variable: "PULUMI_K8S_HELM_PLUGINS_PATH",
    }

    /// The file with Helm's registry logins
    HELM_REGISTRY_CONFIG_PATH: Option<String> {
        option: "helmReleaseSettings.registryConfigPath",
        variable: "PULUMI_K8S_HELM_REGISTRY_CONFIG_PATH",
    }

    /// The file that lists Helm's repositories
    HELM_REPOSITORY_CONFIG_PATH: Option<String> {
        option: "helmReleaseSettings.repositoryConfigPath",
        variable: "PULUMI_K8S_HELM_REPOSITORY_CONFIG_PATH",
    }

    /// The folder in which Helm caches repository indexes
    HELM_REPOSITORY_CACHE: Option<String> {
        option: "helmReleaseSettings.repositoryCache",
        variable: "PULUMI_K8S_HELM_REPOSITORY_CACHE",
    }

    /// Seconds for one attempt at a request. Without it an attempt gets 75
    CLIENT_TIMEOUT: Option<f64> {
        option: "kubeClientSettings.timeout",
        variable: "PULUMI_K8S_CLIENT_TIMEOUT",
    }

    /// The most requests a second. There is no limit unless this or `burst` is set. With `burst`
    /// alone it is 50
    CLIENT_QPS: Option<f64> {
        option: "kubeClientSettings.qps",
        variable: "PULUMI_K8S_CLIENT_QPS",
    }

    /// How many requests may go at once before `qps` applies. With `qps` alone it is 120
    CLIENT_BURST: Option<f64> {
        option: "kubeClientSettings.burst",
        variable: "PULUMI_K8S_CLIENT_BURST",
    }

    /// Forbid the default provider, and require `kubeconfig` and `context` of every other. Set it
    /// in the stack's configuration
    STRICT_MODE: bool { stack_key: "strictMode" }

    /// Fail the preview for a kind that the cluster does not serve, a value of the wrong type in a
    /// built-in kind, or a field that a custom kind's schema lacks
    REJECT_UNKNOWN_RESOURCES: bool { option: "rejectUnknownResources" }

    /// Under SDK 3.x, have the server check a preview's creates with client-side apply too
    ENABLE_DRY_RUN: bool {
        option: "enableDryRun",
        variable: "PULUMI_K8S_ENABLE_DRY_RUN",
    }

    /// From SDK 3.x. It has no effect, as in release 3.24.2
    ENABLE_REPLACE_CRD: String { option: "enableReplaceCRD" }

    /// The value of the `app.kubernetes.io/managed-by` label that client-side apply adds
    MANAGED_BY_LABEL: String {
        variable: "PULUMI_KUBERNETES_MANAGED_BY_LABEL",
        default: "pulumi",
    }

    /// Let the older [Directory](kustomize.md) inflate charts
    KUSTOMIZE_HELM: LooseSwitch { variable: "PULUMI_K8S_KUSTOMIZE_HELM" }
}

settings! {
    OUR_OWN:

    /// `true` [refuses to delete](lifecycle.md#deleting) a Namespace or CRD that holds any object,
    /// and `false` never refuses. Without it, only what others deployed stops the delete
    DELETE_ONLY_IF_EMPTY: Protected {
        stack_key: "deleteOnlyIfEmpty",
        variable: "PULUMI_K8S_DELETE_ONLY_IF_EMPTY",
        annotation: "pulumi.com/deleteOnlyIfEmpty",
        any_case: true,
    }

    /// [Take over the fields](adopting.md#fields-that-the-old-tool-still-holds) of these managers
    TAKE_OVER_FIELDS_FROM: Names {
        stack_key: "takeOverFieldsFrom",
        variable: "PULUMI_K8S_TAKE_OVER_FIELDS_FROM",
        annotation: "pulumi.com/takeOverFieldsFrom",
    }

    /// Send the fields of a built-in kind that the provider does not know, in place of dropping
    /// them
    SEND_UNKNOWN_FIELDS: bool {
        stack_key: "sendUnknownFields",
        variable: "PULUMI_K8S_SEND_UNKNOWN_FIELDS",
        annotation: kube_types::normalise::SEND_UNKNOWN_FIELDS,
    }

    /// `true` stores [less of each object](large-stacks.md#compact-state), and `false` stores all
    /// of it. Without it, only a CRD's schemas are left out of its outputs
    COMPACT_STATE: Option<bool> {
        stack_key: "compactState",
        variable: "PULUMI_K8S_COMPACT_STATE",
        any_case: true,
    }

    /// [Give up a wait](waiting.md#when-something-is-wrong) once containers have been failing for
    /// this long
    ERROR_GRACE: Option<Duration> {
        stack_key: "errorGraceSeconds",
        variable: "PULUMI_K8S_ERROR_GRACE_SECONDS",
        annotation: "pulumi.com/errorGraceSeconds",
    }

    /// How many lines of a crashed container's [log](waiting.md#container-logs) to show, from 0 to
    /// 200
    CRASH_LOG_LINES: LogLines {
        stack_key: "crashLogLines",
        variable: "PULUMI_K8S_CRASH_LOG_LINES",
        annotation: "pulumi.com/crashLogLines",
        default: "20",
    }

    /// The bundled [rules for custom resources](waiting.md#rules-for-custom-resources) to turn on
    READINESS_PRESETS: Presets {
        stack_key: "readinessPresets",
        variable: "PULUMI_K8S_READINESS_PRESETS",
    }

    /// Your own [rules for custom resources](waiting.md#rules-for-custom-resources), by kind
    READINESS_RULES: Option<Rules> {
        stack_key: "readinessRules",
        variable: "PULUMI_K8S_READINESS_RULES",
    }

    /// Use [generic readiness](waiting.md#generic-readiness) for kinds with no rule. The official
    /// provider reads this variable too
    AWAIT_ALL: bool {
        stack_key: "awaitAll",
        variable: "PULUMI_K8S_AWAIT_ALL",
        any_case: true,
    }

    /// The [Helm program](helm.md#the-helm-program) to run
    HELM_PATH: Option<PathBuf> {
        stack_key: "helmPath",
        variable: "PULUMI_K8S_HELM_PATH",
    }

    /// The [Kustomize program](kustomize.md#the-kustomize-program) to run
    KUSTOMIZE_PATH: Option<PathBuf> {
        stack_key: "kustomizePath",
        variable: "PULUMI_K8S_KUSTOMIZE_PATH",
    }

    /// The folder for [downloaded charts](helm-sources.md), or `off`
    CHART_CACHE: Option<String> {
        stack_key: "chartCache",
        variable: "PULUMI_K8S_CHART_CACHE",
    }

    /// `true` runs the [hooks](helm-chart.md#hooks) of every Chart, and `false` those of none.
    /// Without it they run, except in a Chart that was deployed without them
    RUN_HELM_HOOKS: Option<bool> {
        stack_key: "runHelmHooks",
        variable: "PULUMI_K8S_RUN_HELM_HOOKS",
    }

    /// Also apply the changes to a Release's [CRDs](helm-release.md#crds) that do more than add
    UPGRADE_CRDS: bool {
        stack_key: "upgradeCrds",
        variable: "PULUMI_K8S_UPGRADE_CRDS",
        any_case: true,
    }

    /// Go on although the kubeconfig leads to [another cluster](#another-cluster-than-the-stacks)
    /// than the stack was deployed to
    ACCEPT_NEW_CLUSTER: bool {
        stack_key: "acceptNewCluster",
        variable: "PULUMI_K8S_ACCEPT_NEW_CLUSTER",
    }
}

settings! {
    OFFICIAL_ANNOTATIONS:

    /// Take declared fields from [any owner](lifecycle.md#who-owns-a-field)
    PATCH_FORCE: bool { annotation: "pulumi.com/patchForce" }

    /// The name of the field manager. Without it the name is `pulumi-kubernetes-<8 hex digits>`
    FIELD_MANAGER: String { annotation: "pulumi.com/patchFieldManager" }

    /// What a delete does with the objects that this one owns: `foreground`, `background` or
    /// `orphan`
    DELETION_PROPAGATION: String {
        annotation: "pulumi.com/deletionPropagationPolicy",
        default: "foreground",
    }

    /// Do not [wait](waiting.md) for readiness or deletion, and do not check health in a refresh
    SKIP_AWAIT: bool { annotation: "pulumi.com/skipAwait" }

    /// Wait for [these conditions](waiting.md#waitfor), in place of the kind's rule
    WAIT_FOR: Conditions { annotation: "pulumi.com/waitFor" }

    /// The [time limit](waiting.md#settings) of a wait, which is 600 for most kinds. The
    /// `customTimeouts` resource option overrides it
    TIMEOUT: Option<TimeLimit> { annotation: "pulumi.com/timeoutSeconds" }

    /// Replace a Job that has not completed
    REPLACE_UNREADY: bool { annotation: "pulumi.com/replaceUnready" }
}

settings! {
    BOOKKEEPING:

    /// The provider chose the object's name
    AUTONAMED: bool { annotation: "pulumi.com/autonamed" }

    /// A resource [took the object over](lifecycle.md#deleting)
    CLAIM: Option<String> { annotation: "pulumi.com/claim" }

    /// On the record of a Chart's [hooks](helm-chart.md#hooks): checksums of what they last ran for
    HOOKS_RAN_FOR: Option<String> { annotation: "pulumi.com/hooks-ran-for" }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_default_parses_and_no_name_is_used_twice() {
        let mut seen = HashSet::new();
        for row in all_rows() {
            if let Some(default) = row.default {
                (row.validate)(default).unwrap();
            }
            let names = [row.option, row.stack_key, row.variable, row.annotation];
            for name in names.into_iter().flatten() {
                assert!(seen.insert(name), "{name}");
            }
        }
    }
}

//! The switches and settings, from arguments and from variables, and CheckConfig.

use std::time::{Duration, Instant};

use kube_types::Object;
use pulumi_provider::{CheckRequest, Urn};
use serde_json::{Value, json};
use testbed::plugin::to_map;
use testbed::{ControlPlane, Namespace, Op, Plugin, Stack, block_on, unknown};

use super::{launch, start};
use crate::lifecycle::{assert_says, config_map, deployment, thing, things};

/// Shows that the option and the variable each change what `is_on` observes, and that the option
/// wins.
fn switch(
    option: &str,
    variable: &str,
    default: bool,
    is_on: impl Fn(&Plugin, &Namespace) -> bool,
) {
    let shared = ControlPlane::shared();
    for (argument, from_variable, expected) in [
        (None, None, default),
        (Some(!default), None, !default),
        (None, Some(!default), !default),
        (Some(default), Some(!default), default),
    ] {
        let (namespace, name) = (shared.namespace("switch"), format!("PULUMI_K8S_{variable}"));
        let text = from_variable.map(|on| on.to_string());
        let plugin = launch(&Vec::from_iter(text.as_deref().map(|text| (&*name, text))));
        plugin
            .configure(json!({"kubeconfig": shared.kubeconfig(), "namespace": namespace.name, option: argument}))
            .unwrap();
        assert_eq!(
            is_on(&plugin, &namespace),
            expected,
            "{option}: {argument:?}, {variable}: {from_variable:?}"
        );
    }
}

fn settings(value: &str) -> Value {
    config_map("settings", json!({"key": value}))
}

fn says(plugin: &Plugin, words: &str) -> bool {
    plugin
        .warnings()
        .iter()
        .any(|warning| warning.contains(words))
}

#[test]
fn server_side_apply_is_on_by_default() {
    switch(
        "enableServerSideApply",
        "ENABLE_SERVER_SIDE_APPLY",
        true,
        |plugin, _| {
            plugin
                .object("it", &settings(""))
                .up(&settings("1"))
                .unwrap()
                .outputs["__fieldManager"]
                != "pulumi-kubernetes"
        },
    );
}

#[test]
fn patch_force_overrules_other_managers() {
    switch(
        "enablePatchForce",
        "ENABLE_PATCH_FORCE",
        false,
        |plugin, namespace| {
            namespace.apply("operator", settings("theirs"));
            plugin
                .patch("it", &settings(""))
                .up(&settings("ours"))
                .is_ok()
        },
    );
}

#[test]
fn upsert_takes_over_an_existing_object() {
    switch(
        "upsertExistingObjects",
        "UPSERT_EXISTING_OBJECTS",
        false,
        |plugin, namespace| {
            namespace.create(settings("1"));
            plugin
                .object("it", &settings(""))
                .up(&settings("1"))
                .is_ok()
        },
    );
}

#[test]
fn config_maps_and_secrets_can_be_made_mutable() {
    for (kind, variable) in [
        ("ConfigMap", "ENABLE_CONFIGMAP_MUTABLE"),
        ("Secret", "ENABLE_SECRET_MUTABLE"),
    ] {
        switch(
            &format!("enable{kind}Mutable"),
            variable,
            false,
            |plugin, _| {
                let [before, after] = ["YQ==", "Yg=="]
                    .map(|data| json!({"apiVersion": "v1", "kind": kind, "data": {"key": data}}));
                let mut resource = plugin.object("it", &before);
                resource.up(&before).unwrap();
                resource.preview(&after).unwrap().op == Op::Update
            },
        );
    }
}

#[test]
fn warnings_can_be_suppressed() {
    switch(
        "suppressDeprecationWarnings",
        "SUPPRESS_DEPRECATION_WARNINGS",
        false,
        |plugin, _| {
            let endpoints = json!({"apiVersion": "v1", "kind": "Endpoints"});
            plugin.object("it", &endpoints).preview(&endpoints).unwrap();
            !says(plugin, "deprecated")
        },
    );
    switch(
        "suppressHelmHookWarnings",
        "SUPPRESS_HELM_HOOK_WARNINGS",
        false,
        |plugin, _| {
            let mut hook = settings("1");
            hook.put(&["metadata", "annotations", "helm.sh/hook"], "pre-install");
            plugin.object("it", &hook).check(&hook).unwrap();
            !says(plugin, "Helm hook")
        },
    );
}

#[test]
fn a_value_that_is_silently_false_gets_a_warning_and_old_options_none() {
    let plugin = launch(&[
        ("PULUMI_K8S_ENABLE_SECRET_MUTABLE", "1"),
        ("PULUMI_K8S_AWAIT_ALL", "yes"),
    ]);
    plugin
        .configure(
            json!({"deleteUnreachable": "True", "enableDryRun": true, "enableReplaceCRD": true}),
        )
        .unwrap();
    assert_eq!(plugin.warnings().len(), 3, "{:?}", plugin.warnings());
    for words in [
        "`deleteUnreachable` is \"True\"",
        "`PULUMI_K8S_ENABLE_SECRET_MUTABLE` is \"1\"",
        "`awaitAll`",
    ] {
        assert!(says(&plugin, words), "{words}");
    }
}

#[test]
fn the_managed_by_label_follows_its_variable() {
    let plugin = launch(&[("PULUMI_KUBERNETES_MANAGED_BY_LABEL", "platform")]);
    plugin
        .configure(json!({"enableServerSideApply": false}))
        .unwrap();
    let checked = plugin
        .object("it", &settings(""))
        .check(&settings("1"))
        .unwrap();
    assert_eq!(
        checked["metadata"]["labels"],
        json!({"app.kubernetes.io/managed-by": "platform"})
    );
}

#[test]
fn client_settings_pace_requests() {
    let kubeconfig = ControlPlane::shared().kubeconfig();
    let variables = [
        ("PULUMI_K8S_CLIENT_QPS", "2"),
        ("PULUMI_K8S_CLIENT_BURST", "1"),
    ];
    for (variables, given) in [
        (&variables[..], Value::Null),
        (&[][..], json!({"qps": 2, "burst": 1})),
    ] {
        let (plugin, began) = (launch(variables), Instant::now());
        plugin
            .configure(json!({"kubeconfig": kubeconfig, "kubeClientSettings": given}))
            .unwrap();
        plugin
            .resource("kubernetes:core/v1:Namespace", "it")
            .import("default")
            .unwrap();
        // The version, the discovery and the object. Load can only make them later.
        assert!(began.elapsed() >= Duration::from_secs(1));
    }
}

#[test]
fn malformed_settings_are_named() {
    let plugin = launch(&[("PULUMI_K8S_CLIENT_TIMEOUT", "30s")]);
    for (config, words) in [
        (
            json!({}),
            "invalid value specified for PULUMI_K8S_CLIENT_TIMEOUT",
        ),
        (
            json!({"kubeClientSettings": {"timeout": 5, "qps": "many"}}),
            "kubeClientSettings.qps",
        ),
        (
            json!({"kubeClientSettings": "qps=5"}),
            "`kubeClientSettings` must be a JSON object",
        ),
        (
            json!({"helmReleaseSettings": "{driver"}),
            "`helmReleaseSettings` must be a JSON object",
        ),
    ] {
        assert_says(plugin.configure(config).unwrap_err(), &[words]);
    }
    plugin
        .configure(json!({"kubeClientSettings": {"timeout": 5}, "helmReleaseSettings": {"driver": "secret"}}))
        .unwrap();
}

#[test]
fn unknown_resources_can_be_rejected() {
    let shared = ControlPlane::shared();
    let mut crd = things("Cluster");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = json!({"type": "object"});
    let (fitting, unserved) = (thing(&crd, "it"), thing(&things("Cluster"), "it"));
    shared.create(crd);
    shared.collection_path(fitting.api_version(), "Thing");
    let (mut misspelt, mut mistyped) = (fitting.clone(), deployment());
    misspelt["sepc"] = json!({});
    mistyped["spec"]["replicas"] = "two".into();

    let [lenient, strict] = [false, true]
        .map(|on| start(json!({"kubeconfig": shared.kubeconfig(), "rejectUnknownResources": on})));
    strict.object("it", &fitting).check(&fitting).unwrap();
    for (object, words) in [
        (unserved, "does not serve Thing"),
        (misspelt, "unknown field \"sepc\""),
        (mistyped, "spec.replicas"),
    ] {
        lenient.object("it", &object).check(&object).unwrap();
        assert_says(
            strict.object("it", &object).check(&object).unwrap_err(),
            &[words],
        );
    }
}

#[test]
fn a_new_misspelling_of_where_objects_go_or_of_a_guard_is_refused() {
    let plugin = launch(&[]);
    for (olds, news, refused) in [
        (json!({}), json!({"contxt": "east"}), &["contxt"][..]),
        (json!({}), json!({"kubeConfig": "east"}), &["kubeConfig"]),
        (json!({}), json!({"namspace": "shop"}), &["namspace"]),
        (json!({}), json!({"renderYaml": "out"}), &["renderYaml"]),
        (json!({"contxt": "east"}), json!({"contxt": "east"}), &[]),
        (json!({}), json!({"contexts": "a", "context": "b"}), &[]),
        (json!({}), json!({"compactStat": "true"}), &[]),
        (json!({}), json!({"strictMod": "true"}), &["strictMod"]),
        (json!({}), json!({"strictMode": "True"}), &["strictMode"]),
        (
            json!({"runHelmHooks": "true"}),
            json!({"runHelmHooks": "1"}),
            &["runHelmHooks"],
        ),
        (
            json!({"strictMode": "True"}),
            json!({"strictMode": "True"}),
            &[],
        ),
    ] {
        let request = CheckRequest {
            urn: Urn::new("dev", "test", "pulumi:providers:kubernetes", "default"),
            olds: to_map(&olds),
            news: to_map(&news),
            ..CheckRequest::default()
        };
        let reply = block_on(plugin.client().check_config(request)).unwrap();
        let properties = Vec::from_iter(reply.failures.iter().map(|it| &*it.property));
        assert_eq!(properties, refused, "{news}");
    }
}

#[test]
fn check_config_names_what_is_missing_or_excluded_and_changes_nothing() {
    let strict = launch(&[("PULUMI_CONFIG", r#"{"strictMode": "true"}"#)]);
    let plain = launch(&[("KUBECONFIG", "ambient")]);
    for (plugin, name, config, expected) in [
        (
            &strict,
            "default_4_34_2",
            json!({"kubeconfig": "a", "context": "b"}),
            &[""][..],
        ),
        (
            &strict,
            "east",
            json!({"context": ""}),
            &["kubeconfig", "context"],
        ),
        (
            &strict,
            "east",
            json!({"kubeconfig": unknown(), "context": "b"}),
            &[],
        ),
        (&strict, "east", json!({"strictMode": "false"}), &[]),
        (
            &plain,
            "east",
            json!({"renderYamlToDirectory": "out", "kubeconfig": "a", "cluster": "b"}),
            &["cluster", "kubeconfig"],
        ),
        (
            &plain,
            "east",
            json!({"renderYamlToDirectory": "out", "kubeconfig": "ambient", "context": unknown()}),
            &[],
        ),
        (
            &plain,
            "east",
            json!({"alwaysRender": true}),
            &["alwaysRender"],
        ),
        (
            &plain,
            "default",
            json!({"enableDryRun": "true", "somethingNew": 1}),
            &[],
        ),
    ] {
        let urn = Urn::new("dev", "test", "pulumi:providers:kubernetes", name);
        let request = CheckRequest {
            urn,
            news: to_map(&config),
            ..CheckRequest::default()
        };
        let reply = block_on(plugin.client().check_config(request)).unwrap();
        assert_eq!(
            Vec::from_iter(reply.failures.iter().map(|failure| &*failure.property)),
            expected,
            "{config}"
        );
        assert_eq!(reply.inputs, to_map(&config));
    }
}

#[test]
fn strict_mode_in_the_stack_reaches_explicit_providers() {
    let stack = Stack::python(
        "",
        "import pulumi_kubernetes as k8s\nk8s.Provider('east', kubeconfig='east.yaml')",
    );
    stack.write(
        "Pulumi.yaml",
        "name: test\nruntime: python\nconfig:\n  kubernetes:strictMode: true\n",
    );
    stack
        .preview_fails()
        .assert_mentions("strict mode requires Provider \"context\" argument");
}

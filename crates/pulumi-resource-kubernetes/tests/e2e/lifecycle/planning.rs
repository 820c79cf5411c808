//! What Check and Diff decide and warn of, and what a preview makes of values that it does not
//! know.

use kube_types::Object;
use pulumi_provider::{Autonaming, CheckRequest};
use serde_json::{Value, json};
use testbed::plugin::{to_json, to_map};
use testbed::tools::Cli;
use testbed::{ControlPlane, Op, Plugin, Stack, Which, block_on, unknown};

use super::{Site, assert_says, config_map, container, deployment, things};

#[test]
fn the_oldest_supported_cli_takes_a_program_through_its_whole_life() {
    let cluster = ControlPlane::shared();
    let namespace = cluster.namespace("old-cli");
    namespace.create(config_map("existing", json!({"mode": "found"})));
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        existing = k8s.core.v1.ConfigMap.get("existing", "NAMESPACE/existing")
        first = k8s.core.v1.ConfigMap("first", metadata={"namespace": "NAMESPACE"}, data={"mode": "fast", "seen": existing.data["mode"]})
        second = k8s.core.v1.Secret("second", metadata={"namespace": "NAMESPACE"}, string_data={"peer": first.metadata.uid})
        pulumi.export("first", first.metadata.name)
    "#;
    let stack = Stack::python(
        cluster.kubeconfig(),
        &program.replace("NAMESPACE", &namespace.name),
    )
    .with_cli(Cli::V3_125);
    stack.pulumi(&["up", "--yes"]).success();
    let name = stack.outputs()["first"].as_str().unwrap().to_owned();
    assert_eq!(
        namespace.get("v1", "ConfigMap", &name).unwrap()["data"],
        json!({"mode": "fast", "seen": "found"})
    );

    stack.refresh();
    stack.edit("__main__.py", "fast", "slow");
    assert_eq!(stack.up().changes(), ["replace first", "replace second"]);
    assert_eq!(namespace.get("v1", "ConfigMap", &name), None);
    stack.destroy();
    assert!(
        namespace
            .list("v1", "Secret")
            .iter()
            .all(|secret| secret["type"] != "Opaque")
    );
    assert!(namespace.get("v1", "ConfigMap", "existing").is_some());
}

#[test]
fn the_server_s_own_warnings_are_shown() {
    let site = Site::new();
    let mut web = deployment();
    container(&mut web)["env"] = json!([{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]);
    site.plugin.object("web", &web).preview(&web).unwrap();
    if testbed::tools::kubernetes_minor() >= 29 {
        site.assert_warned(&["The API server warns", "hides previous definition"]);
    }
}

#[test]
fn a_replacement_under_the_same_name_warns_that_it_deletes_first() {
    let site = Site::new();
    let mut settings = config_map("settings", json!({"a": "1"}));
    let mut resource = site.up("settings", &settings);
    settings["data"]["a"] = "2".into();
    assert!(
        resource
            .preview(&settings)
            .unwrap()
            .diff
            .delete_before_replace
    );
    site.assert_warned(&["`data.a`", "deleted before"]);
    assert_eq!(site.plugin.warnings().len(), 1);
    assert_eq!(resource.up(&settings).unwrap().op, Op::Replace);
    assert_eq!(site.live(&settings)["data"]["a"], "2");
}

#[test]
fn a_naming_policy_that_repeats_the_name_deletes_first() {
    let site = Site::new();
    let mut settings = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "1"}});
    let mut resource = site.up("settings", &settings);
    settings["data"]["a"] = "2".into();
    for (proposed, deletes_first) in [(resource.name(), true), ("another".into(), false)] {
        let client = site.plugin.client();
        let checked = block_on(client.check(CheckRequest {
            urn: resource.urn.clone(),
            olds: to_map(&resource.inputs),
            news: to_map(&settings),
            autonaming: Some(Autonaming::Enforce(proposed)),
            ..CheckRequest::default()
        }));
        let request = pulumi_provider::DiffRequest {
            urn: resource.urn.clone(),
            old_outputs: to_map(&resource.outputs),
            news: checked.unwrap().inputs,
            ..Default::default()
        };
        assert_eq!(to_json(request.news.clone()).name(), resource.name());
        assert_eq!(
            block_on(client.diff(request))
                .unwrap()
                .delete_before_replace,
            deletes_first
        );
    }

    // A generated name survives the loss of its mark in the cluster.
    site.namespace.patch(
        "v1",
        "ConfigMap",
        &resource.name(),
        json!({"metadata": {"annotations": null}}),
    );
    resource.refresh().unwrap();
    settings["data"]["a"] = "1".into();
    assert_eq!(resource.preview(&settings).unwrap().op, Op::Same);
}

#[test]
fn one_unknown_value_changes_nothing_else() {
    let site = Site::new();
    let mut login = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"labels": {"a": "1"}}, "stringData": {"user": "shop"}});
    let resource = site.up("login", &login);
    login["metadata"]["labels"]["a"] = unknown();
    let change = resource.preview(&login).unwrap();
    assert_eq!(
        (change.op, change.paths()),
        (Op::Update, vec!["metadata.labels.a"])
    );

    login["metadata"]["namespace"] = unknown();
    let change = resource.preview(&login).unwrap();
    assert_eq!(
        (
            change.op,
            change.diff.delete_before_replace,
            &change.inputs["metadata"]["namespace"]
        ),
        (Op::Replace, false, &unknown())
    );
}

#[test]
fn a_patch_s_name_and_a_crd_s_group_may_be_unknown() {
    let site = Site::new();
    let mut fragment = config_map("", json!({"a": "1"}));
    assert_says(
        site.plugin
            .patch("patch", &fragment)
            .preview(&fragment)
            .unwrap_err(),
        &["`.metadata.name`"],
    );
    fragment["metadata"]["name"] = unknown();
    assert_eq!(
        site.plugin
            .patch("patch", &fragment)
            .preview(&fragment)
            .unwrap()
            .op,
        Op::Create
    );

    let mut crd = things("Namespaced");
    (crd["spec"]["group"], crd["spec"]["names"]) = (unknown(), unknown());
    assert_eq!(
        site.plugin.object("things", &crd).preview(&crd).unwrap().op,
        Op::Create
    );
}

#[test]
fn empty_values_that_the_server_drops_never_differ() {
    let site = Site::new();
    let empty = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "empty", "labels": {}}, "data": {}, "type": ""});
    for object in [empty, things("Namespaced")] {
        let mut resource = site.up("object", &object);
        assert_eq!(resource.preview(&object).unwrap().op, Op::Same);
        resource.refresh().unwrap();
        assert_eq!(resource.preview(&object).unwrap().op, Op::Same);
    }
}

#[test]
fn a_job_s_parallelism_changes_in_place() {
    let site = Site::new();
    let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "work", "annotations": {"pulumi.com/skipAwait": "true"}}});
    job["spec"] =
        json!({"parallelism": 1, "suspend": true, "template": deployment()["spec"]["template"]});
    job["spec"]["template"]["spec"]["restartPolicy"] = "Never".into();
    let mut resource = site.up("work", &job);
    job["spec"]["parallelism"] = 2.into();
    assert_eq!(resource.up(&job).unwrap().op, Op::Update);
    // Without it `completions` would get a default, and that cannot change.
    job.take_at(&["spec", "parallelism"]);
    assert_eq!(resource.preview(&job).unwrap().op, Op::Replace);
}

#[test]
fn the_server_names_an_object_only_under_client_side_apply() {
    let [server_side, client_side] = Site::in_both_modes();
    let mut settings =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "settings-"}});
    assert_says(
        server_side
            .plugin
            .object("settings", &settings)
            .up(&settings)
            .unwrap_err(),
        &["generateName", "Server-Side Apply"],
    );

    let mut resource = client_side.up("settings", &settings);
    settings["metadata"]["labels"] = json!({"round": "2"});
    assert_eq!(resource.up(&settings).unwrap().op, Op::Update);
    settings["metadata"]["name"] = resource.name().into();
    assert_eq!(resource.preview(&settings).unwrap().op, Op::Same);
    assert_eq!(
        client_side.live(&settings)["metadata"]["labels"]["round"],
        "2"
    );
}

fn stateful_set() -> Value {
    let claim =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}});
    let mut set = deployment();
    (
        set["kind"],
        set["spec"]["replicas"],
        set["spec"]["serviceName"],
    ) = ("StatefulSet".into(), 0.into(), "web".into());
    set["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"}, "spec": claim}]);
    set
}

#[test]
fn spelling_out_a_fixed_value_that_the_object_has_replaces_nothing() {
    for site in Site::in_both_modes() {
        let mut set = stateful_set();
        let mut resource = site.up("web", &set);
        for (policy, op) in [
            ("OrderedReady", Op::Update),
            ("OrderedReady", Op::Same),
            ("Parallel", Op::Replace),
        ] {
            set["spec"]["podManagementPolicy"] = policy.into();
            assert_eq!(resource.up(&set).unwrap().op, op);
        }
    }
}

#[test]
fn a_key_that_moves_from_a_patch_to_its_object_outlives_the_patch() {
    let site = Site::new();
    let mut resource = site.up("settings", &config_map("settings", json!({"a": "1"})));
    let addition = config_map("settings", json!({"b": "2"}));
    let mut patch = site.plugin.patch("addition", &addition);
    patch.up(&addition).unwrap();
    resource.refresh().unwrap();
    let whole = config_map("settings", json!({"a": "1", "b": "2"}));
    assert_eq!(resource.up(&whole).unwrap().op, Op::Update);
    patch.destroy().unwrap();
    assert_eq!(site.live(&whole)["data"], whole["data"]);
}

#[test]
fn a_value_of_the_wrong_type_does_not_get_an_object_deleted() {
    let site = Site::with(json!({"enableServerSideApply": false}));
    for metadata in [json!({"name": "web"}), json!({})] {
        let mut set = stateful_set();
        set["metadata"] = metadata;
        let mut resource = site.up("web", &set);
        set["spec"]["replicas"] = "0".into();
        assert_says(
            resource.diff(&resource.check(&set).unwrap()).unwrap_err(),
            &["`spec.replicas` must be"],
        );
        assert_says(resource.up(&set).unwrap_err(), &["`spec.replicas` must be"]);
        assert_eq!(site.live(&resource.outputs).uid(), resource.outputs.uid());
    }
}

#[test]
fn an_unusable_kubeconfig_moves_nothing_to_the_default_namespace() {
    let (site, settings) = (Site::new(), config_map("settings", json!({"a": "1"})));
    let adrift = Plugin::start(Which::Ours, "absent", json!({}));
    assert_eq!(
        site.up("settings", &settings)
            .under(&adrift)
            .preview(&settings)
            .unwrap()
            .op,
        Op::Same
    );
}

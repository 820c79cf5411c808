//! The rows of `docs/differences.md` about objects.

use kube_types::{Object, UNKNOWN};
use pulumi_provider::{Autonaming, Value};
use serde_json::{Value as Json, json};

use super::scenario::*;
use crate::model::managers::Role;
use crate::model::scope::Scope;

fn spec(fields: Json) -> Json {
    json!({"spec": fields})
}

fn annotated(key: &str, value: Json) -> Json {
    json!({"metadata": {"annotations": {key: value}}})
}

#[test]
fn a_job_s_parallelism_or_a_beta_budget_s_spec_changes() {
    let job = |fields| object("batch/v1", "Job", spec(fields));
    let budget = object(
        "policy/v1beta1",
        "PodDisruptionBudget",
        spec(json!({"minAvailable": 1})),
    );
    for (deployed, edit, expected) in [
        (
            job(json!({"parallelism": 2})),
            json!({"parallelism": 4}),
            UPDATE,
        ),
        (
            job(json!({"completions": 5})),
            json!({"parallelism": 4}),
            UPDATE,
        ),
        (
            job(json!({"backoffLimit": 1})),
            json!({"parallelism": 4}),
            DELETE_FIRST,
        ),
        (
            job(json!({"parallelism": 2})),
            json!({"parallelism": null}),
            DELETE_FIRST,
        ),
        (budget, json!({"minAvailable": 2}), UPDATE),
    ] {
        let edited = Scenario::of(deployed.clone()).deploy().edit(spec(edit));
        assert_eq!(edited.preview(), expected, "{deployed}");
    }
}

#[test]
fn the_server_drops_or_rewrites_a_declared_value() {
    let sized = |size: &str| spec(json!({"size": size}));
    for (program, by_server) in [
        (
            object("v1", "Secret", json!({"data": {}})),
            json!({"data": null, "type": "Opaque"}),
        ),
        (object("a.test/v1", "Disk", sized("1024Mi")), sized("1Gi")),
        (
            workload("Deployment"),
            containers(json!([{"name": "web", "image": "mirror/web:1"}])),
        ),
    ] {
        let deployed = Scenario::of(program.clone()).deploy().in_cluster(by_server);
        assert_eq!(deployed.preview(), NO_CHANGE, "{program}");
    }
}

#[test]
fn the_program_adds_or_removes_an_empty_value() {
    let role = |fields| object("rbac.authorization.k8s.io/v1", "Role", fields);
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        spec(json!({"minAvailable": 1})),
    );
    for (deployed, edit, expected) in [
        (role(json!({})), json!({"rules": []}), NO_CHANGE),
        (
            role(json!({"rules": []})),
            json!({"rules": null}),
            NO_CHANGE,
        ),
        // The server keeps an empty selector, which selects everything.
        (budget, spec(json!({"selector": {}})), UPDATE),
    ] {
        let edited = Scenario::of(deployed).deploy().edit(edit.clone());
        assert_eq!(edited.preview(), expected, "{edit}");
    }
}

#[test]
fn a_refresh_finds_an_injected_container_or_another_notation() {
    let web = |image: &str, cpu: &str| {
        let resources = json!({"limits": {"cpu": cpu}});
        json!({"name": "web", "image": image, "resources": resources})
    };
    let injected = json!({"name": "proxy", "image": "proxy"});
    for (live, expected) in [
        (json!([injected, web("web:1", "1")]), NO_CHANGE),
        (json!([web("web:1", "1000m")]), NO_CHANGE),
        (json!([injected, web("web:2", "1")]), UPDATE),
    ] {
        let refreshed = Scenario::of(workload("Deployment"))
            .edit(containers(json!([web("web:1", "1")])))
            .deploy()
            .in_cluster(containers(live.clone()))
            .refresh();
        assert_eq!(refreshed.preview(), expected, "{live}");
    }
}

#[test]
fn a_refresh_finds_an_item_appended_to_a_list_without_keys() {
    let with_args = |args: Json| containers(json!([{"name": "web", "args": args}]));
    let args_of_web = json!({r#"k:{"name":"web"}"#: {"f:args": {}}});
    let fields = json!({"f:spec": {"f:template": {"f:spec": {"f:containers": args_of_web}}}});
    let by_hand =
        json!({"metadata": {"managedFields": [{"manager": "kubectl", "fieldsV1": fields}]}});
    for (api_version, kind, expected) in [
        ("apps/v1", "Deployment", UPDATE),
        ("batch/v1", "Job", NO_CHANGE),
    ] {
        let refreshed = Scenario::of(object(api_version, kind, with_args(json!(["a"]))))
            .deploy()
            .in_cluster(with_args(json!(["a", "b"])))
            .in_cluster(by_hand.clone())
            .refresh();
        assert_eq!(refreshed.preview(), expected, "{kind}");
    }
}

#[test]
fn a_refresh_finds_the_autonamed_annotation_removed() {
    for removal in [
        annotated("pulumi.com/autonamed", Json::Null),
        json!({"metadata": {"annotations": null}}),
    ] {
        let autonamed = Scenario::of(config_map())
            .edit(json!({"metadata": null}))
            .deploy();
        assert_eq!(autonamed.in_cluster(removal).refresh().preview(), NO_CHANGE);
    }
}

#[test]
fn the_program_adds_a_value_that_the_object_already_has() {
    let policy = |name: &str| spec(json!({"podManagementPolicy": name}));
    for (added, expected) in [
        ("OrderedReady", UPDATE),
        ("Parallel", DELETE_FIRST),
        (UNKNOWN, DELETE_FIRST),
    ] {
        let edited = Scenario::of(workload("StatefulSet"))
            .deploy()
            .in_cluster(policy("OrderedReady"))
            .edit(policy(added));
        assert_eq!(edited.preview(), expected, "{added}");
    }
}

#[test]
fn a_value_of_the_wrong_type_in_an_object_that_would_be_replaced() {
    for (edit, expected) in [
        (json!({"replicas": "two"}), UPDATE),
        (
            json!({"replicas": "two", "serviceName": "other"}),
            "`spec.replicas` must be ",
        ),
    ] {
        let shown = Scenario::of(workload("StatefulSet"))
            .deploy()
            .edit(spec(edit))
            .preview();
        assert!(shown.starts_with(expected), "{shown}");
    }
}

#[test]
fn one_input_is_unknown_in_a_preview() {
    let limit = |cpu: Json| json!({"limits": {"cpu": cpu}});
    let container = |cpu| json!([{"name": "web", "image": UNKNOWN, "resources": limit(cpu)}]);
    for (declared, normalised) in [(json!(0.5), "500m"), (json!("1000m"), "1")] {
        let program = Scenario::of(workload("Deployment")).edit(containers(container(declared)));
        let inputs = program.check().unwrap().inputs.json;
        assert_eq!(
            inputs["spec"]["template"]["spec"]["containers"],
            container(json!(normalised))
        );
    }
}

#[test]
fn the_namespace_is_unknown_in_a_preview() {
    for (declared, expected) in [(json!(UNKNOWN), UNKNOWN), (Json::Null, "shop")] {
        let program = Scenario::of(config_map()).edit(json!({"metadata": {"namespace": declared}}));
        assert_eq!(program.check().unwrap().inputs.json.namespace(), expected);
    }
}

#[test]
fn the_namespace_changes_on_a_newer_cluster_scoped_kind_that_is_not_served() {
    let policy = object(
        "admissionregistration.k8s.io/v1",
        "ValidatingAdmissionPolicy",
        json!({}),
    );
    for (program, expected) in [(policy, NO_CHANGE), (config_map(), REPLACE)] {
        let moved = Scenario::of(program)
            .deploy()
            .with(|it| it.default_namespace = Some("other"));
        assert_eq!(moved.preview(), expected);
    }
}

#[test]
fn a_secret_input_in_a_secret_outside_its_data() {
    for (note, is_secret) in [
        (Value::secret("hidden"), true),
        (Value::from("plain"), false),
    ] {
        let program = Scenario::of(object(
            "v1",
            "Secret",
            annotated("note", note.to_wire_json()),
        ));
        let inputs = program.check().unwrap().inputs.into_inputs();
        let note = inputs["metadata"].get("annotations").unwrap().get("note");
        assert_eq!(note.unwrap().is_secret(), is_secret);
    }
}

#[test]
fn a_patch_of_a_cluster_scoped_custom_kind() {
    for (scope, namespace) in [
        (Scope::Cluster, ""),
        (Scope::Namespaced, "shop"),
        (Scope::Unknown, "shop"),
    ] {
        let mut patch = Scenario::of(object("a.test/v1", "Zone", json!({})));
        patch.role = Role::Patch;
        patch.scope = scope;
        assert_eq!(patch.check().unwrap().inputs.json.namespace(), namespace);
    }
}

#[test]
fn the_autonaming_policy_repeats_a_name() {
    let policy = |name: &str| Some(Autonaming::Propose(name.into()));
    for (next_name, expected) in [("first", DELETE_FIRST), ("second", REPLACE)] {
        let edited = Scenario::of(config_map())
            .edit(json!({"metadata": null}))
            .with(|it| it.policy = policy("first"))
            .deploy()
            .with(|it| it.policy = policy(next_name))
            .edit(json!({"data": {"mode": "slow"}}));
        assert_eq!(edited.preview(), expected);
    }
}

#[test]
fn ignore_changes_with_an_index_a_wildcard_or_an_odd_key() {
    let image = containers(json!([{"name": "web", "image": "web:2"}]));
    let label = |key: &str| json!({"metadata": {"labels": {key: "new"}}});
    for (ignored, edit, expected) in [
        (
            "spec.template.spec.containers[0].image",
            image.clone(),
            NO_CHANGE,
        ),
        (
            "spec.template.spec.containers[*].image",
            image.clone(),
            NO_CHANGE,
        ),
        ("spec.template.spec.containers[1].image", image, UPDATE),
        (
            r#"metadata.labels["a.test/b"]"#,
            label("a.test/b"),
            NO_CHANGE,
        ),
        ("metadata.labels.a-b", label("a-b"), NO_CHANGE),
        ("metadata.labels.a-b", label("a-c"), UPDATE),
    ] {
        let edited = Scenario::of(workload("Deployment"))
            .edit(label("team"))
            .deploy()
            .with(|it| it.ignore_changes = vec![ignored.into()])
            .edit(edit);
        assert_eq!(edited.preview(), expected, "{ignored}");
    }
}

#[test]
fn a_secret_with_a_value_that_is_not_text_or_not_base64() {
    for (fields, expected) in [
        (
            json!({"stringData": {"port": 5432}}),
            &["stringData.port"][..],
        ),
        (json!({"data": {"key": "not base64!"}}), &["data.key"]),
        (json!({"data": {"key": "YQ=="}}), &[]),
    ] {
        let plan = Scenario::of(object("v1", "Secret", fields))
            .check()
            .unwrap();
        let properties: Vec<_> = plan.failures.iter().map(|it| &it.property).collect();
        assert_eq!(properties, expected);
    }
}

#[test]
fn misspelt_fields_and_the_warning_about_helm_hooks() {
    for (edit, expected) in [
        (json!({"dtaa": {}}), Some("Did you mean `data`?")),
        (
            annotated("pulumi.com/skipawait", json!("true")),
            Some("Did you mean `pulumi.com/skipAwait`?"),
        ),
        (
            annotated("helm.sh/hook", json!("pre-install")),
            Some("is a Helm hook (pre-install)"),
        ),
        (annotated("helm.sh/hook", json!("test")), None),
    ] {
        let warnings = Scenario::of(config_map())
            .edit(edit)
            .check()
            .unwrap()
            .warnings;
        match expected {
            Some(words) => assert!(
                warnings.len() == 1 && warnings[0].contains(words),
                "{warnings:?}"
            ),
            None => assert!(warnings.is_empty(), "{warnings:?}"),
        }
    }
}

#[test]
fn no_usable_kubeconfig_and_objects_that_took_their_namespace_from_it() {
    for (namespace, expected) in [
        (None, NO_CHANGE),
        (Some("shop"), NO_CHANGE),
        (Some("default"), REPLACE),
    ] {
        let later = Scenario::of(config_map())
            .deploy()
            .with(|it| it.default_namespace = namespace);
        assert_eq!(later.preview(), expected, "{namespace:?}");
    }
}

#[test]
fn the_program_adds_a_value_that_an_imported_object_already_has() {
    let policy = |name: &str| spec(json!({"podManagementPolicy": name}));
    let mut live = workload("StatefulSet");
    merge(&mut live, policy("OrderedReady"));
    let by_helm = json!({"manager": "helm", "operation": "Update", "fieldsV1": {"f:spec": {}}});
    merge(
        &mut live,
        json!({"metadata": {"uid": "1", "namespace": "shop", "managedFields": [by_helm]}}),
    );
    for (edit, expected) in [
        (json!({}), NO_CHANGE),
        (policy("OrderedReady"), NO_CHANGE),
        (policy("Parallel"), DELETE_FIRST),
    ] {
        let edited = Scenario::of(workload("StatefulSet"))
            .import(live.clone())
            .edit(edit.clone());
        assert_eq!(edited.preview(), expected, "{edit}");
    }
}

#[test]
fn a_wrong_wait_for_expression() {
    for (expression, failures) in [("Ready", 1), ("jsonpath={.a[}", 1), ("condition=Ready", 0)] {
        let program =
            Scenario::of(config_map()).edit(annotated("pulumi.com/waitFor", json!(expression)));
        assert_eq!(
            program.check().unwrap().failures.len(),
            failures,
            "{expression}"
        );
    }
}

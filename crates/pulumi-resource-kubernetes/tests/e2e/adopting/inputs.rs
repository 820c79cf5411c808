//! The inputs that an import finds, and the programs that match them.

use kube_types::Object;
use serde_json::{Value, json};
use testbed::{ControlPlane, Op, Plugin, Which, secret};

use super::{Site, custom_resource, service};
use crate::lifecycle::{config_map, container, deployment};

fn objects() -> Vec<Value> {
    let mut web = deployment();
    container(&mut web)["ports"] = json!([{"containerPort": 80}]);
    container(&mut web)["readinessProbe"] = json!({"httpGet": {"path": "/up", "port": 80}});
    let mut database = deployment();
    database["kind"] = "StatefulSet".into();
    database["spec"]["volumeClaimTemplates"] = json!([{
        "metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    }]);
    let pod = json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": "example.test/job"}]}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "once"}, "spec": {"suspend": true, "template": pod}});
    let login = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"password": "hunter2"}});
    vec![web, database, job, login, service(), custom_resource()]
}

#[test]
fn the_inputs_are_what_was_declared_however_it_was_written() {
    let objects = objects();
    for verb in [&["apply"][..], &["apply", "--server-side"], &["create"]] {
        let site = Site::new();
        site.kubectl(verb, &objects);
        site.0.wait_for("apps/v1", "Deployment", "web", |web| {
            web.annotation("deployment.kubernetes.io/revision")
                .is_some()
        });
        let (plugin, later) = (site.plugin(), site.plugin());
        for object in &objects {
            let resource = site.import(&plugin, object);
            assert_eq!(resource.inputs, resource.check(object).unwrap(), "{verb:?}");
            assert!(!resource.outputs.to_string().contains("hunter2"));
            for program in [object.clone(), site.spelt_out(object)] {
                let change = resource.under(&later).preview(&program).unwrap();
                assert_eq!(
                    (change.op, change.paths()),
                    (Op::Same, vec![]),
                    "{verb:?} {}",
                    object.kind()
                );
            }
        }
    }
}

#[test]
fn argo_cd_s_definitions_import_as_they_were_declared() {
    let Some(manifest) = testbed::shared("corpus/crds/argo-cd-crds.yaml") else {
        return;
    };
    let (site, shared) = (Site::new(), ControlPlane::shared());
    // Definitions are cluster-wide, so these get a group of their own.
    let text = std::fs::read_to_string(manifest)
        .unwrap()
        .replace("argoproj.io", &format!("{}.test", site.0.name));
    let crds: Vec<_> = kube_yaml::documents(&text)
        .unwrap()
        .into_iter()
        .map(|document| document.value)
        .collect();
    site.kubectl(&["apply", "--server-side"], &crds);
    let user = shared.new_user();
    let [plugin, later] = [(); 2].map(|()| Plugin::start(Which::Ours, &user.kubeconfig, json!({})));
    for crd in &crds {
        let mut resource = plugin.object(crd.name(), crd);
        assert!(resource.import(crd.name()).unwrap());
        assert!(
            resource.inputs == resource.check(crd).unwrap(),
            "{}",
            crd.name()
        );
        let change = resource.under(&later).preview(crd).unwrap();
        assert_eq!((change.op, change.paths()), (Op::Same, vec![]));
    }
    assert!(shared.audit().by_user(&user.name).writes().is_empty());
    for crd in &crds {
        shared.kubectl(&[
            "delete",
            "--wait=false",
            "customresourcedefinition",
            crd.name(),
        ]);
    }
}

#[test]
fn what_controllers_added_is_left_out_and_what_people_changed_is_kept() {
    let site = Site::new();
    let mut web = deployment();
    site.0.apply("pipeline", web.clone());
    let mut injected = deployment();
    container(&mut injected)["name"] = "sidecar".into();
    site.0.apply("mesh-injector", injected);
    site.0.patch(
        "apps/v1",
        "Deployment",
        "web",
        json!({"spec": {"minReadySeconds": 5}}),
    );
    web["spec"]["minReadySeconds"] = 5.into();
    let resource = site.import(&site.plugin(), &web);
    assert_eq!(resource.inputs, resource.check(&web).unwrap());
}

#[test]
fn a_program_that_differs_from_the_object_is_an_update() {
    let site = Site::new();
    site.kubectl(&["apply"], &[service()]);
    let resource = site.import(&site.plugin(), &service());
    let mut program = site.spelt_out(&service());
    program["spec"]["sessionAffinity"] = "ClientIP".into();
    let change = resource.preview(&program).unwrap();
    assert_eq!(
        (change.op, change.paths()),
        (Op::Update, vec!["spec.sessionAffinity"])
    );
}

#[test]
fn with_no_record_of_owners_a_spelt_out_address_still_replaces_nothing() {
    let site = Site::new();
    site.kubectl(&["apply"], &[service()]);
    let compact = || {
        Plugin::start(
            Which::Ours,
            ControlPlane::shared().kubeconfig(),
            json!({"compactState": true}),
        )
    };
    let resource = site.import(&compact(), &service()).under(&compact());
    assert!(
        !resource
            .diff(&site.spelt_out(&service()))
            .unwrap()
            .is_replacement()
    );
}

#[test]
fn an_object_from_another_stack_loses_its_claim_and_is_not_replaced_for_a_spelt_out_address() {
    let site = Site::new();
    let mut object = service();
    object.put(&["metadata", "annotations", "pulumi.com/skipAwait"], "true");
    site.plugin().object("first", &object).up(&object).unwrap();
    let config = json!({"namespace": site.0.name, "upsertExistingObjects": true});
    Plugin::start(Which::Ours, ControlPlane::shared().kubeconfig(), config)
        .object("second", &object)
        .up(&object)
        .unwrap();
    assert!(site.live(&object).annotation("pulumi.com/claim").is_some());

    let mut resource = site.import(&site.plugin(), &object);
    assert_eq!(resource.inputs, resource.check(&object).unwrap());
    object["spec"]["clusterIP"] = site.live(&object)["spec"]["clusterIP"].take();
    assert_eq!(resource.up(&object).unwrap().op, Op::Same);

    object.put(&["metadata", "labels", "team"], "shop");
    let change = resource.under(&site.plugin()).preview(&object).unwrap();
    assert_eq!(
        (change.op, change.paths()),
        (Op::Update, vec!["metadata.labels"])
    );
}

#[test]
fn a_cluster_scoped_object_is_imported_by_its_name_and_the_official_provider_agrees() {
    let site = Site::new();
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": site.0.name}});
    let mut resource = site.plugin().object("it", &namespace);
    assert!(!resource.import("no-such-namespace").unwrap());
    assert!(resource.import(&site.0.name).unwrap());
    assert_eq!(resource.inputs, namespace);

    let settings = site.0.create(config_map("settings", json!({"a": "1"})));
    let imported = site.import(&resource.plugin, &settings);
    let mut program = imported.inputs.clone();
    program["data"]["a"] = secret("1");
    let oracle = Plugin::start(
        Which::Oracle,
        ControlPlane::shared().kubeconfig(),
        json!({}),
    );
    assert_eq!(
        resource.under(&oracle).preview(&namespace).unwrap().op,
        Op::Same
    );
    assert_eq!(
        imported.under(&oracle).preview(&program).unwrap().op,
        Op::Same
    );
}

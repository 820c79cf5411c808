//! Drift, other owners and updates. Each preview is checked against the update that follows it.

use kube_types::Object;
use serde_json::{Value, json};
use testbed::Op;

use super::{Site, assert_says, config_map, container, deployment, thing, things, update};

#[test]
fn an_edit_by_kubectl_is_shown_and_undone_and_undeclared_fields_stay() {
    for site in Site::in_both_modes() {
        let web = deployment();
        let mut resource = site.up("web", &web);
        site.kubectl(&[
            "set",
            "image",
            "deployment/web",
            "main=example.test/web:hotfix",
        ]);
        site.kubectl(&["set", "env", "deployment/web", "DEBUG=1"]);

        resource.refresh().unwrap();
        assert_eq!(
            resource.preview(&web).unwrap().paths(),
            ["spec.template.spec.containers[0].image"]
        );
        update(&mut resource, &web);
        let main = container(&mut site.live(&web)).take();
        assert_eq!(
            (&main["image"], &main["env"][0]["name"]),
            (&json!("example.test/web:1"), &json!("DEBUG"))
        );
    }
}

#[test]
fn any_other_owner_is_a_conflict_with_both_values_and_both_remedies() {
    let site = Site::new();
    let mut web = deployment();
    let mut resource = site.up("web", &web);
    let mut theirs =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}});
    theirs.put(
        &["spec", "template", "spec", "containers"],
        json!([{"name": "main", "image": "example.test/web:theirs"}]),
    );
    site.namespace.apply("image-updater", theirs);

    web["metadata"]["labels"] = json!({"round": "2"});
    let path = "spec.template.spec.containers[0].image";
    for error in [
        resource.preview(&web).unwrap_err(),
        resource.up(&web).unwrap_err(),
    ] {
        assert!(error.as_partial().is_none());
        assert_says(
            error,
            &[
                path,
                "image-updater",
                "web:theirs",
                "web:1",
                "ignoreChanges",
                "patchForce",
            ],
        );
    }

    resource.ignore_changes = vec!["spec.template.spec.containers[*].image".into()];
    update(&mut resource, &web);
    assert_eq!(
        container(&mut site.live(&web))["image"],
        "example.test/web:theirs"
    );

    resource.ignore_changes.clear();
    web["metadata"]["annotations"] = json!({"pulumi.com/patchForce": "true"});
    update(&mut resource, &web);
    assert_eq!(
        container(&mut site.live(&web))["image"],
        "example.test/web:1"
    );
}

#[test]
fn an_ignored_field_keeps_its_live_value() {
    for site in Site::in_both_modes() {
        let mut settings = config_map("settings", json!({}));
        settings["metadata"]["annotations"] = json!({"example.test/a-b": "declared"});
        let mut resource = site.up("settings", &settings);
        resource.ignore_changes = vec![r#"metadata.annotations["example.test/a-b"]"#.into()];
        site.namespace.patch(
            "v1",
            "ConfigMap",
            "settings",
            json!({"metadata": {"annotations": {"example.test/a-b": "live"}}}),
        );

        settings["metadata"]["labels"] = json!({"round": "2"});
        update(&mut resource, &settings);
        assert_eq!(
            site.live(&settings).annotation("example.test/a-b"),
            Some("live")
        );
    }
}

#[test]
fn the_strategy_changes_to_recreate_before_and_after_a_first_update() {
    for site in Site::in_both_modes() {
        for updated_before in [false, true] {
            let mut web = deployment();
            web["metadata"]["name"] = format!("web-{updated_before}").into();
            let mut resource = site.up("web", &web);
            if updated_before {
                web["spec"]["minReadySeconds"] = 1.into();
                update(&mut resource, &web);
            }
            web["spec"]["strategy"] = json!({"type": "Recreate"});
            update(&mut resource, &web);
            assert_eq!(
                site.live(&web)["spec"]["strategy"],
                json!({"type": "Recreate"})
            );
        }
    }
}

#[test]
fn a_field_removed_from_the_program_goes_in_the_preview_too() {
    for site in Site::in_both_modes() {
        let mut web = deployment();
        container(&mut web)["readinessProbe"] = json!({"httpGet": {"port": 80}});
        container(&mut web)["livenessProbe"] = json!({"httpGet": {"port": 80}});
        let mut resource = site.up("web", &web);

        container(&mut web)["readinessProbe"] = json!({"exec": {"command": ["true"]}});
        container(&mut web).take_at(&["livenessProbe"]);
        let predicted = container(&mut resource.preview(&web).unwrap().outputs).take();
        update(&mut resource, &web);
        assert_eq!(*container(&mut site.live(&web)), predicted);
        assert!(
            predicted["livenessProbe"].is_null()
                && predicted["readinessProbe"]["httpGet"].is_null()
        );
    }
}

#[test]
fn an_injected_container_is_no_drift_but_an_appended_argument_is() {
    let site = Site::new();
    let mut web = deployment();
    container(&mut web)["args"] = json!(["serve"]);
    container(&mut web)["resources"] = json!({"limits": {"cpu": "0.0001", "memory": "1024Mi"}});
    let mut resource = site.up("web", &web);
    let edit = |patch: Value| {
        site.kubectl(&[
            "patch",
            "deployment/web",
            "--type=json",
            "--patch",
            &patch.to_string(),
        ])
    };

    edit(
        json!([{"op": "add", "path": "/spec/template/spec/containers/0", "value": {"name": "proxy", "image": "example.test/proxy"}}]),
    );
    resource.refresh().unwrap();
    assert_eq!(resource.preview(&web).unwrap().op, Op::Same);

    edit(
        json!([{"op": "add", "path": "/spec/template/spec/containers/1/args/-", "value": "--insecure"}]),
    );
    resource.refresh().unwrap();
    assert_eq!(
        resource.preview(&web).unwrap().paths(),
        ["spec.template.spec.containers[0].args[1]"]
    );
    update(&mut resource, &web);
    let containers = site.live(&web)["spec"]["template"]["spec"]["containers"].take();
    assert_eq!(
        (&containers[0]["name"], &containers[1]["args"]),
        (&json!("proxy"), &json!(["serve"]))
    );
}

#[test]
fn updating_a_crd_keeps_what_others_put_in_it() {
    for site in Site::in_both_modes() {
        let mut crd = things("Namespaced");
        let mut resource = site.up("things", &crd);
        site.namespace.patch(
            crd.api_version(),
            crd.kind(),
            crd.name(),
            json!({"metadata": {"labels": {"theirs": "1"}}}),
        );
        crd["spec"]["names"]["shortNames"] =
            json!([crd["spec"]["group"].as_str().unwrap().split('.').next()]);
        update(&mut resource, &crd);
        assert_eq!(site.live(&crd)["metadata"]["labels"]["theirs"], "1");

        let mut one = thing(&crd, "one");
        (one["anything"], one["inputs"], one["live"]) =
            (json!({"on": false, "list": [1]}), json!([]), json!(true));
        let mut resource = site.up("one", &one);
        one["anything"] = json!({"list": []});
        update(&mut resource, &one);
        assert_eq!(site.live(&one)["anything"], json!({"list": []}));
    }
}

#[test]
fn a_stack_moves_between_the_apply_modes_and_to_a_manager_of_its_choice() {
    let client_side =
        Site::with(json!({"enableServerSideApply": false, "enableConfigMapMutable": true}));
    let server_side = super::start(
        testbed::Which::Ours,
        &client_side.platform,
        json!({"enableConfigMapMutable": true}),
    );
    let mut settings = config_map("settings", json!({"a": "1", "b": "1", "c": "1"}));
    let mut resource = client_side.up("settings", &settings).under(&server_side);

    settings["data"] = json!({"a": "2", "b": "1"});
    update(&mut resource, &settings);
    settings["data"] = json!({"a": "3"});
    settings["metadata"]["annotations"] = json!({"pulumi.com/patchFieldManager": "chosen"});
    update(&mut resource, &settings);

    let live = client_side.live(&settings);
    assert_eq!(live["data"], json!({"a": "3"}));
    assert_eq!(
        Vec::from_iter(kube_types::fields::entries(&live).map(|entry| entry.manager())),
        ["chosen"]
    );
}

#[test]
fn a_toleration_that_a_queue_gave_a_job_does_not_replace_it() {
    // An older server lets nobody change a Job's template.
    if testbed::tools::kubernetes_minor() < 23 {
        return;
    }
    let site = Site::new();
    let mut job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "work"}});
    job["spec"] = json!({"suspend": true, "template": deployment()["spec"]["template"]});
    job.put(&["spec", "template", "spec", "restartPolicy"], "Never");
    job.put(
        &["spec", "template", "spec", "tolerations"],
        json!([{"key": "ours"}]),
    );
    let mut resource = site.up("work", &job);
    let pod = json!({"tolerations": [{"key": "ours"}, {"key": "spot"}]});
    site.namespace.patch(
        "batch/v1",
        "Job",
        "work",
        json!({"spec": {"template": {"spec": pod}}}),
    );
    resource.refresh().unwrap();
    assert_eq!(resource.preview(&job).unwrap().op, Op::Same);
}

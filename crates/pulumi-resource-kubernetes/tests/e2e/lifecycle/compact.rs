//! Smaller outputs, by default and with `compactState`: the same plans, and a way back.

use serde_json::{Value, json};
use testbed::{ControlPlane, Op, Plugin, Resource, Which, secret, unknown};

use super::{Site, container, deployment, start, things};

fn schema(crd: &mut Value) -> &mut Value {
    &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
}

#[test]
fn a_crd_keeps_one_copy_of_its_schema_and_every_edit_shows() {
    for server_side in [true, false] {
        let site = Site::with(json!({"compactState": true, "enableServerSideApply": server_side}));
        let mut crd = things("Namespaced");
        *schema(&mut crd) = json!({"type": "object", "description": "the first"});
        let mut resource = site.up("things", &crd);
        for _ in 0..2 {
            let outputs = resource.outputs.to_string();
            assert!(
                !outputs.contains("openAPIV3Schema") && !outputs.contains("managedFields"),
                "{outputs}"
            );
            assert_eq!(resource.preview(&crd).unwrap().op, Op::Same);
            resource.refresh().unwrap();
        }

        schema(&mut crd)
            .as_object_mut()
            .unwrap()
            .remove("description");
        assert_eq!(
            resource.up(&crd).unwrap().paths(),
            ["spec.versions[0].schema.openAPIV3Schema.description"]
        );
        assert_eq!(schema(&mut site.live(&crd))["description"], Value::Null);

        let config = json!({"enableServerSideApply": server_side});
        let full = start(Which::Ours, &site.platform, config.clone());
        assert_eq!(resource.under(&full).preview(&crd).unwrap().op, Op::Same);
        let mut official = resource.under(&start(Which::Oracle, &site.platform, config));
        assert_eq!(official.preview(&crd).unwrap().op, Op::Update);
        official.refresh().unwrap();
        assert_eq!(official.preview(&crd).unwrap().op, Op::Same);
        official.destroy().unwrap();
    }
}

#[test]
fn the_official_provider_opens_and_updates_other_kinds_as_they_are() {
    let site = Site::with(json!({"compactState": true}));
    let mut web = deployment();
    let mut resource = site.up("web", &web);
    container(&mut web)["image"] = "example.test/web:2".into();
    assert_eq!(resource.up(&web).unwrap().op, Op::Update);
    assert_eq!(resource.outputs["metadata"]["managedFields"], Value::Null);

    let mut official = resource.under(&start(Which::Oracle, &site.platform, json!({})));
    assert_eq!(official.preview(&web).unwrap().op, Op::Same);
    web["metadata"]["annotations"] = json!({"pulumi.com/skipAwait": "true"});
    container(&mut web)["image"] = "example.test/web:3".into();
    official.up(&web).unwrap();
    assert_eq!(
        container(&mut site.live(&web))["image"],
        "example.test/web:3"
    );
}

/// A CRD whose schema has two things that the server drops, and one that a test may edit.
fn sized() -> Value {
    let mut crd = things("Namespaced");
    schema(&mut crd)["properties"] =
        json!({"size": {"type": "string", "description": "first", "nullable": false}});
    crd
}

fn size(crd: &mut Value) -> &mut Value {
    &mut schema(crd)["properties"]["size"]
}

fn has_schema(resource: &Resource) -> bool {
    resource.outputs.to_string().contains("openAPIV3Schema")
}

/// Takes a CRD through drift and edits, and gives each plan.
fn plans(site: &Site, is_secret: bool) -> Vec<String> {
    let mut crd = sized();
    let name = crd["metadata"]["name"].as_str().unwrap().to_owned();
    let edit_by_hand = |key: &str, value: Value| {
        let path = format!("/spec/versions/0/schema/openAPIV3Schema/properties/size/{key}");
        let patch = json!([{"op": "add", "path": path, "value": value}]).to_string();
        site.kubectl(&["patch", "crd", &name, "--type=json", "--patch", &patch]);
    };
    let mut plans = Vec::new();
    let mut up = |resource: &mut Resource, crd: &Value| {
        let mut crd = crd.clone();
        if is_secret {
            schema(&mut crd)["title"] = secret("a title");
        }
        let change = resource.up(&crd).unwrap();
        let live = size(&mut site.live(&crd)).take();
        plans.push(format!("{:?} {:?} {live}", change.op, change.paths()));
    };

    let mut resource = site.plugin.object("things", &crd);
    up(&mut resource, &crd);
    // The server never stored this, so its removal needs no update.
    size(&mut crd).as_object_mut().unwrap().remove("nullable");
    up(&mut resource, &crd);
    size(&mut crd)["nullable"] = false.into();
    up(&mut resource, &crd);

    edit_by_hand("description", "drifted".into());
    edit_by_hand("maxLength", 5.into());
    up(&mut resource, &crd);
    resource.refresh().unwrap();
    up(&mut resource, &crd);

    let description = "spec.versions[0].schema.openAPIV3Schema.properties.size.description";
    if !is_secret {
        resource.ignore_changes = vec![description.into()];
    }
    edit_by_hand("description", "ignored".into());
    size(&mut crd)["minLength"] = 1.into();
    up(&mut resource, &crd);
    resource.ignore_changes.clear();
    up(&mut resource, &crd);
    size(&mut crd)["description"] = "ignored".into();
    up(&mut resource, &crd);

    size(&mut crd)["description"] = unknown();
    plans.push(format!("{:?}", resource.preview(&crd).unwrap().paths()));
    plans
}

#[test]
fn leaving_the_schemas_out_changes_no_plan() {
    for is_secret in [false, true] {
        let [by_default, in_full] = [json!({}), json!({"compactState": false})]
            .map(|config| plans(&Site::with(config), is_secret));
        assert_eq!(by_default, in_full);
        assert!(by_default[1].starts_with("Same") && by_default[4].starts_with("Update"));
    }
}

#[test]
fn only_a_schema_that_the_inputs_hold_is_left_out() {
    let site = Site::new();
    let crd = sized();
    let mut declared = site.up("things", &crd);
    assert!(!has_schema(&declared));
    assert!(declared.outputs["metadata"]["managedFields"].is_array());

    let mut imported = site.plugin.object("imported", &crd);
    imported.import(&declared.id).unwrap();
    assert!(has_schema(&imported));
    // The engine stores no inputs for a `.get()`.
    let mut got = imported.clone();
    got.inputs = json!({});
    got.refresh().unwrap();
    assert!(has_schema(&got));
    let program = imported.inputs.clone();
    imported.refresh().unwrap();
    assert!(!has_schema(&imported));
    assert_eq!(imported.preview(&program).unwrap().op, Op::Same);

    let mut label = json!({"apiVersion": crd["apiVersion"], "kind": crd["kind"]});
    label["metadata"] = json!({"name": declared.id, "labels": {"patched": "true"}});
    let mut patch = site.plugin.patch("label", &label);
    patch.up(&label).unwrap();
    assert!(has_schema(&patch));

    declared.plugin = start(Which::Ours, &site.platform, json!({"compactState": false}));
    declared.refresh().unwrap();
    assert!(has_schema(&declared));

    let config = json!({"renderYamlToDirectory": "rendered"});
    let renderer = Plugin::start(Which::Ours, ControlPlane::shared().kubeconfig(), config);
    let mut rendered = renderer.object("things", &crd);
    rendered.up(&crd).unwrap();
    assert!(has_schema(&rendered));
}

/// The official Diff sees only the outputs and the new inputs. Outputs without the schema could
/// pass as unchanged only by hiding every edit of it.
#[test]
fn the_official_provider_needs_the_schema_and_its_refresh_brings_it_back_with_no_write() {
    let site = Site::new();
    let mut crd = things("Namespaced");
    *schema(&mut crd) = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let oracle = start(Which::Oracle, &site.platform, json!({}));
    let mut official = site.up("things", &crd).under(&oracle);
    let version = site.live(&crd)["metadata"]["resourceVersion"].take();

    let stand_ins = [json!(null), json!({}), json!(""), unknown(), secret("")];
    for stand_in in stand_ins {
        let mut other = official.clone();
        *schema(&mut other.outputs) = stand_in.clone();
        *schema(&mut other.outputs["__inputs"]) = stand_in.clone();
        let op = other.preview(&crd).map(|change| change.op).ok();
        assert_ne!(op, Some(Op::Same), "{stand_in}");
    }
    assert_eq!(official.preview(&crd).unwrap().op, Op::Update);
    official.refresh().unwrap();
    assert_eq!(official.preview(&crd).unwrap().op, Op::Same);
    assert_eq!(site.live(&crd)["metadata"]["resourceVersion"], version);
}

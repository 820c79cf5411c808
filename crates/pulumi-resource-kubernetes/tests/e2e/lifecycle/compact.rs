//! `compactState`: smaller outputs, the same plans, and a way back.

use serde_json::{Value, json};
use testbed::{Op, Which};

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
        let full = start(Which::Ours, &site.namespace, config.clone());
        assert_eq!(resource.under(&full).preview(&crd).unwrap().op, Op::Same);
        let mut official = resource.under(&start(Which::Oracle, &site.namespace, config));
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

    let mut official = resource.under(&start(Which::Oracle, &site.namespace, json!({})));
    assert_eq!(official.preview(&web).unwrap().op, Op::Same);
    web["metadata"]["annotations"] = json!({"pulumi.com/skipAwait": "true"});
    container(&mut web)["image"] = "example.test/web:3".into();
    official.up(&web).unwrap();
    assert_eq!(
        container(&mut site.live(&web))["image"],
        "example.test/web:3"
    );
}

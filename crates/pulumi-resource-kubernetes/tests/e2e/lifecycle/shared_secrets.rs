//! A value that becomes secret, and a secret in the outputs of another resource.

use serde_json::{Value, json};
use testbed::{Op, Resource, Which, secret};

use super::{Site, assert_says, config_map, start};
use crate::manifests::in_the_clear;

const CANARY: &str = "canary-7f3a9c1e5b";

fn shows(resource: &Resource, text: &str) -> bool {
    in_the_clear(&json!([resource.inputs, resource.outputs])).contains(text)
}

fn label(value: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "dsn", "labels": {"a": value}}})
}

#[test]
fn a_value_that_becomes_secret_is_encrypted_with_no_write() {
    let site = Site::new();
    let plain = config_map("dsn", json!({"dsn": CANARY}));
    let mut owner = site.up("dsn", &plain);
    let mut patch = site.plugin.patch("label", &plain);
    patch.up(&label("1")).unwrap();
    assert!(shows(&owner, CANARY) && shows(&patch, CANARY));
    let before = site.live(&plain);

    let marked = config_map("dsn", json!({"dsn": secret(CANARY)}));
    let change = owner.up(&marked).unwrap();
    assert_eq!((change.op, change.paths().len()), (Op::Update, 0));
    let said = String::from_iter(site.plugin.logs().into_iter().map(|it| it.message));
    assert_says(said, &["plain text, at `data.dsn`"]);
    assert_eq!(owner.up(&marked).unwrap().op, Op::Same);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Update);
    assert_eq!(patch.up(&label("1")).unwrap().op, Op::Same);
    assert!(!shows(&owner, CANARY) && !shows(&patch, CANARY));
    assert_eq!(site.live(&plain), before);
}

#[test]
fn a_secret_is_marked_in_a_patch_and_a_get_and_stays_so() {
    let site = Site::new();
    let marked = config_map(
        "dsn",
        json!({"dsn": secret(CANARY), "pin": secret("p1n"), "mode": "open"}),
    );
    let id = site.up("dsn", &marked).id;
    let copy = config_map("copy", json!({"url": format!("db://{CANARY}@db")}));
    site.namespace.create(copy);

    let mut patch = site.plugin.patch("label", &marked);
    patch.up(&label("1")).unwrap();
    let [mut got, mut got_copy] = ["got", "copy"].map(|name| site.plugin.object(name, &marked));
    got.import(&id).unwrap();
    got_copy.import(&id.replace("/dsn", "/copy")).unwrap();
    assert!(shows(&got, "open"));

    let later = start(Which::Ours, &site.platform, json!({}));
    let mut relabelled = patch.under(&later);
    relabelled.up(&label("2")).unwrap();
    for resource in [patch, got, got_copy, relabelled] {
        let mut refreshed = resource.under(&start(Which::Ours, &site.platform, json!({})));
        refreshed.refresh().unwrap();
        for state in [resource, refreshed] {
            assert!(
                !shows(&state, CANARY) && !shows(&state, "p1n"),
                "{}",
                state.outputs
            );
        }
    }
}

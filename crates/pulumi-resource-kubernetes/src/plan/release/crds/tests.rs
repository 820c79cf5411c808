use serde_json::{Value as Json, json};

use super::*;

const SHOP_2: ChartVersion<'_> = ChartVersion {
    name: "shop",
    version: "2.0.0",
};

fn object(properties: Json) -> Json {
    json!({"type": "object", "properties": properties})
}

fn version(name: &str, spec: Json) -> Json {
    let schema = json!({"openAPIV3Schema": object(json!({"spec": spec}))});
    json!({"name": name, "served": true, "storage": name == "v1", "schema": schema})
}

fn crd(spec: Json) -> Json {
    let names = json!({"kind": "Coupon"});
    let versions = [version("v1", spec)];
    json!({"metadata": {}, "spec": {"group": "example.test", "names": names, "versions": versions}})
}

fn summary(live: &Json, wanted: &Json) -> String {
    let changes = Changes::between(live, wanted);
    match changes.others.first() {
        Some(other) => other.clone(),
        None if changes.adds => "adds".into(),
        None if changes.rewords => "rewords".into(),
        None => "same".into(),
    }
}

#[test]
fn changes_of_a_schema() {
    let text = json!({"type": "string"});
    let with_a = object(json!({"a": text}));
    let list = |item| json!({"type": "array", "items": item});
    let map = |entry| json!({"type": "object", "additionalProperties": entry});
    let open = "x-kubernetes-preserve-unknown-fields";
    #[rustfmt::skip]
    let cases = [
        (json!({}), json!({"nullable": false, "required": [], "readOnly": true}), "same"),
        (json!({"enum": [1, 2], "maximum": 1}), json!({"enum": [2, 1], "maximum": 1.0}), "same"),
        (json!({}), json!({"description": "d"}), "rewords"),
        (object(json!({})), with_a.clone(), "adds"),
        (list(object(json!({}))), list(with_a.clone()), "adds"),
        (map(object(json!({}))), map(with_a.clone()), "adds"),
        (json!({}), json!({"properties": {"a": {"required": ["b"]}}}), "adds"),
        (json!({}), json!({"properties": {"a": {"default": 1}}, "required": ["a"]}), "adds"),
        (json!({"enum": [1]}), json!({"enum": [1, 2]}), "adds"),
        (json!({"maximum": 1, "minimum": 1}), json!({"maximum": 2, "minimum": 0}), "adds"),
        (json!({"required": ["a"]}), json!({}), "adds"),
        (with_a.clone(), object(json!({})), "removes spec.a from v1"),
        (list(with_a.clone()), list(object(json!({}))), "removes spec[0].a from v1"),
        (json!({}), json!({"properties": {"a": {}}, "required": ["a"]}), "requires spec.a in v1"),
        (text.clone(), json!({"type": "integer"}), "changes `type` of spec in v1"),
        (json!({"enum": [1, 2]}), json!({"enum": [1, 3]}), "changes `enum` of spec in v1"),
        (json!({}), json!({"enum": [1]}), "changes `enum` of spec in v1"),
        (json!({}), json!({"minimum": 0}), "changes `minimum` of spec in v1"),
        (json!({"maxItems": 2}), json!({"maxItems": 1}), "changes `maxItems` of spec in v1"),
        (json!({}), json!({"default": false}), "changes `default` of spec in v1"),
        (json!({}), json!({"pattern": "a"}), "changes `pattern` of spec in v1"),
        (json!({"nullable": true}), json!({}), "changes `nullable` of spec in v1"),
        (json!({open: true}), json!({open: true, "properties": {"a": {}}}),
            "restricts spec.a in v1, which took anything"),
    ];
    for (live, wanted, expected) in cases {
        let found = summary(&crd(live.clone()), &crd(wanted.clone()));
        assert_eq!(found, expected, "{live} to {wanted}");
    }
}

#[test]
fn changes_beside_the_schema() {
    type Edit = fn(&mut Json);
    #[rustfmt::skip]
    let cases: [(Edit, &str); 8] = [
        (|spec| spec["names"]["shortNames"] = json!(["c"]), "adds"),
        (|spec| spec["versions"].as_array_mut().unwrap().push(version("v2", json!({}))), "adds"),
        (|spec| spec["versions"][0]["subresources"] = json!({"scale": {}}), "adds"),
        (|spec| spec["versions"][0]["subresources"] = json!({"status": {}}),
            "changes the subresource status of v1"),
        (|spec| spec["versions"][0]["served"] = false.into(), "stops serving v1"),
        (|spec| spec["versions"][0]["name"] = "v2".into(), "moves storage to v2"),
        (|spec| spec["scope"] = "Cluster".into(), "changes its kind or its scope"),
        (|spec| spec["conversion"] = json!({"strategy": "Webhook"}), "changes its conversion"),
    ];
    for (edit, expected) in cases {
        let mut wanted = crd(json!({}));
        edit(&mut wanted["spec"]);
        assert_eq!(summary(&crd(json!({})), &wanted), expected);
    }
}

/// A schema, and a value that has each of its fields.
fn random_schema(random: &mut fastrand::Rng, depth: u32) -> (Json, Json) {
    let shape = if depth == 0 { 0 } else { random.u32(..5) };
    if shape == 0 {
        return (json!({"type": "string"}), json!("text"));
    }
    let (inner, value) = random_schema(random, depth - 1);
    match shape {
        1 => (json!({"type": "array", "items": inner}), json!([value])),
        2 => (json!({"additionalProperties": inner}), json!({"k": value})),
        _ => {
            let (second, second_value) = random_schema(random, depth - 1);
            let schema = object(json!({"a": inner, "b": second}));
            (schema, json!({"a": value, "b": second_value}))
        }
    }
}

/// Removes fields at random, and counts them.
fn thin(random: &mut fastrand::Rng, schema: &mut Json) -> usize {
    let mut removed = 0;
    for key in ["items", "additionalProperties"] {
        removed += schema.get_mut(key).map_or(0, |inner| thin(random, inner));
    }
    if let Some(Json::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, inner| {
            let is_kept = random.u32(..4) > 0;
            removed += if is_kept { thin(random, inner) } else { 1 };
            is_kept
        });
    }
    removed
}

#[test]
fn what_only_adds_drops_no_field_and_its_reverse_is_refused() {
    for seed in 0..500 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let (full, spec) = random_schema(random, 5);
        let coupon = json!({"apiVersion": "example.test/v1", "kind": "Coupon", "spec": spec});
        let [mut first, mut second] = [full.clone(), full.clone()];
        let removed = thin(random, &mut first);
        thin(random, &mut second);
        let [full, first, second] = [full, first, second].map(crd);

        let growth = Changes::between(&first, &full);
        assert_eq!((growth.adds, growth.others.len()), (removed > 0, 0));
        assert_eq!(Changes::between(&full, &first).others.len(), removed);
        assert_eq!(dropped_fields(&coupon, &first, &full).len(), removed);
        assert_eq!(growth.sample.is_some(), removed > 0);

        let only_adds = Changes::between(&first, &second).others.is_empty();
        let loses_nothing = dropped_fields(&coupon, &second, &first).is_empty();
        assert_eq!(only_adds, loses_nothing, "seed {seed}");
        let patched = patch(&first, &second, SHOP_2);
        assert!(Changes::between(&patched, &second).is_empty());
    }
}

#[test]
fn verdicts() {
    let small = crd(object(json!({})));
    let large = crd(object(json!({"a": {}})));
    let verdict = |live: &Json, wanted: &Json, deployed: Option<&str>, is_forced| {
        judge(&Facts {
            live,
            wanted,
            changes: &Changes::between(live, wanted),
            chart: SHOP_2,
            deployed: deployed.map(|version| ChartVersion { version, ..SHOP_2 }),
            is_forced,
        })
    };
    let older = Some("1.0.0");
    let needs_force = |reason: &str| Verdict::NeedsForce(reason.into());
    assert_eq!(verdict(&small, &small, older, true), Verdict::Current);
    assert_eq!(verdict(&small, &large, older, false), Verdict::Write);
    assert_eq!(verdict(&small, &large, None, false), Verdict::Write);
    assert_eq!(verdict(&large, &small, older, true), Verdict::Write);
    assert_eq!(
        verdict(&large, &small, older, false),
        needs_force("the chart removes spec.a from v1")
    );
    assert_eq!(verdict(&large, &small, None, true), Verdict::Newer);
    let going_back = verdict(&large, &small, Some("3.0.0"), true);
    assert_eq!(going_back, Verdict::NewerUnmarked);

    let written = |manager| {
        let fields = json!({"f:spec": {"f:versions": {}}});
        json!({"managedFields": [{"manager": manager, "fieldsV1": fields}]})
    };
    let mut wanted = large.clone();
    wanted["metadata"] = json!({"labels": {"app.kubernetes.io/version": "v1.9.0"}});
    #[rustfmt::skip]
    let cases = [
        (json!({"annotations": {"pulumi.com/chart": "shop 2.0.1"}}), Verdict::Newer),
        (json!({"annotations": {"pulumi.com/chart": "other 9.0.0"}}), Verdict::Write),
        (json!({"labels": {"app.kubernetes.io/version": "v1.10.0"}}), Verdict::Newer),
        (json!({"labels": {"app.kubernetes.io/version": "v1.8.0"}}), Verdict::Write),
        (json!({"labels": {"app.kubernetes.io/managed-by": "olm"}}), needs_force("olm manages it")),
        (json!({"annotations": {"meta.helm.sh/release-name": "crds"}}),
            needs_force("the Helm release crds manages it")),
        (written("argocd-controller"), needs_force("argocd-controller manages it")),
        (written("pulumi-kubernetes"), needs_force("pulumi-kubernetes manages it")),
        (written("pulumi-resource-kubernetes"), Verdict::Write),
        (written("kubectl"), Verdict::Write),
    ];
    for (metadata, expected) in cases {
        let mut live = small.clone();
        live["metadata"] = metadata;
        assert_eq!(verdict(&live, &wanted, older, false), expected, "{live}");
    }
}

#[test]
fn a_patch_keeps_dropped_versions_and_an_injected_bundle() {
    let conversion = |bundle| json!({"webhook": {"clientConfig": {"caBundle": bundle}}});
    let mut live = crd(json!({}));
    live["spec"]["conversion"] = conversion("injected");
    let mut wanted = crd(json!({}));
    wanted["spec"]["conversion"] = conversion("Cg==");
    assert_eq!(summary(&live, &wanted), "same");

    wanted["spec"]["versions"][0]["name"] = "v2".into();
    let spec = &patch(&live, &wanted, SHOP_2)["spec"];
    assert_eq!(spec["conversion"], json!({"webhook": {"clientConfig": {}}}));
    let kept = &spec["versions"][1];
    assert_eq!(
        (&kept["name"], &kept["storage"]),
        (&json!("v1"), &json!(false))
    );
}

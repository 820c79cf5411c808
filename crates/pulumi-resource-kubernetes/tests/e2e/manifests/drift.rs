//! A release's objects that are changed by hand: what a refresh finds, and what `up` repairs.

use testbed::{Op, Stack};

use super::releases::{shop, with};
use super::*;

const JOB_AND_POD: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: testbed/ready}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: once}
spec: {nodeSelector: {absent: label}, containers: [{name: a, image: testbed/ready}]}
";

/// Adds a custom resource to the chart, with a field that its CRD drops. Gives its `apiVersion`.
fn add_a_coupon(site: &Site) -> String {
    let (group, crd) = coupons();
    let fields = "{percent: {type: integer}, code: {type: string}, caBundle: {type: string}}";
    let spec = format!("properties: {{spec: {{type: object, properties: {fields}}}}}");
    let crd = crd.replace("description: first", &spec);
    site.write("shop/crds/coupons.yaml", crd);
    let spec = "spec: {percent: 10, code: FREE, caBundle: Cg==, dropped: always}";
    site.write("shop/templates/coupon.yaml", coupon(&group) + spec);
    format!("{group}/v1")
}

#[track_caller]
fn assert_no_drift(site: &Site, release: &mut Resource, inputs: &Value) {
    site.plugin.clear_logs();
    assert!(release.refresh().unwrap());
    assert_eq!(site.plugin.warnings(), [""; 0]);
    assert_eq!(release.preview(inputs).unwrap().op, Op::Same);
}

#[test]
fn what_is_deleted_or_edited_by_hand_is_a_change_that_up_repairs() {
    for helm in [tools::helm(), tools::helm4()] {
        let site = Site::with(helm, json!({}));
        let api = &site.namespace;
        let coupons = add_a_coupon(&site);
        // So many are read by a list.
        for number in 1..=5 {
            let object = config_map(&format!("n{number}")) + "data: {a: '1'}";
            site.write(&format!("shop/templates/n{number}.yaml"), object);
        }
        let inputs = shop(json!({"replicas": 0}));
        let mut release = site.release();
        release.up(&inputs).unwrap();
        assert_no_drift(&site, &mut release, &inputs);

        api.delete("v1", "ConfigMap", "n1");
        let edit = json!({"data": {"a": null, "added": "stays"}});
        api.patch("v1", "ConfigMap", "n2", edit);
        let edit = json!({"stringData": {"password": CANARY}});
        api.patch("v1", "Secret", "shop", edit);
        let edit = json!({"spec": {"percent": 99, "code": null}});
        api.patch(&coupons, "Coupon", "free", edit);
        let scale = ["scale", "deploy/shop", "--replicas=1", "-n", &api.name];
        ControlPlane::shared().kubectl(&scale);
        release.refresh().unwrap();
        let expected = json!({
            "ConfigMap n1": "is missing",
            "ConfigMap n2": "has changed: data.a",
            "Coupon free": "has changed: spec.percent, spec.code",
            "Deployment shop": "has changed: spec.replicas",
            "Secret shop": "has changed: data.password",
        });
        assert_eq!(release.outputs["drift"], expected);
        let back = release.under(&site.oracle().plugin).preview(&inputs);
        assert_eq!(back.unwrap().op, Op::Same);

        assert_eq!(release.up(&inputs).unwrap().op, Op::Update);
        let get = |version, kind, name| api.get(version, kind, name).unwrap();
        assert_eq!(get("v1", "ConfigMap", "n1")["data"]["a"], "1");
        let data = json!({"a": "1", "added": "stays"});
        assert_eq!(get("v1", "ConfigMap", "n2")["data"], data);
        assert_eq!(get("v1", "Secret", "shop")["data"]["password"], "bm9uZQ==");
        assert_eq!(get("apps/v1", "Deployment", "shop")["spec"]["replicas"], 0);
        let spec = json!({"percent": 10, "code": "FREE", "caBundle": "Cg=="});
        assert_eq!(get(&coupons, "Coupon", "free")["spec"], spec);
        assert_eq!(release.preview(&inputs).unwrap().op, Op::Same);
        assert_no_drift(&site, &mut release, &inputs);
    }
}

#[test]
fn jobs_pods_hooks_and_the_fields_of_controllers_do_not_drift() {
    let site = Site::new();
    let api = &site.namespace;
    let coupons = add_a_coupon(&site);
    site.write("shop/templates/once.yaml", JOB_AND_POD);
    let inputs = shop(json!({"replicas": 0}));
    let mut release = site.release();
    release.up(&inputs).unwrap();

    api.delete("batch/v1", "Job", "once");
    api.delete("v1", "Pod", "once");
    api.delete("v1", "ServiceAccount", "shop-setup");
    let replicas = json!({"spec": {"replicas": 1}});
    api.patch("apps/v1", "Deployment", "shop/scale", replicas);
    let injected = json!({"spec": {"caBundle": "aW5qZWN0ZWQ="}});
    api.patch(&coupons, "Coupon", "free", injected);
    let mut patch = kube_yaml::document(&config_map("shop")).unwrap();
    patch["data"] = json!({"greeting": "from a Patch"});
    api.apply("pulumi-kubernetes-1a2b3c4d", patch);
    assert_no_drift(&site, &mut release, &inputs);
}

#[test]
fn a_deleted_crd_comes_back_with_its_objects_and_an_unreadable_object_is_not_missing() {
    let site = Site::new();
    let coupons = add_a_coupon(&site);
    let inputs = shop(json!({"replicas": 0}));
    let mut release = site.release();
    release.up(&inputs).unwrap();
    let cluster = ControlPlane::shared();

    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list"]}]);
    let user = cluster.limited_user(Some(&site.namespace.name), rules);
    let limited = Plugin::start(Which::Ours, &user.kubeconfig, json!({}));
    let mut unread = release.under(&limited);
    unread.refresh().unwrap();
    assert_says(limited.warnings().concat(), &["cannot be read", "Coupon"]);
    assert_eq!(unread.outputs["drift"], Value::Null);

    let name = format!("coupons.{}", coupons.trim_end_matches("/v1"));
    cluster.kubectl(&["delete", "crd", &name]);
    release.refresh().unwrap();
    release.up(&inputs).unwrap();
    assert!(site.namespace.get(&coupons, "Coupon", "free").is_some());
}

#[test]
fn under_the_cli_drift_fails_expect_no_changes_until_it_is_repaired() {
    let namespace = ControlPlane::shared().namespace("drift");
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        k8s.helm.v3.Release("shop", name="shop", chart="./shop", values={"replicas": 0})
    "#;
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_config("kubernetes:namespace", &namespace.name);
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    stack.up();
    namespace.delete("v1", "ConfigMap", "shop");
    let check = ["preview", "--refresh", "--expect-no-changes"];
    stack.pulumi(&check).failure().assert_mentions("is missing");
    let ignored = format!(r#"'drift["ConfigMap {}/shop"]'"#, namespace.name);
    let ignoring = format!("0}}, opts=pulumi.ResourceOptions(ignore_changes=[{ignored}]))");
    stack.edit("__main__.py", "0})", &ignoring);
    stack.pulumi(&check).success();
    stack.edit("__main__.py", &ignoring, "0})");
    let repair = ["up", "--refresh", "--yes", "--skip-preview"];
    stack.pulumi(&repair).success();
    assert!(namespace.get("v1", "ConfigMap", "shop").is_some());
    stack.pulumi(&check).success();
}

#[test]
#[ignore = "installs four large charts, which takes a minute"]
fn an_untouched_public_chart_has_no_drift_and_no_lagging_crd() {
    let Some(charts) = testbed::shared("corpus/charts") else {
        return;
    };
    // The charts' webhooks would stand in the way of other tests.
    let cluster = ControlPlane::builder()
        .without_controllers()
        .start()
        .unwrap();
    for chart in fs::read_dir(charts).unwrap() {
        let namespace = cluster.namespace("public");
        let plugin = Plugin::launch(Which::Ours, cluster.kubeconfig(), |command| {
            command.env("PULUMI_K8S_HELM_PATH", tools::helm());
        });
        plugin
            .configure(json!({"namespace": namespace.name}))
            .unwrap();
        let no_hooks = json!({"disableWebhooks": true, "disableCRDHooks": true});
        let chart = chart.unwrap().path();
        let inputs = with(json!({"chart": chart, "skipAwait": true}), no_hooks);
        let mut release = plugin.resource("kubernetes:helm.sh/v3:Release", "it");
        release.up(&inputs).unwrap();
        release.refresh().unwrap();
        assert_eq!(release.outputs["drift"], Value::Null, "{chart:?}");

        // An import compares the chart with its record, and an update its CRDs with the cluster's.
        let inputs = with(inputs, json!({"name": release.outputs["name"]}));
        release.import(&release.id.clone()).unwrap();
        assert_eq!(release.up(&inputs).unwrap().op, Op::Same, "{chart:?}");
        release
            .preview(&with(inputs, json!({"timeout": 9})))
            .unwrap();
        assert_eq!(plugin.warnings(), [""; 0], "{chart:?}");
        let logs = plugin.logs();
        assert!(!logs.iter().any(|log| log.message.contains("These CRDs")));
    }
}

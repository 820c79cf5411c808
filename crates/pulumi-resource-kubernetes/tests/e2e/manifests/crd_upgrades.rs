//! The CRDs in a Release's `crds/`, when the chart changes them.

use super::releases::shop;
use super::*;

const CRDS: &str = "apiextensions.k8s.io/v1";
const CRD: &str = "CustomResourceDefinition";

/// A Release whose chart has a CRD, and a coupon of that kind.
struct Scene {
    site: Site,
    release: Resource,
    group: String,
    crd: String,
}

impl Scene {
    /// Version 1 is deployed, with the fields `a` and `b`.
    fn new(site: Site) -> Self {
        let (group, crd) = coupons();
        let release = site.release();
        let mut scene = Self {
            site,
            release,
            group,
            crd,
        };
        scene.up(1, "ab", "a").unwrap();
        scene
    }

    /// Deploys a chart whose CRD has a field for each letter of `fields`. The coupon sets `used`.
    fn up(&mut self, version: u32, fields: &str, used: &str) -> Result<()> {
        let members = |letters: &str, value: &str| {
            let members = letters.chars().map(|letter| format!("{letter}: {value}"));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        };
        let fields = members(fields, "{type: integer}");
        let spec = format!("properties: {{spec: {{type: object, properties: {fields}}}}}");
        let chart = self.release.plugin.dir().join("shop");
        let crd = self.crd.replace("description: first", &spec);
        write(&chart.join("crds/coupons.yaml"), crd);
        let coupon = format!("{}spec: {}", coupon(&self.group), members(used, "1"));
        write(&chart.join("templates/coupon.yaml"), coupon);
        let metadata = format!("apiVersion: v2\nname: shop\nversion: {version}.0.0");
        write(&chart.join("Chart.yaml"), metadata);
        self.release.plugin.clear_logs();
        let mut inputs = shop(json!({"replicas": 0}));
        inputs["namespace"] = self.site.namespace.name.clone().into();
        inputs["description"] = ControlPlane::shared().unique("update").into();
        self.release.up(&inputs).map(drop)
    }

    /// The fields of the CRD and of the coupon in the cluster.
    fn fields(&self) -> [String; 2] {
        let api = &self.site.namespace;
        let crd = api.get(CRDS, CRD, &self.name()).unwrap();
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let coupon = api.get(&format!("{}/v1", self.group), "Coupon", "free");
        let coupon = coupon.unwrap();
        [&schema["properties"]["spec"]["properties"], &coupon["spec"]].map(|members| {
            let keys = members.as_object().unwrap().keys();
            keys.map(String::as_str).collect()
        })
    }

    fn name(&self) -> String {
        format!("coupons.{}", self.group)
    }

    fn warnings(&self) -> String {
        self.release.plugin.warnings().concat()
    }

    fn switch_to(&mut self, kubeconfig: &Path, config: Value) {
        let plugin = Plugin::launch(Which::Ours, kubeconfig, |command| {
            command.env("PULUMI_K8S_HELM_PATH", &self.site.helm);
        });
        plugin.configure(config).unwrap();
        self.release.plugin = plugin;
    }

    fn force(&mut self) {
        let kubeconfig = ControlPlane::shared().kubeconfig();
        self.switch_to(kubeconfig, json!({"upgradeCrds": true}));
    }
}

#[test]
fn a_new_field_and_a_new_crd_are_applied_by_default() {
    for helm in [tools::helm(), tools::helm4()] {
        let mut scene = Scene::new(Site::with(helm, json!({})));
        // The chart sets `d` before its CRD has it, so Helm does not send it a second time.
        scene.up(2, "abc", "acd").unwrap();
        assert_eq!(scene.fields(), ["abc", "ac"]);

        let (group, crd) = coupons();
        scene.site.write("shop/crds/more.yaml", crd);
        scene.site.write("shop/templates/more.yaml", coupon(&group));
        scene.up(3, "abcd", "acd").unwrap();
        assert_eq!(scene.fields(), ["abcd", "acd"]);
        let more = scene.site.namespace.list(&format!("{group}/v1"), "Coupon");
        assert_eq!((more.len(), scene.warnings()), (1, String::new()));
    }
}

#[test]
fn any_other_change_warns_or_where_a_field_would_be_lost_stops() {
    let mut scene = Scene::new(Site::new());
    scene.up(2, "ac", "a").unwrap();
    assert_says(scene.warnings(), &["removes spec.b from v1", "upgradeCrds"]);
    assert_says(
        refusal(scene.up(3, "ac", "ac")),
        &["drops spec.c of Coupon free", "upgradeCrds"],
    );
    assert_eq!(scene.fields(), ["ab", "a"]);

    scene.force();
    scene.up(3, "ac", "ac").unwrap();
    assert_eq!(scene.fields(), ["ac", "ac"]);
}

#[test]
fn an_older_chart_never_downgrades_a_crd() {
    let mut scene = Scene::new(Site::new());
    scene.force();
    for _ in 0..2 {
        scene.up(0, "a", "a").unwrap();
        assert_eq!(scene.fields(), ["ab", "a"]);
    }
}

#[test]
fn a_crd_that_something_else_manages_is_not_written() {
    let mut scene = Scene::new(Site::new());
    let owned = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "crds"}}});
    scene.site.namespace.patch(CRDS, CRD, &scene.name(), owned);
    assert_says(
        refusal(scene.up(2, "abc", "ac")),
        &["the Helm release crds manages it", "spec.c"],
    );
    assert_eq!(scene.fields(), ["ab", "a"]);
}

#[test]
fn a_user_with_no_right_to_crds_goes_on_unless_a_field_would_be_lost() {
    for crd_verb in ["watch", "get"] {
        let mut scene = Scene::new(Site::new());
        let rules = json!([
            {"apiGroups": ["", "apps", scene.group], "resources": ["*"], "verbs": ["*"]},
            {"apiGroups": ["apiextensions.k8s.io"], "resources": ["*"], "verbs": [crd_verb]},
        ]);
        let user = ControlPlane::shared().limited_user(None, rules);
        scene.switch_to(&user.kubeconfig, json!({}));
        assert_says(
            refusal(scene.up(2, "abc", "ac")),
            &["spec.c", "somebody who may"],
        );
        scene.up(2, "abc", "ab").unwrap();
        assert_says(scene.warnings(), &["is not updated", "somebody who may"]);
        assert_eq!(scene.fields(), ["ab", "ab"]);
    }
}

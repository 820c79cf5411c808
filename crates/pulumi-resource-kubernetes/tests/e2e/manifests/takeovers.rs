//! Objects that move between a Release and other resources, and a release that is not ours.

use pulumi_provider::Changes;
use testbed::Stack;

use super::releases::{shop, with};
use super::*;

const DELETE_HOOK: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: wiped, annotations: {helm.sh/hook: pre-delete}}
";

impl Site {
    /// Another run's plugin, or another provider's, with a copy of this one's files.
    pub(super) fn again(&self, config: Value) -> Self {
        let namespace = self.namespace.clone();
        let site = Self::start(Which::Ours, namespace, self.helm.clone(), config);
        testbed::copy_dir(self.plugin.dir(), site.plugin.dir()).unwrap();
        site
    }

    /// Writes the chart `list`, which holds the objects that it is given.
    pub(super) fn with_list_chart(self) -> Self {
        self.write(
            "list/Chart.yaml",
            "apiVersion: v2\nname: list\nversion: 1.0.0",
        );
        let template = "{{ range .Values.objects }}\n---\n{{ toYaml . }}{{ end }}";
        self.write("list/templates/objects.yaml", template);
        self
    }

    pub(super) fn data_of(&self, name: &str) -> Option<Value> {
        let mut object = self.namespace.get("v1", "ConfigMap", name)?;
        Some(object["data"].take())
    }

    fn upserting(&self) -> Self {
        self.again(json!({"upsertExistingObjects": true}))
    }

    /// Destroys a resource in a run that has nothing else in it, and gives what was said.
    pub(super) fn destroy_alone(&self, resource: &Resource) -> String {
        let later = self.again(json!({}));
        resource.under(&later.plugin).destroy().unwrap();
        later.said()
    }
}

pub(super) fn listing(objects: Value) -> Value {
    with(
        shop(json!({"objects": objects})),
        json!({"chart": "./list"}),
    )
}

pub(super) fn map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

fn taking(inputs: Value) -> Value {
    with(inputs, json!({"takeOwnership": true}))
}

#[test]
fn a_chart_becomes_a_release_and_a_chart_again_under_the_cli() {
    const CHART: &str = r#"k8s.helm.v4.Chart("shop", chart="./shop", values={"replicas": 0})"#;
    const RELEASE: &str = r#"k8s.helm.v3.Release("release", name="shop", chart="./shop",
    values={"replicas": 0}, take_ownership=True)"#;
    let namespace = ControlPlane::shared().namespace("takeover");
    let program = format!("import pulumi_kubernetes as k8s\n{CHART}\n");
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), &program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("PULUMI_K8S_UPSERT_EXISTING_OBJECTS", "true")
        .with_config("kubernetes:namespace", &namespace.name);
    testbed::copy_dir(&data("shop"), &stack.dir().join("shop")).unwrap();
    let (group, crd) = coupons();
    stack.write("shop/crds/coupons.yaml", crd);
    stack.write("shop/templates/coupon.yaml", coupon(&group));
    let api_version = format!("{group}/v1");
    let objects = || {
        let names = [
            ("v1", "ConfigMap", "shop"),
            ("v1", "Secret", "shop"),
            ("apps/v1", "Deployment", "shop"),
            (&api_version, "Coupon", "free"),
        ];
        names.map(|(api_version, kind, name)| {
            let object = namespace.get(api_version, kind, name).unwrap();
            json!([object["metadata"]["uid"], object["data"], object["spec"]])
        })
    };
    stack.up();
    let before = objects();

    stack.edit("__main__.py", CHART, RELEASE);
    stack.up().assert_mentions("taken over by the Helm release");
    assert_eq!(objects(), before);

    stack.edit("__main__.py", RELEASE, CHART);
    stack.up().assert_mentions("taken over by another resource");
    assert_eq!(objects(), before);

    stack.destroy();
    assert_eq!(namespace.get("v1", "ConfigMap", "shop"), None);
    assert_eq!(namespace.get("apps/v1", "Deployment", "shop"), None);
}

#[test]
fn an_object_that_leaves_a_release_for_a_later_resource_is_never_deleted() {
    let namespace = ControlPlane::shared().namespace("handover");
    let program = r#"
        import pulumi, pulumi_kubernetes as k8s
        names = ["a", "b", "c", "d"]
        release = k8s.helm.v3.Release("app", name="app", chart="./app", values={"names": names})
        def take(name: str, after: pulumi.Resource) -> None:
            options = pulumi.ResourceOptions(depends_on=[after])
            k8s.core.v1.ConfigMap(name, metadata={"name": name}, opts=options)
        # more
    "#;
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_env("PULUMI_K8S_UPSERT_EXISTING_OBJECTS", "true")
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    let template = format!(
        "{{{{ range .Values.names }}}}\n---\n{}{{{{ end }}}}",
        config_map("{{ . }}")
    );
    stack.write("app/templates/maps.yaml", template);
    let uids = || {
        let uid = |name| Some(namespace.get("v1", "ConfigMap", name)?["metadata"]["uid"].take());
        ["a", "b", "c"].map(uid)
    };
    stack.up();
    let [a, b, _] = uids();

    // With no preview, the resource comes only when a slow Job has ended.
    let after_job = r#"take("a", k8s.batch.v1.Job("slow", spec={"template": {"spec": {
    "restart_policy": "Never", "containers": [{"name": "main", "image": "testbed/slow:4"}]}}}))
# more"#;
    stack.edit("__main__.py", r#""a", "#, "");
    stack.edit("__main__.py", "# more", after_job);
    stack.up().assert_mentions("stays in the cluster");

    // This one comes after the upgrade. Nobody takes `c`.
    stack.edit("__main__.py", r#""b", "c", "#, "");
    stack.edit("__main__.py", "# more", r#"take("b", release)"#);
    stack.pulumi(&["up", "--yes"]).success();
    assert_eq!(uids(), [a, b, None]);
}

#[test]
fn what_another_provider_imports_stays_when_its_old_resource_is_deleted() {
    let namespace = ControlPlane::shared().namespace("imported");
    let program = r#"
        import pulumi_kubernetes as k8s
        k8s.helm.v3.Release("app", name="app", chart="./app")
        k8s.core.v1.ConfigMap("old", metadata={"name": "b"})
    "#;
    let stack = Stack::python(ControlPlane::shared().kubeconfig(), program)
        .with_env("PULUMI_K8S_HELM_PATH", tools::helm())
        .with_config("kubernetes:namespace", &namespace.name);
    stack.write(
        "app/Chart.yaml",
        "{apiVersion: v2, name: app, version: 1.0.0}",
    );
    stack.write("app/templates/map.yaml", config_map("a"));
    let objects = || ["a", "b"].map(|name| namespace.get("v1", "ConfigMap", name).is_some());
    stack.up();
    stack.set_program(
        r#"
        import pulumi, pulumi_kubernetes as k8s
        namespace = pulumi.Config("kubernetes").require("namespace")
        other = k8s.Provider("other", namespace=namespace)
        for name in ["a", "b"]:
            options = pulumi.ResourceOptions(provider=other, import_=f"{namespace}/{name}")
            k8s.core.v1.ConfigMap(name, metadata={"name": name}, opts=options)
        "#,
    );
    stack.up();
    assert_eq!(objects(), [true, true]);
    stack.destroy();
    assert_eq!(objects(), [false, false]);
}

#[test]
fn each_helm_is_kept_from_deleting_what_a_preview_saw_a_resource_take() {
    for site in Site::under_each_helm().map(Site::with_list_chart) {
        let [a, b] = ["a", "b"].map(|name| map(name, json!({"k": "1"})));
        let mut release = site.release();
        release.up(&listing(json!([a, b]))).unwrap();
        let inputs = with(listing(json!([b])), json!({"skipAwait": false}));
        release.preview(&inputs).unwrap();
        site.plugin.object("a", &a).preview(&a).unwrap();
        // A new run has not checked that resource.
        let config = json!({"namespace": site.namespace.name});
        site.plugin.configure(config).unwrap();
        release.up(&inputs).unwrap();
        assert_eq!(site.data_of("a"), Some(json!({"k": "1"})));
    }
}

#[test]
fn an_upgrade_deletes_a_claim_only_after_a_preview_that_saw_nobody_take_it() {
    let site = Site::new().with_list_chart();
    let [a, b] = ["a", "b"].map(|name| {
        let resources = json!({"requests": {"storage": "1Gi"}});
        json!({
            "apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name},
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": resources},
        })
    });
    let stays = |name| {
        let claim = site.namespace.get("v1", "PersistentVolumeClaim", name);
        claim.is_some_and(|it| it["metadata"]["deletionTimestamp"].is_null())
    };
    let mut release = site.release();
    release.up(&listing(json!([a, b]))).unwrap();
    release.preview(&listing(json!([b]))).unwrap();
    release.up(&listing(json!([b]))).unwrap();
    release.up(&listing(json!([map("c", json!({}))]))).unwrap();
    assert_eq!(["a", "b"].map(stays), [false, true]);
    assert_says(site.said(), &["With no preview", "with its data"]);
}

#[test]
fn an_object_stays_with_the_release_that_took_it_over_in_an_earlier_run() {
    for site in Site::under_each_helm().map(Site::with_list_chart) {
        let (group, crd) = coupons();
        site.write("list/crds/coupons.yaml", &crd);
        let [crd, coupon] = [crd, coupon(&group)].map(|it| kube_yaml::document(&it).unwrap());
        let objects = [crd, coupon.clone(), map("a", json!({"k": "1"}))];
        let upserting = site.upserting();
        let resources = objects.each_ref().map(|object| {
            let mut resource = upserting.plugin.object("it", object);
            resource.up(object).unwrap();
            resource
        });
        // The install adopts one object, and an upgrade another.
        let mut release = site.release();
        release.up(&taking(listing(json!([objects[2]])))).unwrap();
        release.up(&taking(listing(json!(objects[1..])))).unwrap();

        for mut resource in resources {
            assert!(resource.refresh().unwrap());
            assert_says(site.destroy_alone(&resource), &["taken over by"]);
        }
        let coupon = || site.namespace.get(&format!("{group}/v1"), "Coupon", "free");
        assert_eq!(site.data_of("a"), Some(json!({"k": "1"})));
        assert!(coupon().is_some());
        site.destroy_alone(&release);
        assert_eq!((site.data_of("a"), coupon()), (None, None));
    }
}

#[test]
fn an_upgrade_and_an_uninstall_leave_what_a_resource_took_over_and_run_no_delete_hook() {
    for site in Site::under_each_helm().map(Site::with_list_chart) {
        site.write("list/templates/hook.yaml", DELETE_HOOK);
        let [a, b, c] = ["a", "b", "c"].map(|name| map(name, json!({"k": "1"})));
        let mut release = site.release();
        release.up(&listing(json!([a, b, c]))).unwrap();
        let upserting = site.upserting();
        let [mut first, _] = [&a, &b].map(|object| {
            let mut resource = upserting.plugin.object("it", object);
            resource.up(object).unwrap();
            resource
        });

        first.up(&map("a", json!({"k": "2"}))).unwrap();
        site.namespace
            .patch("v1", "ConfigMap", "b", json!({"data": {"k": "edited"}}));
        release.refresh().unwrap();
        assert_eq!(
            release.diff(&listing(json!([a, b, c]))).unwrap().changes,
            Changes::None
        );

        release.up(&listing(json!([b, c]))).unwrap();
        assert_says(site.said(), &["ConfigMap a has been taken over"]);
        let said = site.destroy_alone(&release);
        assert_says(said, &["ConfigMap b has been taken", "hooks are not run"]);
        let exists = ["a", "b", "c", "wiped"].map(|name| site.data_of(name).is_some());
        assert_eq!(exists, [true, true, false, false]);
        assert_eq!(site.helm(&["list", "--short"]), "");

        first.destroy().unwrap();
        assert_eq!(site.data_of("a"), None);
    }
}

#[test]
fn a_release_leaves_what_another_release_took_over_and_the_namespace_around_it() {
    let site = Site::new().with_list_chart();
    let inner = ControlPlane::shared().unique("inner");
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": inner}});
    let mut object = map("a", json!({"k": "1"}));
    object["metadata"]["namespace"] = inner.as_str().into();
    let mut old = site.release();
    old.up(&listing(json!([namespace, object]))).unwrap();
    let renamed = with(taking(listing(json!([object]))), json!({"name": "new"}));
    site.release().up(&renamed).unwrap();

    let said = site.destroy_alone(&old);
    assert_says(said, &["/new", "holds objects of another resource"]);
    let namespace = site.namespace.get("v1", "Namespace", &inner).unwrap();
    assert_eq!(namespace["status"]["phase"], "Active");
    let inner = site.namespace.in_namespace(&inner);
    assert!(inner.get("v1", "ConfigMap", "a").is_some());
}

#[test]
fn a_move_that_was_cut_short_can_be_taken_back() {
    let site = Site::new().with_list_chart();
    let [a, b] = ["a", "b"].map(|name| map(name, json!({"k": "1"})));

    // A Release takes over from a resource, and the next run has only the resource.
    let mut resource = site.plugin.object("a", &a);
    resource.up(&a).unwrap();
    let mut release = site.again(json!({})).release();
    release.up(&taking(listing(json!([a])))).unwrap();
    release.under(&site.plugin).destroy().unwrap();
    assert!(site.data_of("a").is_some());
    site.destroy_alone(&resource);
    assert_eq!(site.data_of("a"), None);

    // A resource takes over from a Release, and the next run has only the Release.
    let mut release = site.release();
    release.up(&listing(json!([b]))).unwrap();
    let mut resource = site.upserting().plugin.object("b", &b);
    resource.up(&b).unwrap();
    let next = site.again(json!({}));
    release
        .under(&next.plugin)
        .up(&listing(json!([b])))
        .unwrap();
    resource.under(&next.plugin).destroy().unwrap();
    assert!(site.data_of("b").is_some());
    site.destroy_alone(&release);
    assert_eq!(site.data_of("b"), None);
}

#[test]
fn a_namespace_stays_while_a_release_of_the_program_lives_in_it() {
    let site = Site::new().with_list_chart();
    let name = ControlPlane::shared().unique("home");
    let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let mut namespace = site.again(json!({})).plugin.object("home", &object);
    namespace.up(&object).unwrap();
    let inputs = with(
        listing(json!([map("a", json!({}))])),
        json!({"namespace": name, "createNamespace": true}),
    );
    site.release().up(&inputs).unwrap();
    namespace.under(&site.plugin).destroy().unwrap();
    assert_says(site.said(), &["holds objects of the Helm release"]);
    let live = site.namespace.get("v1", "Namespace", &name).unwrap();
    assert_eq!(live["status"]["phase"], "Active");
}

#[test]
fn an_atomic_install_that_fails_does_not_delete_what_it_adopted() {
    let site = Site::new().with_list_chart();
    let a = map("a", json!({"k": "1"}));
    let mut resource = site.again(json!({})).plugin.object("a", &a);
    resource.up(&a).unwrap();
    let objects = json!([a, map("Not_A_Name", json!({}))]);
    let mut release = site.release();
    let inputs = with(taking(listing(objects)), json!({"atomic": true}));
    assert_says(refusal(release.up(&inputs)), &["Not_A_Name"]);
    assert_says(site.said(), &["despite `atomic`"]);

    site.destroy_alone(&release);
    assert!(site.data_of("a").is_some());
    resource.destroy().unwrap();
    assert_eq!(site.data_of("a"), None);
}

#[test]
fn a_release_that_somebody_installed_under_our_name_is_left_alone() {
    let site = Site::new().with_list_chart();
    let oracle = site.oracle();
    let inputs = shop(json!({"greeting": "ours"}));
    // Who stored the state, whether it says when the release was installed, and what replaces it.
    let cases: [(&Site, bool, &[&str]); 5] = [
        (&site, true, &["./shop", "--set=greeting=ours"]),
        (&site, false, &["./shop", "--set=greeting=ours"]),
        (&oracle, false, &["./list"]),
        (&oracle, false, &["./shop"]),
        (
            &oracle,
            false,
            &["./shop", "--set=greeting=ours", "--replace"],
        ),
    ];
    for (maker, is_stamped, theirs) in cases {
        let mut release = maker.release();
        release.up(&inputs).unwrap();
        if !is_stamped {
            let outputs = release.outputs.as_object_mut().unwrap();
            outputs.remove("__firstDeployed");
        }
        let keep = format!("--keep-history={}", theirs.contains(&"--replace"));
        site.helm(&["uninstall", "shop", &keep]);
        site.helm(&[&["install", "shop"], theirs].concat());
        let history = site.history();

        let mut release = release.under(&site.plugin);
        let refused = refusal(release.up(&shop(json!({"greeting": "new"}))));
        assert_says(refused, &["not the one that this stack", "pulumi refresh"]);
        assert!(!release.clone().refresh().unwrap());
        assert_says(site.destroy_alone(&release), &["stays in the cluster"]);
        assert_eq!(site.history(), history);
        site.helm(&["uninstall", "shop"]);
    }
}

#[test]
fn our_release_is_still_ours_after_helm_upgrades_it_rolls_it_back_and_prunes_it() {
    let site = Site::with(tools::helm4(), json!({}));
    for maker in [site.again(json!({})), site.oracle()] {
        let mut release = maker.release();
        let values = json!({"greeting": "ours", "odd": {"list": [], "none": null, "big": 1e21}});
        release.up(&shop(values)).unwrap();
        let release = release.under(&site.plugin);
        let changes: [&[&str]; 3] = [
            &["upgrade", "shop", "./shop", "--set=greeting=theirs"],
            &["rollback", "shop", "1"],
            &["upgrade", "shop", "./shop", "--history-max=1"],
        ];
        for change in changes {
            assert!(release.clone().refresh().unwrap());
            output(site.helm_command().args(change));
        }
        site.destroy_alone(&release);
        assert_eq!(site.data_of("shop"), None);
    }
}

#[test]
fn a_release_that_has_its_own_namespace_is_uninstalled() {
    let site = Site::new().with_list_chart();
    let name = &site.namespace.name;
    let marks = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": name},
    }});
    site.namespace.patch("v1", "Namespace", name, marks);
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let objects = json!([namespace, map("settings", json!({"a": "1"}))]);
    let mut release = site.release();
    release
        .up(&with(listing(objects), json!({"skipAwait": false})))
        .unwrap();
    release.destroy().unwrap();
    assert_eq!(site.namespace.get("v1", "Namespace", name), None);
}

#[test]
fn a_release_keeps_a_crd_of_which_another_team_has_an_object() {
    let site = Site::new().with_list_chart();
    let mut crd = crate::lifecycle::things("Namespaced");
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let settings = |value: &str| map("settings", json!({"a": value}));
    let mut release = site.release();
    release.up(&listing(json!([crd, settings("1")]))).unwrap();
    let mut route = crate::lifecycle::thing(&crd, "route");
    route["spec"] = json!({"host": "shop"});
    let api_version = route["apiVersion"].as_str().unwrap().to_owned();
    site.namespace.apply("kubectl", route);

    release.up(&listing(json!([crd, settings("2")]))).unwrap();
    let said = ["1 Thing", "/route)", "deleteOnlyIfEmpty"];
    assert_says(refusal(release.up(&listing(json!([settings("3")])))), &said);
    assert_says(refusal(release.destroy()), &said);
    assert_eq!(site.data_of("settings"), Some(json!({"a": "2"})));
    assert!(site.namespace.get(&api_version, "Thing", "route").is_some());

    site.namespace.delete(&api_version, "Thing", "route");
    release.destroy().unwrap();
    assert_eq!(site.data_of("settings"), None);
}

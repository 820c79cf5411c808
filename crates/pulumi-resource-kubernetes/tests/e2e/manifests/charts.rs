//! Chart, and the invoke behind its older form.

use testbed::{exposed, secret, unknown};

use super::*;

#[test]
fn a_chart_has_the_children_and_the_objects_that_the_oracle_gives_it() {
    let [site, _, under_v4] = Site::under_each_helm();
    let under_v4 = Site::start(
        Which::Ours,
        site.namespace.clone(),
        under_v4.helm,
        json!({}),
    );
    let (group, crd) = coupons();
    for site in [&site, &under_v4] {
        site.write("shop/crds/coupons.yaml", &crd);
        site.write(
            "shop/templates/coupon.yaml",
            format!(
                "{{{{ if not .Values.noCoupon }}}}\n{}{{{{ end }}}}",
                coupon(&group)
            ),
        );
        site.write(
            "shop/templates/kept.yaml",
            config_map("kept") + "  annotations: {helm.sh/resource-policy: keep}",
        );
        site.write(
            "values.yaml",
            "greeting: from a file\nreplicas: 3\nbytes: 20000000",
        );
    }
    let oracle = site.oracle();
    for inputs in [
        json!({"chart": "./shop"}),
        json!({"chart": "shop", "name": "other", "namespace": "given", "resourcePrefix": "p", "skipCrds": true, "values": {"noCoupon": true}}),
        json!({"chart": "./shop", "valueYamlFiles": [file_asset("values.yaml")], "values": {"replicas": 2, "greeting": file_asset("values.yaml")}}),
        json!({"chart": "./shop", "postRenderer": {"command": "sed", "args": ["s/hello/rewritten/"]}}),
    ] {
        let expected = oracle.construct(CHART, inputs.clone()).unwrap().facts();
        for site in [&site, &under_v4] {
            assert_eq!(
                site.construct(CHART, inputs.clone()).unwrap().facts(),
                expected,
                "{inputs}"
            );
        }
    }
    for options in [
        json!({"release_name": "old", "path": "shop", "values": {"optional": null}, "resource_prefix": "x"}),
        json!({"release_name": "old", "path": "shop", "namespace": "given", "skip_crd_rendering": true,
               "include_test_hook_resources": true, "kube_version": "1.29.1", "api_versions": ["a/v1"]}),
    ] {
        let template = |site: &Site| {
            site.plugin.invoke(
                "kubernetes:helm:template",
                &json!({"jsonOpts": options.to_string()}),
            )
        };
        let expected = template(&oracle).unwrap();
        assert_eq!(
            [template(&site).unwrap(), template(&under_v4).unwrap()],
            [expected.clone(), expected],
            "{options}"
        );
    }
}

#[test]
fn the_release_namespace_of_an_explicit_provider_is_the_oracle_s() {
    let cluster = ControlPlane::shared();
    let (namespace, folder) = (cluster.namespace("manifests"), tempfile::tempdir().unwrap());
    let kubeconfig = |namespace: &str| {
        let mut kubeconfig: Value =
            serde_json::from_str(&cluster.plugin_user().kubeconfig_text()).unwrap();
        kubeconfig["contexts"][0]["context"]["namespace"] = namespace.into();
        kubeconfig.to_string()
    };
    let ambient = write(&folder.path().join("kubeconfig"), kubeconfig("ambient"));
    for (of_context, variable, mut config) in [
        ("of-the-context", "", json!({})),
        ("", "", json!({})),
        ("of-the-context", "variable", json!({})),
        (
            "of-the-context",
            "variable",
            json!({"namespace": "of-the-provider"}),
        ),
    ] {
        config["kubeconfig"] = kubeconfig(of_context).into();
        config["runHelmHooks"] = false.into();
        let [ours, theirs] = [Which::Ours, Which::Oracle].map(|which| {
            let plugin = Plugin::launch(which, &ambient, |command| {
                command
                    .env("PULUMI_K8S_HELM_PATH", tools::helm())
                    .env("HELM_NAMESPACE", variable);
            });
            plugin.configure(config.clone()).unwrap();
            let site = Site {
                namespace: namespace.clone(),
                plugin,
                helm: tools::helm(),
            };
            site.construct(CHART, json!({"chart": data("shop")}))
                .unwrap()
                .names(&site)
        });
        assert_eq!(ours, theirs, "{of_context:?}, {variable:?}");
    }
}

#[test]
fn lookup_sees_the_cluster_or_the_render_fails() {
    for site in Site::under_each_helm() {
        let template = config_map("a-found")
            + r#"data: {was: {{ (lookup "v1" "ConfigMap" .Release.Namespace "seed").data.word }}}"#;
        site.namespace.create(
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "seed"}, "data": {"word": "kept"}}),
        );
        // Neither an object that Helm does not own nor a kind that is not served yet is an
        // obstacle.
        site.namespace
            .create(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}}));
        site.write("shop/templates/found.yaml", &template);
        let found = |site: &Site| {
            site.construct(CHART, json!({"chart": "./shop"}))
                .map(|it| it.inputs("ConfigMap")["data"].take())
        };
        assert_eq!(found(&site).unwrap()["was"], "kept");
        let served = site
            .construct(CHART, json!({"chart": "./shop"}))
            .unwrap()
            .facts();
        let (group, crd) = coupons();
        site.write("shop/crds/coupons.yaml", crd);
        site.write("shop/templates/coupon.yaml", coupon(&group));
        let mut more = site
            .construct(CHART, json!({"chart": "./shop"}))
            .unwrap()
            .facts();
        assert_eq!(
            more.extract_if(.., |child| child.to_string().contains(&group))
                .count(),
            2
        );
        assert_eq!(more, served);

        let user = ControlPlane::shared().limited_user(Some(&site.namespace.name), json!([]));
        let denied = Site::start(
            Which::Ours,
            site.namespace,
            site.helm,
            json!({"kubeconfig": user.kubeconfig_text()}),
        );
        denied.write("shop/templates/found.yaml", &template);
        assert_says(refusal(found(&denied)), &["forbidden"]);
    }
}

#[test]
fn a_secret_value_stays_secret_wherever_it_lands() {
    let site = Site::new();
    site.write("secret.yaml", format!("password: {CANARY}"));
    for given in [
        json!({"values": {"password": secret(CANARY)}}),
        json!({"valueYamlFiles": [secret(file_asset("secret.yaml"))]}),
    ] {
        let mut inputs = given;
        inputs["chart"] = "./shop".into();
        let family = site.construct(CHART, inputs).unwrap();
        let data = &family.inputs("ConfigMap")["data"];
        assert_eq!(
            (&data["login"], &data["greeting"]),
            (&secret(exposed(&data["login"])), &json!("hello"))
        );
        let variable =
            &family.inputs("Deployment")["spec"]["template"]["spec"]["containers"][0]["env"][0];
        assert_eq!(variable["value"], secret(format!("db://shop:{CANARY}@db")));
    }
    site.write("shop/templates/refuse.yaml", "{{ fail .Values.password }}");
    let error = refusal(site.construct(
        CHART,
        json!({"chart": "./shop", "valueYamlFiles": [secret(file_asset("secret.yaml"))]}),
    ));
    assert!(
        error.contains("refuse.yaml") && !error.contains(CANARY),
        "{error}"
    );
}

#[test]
fn an_unknown_value_makes_unknown_only_what_depends_on_it() {
    let site = Site::new();
    let family = site
        .construct(
            CHART,
            json!({"chart": "./shop", "values": {"greeting": unknown(), "replicas": unknown()}}),
        )
        .unwrap();
    assert_eq!(
        family.names(&site),
        [
            "Deployment app:NS/app",
            "ConfigMap app:NS/app",
            "Secret app:NS/app"
        ]
    );
    let (data, spec) = (
        &family.inputs("ConfigMap")["data"],
        &family.inputs("Deployment")["spec"],
    );
    assert_eq!(
        [
            &data["greeting"],
            &spec["replicas"],
            &spec["template"]["metadata"]["annotations"]["greeting-sum"]
        ],
        [&unknown(); 3]
    );
    assert_eq!(data["optional"], "there");

    site.write(
        "shop/templates/loop.yaml",
        "{{ range .Values.hosts }}{{ end }}",
    );
    assert!(
        site.construct(
            CHART,
            json!({"chart": "./shop", "values": {"hosts": unknown()}})
        )
        .unwrap()
        .0
        .is_empty()
    );
    assert_says(
        site.said(),
        &["none of its objects can be shown", "are not real"],
    );
}

#[test]
fn dependencies_are_fetched_only_when_asked_for_or_locked() {
    for site in Site::under_each_helm() {
        site.write("parent/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: shop, version: 1.0.0, repository: 'file://../shop'}]}");
        let build = |update| {
            site.construct(
                CHART,
                json!({"chart": "./parent", "dependencyUpdate": update}),
            )
        };
        assert_says(
            refusal(build(false)),
            &["missing in charts/ directory: shop", "dependencyUpdate"],
        );
        assert_eq!(build(true).unwrap().0.len(), 3);
        fs::remove_dir_all(site.plugin.dir().join("parent/charts")).unwrap();
        assert_eq!(build(false).unwrap().0.len(), 3);
    }
}
